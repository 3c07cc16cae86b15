import math
import random

import pytest

from sweepkit.analysis.verdict import Reading, judge
from tests.records import make_trial


def trial(validation, train, noise=0.02, baseline=2.303, **more):
    curves = {"val_loss": validation, "train_loss": train, "val_loss_sem": [noise] * len(train), **more}
    facts = {"baseline": {"loss": baseline, "accuracy": 0.1}, "rows": {"validation": 1200}}
    return make_trial(0, curves, facts=facts)


def curve(text):
    return [float(word) for word in text.split()]


# Recorded from a small CNN on the digit sample, without dropout and with.
PLAIN = (
    curve(
        ".178 .148 .117 .124 .126 .111 .166 .119 .129 .129 .129 .134 .134 .148 .143 .133 .134 .136 .138 .140"
    ),
    curve(
        ".155 .094 .058 .035 .043 .018 .043 .006 .013 .006 .003 .011 .004 .004 .001 .000 .000 .000 .000 .000"
    ),
)
DROPOUT = (
    curve(
        ".262 .173 .128 .118 .103 .100 .096 .086 .094 .087 .107 .086 .103 .108 .091 .110 .082 .082 .099 .073"
    ),
    curve(
        ".246 .141 .105 .072 .053 .044 .030 .023 .029 .018 .027 .014 .014 .017 .010 .009 .008 .005 .010 .007"
    ),
)


def test_a_turn_is_overfitting_from_the_epoch_after_the_low_point():
    assert judge(trial(*PLAIN)) == Reading("overfit", 7, pytest.approx(0.14))


def test_a_training_loss_that_wobbles_at_its_floor_hides_no_turn():
    validation = curve(".0511 .0464 .0472 .0463 .0541 .0638 .0733 .0794 .0792 .0730")
    train = curve(".0275 .0226 .0120 .0064 .0121 .0048 .0040 .0096 .0068 .0029")
    assert judge(trial(validation, train, noise=0.0068)).onset == 5
    rising = [*train[:4], *(loss - 0.04 for loss in validation[4:])]
    assert judge(trial(validation, rising, noise=0.0068)).verdict != "overfit"


def test_a_wobbling_curve_is_not_called_overfit_at_any_epoch():
    validation, train = DROPOUT
    verdicts = [judge(trial(validation[:end], train[:end])).verdict for end in range(1, 21)]
    assert set(verdicts) == {None, "still_improving", "good_fit"}
    assert verdicts[-1] == "good_fit"


def test_the_same_rise_means_nothing_on_a_small_validation_set():
    assert judge(trial(*PLAIN, noise=0.1)).verdict == "good_fit"


def test_noise_alone_is_seldom_called_overfit():
    noise = random.Random(0)
    train = [0.2 + 0.8 * math.exp(-epoch / 2) for epoch in range(30)]
    runs = [trial([loss + 0.06 + noise.gauss(0, 0.01) for loss in train], train) for _ in range(500)]
    assert sum(judge(run).verdict == "overfit" for run in runs) <= 10


@pytest.mark.parametrize(
    ("validation", "train", "verdict"),
    [
        ("1.6 1.0 .77 .75 .75 .75 .75 .75", "1.3 .6 .2 .1 .05 .02 .01 .01", "overfit"),
        ("2.35 2.45 2.6 2.9", "2.1 1.8 1.2 .6", "overfit"),
        ("1.35 .87 .66 .56", "1.35 .87 .66 .55", "still_improving"),
        ("2.332 2.331 2.330", "2.353 2.352 2.351", "not_learning"),
        ("8e4 5.2 2.9 3e7", "2e8 3e7 2.9 2.5", "not_learning"),
        (".9 .5 .4 2.3 2.3 2.3", ".9 .5 .4 2.3 2.3 2.3", "not_learning"),
        (".9 .5 .4 1.2 1.3 1.3", ".9 .5 .4 1.2 1.3 1.3", None),
        (".9 .8 .8 .8 .8 .8", ".3 .2 .2 .2 .2 .2", "good_fit"),
        (".5", ".4", None),
    ],
    ids=[
        "level while training falls away",
        "memorising",
        "falling",
        "at the baseline",
        "thrashing",
        "collapsed",
        "both worse",
        "harder validation rows",
        "one epoch",
    ],
)
def test_shapes(validation, train, verdict):
    assert judge(trial(curve(validation), curve(train))).verdict == verdict


def test_right_answers_with_poor_probabilities_count_as_learning():
    assert judge(trial([9, 7, 5], [9, 7, 5], val_accuracy=[0.6, 0.7, 0.8])).verdict == "still_improving"


def test_the_gap_comes_from_inference_mode_not_the_running_mean():
    assert judge(trial([0.5, 0.4], [0.4, 0.3], loss=[0.9, 0.8])).gap == pytest.approx(0.1)


def test_a_loss_that_is_not_finite():
    broken = trial([0.5, math.nan], [0.4, math.inf])
    assert judge(broken) == Reading()
    broken.state = "diverged"
    assert judge(broken) == Reading("diverged")


def test_a_script_is_read_from_what_it_reports():
    run = make_trial(0, {"val_loss": [0] * 6})
    run.settings = {"objective": "val_acc", "direction": "maximize"}
    pairs = zip(curve(".7 .8 .85 .82 .79 .76"), curve(".7 .85 .92 .96 .98 .99"), strict=True)
    for epoch, (validation, train) in zip(run.history, pairs, strict=True):
        epoch.scores = {"val_acc": validation, "acc": train}
    assert judge(run) == Reading("overfit", 4, pytest.approx(0.23))
    for epoch in run.history:
        del epoch.scores["acc"]
    assert judge(run) == Reading()
