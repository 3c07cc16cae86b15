"""One sweep, from its first trial to its winner."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from sweepkit.data.fit import check_fit
from sweepkit.errors import InputError, SweepError
from sweepkit.jobs import Job, Needs, Task
from sweepkit.ledger.records import UNFINISHED, Sweep, SweepState, Trial, TrialState
from sweepkit.ledger.store import Ledger
from sweepkit.pool.base import Lost
from sweepkit.scheduler.attempt import Attempt, Outcome
from sweepkit.scheduler.backlog import Backlog, Queued
from sweepkit.scheduler.book import Book
from sweepkit.scheduler.failures import ALIKE, RETRIES, Failures
from sweepkit.scheduler.feed import Feed
from sweepkit.scheduler.finale import Finale
from sweepkit.scheduler.intake import Intake, stored
from sweepkit.scheduler.loop import Assignment
from sweepkit.scheduler.named_files import unchanged
from sweepkit.scheduler.plan import Plan
from sweepkit.scheduler.resources import Allotment
from sweepkit.scheduler.revisions import Inheritance
from sweepkit.spec.scores import improves
from sweepkit.training.state import position

LOOKAHEAD = 256
"""How many trials are queued ahead where they do not depend on results, so that like shapes can be grouped."""
FEW_STACKS = 8
COMMIT_SECONDS = 0.1


class SweepRun:
    """A `Source` for the scheduler. Whoever makes one holds the sweep's lock, and calls `close` in the end."""

    def __init__(
        self,
        ledger: Ledger,
        plan: Plan,
        allotment: Allotment,
        sweep: Sweep,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.sweep = sweep
        self.book = Book(ledger, sweep, plan.spec.tracking.keep)
        self.feed = Feed(plan, ledger.home)
        self.holding = False
        """While set, no job starts."""
        self.attempts: set[Attempt] = set()
        self._plan = plan
        self._search = plan.spec.search
        self._allotment = replace(allotment, cpus=sweep.facts["cpus"])
        self._clock = clock
        self._ticked = self._committed = clock()
        self._backlog = Backlog(in_order=plan.spec.pruner != "none", stack=allotment.stack)
        self._warm: deque[str] = deque(maxlen=64)
        self._failures = Failures(self.book.trials)
        self._finale = Finale(self.book, self._errand_job)
        self._exhausted = False
        self._on_target = any(map(self._meets_target, self.book.trials))
        self._follow_move()
        if sweep.state != "complete":
            self._requeue_unfinished()
            self._intake = Intake(
                plan, self.book, self.feed, Inheritance(ledger, sweep, plan.spec), ledger.home
            )
            sweep.state, sweep.error, sweep.finished = "running", None, None
        self.book.commit()
        self.book.ended.clear()

    @property
    def over(self) -> bool:
        return self.sweep.state != "running"

    @property
    def wanted(self) -> float:
        """About how many more trials it would start now, given the room."""
        unproposed = 0 if self._exhausted else (self.sweep.planned or math.inf) - len(self.book.trials)
        return (len(self._backlog) + max(0, unproposed)) / self._allotment.stack

    def take(self, job: int, has_room: Callable[[Needs], bool]) -> Assignment | None:
        if self.over or self.holding:
            return None
        try:
            return self._next_attempt(job, has_room) or self._next_errand(job, has_room)
        except SweepError as error:
            self._end("failed", str(error))
            return None

    def tick(self) -> None:
        now = self._clock()
        if not self.over:
            self.sweep.seconds += now - self._ticked
        self._ticked = now
        if self.book.dirty and now - self._committed >= COMMIT_SECONDS:
            self.book.commit()
            self._committed = self._clock()

    def close(self, unless_over: SweepState = "interrupted") -> None:
        """Call once the scheduler has let go of its jobs."""
        self.feed.close()
        self._forget_outputs()
        if not self.over:
            self._end(unless_over)
        self.book.commit()

    def _follow_move(self) -> None:
        """The ledger's paths are absolute, for `predict` and `export`, and the project may have moved."""
        for trial in self.book.trials:
            today = stored(Queued.of(trial, self._plan.spec).settings)
            if today == trial.settings:
                return
            trial.settings = today
            self.book.touch(trial)

    def _forget_outputs(self) -> None:
        if files := self.sweep.facts.get("named_files"):
            self.sweep.facts["named_files"] = unchanged(files, self._plan.spec.folder)

    def _requeue_unfinished(self) -> None:
        """Failures get another chance only after a sweep that broke: the cause may have been mended."""
        again = (
            (*UNFINISHED, "failed", "cancelled")
            if self.sweep.state in ("failed", "cancelled")
            else UNFINISHED
        )
        for trial in self.book.trials:
            if trial.state in again:
                self.book.requeue(trial)
                self._backlog.add(Queued.of(trial, self._plan.spec))

    def _next_attempt(self, job: int, has_room: Callable[[Needs], bool]) -> Attempt | None:
        if self._out_of_budget() and not self._exhausted:
            self._exhausted = True
            self._drop_unstarted()
        if has_room(self._allotment.needs(self._plan.spec.examples[0].settings)):
            self._top_up()
        elif len(self._allotment.shares) == 1:
            return None
        busy = {attempt.job.tasks[0].settings.shape_key() for attempt in self.attempts}
        for head in self._backlog.candidates(self._warm, busy):
            needs = self._failures.needs(head.trial, self._allotment.needs(head.settings))
            try:
                ready, data = self._data(head)
            except InputError as error:
                self._backlog.remove(head)
                self._finish(head.trial, "invalid", str(error))
                continue
            if ready and has_room(needs):
                return self._attempt(job, self._stack(head), needs, data)
        return None

    def _top_up(self) -> None:
        self._queue_while(lambda: len(self._backlog) < (1 if self._open_ended else LOOKAHEAD))

    def _fill(self, shape: str, width: int) -> None:
        """Look further ahead for trials of this shape, though not far if those passed over may never run."""
        most = width * (
            1 if self._intake.proposals.adaptive else FEW_STACKS if self._open_ended else LOOKAHEAD
        )
        self._queue_while(lambda: len(self._backlog.line(shape)) < width and len(self._backlog) < most)

    @property
    def _open_ended(self) -> bool:
        return bool(
            self._intake.proposals.adaptive or self._search.timeout or self._search.target is not None
        )

    def _queue_while(self, wanted: Callable[[], bool]) -> None:
        while not self._exhausted and not self._on_target and wanted():
            trials = self._intake.more()
            self._exhausted = not trials
            self._queue(trials)

    def _queue(self, trials: list[Trial]) -> None:
        for trial in trials:
            self._on_target |= self._meets_target(trial)
            if trial.state == "queued":
                self._backlog.add(Queued.of(trial, self._plan.spec))

    def _data(self, queued: Queued) -> tuple[bool, Path | None]:
        """Whether the trial's data is ready, and where. Raises `InputError` if its settings do not suit it."""
        if (key := queued.trial.data_key) is None:
            return True, None
        future = self.feed.request(key, queued.settings)
        if not future.done():
            return False, None
        prepared = future.result()
        check_fit(queued.settings, prepared.info)
        self.book.add_encoder(key, prepared.encoder_path)
        return True, prepared.path

    def _stack(self, head: Queued) -> list[Task]:
        """The head of a line, and those behind it that stand at the same step and so can share its computation."""
        width = self._allotment.width(head.settings) if self._failures.stacks(head.trial) else 1
        self._fill(head.shape, width)
        tasks = [self._task(head)]
        place = position(tasks[0].state) if width > 1 else None
        joining = [head]
        for queued in islice(self._backlog.line(head.shape), 1, None):
            if len(tasks) == width:
                break
            alike = len(queued.trial.history) == len(head.trial.history) and self._failures.stacks(
                queued.trial
            )
            if alike and position((task := self._task(queued)).state) == place:
                tasks.append(task)
                joining.append(queued)
        for queued in joining:
            self._backlog.remove(queued)
        if head.shape in self._warm:
            self._warm.remove(head.shape)
        return tasks

    def _task(self, queued: Queued) -> Task:
        return Task(queued.trial.number, queued.settings, self.book.checkpoint_of(queued.trial))

    def _attempt(self, job: int, tasks: list[Task], needs: Needs, data: Path | None) -> Attempt:
        trials = [self.book.trials[task.trial] for task in tasks]
        for trial in trials:
            trial.state, trial.stack, trial.started = "running", len(trials), trial.started or time.time()
            trial.attempts += 1
            self.book.touch(trial)
        pruning = None if trials[0].confirms else self._intake.pruning
        constraints = tuple(trials[0].facts.get("constraints", ()))
        order = Job(job, tuple(tasks), needs, data, self._plan.code, "train", bool(pruning), constraints)
        attempt = Attempt(order, self.book, pruning, self._settle, self._release)
        self.attempts.add(attempt)
        return attempt

    def _settle(self, attempt: Attempt, trial: Trial, outcome: Outcome) -> None:
        if self.over:
            return
        if isinstance(outcome, Lost):
            self.book.log(trial, f"{outcome.log}Attempt {trial.attempts} ended: {outcome.reason}.\n")
        if self._failures.retry(trial, attempt.job, outcome, attempt.progressed):
            self.book.requeue(trial)
            self._backlog.add(Queued.of(trial, self._plan.spec), first=True)
        elif isinstance(outcome, Lost):
            often = "" if outcome.out_of_memory else f", {RETRIES + 1} times in a row"
            self._finish(trial, "failed", outcome.reason + often)
        elif outcome.state in ("complete", "pruned") and trial.value is None:
            self._finish(trial, "failed", _unscored(trial, self.sweep.objective))
        elif outcome.state != "paused":
            self._finish(trial, outcome.state, outcome.reason, outcome.weights)

    def _release(self, attempt: Attempt) -> None:
        self.attempts.discard(attempt)
        self._warm.append(attempt.job.tasks[0].settings.shape_key())

    def _finish(
        self, trial: Trial, state: TrialState, reason: str | None, weights: bytes | None = None
    ) -> None:
        self.book.end(trial, state, reason, weights)
        self._intake.finish(trial)
        self._forget_outputs()
        self._on_target |= self._meets_target(trial)
        running = (self.book.trials[task.trial] for attempt in self.attempts for task in attempt.job.tasks)
        if error := self._failures.common_error(trial, running):
            self._end("failed", f"The first {ALIKE} trials all failed the same way: {error}")

    def _next_errand(self, job: int, has_room: Callable[[Needs], bool]) -> Assignment | None:
        if self.over or not self._exhausted or self.attempts or self._backlog:
            return None
        self._queue(self._intake.finalists())
        if self._backlog:
            return None
        errand = self._finale.errand()
        if self._finale.over:
            self._end("complete")
        return errand and errand.take(job, has_room)

    def _errand_job(self, trial: Trial, weights: bytes | None) -> Job | None:
        """Scores these weights, or with none trains the trial again. None until its data is ready."""
        queued = Queued.of(trial, self._plan.spec)
        ready, data = self._data(queued)
        needs = self._failures.needs(trial, self._allotment.needs(queued.settings))
        task = Task(trial.number, queued.settings, weights)
        return (
            Job(0, (task,), needs, data, self._plan.code, "score" if weights else "train") if ready else None
        )

    def _meets_target(self, trial: Trial) -> bool:
        target = self._search.target
        if target is None or trial.state != "complete":
            return False
        return not improves(target, trial.value, self.sweep.direction)

    def _out_of_budget(self) -> bool:
        timeout = self._search.timeout
        return self._on_target or bool(timeout and self.sweep.seconds >= timeout and self.book.trials)

    def _drop_unstarted(self) -> None:
        """A setting whose first seed has started keeps the rest, so that its mean is over all of them."""
        begun = {trial.point for trial in self.book.trials if trial.attempts}
        for trial in self._backlog.clear():
            if trial.point in begun:
                self._backlog.add(Queued.of(trial, self._plan.spec))
            else:
                self.book.end(trial, "cancelled", "the search reached its target or its time limit")

    def _end(self, state: SweepState, error: str | None = None) -> None:
        for trial in self.book.trials:
            if trial.state == "running":
                self.book.requeue(trial)
            if trial.state == "queued" and state in ("failed", "cancelled"):
                self.book.end(trial, "cancelled", f"the sweep was {'stopped' if error else state}")
        self.sweep.state, self.sweep.error = state, error
        self.sweep.finished = time.time() if state in ("complete", "failed", "cancelled") else None


def _unscored(trial: Trial, objective: str) -> str:
    recorded = ", ".join(trial.history[-1].scores) if trial.history else "nothing"
    return f"it never had a finite {objective}. It recorded: {recorded}"
