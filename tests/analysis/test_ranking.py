import math
import random

import pytest
from scipy import stats

from sweepkit.analysis.ranking import LEVEL, best_trials, pareto, rank
from sweepkit.analysis.student import critical
from sweepkit.ledger.records import Trial
from tests.records import make_sweep, make_trial

LOWEST = make_sweep()
HIGHEST = make_sweep(objectives=[("val_accuracy", "maximize")])


def scored(*rows):
    """A trial for each (point, value) or (point, value, other fields)."""
    return [
        Trial(
            0, number, "", point, {}, {}, **{"state": "complete", "value": value, **(more[0] if more else {})}
        )
        for number, (point, value, *more) in enumerate(rows)
    ]


def numbers(trials):
    return [trial.number for trial in trials]


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 7, 18, 99])
@pytest.mark.parametrize("level", [0.05, 1e-4, 1e-7])
def test_critical_values_match_scipy(level, freedom):
    assert critical(level, freedom) == pytest.approx(stats.t.isf(level / 2, freedom), rel=1e-6)


def test_direction_decides_and_equal_scores_go_to_the_earlier_trial():
    trials = scored(("a", 0.5), ("b", 0.9), ("c", 0.9), ("d", 0.1))
    assert numbers(best_trials(HIGHEST, reversed(trials))) == [1, 2, 0, 3]
    assert numbers(best_trials(LOWEST, trials)) == [3, 0, 1, 2]


def test_only_finished_trials_with_a_real_score_rank():
    states = ("diverged", "failed", "invalid", "cancelled", "running", "queued")
    trials = scored(
        ("pruned", 0.1, {"state": "pruned"}),
        ("complete", 0.9),
        ("nan", math.nan),
        ("infinite", -math.inf),
        ("none", None),
        *((state, 0.0, {"state": state}) for state in states),
    )
    assert [numbers(standing.trials) for standing in rank(LOWEST, trials)] == [[1], [0]]
    assert numbers(best_trials(LOWEST, trials)) == [1]
    assert numbers(best_trials(LOWEST, trials[:1])) == [0]
    assert best_trials(LOWEST, trials[2:]) == []


def test_repeats_rank_by_their_mean_and_keep_every_seed():
    trials = scored(
        ("lucky", 0.1), ("lucky", 0.8), ("lucky", 0.9), ("good", 0.4), ("good", 0.3), ("good", 0.5)
    )
    first, second = rank(LOWEST, trials)
    assert numbers(first.trials) == [4, 3, 5]
    assert first.mean == pytest.approx(0.4)
    assert first.interval == pytest.approx(stats.t.interval(0.95, 2, 0.4, stats.sem([0.3, 0.4, 0.5])))
    assert (first.tied, second.tied) == (None, True)


def test_one_seed_each_gives_no_interval_and_no_claim():
    standings = rank(LOWEST, scored(("a", 0.1), ("b", 0.9)))
    assert [(standing.interval, standing.tied) for standing in standings] == [(None, None)] * 2


def test_finalists_rank_first_and_on_their_fresh_seeds():
    fresh = {"confirms": True}
    trials = scored(
        ("lucky", 0.10), ("good", 0.20), ("third", 0.21),
        ("lucky", 0.40, fresh), ("lucky", 0.41, fresh), ("good", 0.26, fresh), ("good", 0.25, fresh),
    )  # fmt: skip
    standings = rank(LOWEST, trials)
    assert [standing.mean for standing in standings] == pytest.approx([0.255, 0.405, 0.21])
    assert [standing.tied for standing in standings] == [None, False, None]
    assert numbers(best_trials(LOWEST, trials)) == [6, 5, 1, 3, 4, 0, 2]


def test_a_setting_does_not_win_on_the_one_seed_that_survived():
    trials = scored(("wild", 0.1), ("wild", None, {"state": "diverged"}), ("calm", 0.2), ("calm", 0.3))
    assert numbers(best_trials(LOWEST, trials)) == [2, 3, 0]


def test_accuracies_that_agree_by_chance_are_not_proof():
    facts = {"facts": {"rows": {"validation": 100}}}
    trials = scored(("a", 0.91, facts), ("a", 0.91, facts), ("b", 0.9, facts), ("b", 0.9, facts))
    assert rank(HIGHEST, trials)[1].tied


def share_called_different(settings, seeds, runs, lead=0.0):
    noise = random.Random(settings * 100 + seeds)
    called = 0
    for _ in range(runs):
        rows = [(str(p), noise.gauss(lead if p else 0, 1)) for p in range(settings) for _ in range(seeds)]
        called += any(standing.tied is False for standing in rank(LOWEST, scored(*rows)))
    return called / runs


@pytest.mark.parametrize(
    ("settings", "seeds", "runs"), [(2, 2, 4000), (2, 5, 4000), (6, 3, 1500), (30, 3, 400)]
)
def test_identical_settings_are_called_different_no_more_often_than_the_level(settings, seeds, runs):
    # With two settings the test is exact, so the simulation's own error has to be allowed for.
    allowance = 2 * math.sqrt(LEVEL * (1 - LEVEL) / runs) if settings == 2 else 0
    assert share_called_different(settings, seeds, runs) <= LEVEL + allowance


def test_a_real_difference_is_found():
    assert share_called_different(2, 5, 300, lead=3) > 0.95


def test_the_pareto_front_holds_what_nothing_beats_on_every_objective():
    sweep = make_sweep(objectives=[("val_loss", "minimize"), ("parameters", "minimize")])
    rows = [(0.1, 900), (0.2, 500), (0.3, 600), (0.4, 100), (0.2, 500), (0.4, 101)]
    trials = [
        make_trial(number, {"val_loss": [loss]}, facts={"parameters": size})
        for number, (loss, size) in enumerate(rows)
    ]
    trials[3].state = "pruned"
    front = pareto(sweep, rank(sweep, trials))
    assert [standing.trials[0].number for standing in front] == [0, 1, 4, 3]
    assert pareto(LOWEST, rank(LOWEST, trials)) == []
