"""A warm worker. It runs job after job, and whatever a trial does, ends it with exactly one `Ended`."""

import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from functools import partial

from sweepkit.errors import InvalidTrial, SweepError
from sweepkit.jobs import Ended, Job, Link, Output
from sweepkit.training.outbox import Outbox, Printed

MEMORY_SIGNS = ("ResourceExhaustedError", "RESOURCE_EXHAUSTED", "Out of memory")


class Worker:
    def run(self, job: Job, link: Link) -> None:
        """Raises only what the link raises."""
        if job.tasks[0].settings.script:
            from sweepkit.training.script import run_script

            run_script(job, link)
            return
        from sweepkit.training.job import run

        outbox = Outbox(link, [task.trial for task in job.tasks])
        printed = Printed(outbox)
        try:
            with redirect_stdout(printed), redirect_stderr(printed):
                run(job, outbox, partial(_fail, outbox))
        # A builder may call `sys.exit`.
        except (Exception, SystemExit) as error:
            printed.flush()
            for trial in list(outbox.unfinished):
                _fail(outbox, trial, error)
        finally:
            outbox.close()


def _fail(outbox: Outbox, trial: int, error: BaseException) -> None:
    from sweepkit.models.parts import first_line

    sys.stdout.flush()
    if isinstance(error, InvalidTrial | SweepError):
        ended = Ended(trial, "invalid" if isinstance(error, InvalidTrial) else "failed", str(error))
    else:
        outbox.send(Output(trial, "".join(traceback.format_exception(error))))
        reason = f"{type(error).__name__}: {first_line(error)}".removesuffix(": ")
        if isinstance(error, MemoryError) or any(sign in reason for sign in MEMORY_SIGNS):
            ended = Ended(trial, "failed", f"out of memory ({reason})", out_of_memory=True)
        else:
            ended = Ended(trial, "failed", reason)
    outbox.end(trial, lambda: ended)
