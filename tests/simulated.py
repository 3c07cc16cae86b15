"""A pool whose workers only pretend to train, so that the real scheduler and ledger can be driven quickly."""

import math
from collections import deque

import numpy as np

from sweepkit.jobs import Checkpoint, Ended, EpochDone, Scored, Started
from sweepkit.pool.base import Done, GoOn, Lost, Slot, StopTrial, Waiting
from sweepkit.pool.devices import Hardware
from sweepkit.training import state


def bowl(settings, epoch):
    """Falls with the epochs, and is lowest at a dropout of 0.3 and a rate of 0.01."""
    distance = abs(settings.model.dropout - 0.3) + abs(math.log10(settings.train.learning_rate) + 2) / 4
    return 1 / epoch + distance + settings.seed / 1000


def saved(epochs):
    return state.write(state.State(epochs, [np.zeros(1)]))


class SimulatedPool:
    """Each poll takes one notice from every job. `curve` gives a loss, or makes a last notice of a trial number."""

    def __init__(self, workers=1, curve=bowl, checkpoint_every=1, hardware=None):
        self.hardware = hardware or Hardware(workers, backends=("tensorflow", "jax"))
        self.workers = workers
        self.curve = curve
        self.checkpoint_every = checkpoint_every
        self.submitted = []
        self.jobs = {}
        self._orders = {}
        self._mail = deque()

    @property
    def trained(self):
        return [task.trial for job in self.submitted if job.kind == "train" for task in job.tasks]

    def warm_up(self, needs):
        pass

    def has_room(self, needs):
        return len(self.jobs) < self.workers

    def submit(self, job):
        assert self.has_room(job.needs)
        self.submitted.append(job)
        self._orders[job.id] = []
        self.jobs[job.id] = self._work(job, self._orders[job.id])

    def tell(self, job, order):
        if job in self.jobs:
            self._orders[job].append(order)

    def kill(self, job, reason):
        if self.jobs.pop(job, None):
            self._mail.append((job, Lost(reason)))

    def advance(self, job):
        notice = next(self.jobs[job])
        if isinstance(notice, Done | Lost):
            del self.jobs[job], self._orders[job]
        if notice is not None:
            self._mail.append((job, notice))

    def due(self):
        return list(self.jobs)

    def poll(self, timeout):
        for job in self.due():
            self.advance(job)
        return [self._mail.popleft() for _ in range(len(self._mail))]

    def slots(self):
        return [Slot(f"simulated {job}", "CPU", job) for job in self.jobs]

    def close(self):
        self.jobs = {}

    def _work(self, job, orders):
        for task in job.tasks:
            if job.kind == "score":
                yield Scored(task.trial, {"loss": 0.5}, {"rows": "test"})
                yield Ended(task.trial, "complete")
            else:
                yield from self._train(job, task, orders)
        yield Done()

    def _train(self, job, task, orders):
        number, epochs = task.trial, task.settings.train.epochs
        if not task.state:
            yield Started(number, {"parameters": task.settings.model.dense_units})
        for epoch in range(state.covered_epochs(task.state) + 1 if task.state else 1, epochs + 1):
            if StopTrial(number, "pause") in orders:
                yield Checkpoint(number, epoch - 1, saved(epoch - 1))
                yield Ended(number, "paused")
                return
            loss = self.curve(task.settings, epoch)
            if not isinstance(loss, float):
                yield loss(number)
                return
            yield EpochDone(number, epoch, {"loss": loss, "val_loss": loss, "seconds": 1.0})
            if job.supervised and epoch < epochs:
                yield Waiting()
                while GoOn() not in orders:
                    yield None
                orders.remove(GoOn())
                if StopTrial(number, "prune") in orders:
                    yield Ended(number, "pruned", None, saved(epoch))
                    return
            if epoch % self.checkpoint_every == 0 and epoch < epochs:
                yield Checkpoint(number, epoch, saved(epoch))
        yield Ended(number, "complete", None, saved(epochs))
