"""Ledger records for tests that need results without training."""

import uuid

from sweepkit.ledger.records import Epoch, Sweep, Trial


def make_sweep(name="demo", **fields):
    defaults = {
        "uid": uuid.uuid4().hex,
        "revision": 1,
        "fingerprint": "f",
        "spec": {"name": name},
        "folder": ".",
        "objectives": [("val_loss", "minimize")],
        "space": {"model.dropout": {"values": [0.0, 0.5]}},
        "created": 1.7e9,
    }
    return Sweep(name=name, **{**defaults, **fields})


def make_trial(number, curves, **fields):
    """A complete trial from `{score: [value at each epoch]}`, best at its lowest `val_loss`."""
    history = [
        Epoch(index + 1, 1.7e9 + index, dict(zip(curves, values, strict=True)))
        for index, values in enumerate(zip(*curves.values(), strict=True))
    ]
    best = min(history, key=lambda epoch: epoch.scores["val_loss"], default=None)
    defaults = {
        "sweep_id": 0,
        "key": f"key{number}",
        "point": f"point{number}",
        "params": {},
        "settings": {},
        "state": "complete",
        "value": best and best.scores["val_loss"],
        "best_epoch": best and best.epoch,
        "covered": len(history),
        "attempts": 1,
        "started": 1.7e9,
        "finished": 1.7e9 + len(history),
    }
    return Trial(number=number, history=history, **{**defaults, **fields})
