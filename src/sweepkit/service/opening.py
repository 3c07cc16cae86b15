"""From a submission to a sweep that is ready for slots. That can take minutes, so it has its own thread."""

import threading
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import BaseFileLock, Timeout

from sweepkit.errors import InputError
from sweepkit.jobs import Needs
from sweepkit.ledger.queue import Submission
from sweepkit.ledger.records import UNFINISHED, SweepState
from sweepkit.ledger.store import Ledger
from sweepkit.pool.devices import Hardware
from sweepkit.scheduler.plan import make_plan
from sweepkit.scheduler.resources import allot
from sweepkit.scheduler.revisions import open_sweep
from sweepkit.scheduler.run import SweepRun
from sweepkit.service.bundles import Bundle, read_bundle

AT_ONCE = 4


@dataclass(frozen=True)
class Opened:
    run: SweepRun
    needs: Needs
    lock: BaseFileLock

    def let_go(self) -> None:
        """Writes nothing."""
        self.run.feed.close()
        self.lock.release()


def start_opening(
    submission: Submission, ledger: Ledger, hardware: Hardware, data: Path | None
) -> Future[Opened]:
    future: Future[Opened] = Future()

    def work() -> None:
        try:
            future.set_result(_open(submission, ledger, hardware, data))
        except Exception as error:
            future.set_exception(error)

    # A daemon, unlike an executor's thread, does not hold up the service's end.
    threading.Thread(target=work, daemon=True).start()
    return future


def _open(submission: Submission, ledger: Ledger, hardware: Hardware, data: Path | None) -> Opened:
    bundle = Bundle(**submission.bundle)
    spec = read_bundle(bundle, ledger.home, data)
    plan = make_plan(spec, ledger.home)
    if hardware.elastic and submission.gpus and not hardware.gpus:
        spec = replace(spec, resources=spec.resources.model_copy(update={"gpus": submission.gpus}))
    # On a shared pool, the cores that a small sweep leaves over are for the others.
    allotment = replace(allot(spec, hardware, plan.data), cpus=spec.resources.cpus or 1)
    lock = ledger.home.sweep_lock(*submission.key)
    with ExitStack() as on_failure:
        try:
            on_failure.enter_context(lock.acquire(blocking=False))
        except Timeout:
            raise InputError(f"A command on the service's machine is running {spec.name}.") from None
        sweep = open_sweep(ledger, plan, allotment, submission.owner, submission.fresh)
        if "code" in sweep.facts:
            sweep.facts["code"]["commit"] = bundle.commit
        run = SweepRun(ledger, plan, allotment, sweep)
        on_failure.callback(run.feed.close)
        # So that it can take the very first slot that is freed for it.
        for settings in (point.settings for point in spec.examples):
            if key := run.feed.key(settings):
                run.feed.request(key, settings).exception()
        on_failure.pop_all()
    return Opened(run, replace(allotment.needs(spec.examples[0].settings), cpus=sweep.facts["cpus"]), lock)


def settle(ledger: Ledger, submission: Submission) -> bool:
    """Make the sweep of a submission that nothing is running say so. Returns whether it had to be changed."""
    state: SweepState = "interrupted" if submission.state in ("queued", "complete") else submission.state
    lock = ledger.home.sweep_lock(*submission.key)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    try:
        sweep = ledger.sweep(submission.sweep_id or 0)
        if sweep is None or sweep.state in (state, "complete", "failed", "cancelled"):
            return False
        unfinished = [trial for trial in ledger.trials(sweep.id) if trial.state in UNFINISHED]
        for trial in unfinished:
            trial.state = "queued" if submission.active else "cancelled"
        sweep.state, sweep.error, sweep.finished = state, submission.error, submission.finished
        ledger.save(sweep, unfinished)
        return True
    finally:
        lock.release()
