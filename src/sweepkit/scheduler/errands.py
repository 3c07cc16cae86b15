"""Jobs that leave no record: training a trial again for weights that were not kept, and scoring it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sweepkit.errors import SweepError
from sweepkit.jobs import Ended, EpochDone, Job, Needs, Scored, Scores
from sweepkit.pool.base import Done, GoOn, Lost, Notice, Order, Pool, StopTrial, Waiting
from sweepkit.scheduler.failures import RETRIES
from sweepkit.scheduler.loop import Scheduler


class Errand:
    """A source of one job with one task, which it runs until it gets an answer."""

    def __init__(self, job: Job, last_epoch: int | None = None) -> None:
        self.job = replace(job, supervised=job.kind == "train" and last_epoch is not None)
        self.over = False
        self.failure: str | None = None
        self.scores: Scores = {}
        self._last_epoch = last_epoch
        self._running = False
        self._losses = 0
        self._scored: Scored | None = None
        self._ended: Ended | None = None

    def take(self, job: int, has_room: Callable[[Needs], bool]) -> "Errand | None":
        if self._running or self.over or not has_room(self.job.needs):
            return None
        self.job, self._running = replace(self.job, id=job), True
        return self

    def tick(self) -> None:
        pass

    def handle(self, notice: Notice) -> list[Order]:
        match notice:
            case Waiting():
                return [GoOn()]
            case EpochDone():
                self.scores = notice.scores
                return [StopTrial(notice.trial, "prune")] if notice.epoch == self._last_epoch else []
            case Scored():
                self._scored = notice
            case Ended() if notice.state != "paused":
                self._ended = notice
                self.failure = None if notice.state in ("complete", "pruned") else notice.reason
            case Lost() | Done():
                self._losses += isinstance(notice, Lost)
                if isinstance(notice, Lost) and self._losses > RETRIES:
                    self.failure = notice.reason
                self._running, self.over = False, bool(self._ended or self.failure)
        return []

    def weights(self) -> bytes:
        if self._ended is None or self._ended.weights is None:
            raise SweepError(f"Trial {self.job.tasks[0].trial} could not be retrained: {self.failure}")
        return self._ended.weights

    def scored(self) -> Scored:
        if self._scored is None:
            raise SweepError(f"Trial {self.job.tasks[0].trial} could not be scored: {self.failure}")
        return self._scored


def run_errands(pool: Pool, errands: Sequence[Errand]) -> None:
    scheduler = Scheduler(pool)
    scheduler.sources += errands
    while not all(errand.over for errand in errands):
        scheduler.step()
