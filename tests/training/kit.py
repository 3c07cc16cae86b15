"""Small prepared data sets, and a way to run jobs on them in this process."""

import json
from dataclasses import asdict

import numpy as np

from sweepkit.data.prepared import DataInfo
from sweepkit.jobs import Checkpoint, Ended, EpochDone, Job, Needs, Task
from sweepkit.spec.settings import Settings
from sweepkit.training.worker import Worker

ROWS = {"train": 150, "validation": 60, "test": 40}
VOCABULARY = 300


def _labelled(kind, count, classes, generator):
    """Inputs that give their label away, with noise."""
    y = generator.integers(classes, size=count).astype(np.int32)
    if kind == "image":
        x = generator.integers(120, size=(count, 10, 10, 1)).astype(np.uint8)
        x[np.arange(count), 2 * y + 1] += 120
    elif kind in ("features", "series"):
        x = generator.normal(size=(count, 6) if kind == "features" else (count, 7, 6)).astype(np.float32)
        x[np.arange(count), ..., y] += 2
    else:
        x = generator.integers(10, VOCABULARY, size=(count, 12)).astype(np.int32)
        lengths = generator.integers(1, 13, size=count)
        x[np.arange(count), generator.integers(lengths)] = 2 + y
        x[np.arange(12) >= lengths[:, None]] = 0
    return x, y


def _bag(tokens):
    dense = np.zeros((len(tokens), VOCABULARY), np.float32)
    np.add.at(dense, (np.arange(len(tokens))[:, None], tokens), tokens > 0)
    dense = np.minimum(dense, 1)
    rows, columns = np.nonzero(dense)
    offsets = np.searchsorted(rows, np.arange(len(tokens) + 1)).astype(np.int64)
    return {"offsets": offsets, "columns": columns.astype(np.int32), "values": dense[rows, columns]}


def prepare(folder, kind="features", classes=3, rows=ROWS):
    """With no classes, a regression on targets near 500,000."""
    folder.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(0)
    for part, count in rows.items():
        x, y = _labelled(kind, count, classes or 3, generator)
        if not classes:
            y = (500_000 + 80_000 * x.reshape(count, -1)[:, 0]).astype(np.float32)
        for name, array in {"y": y, **(_bag(x) if kind == "bag" else {"x": x})}.items():
            np.save(folder / f"{part}.{name}.npy", array)
    targets = np.load(folder / "train.y.npy")
    info = DataInfo(
        kind,
        "classification" if classes else "regression",
        (VOCABULARY,) if kind == "bag" else x.shape[1:],
        dict(rows),
        ["ant", "bee", "cat"][:classes],
        VOCABULARY if kind == "tokens" else 0,
        *(() if classes else (float(targets.mean()), float(targets.std()))),
    )
    (folder / "info.json").write_text(json.dumps(asdict(info)))
    return folder


def settings(model=None, data=None, seed=0, objective="val_loss", direction="minimize", **train):
    return Settings(
        seed=seed,
        objective=objective,
        direction=direction,
        data={"source": "data.npz", **(data or {})},
        model=model or {"type": "mlp", "dense_units": 8},
        train={"epochs": 2, "learning_rate": 0.01, **train},
    )


class Recorder:
    """A link that keeps the events. `decide(recorder)` gives the stops."""

    def __init__(self, decide=None):
        self.events, self.waits, self.asked = [], [], 0
        self.decide = decide or (lambda _: {})
        self.ordered = {}

    def send(self, event):
        self.events.append(event)

    def stops(self, wait=False):
        self.asked += 1
        if wait:
            self.waits.append(len(self.of(EpochDone)))
        self.ordered |= self.decide(self)
        return dict(self.ordered)

    def of(self, kind, trial=None):
        return [event for event in self.events if isinstance(event, kind) and trial in (None, event.trial)]

    @property
    def ended(self):
        (ended,) = self.of(Ended)
        assert self.events[-1] is ended
        return ended

    @property
    def checkpoint(self):
        return self.of(Checkpoint)[-1].state

    def curve(self, trial=None):
        """Each epoch's scores and steps, without the timings."""
        timings = ("seconds", "examples_per_second")
        return [
            {name: value for name, value in event.scores.items() if name not in timings}
            | ({"steps": event.steps} if event.steps else {})
            for event in self.of(EpochDone, trial)
        ]


def run(chosen, data, state=None, decide=None, **options):
    link = Recorder(decide)
    Worker().run(Job(1, (Task(0, chosen, state),), Needs(chosen.train.backend), data, **options), link)
    return link
