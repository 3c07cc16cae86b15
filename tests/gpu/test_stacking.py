"""Which share of a card a sweep gets, and which trials the scheduler stacks."""

import pytest

from sweepkit.data.prepared import DataInfo
from sweepkit.errors import InputError
from sweepkit.jobs import Checkpoint, Ended
from sweepkit.scheduler import run
from sweepkit.scheduler.resources import allot
from sweepkit.spec.load import load_spec
from sweepkit.training import state
from tests.gpu.cards import machine
from tests.scheduler.driver import Driver, write_data
from tests.simulated import SimulatedPool, bowl

JAX = {"train.backend": "jax"}
RATES = {"train.learning_rate": [0.001 * step for step in range(1, 9)]}
RANDOM = {"train.learning_rate": {"min": 1e-4, "max": 0.1}, "search.sampler": "random", "search.trials": 40}
LISTED = {"model": {"type": "layers", "layers": [{"type": "Dense", "units": 4}]}}
PICTURES = DataInfo("image", "classification", (224, 224, 3), {}, ["cat", "dog"])
DIGITS = DataInfo("image", "classification", (28, 28, 1), {}, list(range(10)))


@pytest.fixture
def allotted(tmp_path):
    write_data(tmp_path)

    def allotted(overrides, hardware, info=DIGITS):
        return allot(load_spec({"name": "s", "data": "data.npz"}, overrides, tmp_path), hardware, [info])

    return allotted


@pytest.mark.parametrize(
    ("overrides", "hardware", "stack"),
    [
        (JAX | RATES, machine(), 8),
        (JAX | RATES | {"search.repeats": 3}, machine(), 24),
        (JAX | RANDOM, machine(), 32),
        (JAX | RANDOM, machine(cards=4), 10),
        (JAX | RANDOM | {"search.sampler": "tpe"}, machine(), 1),
        (JAX | RANDOM | {"search.sampler": "tpe", "search.repeats": 3}, machine(), 3),
        (JAX | {"model.dense_units": [8, 16]}, machine(), 1),
        (JAX | RATES | LISTED, machine(), 1),
        (RATES, machine(), 1),
        (JAX | RATES, machine(cards=0), 1),
        (JAX | RATES | {"resources.gpus": 0}, machine(), 1),
        (JAX | RATES | {"resources.stack": 4}, machine(cards=0), 4),
    ],
)
def test_the_width_of_a_stack(allotted, overrides, hardware, stack):
    assert allotted(overrides, hardware).stack == stack


def test_the_share_follows_the_largest_model_and_the_cards_memory(allotted):
    def share(filters, memory_mb, info=PICTURES):
        return allotted({"model": {"type": "cnn", "filters": filters}}, machine(1, memory_mb), info).shares

    assert share([32], 81559, DIGITS) == {"tensorflow": 1 / 8}
    assert share([32], 8192, DIGITS) == {"tensorflow": 1 / 3}
    assert share([32], 23028) == {"tensorflow": 1 / 3}
    assert share([[32], [64, 64]], 23028) == {"tensorflow": 1}
    assert allotted({"resources.gpus": 0.3}, machine()).shares == {"tensorflow": 0.3}


def test_a_stack_of_large_models_is_narrowed_to_fit(allotted):
    chosen = JAX | RANDOM | {"model.type": "cnn"}
    whole, half = (allotted(chosen | extra, machine(), PICTURES) for extra in ({}, {"resources.gpus": 0.5}))
    assert (whole.stack, whole.shares, half.stack) == (18, {"jax": 1}, 9)


@pytest.mark.parametrize(
    ("overrides", "fix"), [({}, "train.backend: jax"), (JAX | LISTED, "mlp, cnn, lstm and gru")]
)
def test_a_stack_that_cannot_be_is_refused(allotted, overrides, fix):
    with pytest.raises(InputError, match=fix):
        allotted(overrides | {"resources.stack": 4}, machine())


def stacks(driver):
    return [[task.trial for task in job.tasks] for job in driver.pool.submitted if job.kind == "train"]


def on_card(workers=1, **options):
    return SimulatedPool(workers, hardware=machine(), **options)


def test_each_shape_of_a_grid_is_one_stack_and_they_share_the_card(ledger):
    driver = Driver(ledger, JAX | RATES | {"model.dense_units": [8, 16]}, on_card(8))
    driver.until(lambda: driver.pool.jobs)
    assert [(len(job.tasks), job.needs.gpus) for job in driver.pool.submitted] == [(8, 1 / 8)] * 2
    assert all(len({task.settings.shape_key() for task in job.tasks}) == 1 for job in driver.pool.submitted)
    assert {(trial.state, trial.stack) for trial in driver.finish().trials} == {("complete", 8)}


@pytest.mark.parametrize("limit", [{}, {"search.timeout": "1h"}])
def test_random_search_stacks_under_its_pruner(ledger, limit):
    driver = Driver(ledger, JAX | RANDOM | limit, on_card()).finish()
    assert stacks(driver)[:2] == [list(range(32)), list(range(32, 40))]
    assert set(driver.states) == {"complete", "pruned"}


def test_a_stack_is_full_though_its_trials_lie_beyond_those_queued(ledger, monkeypatch):
    monkeypatch.setattr(run, "LOOKAHEAD", 4)
    shapes = {"train.batch_size": [8, 16, 32], "resources.stack": 4}
    assert [len(stack) for stack in stacks(Driver(ledger, JAX | RATES | shapes, on_card()).finish())] == [
        4
    ] * 6


def test_only_the_families_of_a_mixed_sweep_are_stacked(ledger):
    pool = on_card()
    pool._train = lambda job, task, orders: [Ended(task.trial, "diverged")]
    driver = Driver(ledger, JAX | {"model": [{"type": "mlp"}, LISTED["model"]], "search.repeats": 3}, pool)
    assert sorted(stacks(driver.finish())) == [[0, 1, 2], [3], [4], [5]]


def test_resumed_trials_are_stacked_again_with_those_at_the_same_step(ledger):
    first = Driver(ledger, JAX | {"train.learning_rate": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}, on_card())
    (attempt,) = first.until(lambda: first.run.attempts).run.attempts
    for trial, rows in {0: 16, 1: 32, 2: 16, 4: 32}.items():
        attempt.handle(
            Checkpoint(trial, 0, state.write(state.State(0, [], notes={"position": {"rows": rows}})))
        )
    first.run.book.commit()
    first.crash()
    second = Driver(ledger, JAX | {"train.learning_rate": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}, on_card()).finish()
    assert stacks(second) == [[0, 2], [1, 4], [3, 5]]
    assert second.states == ["complete"] * 6


def test_the_members_of_a_stack_that_ran_out_of_memory_go_on_alone(ledger):
    def curve(settings, epoch):
        stacked = len(pool.submitted[-1].tasks) > 1
        return (
            (lambda trial: Ended(trial, "failed", out_of_memory=True)) if stacked else bowl(settings, epoch)
        )

    pool = on_card(curve=curve)
    driver = Driver(ledger, JAX | {"search.repeats": 3}, pool).finish()
    assert sorted(stacks(driver)) == [[0], [0, 1, 2], [1], [2]]
    assert driver.states == ["complete"] * 3
