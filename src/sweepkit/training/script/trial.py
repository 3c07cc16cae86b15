"""One run of a script, told to the scheduler as events."""

import math
import signal
import time

from sweepkit.errors import InputError
from sweepkit.jobs import Ended, EpochDone, Job, Link, Output, Progress, Started, Task
from sweepkit.training.script.epochs import Epochs, parse_scores
from sweepkit.training.script.launch import Process, launched
from sweepkit.training.script.stage import Stage, staged

QUIET_SECONDS = 0.1
HEARTBEAT_SECONDS = 1


def run_script(job: Job, link: Link) -> None:
    assert job.code
    for task in job.tasks:
        try:
            with staged(job.code) as stage, launched(task, stage) as process:
                ended = _Trial(task, link, job.supervised, stage).follow(process)
        except (InputError, OSError) as error:
            ended = Ended(task.trial, "failed", str(error))
        link.send(ended)


class _Trial:
    def __init__(self, task: Task, link: Link, supervised: bool, stage: Stage) -> None:
        assert task.settings.script
        self.number = task.trial
        self.timeout = task.settings.script.timeout or math.inf
        self.link = link
        self.supervised = supervised
        self.stage = stage
        self.epochs = Epochs(task.settings.objective)
        self.sent = 0
        self.has_value = False

    def follow(self, process: Process) -> Ended:
        self.link.send(Started(self.number, {}))
        began = beat = heard = time.monotonic()
        while process.open:
            reported = self._read(process.lines(QUIET_SECONDS))
            now = time.monotonic()
            heard = now if reported else heard
            if now - heard >= QUIET_SECONDS or not process.open:
                self.epochs.close()
            if ended := self._send_epochs() or (process.open and self._stopped(wait=False)):
                return ended
            if now - began > self.timeout:
                return Ended(
                    self.number,
                    "failed",
                    f"timed out: still running after {self.timeout:g} s (script.timeout)",
                )
            if now - beat > HEARTBEAT_SECONDS:
                self.link.send(Progress(self.number))
                beat = now
        return self._outcome(process.status(), self._with_real_paths(process.last_error))

    def _read(self, lines: list[str]) -> bool:
        """Whether any line held scores."""
        output, reported = [], False
        for line in lines:
            if scores := parse_scores(line):
                self.epochs.add(scores)
                reported = True
            is_report = self.epochs.objective in scores and line.startswith("{")
            if not is_report and not line.endswith("\r"):  # A progress bar is kept in its last state alone.
                output.append(line.rstrip("\r\n") + "\n")
        if output:
            self.link.send(Output(self.number, self._with_real_paths("".join(output))))
        return reported

    def _send_epochs(self) -> Ended | None:
        for scores in self.epochs.take():
            self.sent += 1
            self.has_value |= math.isfinite(scores.get(self.epochs.objective, math.nan))
            self.link.send(EpochDone(self.number, self.sent, scores))
            if name := self.epochs.diverged(scores):
                return Ended(self.number, "diverged", f"{name} was {scores[name]} at epoch {self.sent}.")
            if self.supervised and (ended := self._stopped(wait=True)):
                return ended
        return None

    def _stopped(self, wait: bool) -> Ended | None:
        stop = self.link.stops(wait).get(self.number)
        return Ended(self.number, "pruned" if stop == "prune" else "paused") if stop else None

    def _outcome(self, status: int, last_error: str) -> Ended:
        objective = self.epochs.objective
        if status - 128 in set(signal.Signals):
            reason = f"The script was ended by {signal.Signals(status - 128).name}."
        elif status:
            reason = f"The script exited with status {status}" + (
                f": {last_error[:300]}" if last_error else "."
            )
        elif self.has_value:
            return Ended(self.number, "complete")
        elif self.sent:
            reason = f"The script never reported a finite `{objective}`."
        elif self.epochs.names:
            reason = (
                f"The script never reported the objective `{objective}`. It reported "
                f"{', '.join(self.epochs.names)}; set `search.objective` to one of them."
            )
        else:
            reason = (
                f"The script never reported the objective `{objective}`, or any other score. Print a line "
                f'such as {{"epoch": 1, "{objective}": 0.5}} after each epoch, or call sweepkit.report.'
            )
        return Ended(self.number, "failed", reason)

    def _with_real_paths(self, text: str) -> str:
        return text.replace(f"{self.stage.place}/", f"{self.stage.real}/".replace("//", "/"))
