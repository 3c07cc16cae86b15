import pytest

from sweepkit.home import Home
from sweepkit.jobs import Ended
from sweepkit.ledger.store import Ledger
from tests.scheduler.driver import Driver
from tests.simulated import SimulatedPool, bowl

RANGES = {
    "model.dropout": {"min": 0, "max": 0.9},
    "train.learning_rate": {"min": 1e-5, "max": 1, "log": True},
}
SAMPLERS = ["random", "tpe", "qmc", "cmaes", "nsga2"]


def test_a_grid_trains_each_point_once_on_more_workers_than_it_needs(ledger):
    space = {"model.dropout": [0, 0.3, 0.5], "model.dense_units": [8, 16]}
    driver = Driver(ledger, space, SimulatedPool(workers=4)).finish()
    assert sorted(driver.pool.trained) == list(range(6))
    assert len({trial.key for trial in driver.trials}) == 6
    assert driver.trials[driver.sweep.best].params == {"model.dropout": 0.3, "model.dense_units": 8}
    assert [job.tasks[0].trial for job in driver.pool.submitted if job.kind == "score"] == [driver.sweep.best]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_with_one_worker_a_seed_gives_one_search(tmp_path, sampler):
    def search(name, seed):
        spec = {**RANGES, "seed": seed, "search": {"sampler": sampler, "trials": 14}}
        trials = Driver(Ledger(Home(tmp_path / name)), spec).finish().trials
        return [(trial.params, trial.state) for trial in trials]

    first = search("a", 0)
    assert len(first) == 14
    assert search("b", 0) == first
    assert search("c", 1) != first


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_finite_space_ends_when_it_is_used_up(ledger, sampler):
    space = {"model.dropout": [0, 0.5], "model.dense_layers": {"min": 0, "max": 2}}
    driver = Driver(
        ledger, {**space, "search": {"sampler": sampler, "trials": 50}}, SimulatedPool(3)
    ).finish()
    assert len({trial.key for trial in driver.trials}) == len(driver.trials) == driver.sweep.planned == 5


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_resumed_search_repeats_no_point(ledger, sampler):
    spec = {**RANGES, "search": {"sampler": sampler, "trials": 30, "timeout": "1h"}}
    first = Driver(ledger, spec, SimulatedPool(2))
    first.until(lambda: len(first.run.book.ended) >= 15).crash()
    assert len({trial.key for trial in Driver(ledger, spec, SimulatedPool(2)).finish().trials}) == 30


def test_tpe_ends_nearer_the_optimum_than_it_began(ledger):
    values = [
        t.value
        for t in Driver(ledger, {**RANGES, "search": {"trials": 40, "pruner": "none"}}).finish().trials
    ]
    assert sorted(values[25:])[7] < sorted(values[:10])[5] - 0.1


@pytest.mark.parametrize("pruner", ["asha", "median", "hyperband"])
def test_a_pruner_stops_weak_trials_and_says_why(ledger, pruner):
    search = {"sampler": "random", "trials": 25, "pruner": pruner}
    driver = Driver(ledger, {**RANGES, "train.epochs": 9, "search": search}).finish()
    pruned = [trial for trial in driver.trials if trial.state == "pruned"]
    assert len(pruned) >= 8
    assert all(trial.reason.startswith(f"at epoch {len(trial.history)} its val_loss") for trial in pruned)
    assert (
        min(driver.trials, key=lambda trial: trial.history[0].scores["val_loss"]).number == driver.sweep.best
    )


def test_pruning_goes_on_after_a_restart_as_if_there_had_been_none(tmp_path):
    spec = {**RANGES, "train.epochs": 9, "search": {"trials": 20}}
    whole = Driver(Ledger(Home(tmp_path / "a")), spec).finish()
    first = Driver(ledger := Ledger(Home(tmp_path / "b")), spec)
    first.until(lambda: len(first.run.book.ended) >= 12).crash()
    found = [(t.params, t.state, len(t.history)) for t in Driver(ledger, spec).finish().trials]
    assert found == [(t.params, t.state, len(t.history)) for t in whole.trials]


@pytest.mark.parametrize("sampler", ["tpe", "nsga2", "qmc"])
def test_with_two_objectives_pruning_follows_the_first(ledger, sampler):
    search = {"sampler": sampler, "trials": 20, "objective": ["val_loss", "parameters"], "pruner": "asha"}
    driver = Driver(ledger, {**RANGES, "model.dense_units": [8, 64], "search": search}).finish()
    assert driver.sweep.state == "complete"
    assert all("val_loss" in trial.reason for trial in driver.trials if trial.state == "pruned")
    assert "pruned" in driver.states


def test_repeats_keep_every_seed(ledger):
    trials = Driver(ledger, {"model.dropout": [0, 0.3], "search.repeats": 5}).finish().trials
    assert [trial.settings["seed"] for trial in trials] == [0, 1, 2, 3, 4] * 2
    assert (len({t.point for t in trials}), len({t.value for t in trials})) == (2, 10)


def test_confirming_on_fresh_seeds_keeps_a_lucky_seed_from_winning(ledger):
    def lucky(settings, epoch):
        return bowl(settings, epoch) - (0.5 if (settings.model.dropout, settings.seed) == (0.1, 0) else 0)

    spec = {"model.dropout": [0.1, 0.3, 0.8], "search.confirm": 2}
    driver = Driver(ledger, spec, SimulatedPool(curve=lucky)).finish()
    assert sorted(t.params["model.dropout"] for t in driver.trials if t.confirms) == [0.1] * 3 + [0.3] * 3
    assert driver.trials[driver.sweep.best].params == {"model.dropout": 0.3}
    assert driver.sweep.best in driver.files("models")


def test_a_target_ends_the_search(ledger):
    driver = Driver(ledger, {"model.dropout": [0, 0.3, 0.5, 0.6], "search.target": 0.6}).finish()
    assert (driver.states, driver.sweep.best) == (["complete"] * 2, 1)


def test_a_time_limit_ends_the_search_and_counts_over_restarts(ledger):
    spec = {**RANGES, "search": {"timeout": 2}}
    first = Driver(ledger, spec)
    first.until(lambda: first.now > 1.5).crash()
    second = Driver(ledger, spec).finish()
    assert 0.4 < second.now < 1
    assert set(second.states) == {"complete", "pruned"}


def test_constraints_are_met_before_training_and_use_no_budget(ledger):
    search = {"trials": 12, "constraints": ["model.dropout < 0.05", "parameters < 1e6"]}
    driver = Driver(ledger, {**RANGES, "search": search}).finish()
    assert [trial.params["model.dropout"] < 0.05 for trial in driver.trials] == [True] * 12
    assert driver.pool.submitted[0].constraints == ("parameters < 1e6",)


def test_points_run_first_then_the_best_of_an_earlier_sweep(ledger):
    Driver(ledger, {"name": "before", "model.dropout": [0.1, 0.3, 0.35, 0.6, 0.8]}).finish()
    search = {"trials": 6, "start_with": "before", "points": [{"name": "mine", "model.dropout": 0.7}]}
    trials = Driver(ledger, {"model.dropout": {"min": 0.2, "max": 0.9}, "search": search}).finish().trials
    assert [trial.params["model.dropout"] for trial in trials[:4]] == [0.7, 0.3, 0.35, 0.6]
    assert (trials[0].label, len(trials)) == ("mine", 6)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_diverged_trials_never_rank_and_do_not_upset_a_sampler(ledger, sampler):
    def curve(settings, epoch):
        if settings.train.learning_rate > 0.005 and epoch == 2:
            return lambda number: Ended(number, "diverged", "its loss is not finite")
        return bowl(settings, epoch)

    spec = {**RANGES, "search": {"trials": 25, "pruner": "none", "sampler": sampler}}
    driver = Driver(ledger, spec, SimulatedPool(curve=curve)).finish()
    assert {trial.value for trial in driver.trials if trial.state == "diverged"} == {None}
    assert driver.trials[driver.sweep.best].state == "complete"
