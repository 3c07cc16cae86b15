"""A service without its HTTP: the parts, and the loop that schedules."""

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from filelock import Timeout
from prometheus_client import CollectorRegistry, Histogram

from sweepkit.errors import InputError, SweepError
from sweepkit.ledger.lease import Lease, LeaseLost
from sweepkit.ledger.queue import QueueStore, Request
from sweepkit.ledger.records import Sweep
from sweepkit.ledger.store import Ledger
from sweepkit.pool.base import Pool
from sweepkit.scheduler.queue import Queue
from sweepkit.service.access import Tokens
from sweepkit.service.board import Board
from sweepkit.service.bundles import Bundle, read_bundle
from sweepkit.service.dispatcher import Dispatcher, log
from sweepkit.service.messages import Status, Submit
from sweepkit.service.options import Options
from sweepkit.service.uploads import Uploads
from sweepkit.tracking.forgetting import forget
from sweepkit.tracking.mirroring import Mirroring

REFRESH_SECONDS = 0.5
STALE_SECONDS = 30


class Service:
    """The caller has acquired the lease."""

    def __init__(
        self,
        ledger: Ledger,
        lease: Lease,
        pool: Pool,
        mirroring: Mirroring,
        token: str,
        options: Options,
        clock: Callable[[], float] = time.time,
    ) -> None:
        store = QueueStore(ledger.database)
        self.ledger = ledger
        self.options = options
        self.tokens = Tokens(store, token)
        self.queue = Queue(store, clock)
        self.dispatcher = Dispatcher(ledger, lease, self.queue, pool, mirroring, options.data)
        self.board = Board(self.queue, self.dispatcher)
        self.metrics = CollectorRegistry()
        self._turns = Histogram("sweepkit_turn_seconds", "One turn of the scheduler.", registry=self.metrics)
        self._lease = lease
        self._mirroring = mirroring
        self._refreshed = time.monotonic()
        self._outage = False

    @property
    def trouble(self) -> str | None:
        if self._outage:
            return "The database does not answer. Sweeps go on when it is back."
        return "The scheduler is stuck." if time.monotonic() - self._refreshed > STALE_SECONDS else None

    def uploads(self, owner: str) -> Uploads:
        return Uploads(self.ledger.home, owner, self.options.max_upload_bytes)

    def submit(self, owner: str, sent: Submit) -> Status:
        if sent.cron and sent.at:
            raise InputError("--at starts a sweep once and --cron again and again. Give one of the two.")
        upload = self.uploads(owner).lay_out(sent.files, sent.base)
        bundle = Bundle(upload=upload.name, **sent.model_dump(include=set(Bundle.model_fields)))
        spec = read_bundle(bundle, self.ledger.home, self.options.data)
        request = Request(
            owner=owner, name=spec.name, bundle=bundle.model_dump(), priority=sent.priority, cap=sent.cap
        )
        if sent.cron is None:
            self.queue.submit(request, sent.at)
        else:
            self.queue.schedule(request, sent.cron, sent.zone)
        return self.board.status(request.key)

    def delete(self, sweep: Sweep) -> None:
        home, key = self.ledger.home, (sweep.owner, sweep.name)
        refusal = InputError(f"{sweep.name} is in the queue. Cancel it first.")
        submission = self.queue.submissions.get(key)
        if submission and submission.active:
            raise refusal
        try:
            with home.sweep_lock(*key).acquire(timeout=2):
                self.ledger.delete(sweep)
        except Timeout:
            raise refusal from None
        if submission and submission.sweep_id == sweep.id:
            self.queue.note(submission, sweep_id=None)
        shutil.rmtree(home.sweep(sweep.uid), ignore_errors=True)
        if not forget(home, sweep):
            log.error("MLflow did not answer, so the runs of the deleted %s are still there.", sweep.title)

    def run(self, stop: threading.Event) -> None:
        # A writer also completes the mirrors that the last one left behind.
        with suppress(ValueError):
            self._mirroring.follow(
                max(one.sweep_id for one in self.queue.submissions.values() if one.sweep_id)
            )
        while not stop.is_set():
            try:
                self.turn()
            except SweepError as error:
                self._sit_out(error, stop)
        self.dispatcher.stop()

    def turn(self, timeout: float = 0.05) -> None:
        with self._turns.time():
            self.dispatcher.turn(timeout)
        if time.monotonic() - self._refreshed >= REFRESH_SECONDS:
            self._lease.check()
            self.board.refresh()
            if self.dispatcher.live:
                self._mirroring.start()
            self._refreshed = time.monotonic()

    def _sit_out(self, error: SweepError, stop: threading.Event) -> None:
        """Raises `InputError` if another service took over meanwhile."""
        log.error("%s Waiting for it; no result is lost.", error)
        self._outage = True
        self.dispatcher.abandon()
        self.board.refresh()
        while self._outage and not stop.wait(1):
            self._lease.release()
            with suppress(LeaseLost):
                self._lease.acquire()
                with suppress(SweepError):
                    self.queue.load()
                    self.tokens.load()
                    self._outage = False
