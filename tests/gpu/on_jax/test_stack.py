"""A stacked trial is the same trial as it is alone, whatever happens to its neighbours."""

import itertools
import math

import pytest

from sweepkit.jobs import Checkpoint, Ended, EpochDone
from sweepkit.training import loop, state
from sweepkit.training.jax import engine, program
from sweepkit.training.jax.recent import Recent
from tests.gpu.on_jax.stacks import assert_same_losses, assert_same_weights, run
from tests.training import kit

FAMILIES = {
    "mlp": ("features", {"type": "mlp", "dense_units": 8}),
    "cnn": ("image", {"type": "cnn", "filters": [3, 4], "dense_units": 8, "conv_dropout": 0.1}),
    "lstm": ("tokens", {"type": "lstm", "embedding_size": 6, "lstm_size": 5, "dense_units": 8}),
}


def members(model):
    def member(seed, rate, dropout, l2):
        section = model | {"dropout": dropout, "l2": l2}
        return kit.settings(section, seed=seed, learning_rate=rate, epochs=3, backend="jax")

    return {0: member(0, 0.01, 0.3, 1e-3), 1: member(1, 0.003, 0.5, 0.02), 2: member(2, 0.02, 0.1, 1e-4)}


@pytest.fixture(scope="module", params=FAMILIES)
def case(request, data):
    kind, model = FAMILIES[request.param]
    chosen = members(model)
    return chosen, data(kind), {trial: run({trial: one}, data(kind)) for trial, one in chosen.items()}


def assert_as_alone(link, alone, trials):
    for trial in trials:
        assert link.of(Ended, trial)[0].state == "complete"
        assert_same_losses(link.curve(trial), alone[trial].curve())
        assert_same_weights(link, alone[trial], trial)


def test_stacked_trials_match_the_same_trials_alone(case):
    chosen, data, alone = case
    assert len({link.curve()[-1]["loss"] for link in alone.values()}) == 3
    assert_as_alone(run(chosen, data), alone, chosen)


def test_a_killed_stack_goes_on_in_another_order(case, monkeypatch):
    chosen, data, alone = case
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "STACK_PARAMETERS_PER_SECOND", math.inf)
    killed = run(chosen, data)
    # All that outlives a kill in the second epoch is the checkpoints of the first.
    states = {
        trial: next(one.state for one in killed.of(Checkpoint, trial) if one.epochs == 1) for trial in chosen
    }
    resumed = run(dict(reversed(chosen.items())), data, states)
    for trial in chosen:
        assert_same_losses(resumed.curve(trial), alone[trial].curve()[1:])
        assert_same_weights(resumed, alone[trial], trial)


def test_a_stack_paused_within_an_epoch_goes_on_alone(case, monkeypatch):
    chosen, data, alone = case
    monkeypatch.setattr(loop.Loop, "_steps_to_take", lambda _: 2)
    paused = run(chosen, data, decide=lambda link: dict.fromkeys(chosen, "pause") if link.asked > 1 else {})
    saved = paused.of(Checkpoint, 1)[-1].state
    assert state.position(saved) == (0, 64)
    assert_as_alone(run({1: chosen[1]}, data, {1: saved}), alone, [1])


def test_a_diverging_neighbour_does_no_harm(case):
    chosen, data, alone = case
    wild = chosen[0].model_copy(update={"train": chosen[0].train.model_copy(update={"learning_rate": 1e38})})
    link = run(chosen | {0: wild}, data)
    assert link.of(Ended, 0)[0].state == "diverged"
    assert_as_alone(link, alone, [1, 2])


@pytest.mark.parametrize("narrowing", [False, True])
def test_pruned_neighbours_do_no_harm(case, monkeypatch, narrowing):
    chosen, data, alone = case
    monkeypatch.setattr(engine, "NARROWING_SECONDS", 0 if narrowing else 1e9)
    link = run(
        chosen, data, decide=lambda link: {0: "prune", 2: "prune"} if link.waits else {}, supervised=True
    )
    assert [(link.of(Ended, trial)[0].state, len(link.curve(trial))) for trial in (0, 2)] == [
        ("pruned", 1)
    ] * 2
    assert_as_alone(link, alone, [1])


def test_the_member_whose_model_is_traced_keeps_its_own_settings(data, monkeypatch):
    """It has no dropout and its neighbours have; and it outlives them, into a narrower stack."""
    monkeypatch.setattr(program, "_programs", Recent(4))
    monkeypatch.setattr(engine, "NARROWING_SECONDS", 0)
    plain = kit.settings({"type": "mlp", "dense_units": 8, "l2": 0.05}, epochs=3, backend="jax")
    chosen, stops = members(FAMILIES["mlp"][1]) | {0: plain}, {1: "prune", 2: "prune"}
    link = run(chosen, data("features"), decide=lambda link: stops if link.waits else {}, supervised=True)
    assert_as_alone(link, {0: run({0: plain}, data("features"))}, [0])


def test_members_share_the_seconds_of_their_stack(data, monkeypatch):
    chosen, seconds = members(FAMILIES["mlp"][1]), {}
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 1e9)
    monkeypatch.setattr(loop, "PART_WAY_SECONDS", 1e9)
    monkeypatch.setattr(loop, "PROGRESS_SECONDS", 0)
    for stack in (chosen, {0: chosen[0]}):
        monkeypatch.setattr(loop, "monotonic", itertools.count().__next__)
        seconds[len(stack)] = run(stack, data("features")).of(EpochDone, 0)[-1].scores["seconds"]
    assert seconds[3] == pytest.approx(seconds[1] / 3)
