"""The handle on a home's background writer. Cheap to import: the work is done in another process."""

import json
import math
import os
import selectors
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, Self

from sweepkit.home import Home

_NICENESS = 5
_LAUNCH = (
    f"import gc, os, sys; os.nice({_NICENESS}); gc.disable(); "
    "from sweepkit.tracking.writer import main; main(*sys.argv[1:])"
)
_STARTS = 2


class Mirroring:
    """Copies sweeps to MLflow and TensorBoard as they change. Nothing that befalls a mirror raises here."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._followed: dict[int, str | None] = {}
        self._lock = threading.RLock()

    def start(self) -> Self:
        """Launch the writer, or replace one that has died. Call it early: its imports then overlap ours."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.stop()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _LAUNCH, str(self._home.root), str(os.getpid())],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    bufsize=0,
                    env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                    # Out of the terminal's reach: after Ctrl-C it still has the last epochs to copy.
                    process_group=0,
                )
                for sweep_id, mlflow in self._followed.items():
                    self._order({"sweep": sweep_id, "mlflow": mlflow})
        return self

    def follow(self, sweep_id: int, mlflow: str | None = None) -> None:
        """Keep a saved sweep mirrored. `mlflow` is a URI with any credentials; by default its own."""
        with self._lock:
            self.start()
            self._followed[sweep_id] = mlflow
            self._order({"sweep": sweep_id, "mlflow": mlflow})

    def finish(self, patience: float = 10, limit: float = math.inf) -> str | None:
        """Let the writer catch up and end it, giving up after `patience` seconds without progress.

        `limit` bounds the whole wait, for a command that has been told to stop.

        Returns None if both mirrors are whole, else one line that says what is pending.
        """
        pending: list[str] | None = None if self._followed else []
        end = time.monotonic() + limit
        try:
            for _ in range(_STARTS):
                if pending is None:
                    self.start()
                    self._order({})
                    pending = self._wait(patience, end)
        finally:
            self.stop()
        if pending == []:
            return None
        behind = " and ".join(pending or ["MLflow and TensorBoard (their writer stopped)"])
        return f"Still pending: {behind}. Nothing is lost: `sweep sync` completes it."

    def stop(self) -> None:
        """End the writer at once. The next one carries on from wherever it was."""
        with self._lock:
            if self._process is not None:
                with self._process as process:
                    process.kill()
                self._process = None

    def _order(self, order: dict[str, object]) -> None:
        assert self._process and self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(order).encode() + b"\n")

    def _wait(self, patience: float, end: float) -> list[str] | None:
        """What is pending; None if the writer died."""
        assert self._process and self._process.stdout
        answer: dict[str, Any] = {"progress": None, "pending": ["MLflow and TensorBoard"], "done": False}
        deadline = min(time.monotonic() + patience, end)
        with selectors.DefaultSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            while not answer["done"] and time.monotonic() < deadline:
                if not selector.select(deadline - time.monotonic()):
                    break
                if not (line := self._process.stdout.readline()):
                    self.stop()
                    return None
                previous, answer = answer, json.loads(line)
                if answer["progress"] != previous["progress"]:
                    deadline = min(time.monotonic() + patience, end)
        pending: list[str] = answer["pending"]
        return pending
