"""Keeps what runs in step with the queue. All of it happens on one thread."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from sweepkit.errors import SweepError
from sweepkit.jobs import Needs
from sweepkit.ledger.lease import Lease
from sweepkit.ledger.queue import Key, Submission
from sweepkit.ledger.records import UNFINISHED, SweepState
from sweepkit.ledger.store import Ledger
from sweepkit.pool.base import Pool
from sweepkit.running import PAUSE_SECONDS
from sweepkit.scheduler.queue import Queue
from sweepkit.scheduler.sharing import Claim, SharingScheduler
from sweepkit.service.bundles import as_written
from sweepkit.service.messages import shown_owner
from sweepkit.service.opening import AT_ONCE, Opened, settle, start_opening
from sweepkit.tracking.mirroring import Mirroring

log = logging.getLogger("sweepkit")


@dataclass
class Live:
    submission: Submission
    """As it was when it began to open."""
    opening: Future[Opened]
    claim: Claim | None = None


class Dispatcher:
    def __init__(
        self, ledger: Ledger, lease: Lease, queue: Queue, pool: Pool, mirroring: Mirroring, data: Path | None
    ) -> None:
        self.scheduler = SharingScheduler(pool)
        self.live: dict[Key, Live] = {}
        self._ledger = ledger
        self._lease = lease
        self._queue = queue
        self._mirroring = mirroring
        self._data = data
        self._settled: dict[Key, Submission] = {}

    @property
    def has_nodes(self) -> bool:
        """Until a cluster has, nothing can tell which device a sweep should get."""
        return bool(self.scheduler.pool.hardware.cores or self.scheduler.pool.hardware.gpus)

    def turn(self, timeout: float = 0.05) -> None:
        """Raises only if the ledger itself fails."""
        self.scheduler.step(timeout)
        for live in list(self.live.values()):
            if live.claim:
                self._steer(live, live.claim)
            elif live.opening.done():
                self._admit(live)
        self._queue.fire()
        for key, submission in self._queue.submissions.items():
            if key not in self.live:
                self._begin(submission)

    def stop(self) -> None:
        """Trials get a moment to save their place. The queue stays as it is, for the next start."""
        for claim in self.scheduler.claims:
            self.scheduler.hold(claim)
        deadline = time.monotonic() + 2 * PAUSE_SECONDS
        while self.scheduler.running and time.monotonic() < deadline:
            self.scheduler.step()
        for live in list(self.live.values()):
            if live.claim:
                self._retire(live, live.claim, "interrupted")
        self.abandon()

    def abandon(self) -> None:
        """Let go of every sweep and write nothing, as a crash would."""
        for live in self.live.values():
            if live.claim:
                self.scheduler.remove(live.claim)
            live.opening.add_done_callback(_let_go)
        self.live, self._settled = {}, {}

    def _begin(self, submission: Submission) -> None:
        if self._settled.get(submission.key) is not submission:
            if submission.sweep_id and settle(self._ledger, submission):
                self._mirroring.follow(submission.sweep_id)
            self._settled[submission.key] = submission
        due = submission.state == "queued" and submission.since <= self._queue.clock()
        if due and not self.has_nodes:
            # An autoscaler starts no node unless something is asked for.
            self.scheduler.pool.warm_up(Needs(None, gpus=submission.gpus or 0))
        elif due and sum(not live.claim for live in self.live.values()) < AT_ONCE:
            opening = start_opening(submission, self._ledger, self.scheduler.pool.hardware, self._data)
            self.live[submission.key] = Live(submission, opening)

    def _admit(self, live: Live) -> None:
        if error := live.opening.exception():
            self._fail(live, error)
            return
        opened = live.opening.result()
        live.claim = Claim(opened.run, opened.needs, self.scheduler)
        self.scheduler.sources.append(live.claim)
        sweep = opened.run.sweep
        self._queue.note(live.submission, sweep_id=sweep.id, fresh=False, gpus=opened.needs.gpus or None)
        self._mirroring.follow(sweep.id)
        log.info("%s: %s starts on %s", shown_owner(sweep.owner), sweep.title, sweep.facts["device"])
        self._steer(live, live.claim)

    def _steer(self, live: Live, claim: Claim) -> None:
        now = self._queue.submissions[live.submission.key]
        claim.priority, claim.cap, claim.run.holding = now.priority, now.cap, False
        if claim.error or claim.run.over or now.state == "cancelled" or now.ticket != live.submission.ticket:
            self._retire(live, claim, "cancelled")
        elif now.state == "paused":
            self.scheduler.hold(claim)
            if not claim.jobs:
                self._retire(live, claim, "paused")

    def _retire(self, live: Live, claim: Claim, unless_over: SweepState) -> None:
        self.scheduler.remove(claim)
        live.claim, run = None, claim.run
        if not claim.error:
            with claim.guarded():
                run.close(unless_over)
        live.opening.result().let_go()
        if claim.error:
            self._fail(live, claim.error)
            return
        del self.live[live.submission.key]
        ended = {"state": run.sweep.state, "error": run.sweep.error, "finished": self._queue.clock()}
        self._queue.note(
            live.submission,
            done=count_done(claim),
            planned=run.sweep.planned,
            **(ended if run.sweep.state in ("complete", "failed") else {}),
        )
        log.info("%s: %s is %s", shown_owner(run.sweep.owner), run.sweep.title, run.sweep.state)

    def _fail(self, live: Live, error: BaseException) -> None:
        # If the database is what failed, the sweep is not to blame, and goes on when it is back.
        self._lease.check()
        submission, expected = live.submission, isinstance(error, SweepError)
        message = (
            as_written(error, self._ledger.home, self._data)
            if expected
            else f"{type(error).__name__} in the service; see its log."
        )
        owner = shown_owner(submission.owner)
        log.error("%s: %s failed: %s", owner, submission.name, message, exc_info=None if expected else error)
        del self.live[submission.key]
        self._queue.note(submission, state="failed", error=message, finished=self._queue.clock())


def _let_go(opening: Future[Opened]) -> None:
    if not opening.exception():
        opening.result().let_go()


def count_done(claim: Claim) -> int:
    return sum(trial.state not in (*UNFINISHED, "cancelled") for trial in claim.run.book.trials)
