"""Telling a bad trial from a lost worker, and both from a broken sweep."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from sweepkit.jobs import Ended, Job, Needs
from sweepkit.ledger.records import Trial
from sweepkit.pool.base import Lost

RETRIES = 3
"""How often a trial that made no progress is given another worker."""
ALIKE = 3
"""This many trials failing alike, before any has finished an epoch, mean that the sweep itself is at fault."""
_TOO_LARGE = re.compile(r"^(out of memory|timed out)")


class Failures:
    """Kept in memory, so that a restart of the scheduler uses up no retry."""

    def __init__(self, trials: Iterable[Trial]) -> None:
        self._losses: Counter[int] = Counter()
        self._alone: set[int] = set()
        self._whole_card: set[int] = set()
        self._reasons: list[str] = []
        trials = list(trials)
        self._any_score = any(trial.history for trial in trials)
        # These get their second chance, but must not stop the sweep again before the others get their first.
        self._forgiven = {trial.number for trial in trials if trial.state == "failed"}
        self._untried = {trial.number for trial in trials if not trial.attempts} if self._forgiven else set()

    def retry(self, trial: Trial, job: Job, outcome: Ended | Lost, progressed: bool) -> bool:
        """Whether a trial that left its job unfinished should run again."""
        number = trial.number
        if outcome.out_of_memory:
            if len(job.tasks) > 1:
                self._alone.add(number)
            elif 0 < job.needs.gpus < 1:
                self._whole_card.add(number)
            else:
                return False
            return True
        if isinstance(outcome, Ended):
            return outcome.state == "paused"
        self._losses[number] = 0 if progressed else self._losses[number] + 1
        return self._losses[number] <= RETRIES

    def needs(self, trial: Trial, usual: Needs) -> Needs:
        return replace(usual, gpus=1) if trial.number in self._whole_card else usual

    def stacks(self, trial: Trial) -> bool:
        return trial.number not in self._alone | self._whole_card

    def common_error(self, ended: Trial, running: Iterable[Trial]) -> str | None:
        """Call for each trial that ends. Returns the error, once it is clear that the sweep is broken."""
        self._any_score = self._any_score or any(trial.history for trial in (ended, *running))
        self._untried.discard(ended.number)
        if self._any_score or ended.state != "failed" or (ended.number in self._forgiven and self._untried):
            return None
        # Running out of time or memory says that a trial is too large, and the largest tend to go first.
        if _TOO_LARGE.search(ended.reason or ""):
            return None
        self._reasons.append(re.sub(r"\d[\d.e+-]*", "0", ended.reason or ""))
        return ended.reason if len(self._reasons) >= ALIKE and len(set(self._reasons)) == 1 else None
