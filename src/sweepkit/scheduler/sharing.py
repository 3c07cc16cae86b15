"""One pool among many sweeps: priorities first, then equal shares between owners, then between their sweeps.

GPUs and cores are shared out separately, so that a wait for one never leaves the other idle.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sweepkit.jobs import Job, Needs
from sweepkit.pool.base import Done, Lost, Notice, Order, Pool, lacking
from sweepkit.scheduler.attempt import Attempt
from sweepkit.scheduler.loop import Assignment, Scheduler, Source
from sweepkit.scheduler.run import SweepRun

HANDOVER_SECONDS = 15
"""How long a sweep gets to take up the room that was made for it, before more is made."""


def size(needs: Needs) -> float:
    return needs.gpus or needs.cpus


class Claim:
    """A sweep as one `Source` among others. Whatever it raises is kept in `error`, and stops only itself."""

    def __init__(self, run: SweepRun, needs: Needs, scheduler: "SharingScheduler") -> None:
        self.run = run
        self.needs = needs
        """What it last asked for."""
        self.priority = 0
        self.cap: int | None = None
        self.error: Exception | None = None
        self.jobs: dict[int, _Held] = {}
        self.held = 0.0
        self.served = 0
        """The id of its latest job."""
        self.refused = False
        """Whether it wanted a slot on its last turn, and found none."""
        self.owed = 0.0
        """The room that was made for it, and that it has not yet taken."""
        self.owed_until = 0.0
        self._scheduler = scheduler

    @property
    def wanted(self) -> float:
        """How many more jobs. With no trials left, there is still the winner to score."""
        if self.error or self.run.over or self.run.holding:
            return 0
        return min(self.run.wanted or not self.jobs, (self.cap or math.inf) - len(self.jobs))

    def take(self, job: int, has_room: Callable[[Needs], bool]) -> Assignment | None:
        def may_start(needs: Needs) -> bool:
            self.needs = needs
            self.refused = not self._scheduler.admits(self)
            return not self.refused

        self.refused = False
        if self.wanted > 0:
            with self.guarded():
                if assignment := self.run.take(job, may_start):
                    self.jobs[job] = _Held(assignment, self)
                    self.held += size(assignment.job.needs)
                    self.owed = max(0, self.owed - size(assignment.job.needs))
                    self.served = job
        return self.jobs.get(job)

    def tick(self) -> None:
        if not self.error:
            with self.guarded():
                self.run.tick()

    def release(self, job: Job) -> None:
        del self.jobs[job.id]
        self.held = sum(size(held.job.needs) for held in self.jobs.values())

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.error = self.error or error


@dataclass(eq=False)
class _Held:
    assignment: Assignment
    claim: Claim
    pausing: bool = False
    displaced_by: Claim | None = None

    @property
    def job(self) -> Job:
        return self.assignment.job

    @property
    def can_pause(self) -> bool:
        """A script has no checkpoint, and neither has a winner's retraining."""
        return (
            isinstance(self.assignment, Attempt)
            and not self.job.tasks[0].settings.script
            and not self.pausing
        )

    def handle(self, notice: Notice) -> list[Order]:
        if isinstance(notice, Done | Lost):
            self.claim.release(self.job)
        if not self.claim.error:
            with self.claim.guarded():
                return self.assignment.handle(notice)
        return []


class SharingScheduler(Scheduler):
    def __init__(self, pool: Pool, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(pool, clock)
        self._full: set[bool] = set()

    @property
    def claims(self) -> list[Claim]:
        return [source for source in self.sources if isinstance(source, Claim)]

    def step(self, timeout: float = 0.05) -> None:
        super().step(timeout)
        claims = sorted(self.claims, key=lambda claim: -claim.priority)
        for claim in claims:
            if claim.refused and claim.priority > claims[-1].priority:
                self._make_room(claim)

    def turns(self) -> list[Source]:
        self._full = set()
        held: defaultdict[tuple[str, bool], float] = defaultdict(float)
        served: defaultdict[tuple[str, bool], int] = defaultdict(int)
        for claim in self.claims:
            held[_account(claim)] += claim.held
            served[_account(claim)] = max(served[_account(claim)], claim.served)

        def turn(claim: Claim) -> tuple[float, ...]:
            account = _account(claim)
            return -claim.priority, round(held[account], 6), served[account], claim.held, claim.served

        return [*sorted(self.claims, key=turn)]

    def admits(self, claim: Claim) -> bool:
        """Once a sweep finds no room, those after it wait too, or small trials would starve a large one."""
        on_gpu = bool(claim.needs.gpus)
        impossible = lacking(claim.needs, self.pool.hardware)
        if on_gpu in self._full and not impossible:
            return False
        room = self.pool.has_room(claim.needs)
        if not room and not impossible:
            self._full.add(on_gpu)
        return room

    def hold(self, claim: Claim) -> None:
        """It starts nothing more, and the trials that can save their place do."""
        claim.run.holding = True
        for held in claim.jobs.values():
            if held.can_pause:
                self._pause(held)

    def _pause(self, held: _Held) -> None:
        held.pausing = True
        self.pause(held.job)

    def _make_room(self, claim: Claim) -> None:
        if lacking(claim.needs, self.pool.hardware) or claim.run.feed.progress:
            return
        lower = [
            held
            for other in self.claims
            if other.priority < claim.priority
            for held in other.jobs.values()
            if bool(held.job.needs.gpus) == bool(claim.needs.gpus)
        ]
        now = self._clock()
        if any(held.displaced_by is claim for held in lower):
            claim.owed_until = now + HANDOVER_SECONDS
        elif now > claim.owed_until:
            claim.owed = 0
        # The lowest priority gives way first, and within it the sweep that holds most.
        for held in sorted(lower, key=lambda one: (one.claim.priority, -one.claim.held, -one.job.id)):
            if held.can_pause and claim.owed < claim.wanted * size(claim.needs) - 1e-6:
                held.displaced_by, claim.owed = claim, claim.owed + size(held.job.needs)
                claim.owed_until = now + HANDOVER_SECONDS
                self._pause(held)


def _account(claim: Claim) -> tuple[str, bool]:
    return claim.run.sweep.owner, bool(claim.needs.gpus)
