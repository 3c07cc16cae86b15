"""The loop that gives a pool's slots to sweeps and passes the workers' notices back."""

import itertools
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from sweepkit.errors import InputError
from sweepkit.jobs import Job, Needs
from sweepkit.pool.base import Done, Lost, Notice, Order, Pool, StopTrial
from sweepkit.spec.fields import Field, Mistake
from sweepkit.spec.types import Seconds

STALL_SECONDS = 300


class Assignment(Protocol):
    """A job, and what is to be done with its notices."""

    @property
    def job(self) -> Job: ...

    def handle(self, notice: Notice) -> list[Order]:
        """Returns the orders for its worker."""


class Source(Protocol):
    """Something that has jobs to run, usually a sweep."""

    def take(self, job: int, has_room: Callable[[Needs], bool]) -> Assignment | None:
        """The next job for which there is room, under this id."""

    def tick(self) -> None:
        """Called on every turn of the loop, after jobs have been handed out."""


def _stall_seconds() -> float:
    try:
        return float(Field(Seconds).check(os.environ.get("SWEEP_STALL_SECONDS") or STALL_SECONDS))
    except Mistake as mistake:
        raise InputError(f"SWEEP_STALL_SECONDS: {mistake}") from None


@dataclass
class Running:
    source: Source
    assignment: Assignment
    heard: float


class Scheduler:
    def __init__(self, pool: Pool, clock: Callable[[], float] = time.monotonic) -> None:
        self.pool = pool
        self.sources: list[Source] = []
        self.running: dict[int, Running] = {}
        self._clock = clock
        self._ids = itertools.count(1)
        self._stall = _stall_seconds()

    def step(self, timeout: float = 0.05) -> None:
        """Jobs go out before anything is written, so that no worker waits for the disk."""
        for job, notice in self.pool.poll(timeout):
            self._deliver(job, notice)
        while any(self._start(source) for source in self.turns()):
            pass
        for source in list(self.sources):
            source.tick()
        self._watch()

    def turns(self) -> list[Source]:
        """Who is offered the next slot, in order."""
        return self.sources

    def jobs_of(self, source: Source) -> list[Job]:
        return [running.assignment.job for running in self.running.values() if running.source is source]

    def pause(self, job: Job) -> None:
        """Its trials save their place and go back to their queue."""
        for task in job.tasks:
            self.pool.tell(job.id, StopTrial(task.trial, "pause"))

    def remove(self, source: Source) -> None:
        """Its jobs are killed, and whatever they still send is ignored."""
        for job in self.jobs_of(source):
            self.pool.kill(job.id, "its sweep was stopped")
            del self.running[job.id]
        self.sources.remove(source)

    def _deliver(self, job: int, notice: Notice) -> None:
        if (running := self.running.get(job)) is None:
            return
        running.heard = self._clock()
        if isinstance(notice, Done | Lost):
            del self.running[job]
        for order in running.assignment.handle(notice):
            self.pool.tell(job, order)

    def _start(self, source: Source) -> bool:
        if assignment := source.take(next(self._ids), self.pool.has_room):
            self.running[assignment.job.id] = Running(source, assignment, self._clock())
            self.pool.submit(assignment.job)
        return assignment is not None

    def _watch(self) -> None:
        now = self._clock()
        for job, running in self.running.items():
            if now - running.heard > self._stall:
                running.heard = now
                self.pool.kill(job, f"its worker made no progress for {self._stall:g} s")
