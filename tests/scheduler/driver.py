"""Driving the real scheduler and ledger over a simulated pool."""

import itertools

import numpy as np

from sweepkit.scheduler.loop import Scheduler
from sweepkit.scheduler.plan import make_plan
from sweepkit.scheduler.resources import allot
from sweepkit.scheduler.revisions import open_sweep
from sweepkit.scheduler.run import SweepRun
from sweepkit.spec.load import load_spec
from tests.simulated import SimulatedPool


def write_data(folder, seed=0):
    x = np.random.default_rng(seed).normal(size=(40, 3)).astype("float32")
    np.savez(folder / "data.npz", x_train=x, y_train=np.arange(40) % 2)


class Driver:
    """Its clock moves a hundredth of a second with each step."""

    def __init__(self, ledger, overrides, pool=None, **opening):
        folder = ledger.home.root.parent
        if not (folder / "data.npz").exists():
            write_data(folder)
        spec = load_spec({"name": "s", "data": "data.npz", "train": {"epochs": 3}}, overrides, folder)
        self.ledger, self.pool, self.now = ledger, pool or SimulatedPool(), 0.0
        plan = make_plan(spec, ledger.home)
        allotment = allot(spec, self.pool.hardware, plan.data)
        self.sweep = open_sweep(ledger, plan, allotment, **opening)
        self.run = SweepRun(ledger, plan, allotment, self.sweep, lambda: self.now)
        self.scheduler = Scheduler(self.pool, lambda: self.now)
        self.scheduler.sources.append(self.run)

    def step(self):
        self.now += 0.01
        self.scheduler.step()
        for future in list(self.run.feed._prepared.values()):
            future.exception()

    def until(self, condition):
        for steps in itertools.count():
            if condition():
                return self
            assert steps < 1_000_000, "the sweep is going nowhere"
            self.step()
        return self

    def finish(self):
        self.until(lambda: self.run.over)
        self.scheduler.remove(self.run)
        self.run.close()
        return self

    def crash(self):
        """Whatever was not committed is gone."""
        self.run.feed.close()

    @property
    def trials(self):
        return self.ledger.trials(self.sweep.id)

    @property
    def states(self):
        return [trial.state for trial in self.trials]

    def files(self, kind):
        return sorted(int(path.stem) for path in (self.ledger.home.sweep(self.sweep.uid) / kind).glob("*"))


def curves(trials):
    return {
        trial.key: [(epoch.epoch, epoch.scores["val_loss"]) for epoch in trial.history] for trial in trials
    }
