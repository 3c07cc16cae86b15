import json

import pytest

from sweepkit.analysis.conclusion import conclude
from sweepkit.analysis.review import Review
from sweepkit.analysis.summary import as_json, rows
from tests.analysis import sweeps
from tests.records import make_sweep, make_trial


def concluded(results):
    return conclude(Review(*results))


def test_it_says_what_dropout_did_with_numbers():
    conclusion = concluded(sweeps.grid())
    assert conclusion.headline == "Winner: trial 5 (dropout=0.5, learning_rate=0.002)"
    assert conclusion.findings[0] == (
        "dropout 0 → 0.5: val_loss 0.2170 → 0.0583, gap 0.3681 → 0.0095, overfit 2 of 2 → 0 of 2."
    )
    assert "(within noise)" in conclusion.findings[1]
    assert "trial 0 from epoch 6" in conclusion.curves[0]
    closing, edge = conclusion.advice
    assert "`model.dropout` 0.5: it closed the gap from 0.3681 (at 0) to 0.0095" in closing
    assert edge.startswith("Try higher `model.dropout`")


def test_importance_finds_the_parameters_that_matter():
    importance = {effect.path: effect.importance for effect in concluded(sweeps.sampled(300)).effects}
    assert min(importance["model.dropout"], importance["train.learning_rate"]) > 0.2
    assert importance["train.optimizer"] < 0.02


def test_a_trial_that_learned_nothing_does_not_count_as_closing_the_gap():
    sweep, trials = sweeps.grid(dropouts=(0.0, 0.99), rates=(1e-3,))
    stuck = {"val_loss": [2.3] * 12, "train_loss": [2.3] * 12}
    trials[1] = make_trial(1, stuck, params=trials[1].params, facts=sweeps.FACTS)
    (line,) = concluded((sweep, trials)).advice
    assert "nothing swept closed the gap" in line


def test_a_few_sampled_trials_do_not_say_what_closed_the_gap():
    few, many = (concluded(sweeps.sampled(size)) for size in (5, 300))
    assert not any("it closed the gap" in line for line in few.advice)
    assert "gap" not in next(line for line in few.findings if line.startswith("dropout"))
    assert any("prefer `model.dropout`" in line for line in many.advice)


def test_points_that_differ_in_two_things_credit_neither():
    sweep, trials = sweeps.grid()
    assert concluded((sweep, [trials[0], trials[5]])).findings == []
    (effect,) = concluded((sweep, [trials[0], trials[3], trials[4]])).effects
    assert [(level.label, len(level.trials)) for level in effect.levels] == [("0", 1), ("0.5", 1)]
    trials[0].label, trials[5].label = "plain", "dropout"
    (finding,) = concluded((sweep, [trials[0], trials[5]])).findings
    assert finding.startswith("points “plain” → “dropout”: val_loss 0.2151 → 0.0579")


def test_a_loss_that_is_finite_but_huge_spoils_no_average():
    sweep, trials = sweeps.grid(rates=(1e-3, 1e30))
    wild = {"val_loss": [2e31, 1e31, 3e31], "train_loss": [2e31, 9e30, 1e30], "val_accuracy": [0.8] * 3}
    for number in (1, 3, 5):
        trials[number] = make_trial(number, wild, params=trials[number].params, facts=sweeps.FACTS)
    conclusion = concluded((sweep, trials))
    assert "No better than the baseline: trials 1, 3 and 5." in conclusion.curves
    assert conclusion.findings[0] == "learning_rate: the loss blew up in every trial at 1e+30."
    assert conclusion.findings[1].startswith("dropout 0 → 0.5: val_loss 0.2151 → 0.0588, gap 0.3187 → 0.0096")
    assert "e+3" not in "".join(conclusion.advice)


def test_memorised_labels_are_questioned():
    noise = {"val_loss": [2.35, 2.45, 2.6, 2.9], "train_loss": [2.1, 1.8, 1.2, 0.6]}
    (line,) = concluded((make_sweep(), [make_trial(0, noise, facts=sweeps.FACTS)])).advice
    assert "Check that the labels belong to their rows" in line


def test_a_winner_still_improving_is_told_to_train_for_longer():
    (line,) = concluded(sweeps.grid(dropouts=(0.5,), rates=(5e-5,))).advice
    assert line.startswith("Train for longer") and "at epoch 9" in line and "at epoch 12" in line


def test_sizes_are_ordered_by_rows_and_a_rising_score_asks_for_more_data():
    conclusion = concluded(sweeps.by_size())
    assert [level.label for level in conclusion.effects[0].levels] == ["200", "0.25", "all"]
    assert any(line.startswith("More data should help") for line in conclusion.advice)


def test_no_edge_is_reported_inside_the_range_or_at_zero():
    for scores, expected in (([3, 1, 2], 0), ([1, 2, 3], 0), ([3, 2, 1], 1)):
        values = [0, 0.1, 0.2]
        trials = [make_trial(n, {"val_loss": [scores[n]]}, params={"model.l2": values[n]}) for n in range(3)]
        assert len(concluded((make_sweep(space={"model.l2": {"values": values}}), trials)).advice) == expected


def test_repeats_give_the_mean_and_name_the_ties():
    scores = " ".join(concluded(sweeps.grid(repeats=3)).scores)
    assert "averages 0.0572 ± 0.0078 over 3 seeds" in scores
    assert "(at the 5% level): trial 14 (dropout=0.5, learning_rate=0.001)." in scores


def test_json_has_the_promised_keys_and_no_nan():
    summary = json.loads(json.dumps(as_json(*sweeps.troubled()), allow_nan=False))
    assert {"name", "revision", "state", "objective", "direction", "test"} <= summary.keys()
    assert summary["best"] == 6
    first, diverged = summary["trials"][:2]
    assert first.items() >= {"number": 0, "state": "complete", "best_epoch": 5, "attempts": 1}.items()
    assert first.items() >= {"stack": 1, "verdict": "overfit", "onset": 6, "error": None}.items()
    assert first["params"] == {"model.dropout": 0.0, "train.learning_rate": 1e-3}
    assert first["value"] == first["history"][4]["val_loss"]
    assert (diverged["verdict"], diverged["rank"]) == ("diverged", None)
    assert diverged["history"][1] == {"epoch": 2, "val_loss": None, "loss": None}


def test_the_named_winner_stands():
    sweep, trials = sweeps.grid(best=4)
    assert as_json(sweep, trials)["best"] == 4


def test_rows_hold_the_best_epoch_and_the_whole_time():
    sweep, trials = sweeps.grid()
    row = rows(sweep, trials)[0]
    assert (row["model.dropout"], row["rank"], row["seconds"]) == (0.0, 5, 18)
    assert row["val_accuracy"] == trials[0].history[4].scores["val_accuracy"]


@pytest.mark.parametrize("state", ["running", "failed"])
def test_a_sweep_with_no_trials_has_a_summary(state):
    assert as_json(make_sweep(state=state), [])["best"] is None
