"""What owners have asked of a service. Any thread may change it; each change is durable before it shows."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sweepkit.errors import InputError
from sweepkit.ledger.queue import Key, QueueStore, Request, Schedule, Submission
from sweepkit.scheduler.cron import next_firing


class Queue:
    def __init__(self, store: QueueStore, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self._store = store
        self._lock = threading.RLock()
        self.load()

    def load(self) -> None:
        """The two mappings are replaced, never changed, so that readers need no lock."""
        with self._lock:
            self.submissions = {one.key: one for one in self._store.submissions()}
            self.schedules = {one.key: one for one in self._store.schedules()}

    def submit(self, request: Request, at: float | None = None) -> Submission:
        """Submitting what is under way changes its priority and cap, and lets it go on."""
        with self._lock:
            before, new = self.submissions.get(request.key), self._submission(request, at)
            if before and before.active and before.bundle == request.bundle:
                if at and before.sweep_id:
                    raise InputError(
                        f"{request.name} has started already. Cancel it first, or leave out --at."
                    )
                since = before.since if before.sweep_id else new.since
                new = replace(before, state="queued", priority=new.priority, cap=new.cap, since=since)
            elif before and before.active and before.sweep_id:
                raise InputError(
                    f"{request.name} is under way with another spec, data or code. Wait for it or cancel it; "
                    "the next revision reuses what it has completed."
                )
            self._save(new)
            return new

    def schedule(self, request: Request, cron: str, zone: str) -> Schedule:
        schedule = Schedule(**vars(request), cron=cron, zone=zone, due=next_firing(cron, zone, self.clock()))
        self._save(schedule)
        return schedule

    def fire(self) -> None:
        """However many firings were missed, or fell while the run before went on, they make one."""
        now = self.clock()
        for schedule in self.schedules.values():
            if schedule.due <= now and not schedule.paused:
                with self._lock:
                    before = self.submissions.get(schedule.key)
                    if self.schedules.get(schedule.key) is schedule and not (before and before.active):
                        run = replace(
                            self._submission(schedule, None),
                            fresh="script" in schedule.bundle["document"],
                            gpus=before.gpus if before and before.bundle == schedule.bundle else None,
                        )
                        self._save(run, replace(self._rewound(schedule), fired=now))

    def pause(self, key: Key) -> None:
        with self._lock:
            submission, schedule = self._find(key, "pause")
            self._save(
                submission and replace(submission, state="paused"),
                schedule and replace(schedule, paused=True),
            )

    def resume(self, key: Key) -> None:
        """With no schedule to resume, it also takes up a run that was cancelled or failed."""
        with self._lock:
            stopped = self.submissions.get(key)
            if stopped and stopped.state in ("cancelled", "failed") and key not in self.schedules:
                self._save(replace(stopped, state="queued", error=None, finished=None))
            submission, schedule = self._find(key, "resume")
            self._save(
                submission and replace(submission, state="queued"),
                replace(self._rewound(schedule), paused=False) if schedule and schedule.paused else None,
            )

    def cancel(self, key: Key, keep_schedule: bool = False) -> None:
        with self._lock:
            submission, schedule = self._find(key, "cancel")
            if schedule and not keep_schedule:
                self._store.unschedule(key)
                self.schedules = {other: one for other, one in self.schedules.items() if other != key}
            self._save(
                submission and replace(submission, state="cancelled", finished=self.clock()),
                self._rewound(schedule) if schedule and keep_schedule else None,
            )

    def note(self, submission: Submission, **facts: Any) -> None:
        """Record how a run is going, unless another submission has taken its place."""
        with self._lock:
            if (current := self.submissions[submission.key]).ticket == submission.ticket:
                self._save(replace(current, **facts))

    def _find(self, key: Key, verb: str) -> tuple[Submission | None, Schedule | None]:
        submission, schedule = self.submissions.get(key), self.schedules.get(key)
        if submission and submission.active:
            return submission, schedule
        if schedule:
            return None, schedule
        state = f"it is {submission.state}" if submission else "it is neither queued nor scheduled"
        raise InputError(
            f"Cannot {verb} {key[1]}: {state}. `sweep queue` and `sweep schedules` show what is."
        )

    def _submission(self, request: Request, at: float | None) -> Submission:
        return Submission(
            owner=request.owner,
            name=request.name,
            bundle=request.bundle,
            priority=request.priority,
            cap=request.cap,
            ticket=uuid.uuid4().hex,
            since=at or self.clock(),
        )

    def _rewound(self, schedule: Schedule) -> Schedule:
        return replace(schedule, due=next_firing(schedule.cron, schedule.zone, self.clock()))

    def _save(self, *records: Submission | Schedule | None) -> None:
        with self._lock:
            self._store.save(*filter(None, records))
            for record in records:
                if isinstance(record, Submission):
                    self.submissions = {**self.submissions, record.key: record}
                elif record:
                    self.schedules = {**self.schedules, record.key: record}
