"""What the service is doing, for the API and the page. They read this, and never wait for the scheduler."""

from dataclasses import dataclass

from sweepkit.ledger.queue import Key, Schedule, Submission
from sweepkit.pool.base import Slot, lacking
from sweepkit.scheduler.cron import local_time
from sweepkit.scheduler.queue import Queue
from sweepkit.scheduler.sharing import Claim
from sweepkit.service.dispatcher import Dispatcher, count_done
from sweepkit.service.messages import (
    QueueEntry,
    ScheduleEntry,
    State,
    Status,
    WorkerEntry,
    Workers,
    shown_owner,
)

RECENT = 20
"""How many ended runs the queue still shows."""


@dataclass(frozen=True)
class _Progress:
    ticket: str
    state: State
    why: str | None = None
    running: int = 0
    done: int | None = None
    planned: int | None = None


class Board:
    def __init__(self, queue: Queue, dispatcher: Dispatcher) -> None:
        self.workers = Workers()
        self._queue = queue
        self._dispatcher = dispatcher
        self._progress: dict[Key, _Progress] = {}

    def refresh(self) -> None:
        """Call from the scheduler's thread."""
        pool = self._dispatcher.scheduler.pool
        self._progress = {
            key: self._progress_of(live.submission, live.claim) for key, live in self._dispatcher.live.items()
        }
        slots = pool.slots()
        cards = {slot.device for slot in slots if slot.job is not None and slot.device.startswith("GPU")}
        workers = [self._worker(slot) for slot in slots]
        self.workers = Workers(workers=workers, gpus=len(pool.hardware.gpus), gpus_busy=len(cards))

    def queue(self) -> list[QueueEntry]:
        everything = self._queue.submissions.values()
        active = sorted((one for one in everything if one.active), key=lambda one: (-one.priority, one.since))
        ended = sorted((one for one in everything if not one.active), key=lambda one: -(one.finished or 0))
        return [self._entry(submission) for submission in (*active, *ended[:RECENT])]

    def schedules(self) -> list[ScheduleEntry]:
        return [
            self._schedule(one) for one in sorted(self._queue.schedules.values(), key=lambda one: one.due)
        ]

    def status(self, key: Key) -> Status:
        submission, schedule = self._queue.submissions.get(key), self._queue.schedules.get(key)
        return Status(
            run=self._entry(submission) if submission else None,
            schedule=self._schedule(schedule) if schedule else None,
        )

    def _progress_of(self, submission: Submission, claim: Claim | None) -> _Progress:
        if claim is None:
            return _Progress(submission.ticket, "preparing", "reading its data and code")
        why = None
        if reason := lacking(claim.needs, self._dispatcher.scheduler.pool.hardware):
            why = reason
        elif claim.cap and len(claim.jobs) >= claim.cap:
            why = "at its cap"
        elif not claim.jobs:
            ahead = any(
                other.priority > claim.priority and other.jobs for other in self._dispatcher.scheduler.claims
            )
            why = (
                "behind a higher priority"
                if ahead
                else f"no {'GPU' if claim.needs.gpus else 'worker'} is free"
            )
        running = sum(len(held.job.tasks) for held in claim.jobs.values())
        state: State = "running" if running else "waiting"
        return _Progress(submission.ticket, state, why, running, count_done(claim), claim.run.sweep.planned)

    def _entry(self, submission: Submission) -> QueueEntry:
        progress = self._progress.get(submission.key)
        if not (progress and progress.ticket == submission.ticket and submission.active):
            progress = _Progress(submission.ticket, "waiting", self._why_unopened(submission))
        state, why = progress.state, progress.why
        if submission.state != "queued":
            state, why = "pausing" if progress.running else submission.state, submission.error
        return QueueEntry(
            owner=shown_owner(submission.owner),
            name=submission.name,
            state=state,
            why=why,
            priority=submission.priority,
            cap=submission.cap,
            running=progress.running,
            done=submission.done if progress.done is None else progress.done,
            planned=progress.planned or submission.planned,
            sweep_id=submission.sweep_id,
            since=submission.since,
        )

    def _why_unopened(self, submission: Submission) -> str | None:
        if submission.since > self._queue.clock():
            return f"starts at {local_time(submission.since, 'UTC')} UTC"
        return None if self._dispatcher.has_nodes else "no node has joined"

    def _schedule(self, schedule: Schedule) -> ScheduleEntry:
        upcoming = (
            "when the current run ends"
            if schedule.due < self._queue.clock()
            else local_time(schedule.due, schedule.zone)
        )
        return ScheduleEntry(
            owner=shown_owner(schedule.owner),
            name=schedule.name,
            cron=schedule.cron,
            zone=schedule.zone,
            next="paused" if schedule.paused else upcoming,
            last=local_time(schedule.fired, schedule.zone) if schedule.fired else None,
            priority=schedule.priority,
        )

    def _worker(self, slot: Slot) -> WorkerEntry:
        running = self._dispatcher.scheduler.running.get(slot.job or 0)
        if running is None or not isinstance(claim := running.source, Claim):
            return WorkerEntry(name=slot.name, device=slot.device)
        trials = [task.trial for task in running.assignment.job.tasks]
        return WorkerEntry(
            name=slot.name,
            device=slot.device,
            owner=shown_owner(claim.run.sweep.owner),
            sweep=claim.run.sweep.title,
            trials=trials,
            epoch=len(claim.run.book.trials[trials[0]].history),
        )
