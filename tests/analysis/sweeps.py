"""Sweeps with curves drawn from formulas, for tests and measurements that need results of any size."""

import itertools
import math
import random

from sweepkit.ledger.records import Epoch, Trial
from tests.records import make_sweep, make_trial

FACTS = {
    "parameters": 1000,
    "rows": {"train": 4000, "validation": 1000, "sample": 500},
    "baseline": {"loss": 2.3, "accuracy": 0.1},
    "untrained": {"loss": 2.31, "accuracy": 0.09},
}


def curves(dropout, rate=1e-3, epochs=12, seed=0):
    """Without dropout, validation turns upward; the rate sets the pace."""
    noise = random.Random(seed)
    steps = [epoch * (rate / 1e-3) ** 0.5 * 12 / epochs for epoch in range(1, epochs + 1)]
    train = [0.01 + 0.08 * dropout + 0.9 * math.exp(-0.7 * step) for step in steps]
    pull = 0.02 * max(0, 0.4 - dropout) / 0.4
    validation = [
        loss + 0.08 - 0.14 * dropout + pull * step + noise.gauss(0, 0.002)
        for loss, step in zip(train, steps, strict=True)
    ]
    return {
        "loss": [loss * 1.3 + 0.2 * dropout for loss in train],
        "train_loss": train,
        "val_loss": validation,
        "val_loss_sem": [0.012] * epochs,
        "accuracy": [math.exp(-0.4 * loss - 0.05 * dropout) for loss in train],
        "train_accuracy": [math.exp(-0.3 * loss) for loss in train],
        "val_accuracy": [math.exp(-0.3 * loss) for loss in validation],
        "seconds": [1.5] * epochs,
        "examples_per_second": [2700.0] * epochs,
    }


def finished(sweep, trials):
    sweep.state, sweep.seconds = "complete", 95
    sweep.test = {"loss": 0.0712, "accuracy": 0.978}
    labels = list(range(10))
    counts = [[190 if true == said else (true * said) % 4 for said in labels] for true in labels]
    sweep.details = {"rows": "test", "confusion": {"labels": labels, "counts": counts}}
    return sweep, trials


def grid(dropouts=(0.0, 0.25, 0.5), rates=(1e-3, 2e-3), repeats=1, name="demo", **fields):
    space = {"model.dropout": {"values": list(dropouts)}, "train.learning_rate": {"values": list(rates)}}
    trials = [
        make_trial(
            number,
            curves(dropout, rate, seed=number),
            params={"model.dropout": dropout, "train.learning_rate": rate},
            point=f"{dropout} {rate}",
            repeat=repeat,
            facts=FACTS,
        )
        for number, (dropout, rate, repeat) in enumerate(itertools.product(dropouts, rates, range(repeats)))
    ]
    return finished(make_sweep(name, space=space, facts={"sampler": "grid", "data": {}}, **fields), trials)


def sampled(size, epochs=12, name="demo", **fields):
    draw = random.Random(size)
    space = {
        "model.dropout": {"min": 0, "max": 0.6},
        "train.learning_rate": {"min": 2e-5, "max": 5e-3, "log": True},
        "model.dense_units": {"values": [32, 64, 128]},
        "train.optimizer": {"values": ["adam", "sgd", "rmsprop"]},
    }
    trials = []
    for number in range(size):
        dropout, rate = draw.uniform(0, 0.6), 2e-5 * 250 ** draw.random()
        units = draw.choice([32, 64, 128])
        values = [dropout, rate, units, draw.choice(["adam", "sgd", "rmsprop"])]
        scores = curves(dropout, rate * units / 64, epochs, number)
        params, facts = dict(zip(space, values, strict=True)), {**FACTS, "parameters": 795 * units + 10}
        trials.append(make_trial(number, scores, params=params, facts=facts))
    return finished(make_sweep(name, space=space, facts={"sampler": "random", "data": {}}, **fields), trials)


def script():
    """Trials that report one number each, and no curve."""
    space = {"script.params.depth": {"values": [2, 4, 8]}}
    trials = [
        Trial(0, number, "", str(depth), {"script.params.depth": depth}, {}, state="complete", value=score,
              best_epoch=1, history=[Epoch(1, 0, {"score": score})])
        for number, (depth, score) in enumerate([(2, 61.0), (4, 70.5), (8, 74.25)])
    ]  # fmt: skip
    return make_sweep("script", objectives=[("score", "maximize")], space=space, state="complete"), trials


def hostile(text):
    """A sweep with this text wherever a user's words can go."""
    sweep, trials = grid()
    sweep.name = sweep.error = text
    sweep.details["confusion"] = {"labels": [text, "plain"], "counts": [[5, 1], [2, 7]]}
    sweep.objectives = [("val_loss", "minimize"), (text, "minimize")]
    for trial in trials:
        trial.label = text
        trial.params[f"model.params.{text}"] = text + str(trial.number % 2)
        for epoch in trial.history:
            epoch.scores[text] = trial.number
    trials[3].state, trials[3].reason = "failed", text
    return sweep, trials


def troubled():
    """Every state that a trial can be in, in a sweep that still runs."""
    sweep, trials = grid(rates=(1e-3, 2e-3, 3e-3))
    sweep.state, sweep.test, sweep.details = "running", None, {}
    flat = {"val_loss": [2.31] * 12, "train_loss": [2.3] * 12, "val_accuracy": [0.1] * 12}
    changes = {
        1: make_trial(
            1, {"val_loss": [9e9, math.nan], "loss": [4e9, math.inf]}, state="diverged", reason="NaN"
        ),
        2: make_trial(2, flat),
        3: make_trial(3, {}, state="failed", reason="ValueError: no"),
        4: make_trial(4, {}, state="invalid", reason="pools too often"),
        5: make_trial(5, {name: curve[:1] for name, curve in curves(0.25).items()}, state="pruned"),
        7: make_trial(7, {name: curve[:4] for name, curve in curves(0.5).items()}, state="running"),
        8: make_trial(8, {}, state="queued"),
    }
    for number, trial in changes.items():
        trial.params, trial.facts = trials[number].params, FACTS
        trials[number] = trial
    return sweep, trials


def by_size():
    """Regression on ever more rows."""
    sizes = {200: 200, 0.25: 1000, "all": 4000}
    trials = [
        make_trial(
            number,
            {
                "val_loss": [(4e8 + 9e9 / rows**0.5) * (1 + 1 / epoch**3) for epoch in range(1, 13)],
                "train_loss": [(4e8 - 1e9 / rows**0.5) * (1 + 1 / epoch**3) for epoch in range(1, 13)],
            },
            params={"data.train_size": size},
            facts={"rows": {"train": rows, "validation": 500}, "baseline": {"loss": 6e9}},
        )
        for number, (size, rows) in enumerate(sizes.items())
    ]
    draw = random.Random(0)
    actual = [draw.gauss(2e5, 8e4) for _ in range(300)]
    residuals = {"actual": actual, "predicted": [value + draw.gauss(0, 2e4) for value in actual]}
    space = {"data.train_size": {"values": list(sizes)}}
    details = {"rows": "validation", "residuals": residuals}
    return make_sweep("prices", space=space, state="complete", details=details), trials
