"""The end of a sweep: naming the winner, making sure of its weights, and its one look at the test rows."""

from collections import Counter
from collections.abc import Callable

from sweepkit.analysis.ranking import best_trials
from sweepkit.errors import SweepError
from sweepkit.jobs import Job
from sweepkit.ledger.records import Trial
from sweepkit.scheduler.book import Book
from sweepkit.scheduler.errands import Errand


class Finale:
    def __init__(self, book: Book, job_for: Callable[[Trial, bytes | None], Job | None]) -> None:
        self.over = False
        self._book = book
        self._job_for = job_for
        self._winner: Trial | None = None
        self._errand: Errand | None = None

    def errand(self) -> Errand | None:
        """What must run next. Ask again until `over`; raises `SweepError` if there can be no winner."""
        book = self._book
        winner = self._winner = self._winner or self._choose()
        if self._errand and self._errand.over:
            finished, self._errand = self._errand, None
            if finished.job.kind == "train":
                book.keep_if_good(winner, finished.weights(), always=True)
            else:
                scored = finished.scored()
                book.sweep.test, book.sweep.details, self.over = scored.test, scored.details, True
        if self.over or winner.settings.get("script"):
            book.sweep.best, self.over = winner.number, True
        elif self._errand is None and (job := self._job_for(winner, book.weights_of(winner))):
            self._errand = Errand(job, winner.best_epoch)
        return self._errand

    def _choose(self) -> Trial:
        trials = self._book.trials
        if ranked := best_trials(self._book.sweep, trials):
            return ranked[0]
        if not trials:
            raise SweepError("No trial ran: the constraints rule out every setting that was drawn.")
        [((state, reason), count)] = Counter((trial.state, trial.reason) for trial in trials).most_common(1)
        raise SweepError(f"No trial completed. {count} of {len(trials)} ended as {state}: {reason}")
