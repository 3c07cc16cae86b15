"""Running one sweep in this process, from a checked spec until it is recorded and mirrored."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Protocol

from sweepkit.errors import InputError
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.pool.base import Pool, lacking
from sweepkit.pool.local import LocalPool
from sweepkit.scheduler.loop import Scheduler
from sweepkit.scheduler.resources import allot
from sweepkit.spec.spec import Spec
from sweepkit.tracking.mirroring import Mirroring

if TYPE_CHECKING:
    from sweepkit.scheduler.run import SweepRun

# After Ctrl-C: how long workers get to save their place, and the mirrors to copy it.
PAUSE_SECONDS = 1.4
MIRROR_SECONDS = 0.8


class Watcher(Protocol):
    def say(self, line: str) -> None: ...

    def preparing(self, stage: str, share: float) -> None: ...

    def began(self, sweep: Sweep, trials: list[Trial]) -> None:
        """`trials` is the sweep's own list, which grows and changes."""

    def turned(self, ended: list[Trial]) -> None:
        """Called many times a second, with the trials that have ended since the call before."""


def open_pool(home: Home, workers: int | None = None, ray: str | None = None) -> Pool:
    if ray is None:
        return LocalPool(home, workers)
    if workers:
        raise InputError("--workers is for this machine's pool; a cluster uses all its nodes. Leave it out.")
    from sweepkit.pool.ray.pool import RayPool

    return RayPool(ray, home.uploads)


def run_sweep(
    spec: Spec, home: Home, pool: Pool, watcher: Watcher, fresh: bool = False, retry: bool = False
) -> tuple[Sweep, list[Trial]]:
    """Closes the pool. On Ctrl-C or SIGTERM the sweep is returned as `interrupted`."""
    with ExitStack() as stack:
        stack.enter_context(closing(pool))
        stack.enter_context(on_signals(signal.default_int_handler))
        pool.warm_up(allot(spec, pool.hardware).needs(spec.examples[0].settings))
        mirroring = Mirroring(home.create())
        stack.callback(mirroring.stop)

        # Imported only now, while the workers' framework is loading.
        from sweepkit.ledger.store import Ledger
        from sweepkit.scheduler.plan import make_plan
        from sweepkit.scheduler.revisions import mlflow_uri, open_sweep
        from sweepkit.scheduler.run import SweepRun

        ledger = stack.enter_context(closing(Ledger(home)))
        mirroring.start()
        stack.enter_context(_alone(home, spec.name, watcher))
        plan = make_plan(spec, home, watcher.preparing)
        allotment = allot(spec, pool.hardware, plan.data)
        sweep = open_sweep(ledger, plan, allotment, fresh=fresh, retry=retry)
        mirroring.follow(sweep.id, mlflow_uri(spec))
        run = SweepRun(ledger, plan, allotment, sweep)
        if reason := lacking(allotment.needs(spec.examples[0].settings), pool.hardware):
            watcher.say(f"Waiting for a node to join: {reason}.")
        _drive(run, Scheduler(pool), watcher)
        pool.close()
        if sweep.state == "interrupted":
            mirroring.finish(limit=MIRROR_SECONDS)
        elif pending := mirroring.finish():
            watcher.say(pending)
        return sweep, run.book.trials


def _drive(run: "SweepRun", scheduler: Scheduler, watcher: Watcher) -> None:
    stop = threading.Event()
    scheduler.sources.append(run)
    watcher.began(run.sweep, run.book.trials)

    def show() -> None:
        ended, run.book.ended = run.book.ended, []
        if progress := run.feed.progress:
            watcher.preparing(*progress)
        watcher.turned(ended)

    # A flag, not an exception, so that a signal cannot land between a file and its record.
    with on_signals(lambda *_: stop.set()):
        while not run.over and not stop.is_set():
            scheduler.step()
            show()
        run.holding = True
        for job in scheduler.jobs_of(run):
            scheduler.pause(job)
        deadline = time.monotonic() + PAUSE_SECONDS
        while scheduler.running and not run.over and time.monotonic() < deadline:
            scheduler.step()
        scheduler.remove(run)
        run.close()
        show()


@contextmanager
def _alone(home: Home, name: str, watcher: Watcher) -> Iterator[None]:
    from filelock import Timeout

    lock = home.sweep_lock("", name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        watcher.say(f"Another command is running {name}. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def on_signals(handler: "signal._HANDLER") -> Iterator[None]:
    """Only the main thread hears signals; a sweep run from another is stopped by ending the program."""
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handler) for number in signals}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)
