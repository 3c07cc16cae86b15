"""Sweeps with curves drawn from formulas, for tests and measurements that need results of any size."""

import itertools
import math
import random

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
