"""Sweeps to mirror, and a quick way to mirror them."""

import io
import json
import time

from sweepkit.tracking.writer import Writer
from tests.records import make_sweep, make_trial

LAYERS = [
    {"name": "pixels", "type": "InputLayer", "inputs": [], "shape": [784]},
    {"name": "hidden", "type": "Dense", "inputs": ["pixels"], "shape": [128]},
    {"name": "digit", "type": "Dense", "inputs": ["hidden"], "shape": [10]},
]


def trial(number, epochs=8, **fields):
    """The lower its number, the more it overfits."""
    steps = range(1, epochs + 1)
    loss = [1 / (step + 0.3) + 0.02 * number for step in steps]
    val_loss = [1 / step + 0.06 * step / (1 + number) + 0.05 for step in steps]
    curves = {
        "loss": loss,
        "val_loss": val_loss,
        "accuracy": [1 - value / 3 for value in loss],
        "val_accuracy": [1 - value / 3 for value in val_loss],
        "seconds": [0.25] * epochs,
    }
    facts = {"layers": LAYERS, "parameters": 101_770, "rows": {"train": 5000, "validation": 1000}}
    return make_trial(number, curves, **{"params": {"model.dropout": number / 10}, "facts": facts, **fields})


def saved(ledger, trials, name="demo", **fields):
    sweep = make_sweep(name, **{"state": "running", **fields})
    ledger.save(sweep, trials)
    return sweep


def finished(ledger, trials, name="demo", **fields):
    best = min(trials, key=lambda trial: trial.value).number
    ending = {"state": "complete", "best": best, "test": {"loss": 0.25}, "finished": 1.7e9 + 60}
    return saved(ledger, trials, name, **ending, **fields)


def mirror(home, sweep, uri=None):
    """What the background process does, in this one. Returns what is pending."""
    writer = Writer(home)
    writer.follow(sweep.id, uri)
    return finish(writer)


def finish(writer):
    answers = io.StringIO()
    writer.finish(answers)
    return json.loads(answers.getvalue().splitlines()[-1])["pending"]


def caught_up(writer, sweep):
    until(lambda: all(f._places[sweep.id].version == sweep.version for f in writer._followers.values()))


def until(condition, pause=0.05):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
