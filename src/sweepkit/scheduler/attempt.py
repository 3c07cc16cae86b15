"""One job's training of its trials, as the scheduler follows it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sweepkit.jobs import Checkpoint, Ended, EpochDone, Job, Output, Started
from sweepkit.ledger.records import Trial
from sweepkit.pool.base import Done, GoOn, Lost, Notice, Order, StopTrial, Waiting
from sweepkit.scheduler.book import Book

if TYPE_CHECKING:
    from sweepkit.search.pruning import Pruning

Outcome = Ended | Lost


class Attempt:
    def __init__(
        self,
        job: Job,
        book: Book,
        pruning: "Pruning | None",
        settle: Callable[["Attempt", Trial, Outcome], None],
        release: Callable[["Attempt"], None],
    ) -> None:
        """`settle` hears once how each trial left the job, and `release` that the job's slot is free."""
        self.job = job
        self.progressed = False
        """Whether it saved a checkpoint, so that its loss does not count against the trials."""
        self._book = book
        self._pruning = pruning
        self._settle = settle
        self._release = release
        self._live = {task.trial: book.trials[task.trial] for task in job.tasks}
        self._objections: dict[int, str] = {}

    def handle(self, notice: Notice) -> list[Order]:
        if isinstance(notice, Waiting):
            return [GoOn()]
        if isinstance(notice, Done | Lost):
            for trial in self._live.values():
                self._settle(
                    self, trial, notice if isinstance(notice, Lost) else Lost("its worker dropped it")
                )
            self._live = {}
            self._release(self)
            return []
        if notice.trial not in self._live:
            return []
        trial = self._live[notice.trial]
        match notice:
            case Started():
                trial.facts.update(notice.facts)
                self._book.touch(trial)
            case Output():
                self._book.log(trial, notice.text)
            case Checkpoint():
                self.progressed = True
                self._book.add_checkpoint(trial, notice)
            case EpochDone():
                self._book.add_epoch(trial, notice)
                if self._pruning and (objection := self._pruning.objection(trial)):
                    self._objections[trial.number] = objection
                    return [StopTrial(trial.number, "prune")]
            case Ended():
                del self._live[trial.number]
                if notice.state == "pruned" and trial.number in self._objections:
                    notice = Ended(trial.number, "pruned", self._objections[trial.number], notice.weights)
                self._settle(self, trial, notice)
        return []
