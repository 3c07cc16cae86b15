"""The background process behind `Mirroring`. It reads orders on standard input, one JSON object a line."""

import gc
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TextIO

from sweepkit.errors import SweepError
from sweepkit.home import Home
from sweepkit.ledger.records import UNFINISHED, Sweep
from sweepkit.ledger.store import Ledger
from sweepkit.orphans import end_with
from sweepkit.tracking.follower import Copy, Follower
from sweepkit.tracking.mlflow.address import address, mirror_name, public
from sweepkit.tracking.mlflow.mirror import MlflowCopy
from sweepkit.tracking.mlflow.store import open_store
from sweepkit.tracking.names import text
from sweepkit.tracking.tensorboard.folders import MIRROR as TENSORBOARD
from sweepkit.tracking.tensorboard.mirror import TensorBoardCopy

_BEAT_SECONDS = 0.1
_WORK_SECONDS = 0.05


class Writer:
    def __init__(self, home: Home) -> None:
        self._ledger = Ledger(home)
        self._followers: dict[str, Follower] = {}

    def follow(self, sweep_id: int, mlflow: str | None) -> None:
        ledger = self._ledger
        if (sweep := ledger.sweep(sweep_id)) is None:
            return
        uri = address(ledger.home, sweep, mlflow)
        title = "MLflow" if uri is None else f"MLflow at {public(uri)}"
        self._add(sweep_id, TENSORBOARD, "TensorBoard", partial(TensorBoardCopy, ledger.home))
        self._add(sweep_id, mirror_name(uri), title, partial(self._open_mlflow, uri))

    def finish(self, answers: TextIO) -> None:
        """Report each sign of progress, and what is still pending, until the followers have ended."""
        followers = list(self._followers.values())
        for follower in followers:
            follower.finish()
        worked = 0.0
        while True:
            busy = [follower for follower in followers if follower.is_alive()]
            # Imports and the report write no trial, yet take long on a crowded machine: work counts too.
            spent = time.process_time() - time.thread_time()
            if spent > worked + _WORK_SECONDS and not any(follower.error for follower in followers):
                worked = spent
            progress = sum(follower.written for follower in followers) + worked
            pending = [_describe(follower) for follower in followers if follower in busy or follower.error]
            print(json.dumps({"progress": progress, "pending": pending, "done": not busy}), file=answers)
            if not busy:
                return
            busy[0].join(_BEAT_SECONDS)

    def _add(self, sweep_id: int, mirror: str, title: str, open_copy: Callable[[Sweep], Copy]) -> None:
        if mirror not in self._followers:
            self._followers[mirror] = follower = Follower(self._ledger, mirror, title, open_copy)
            follower.start()
            for sweep in self._ledger.sweeps():
                if sweep.state not in UNFINISHED and self._was_left_behind(sweep, mirror):
                    follower.follow(sweep.id)
        self._followers[mirror].open_copy = open_copy
        self._followers[mirror].follow(sweep_id)

    def _was_left_behind(self, sweep: Sweep, mirror: str) -> bool:
        return "writer" in self._ledger.cursors(sweep.id, mirror)

    def _open_mlflow(self, uri: str | None, sweep: Sweep) -> Copy:
        return MlflowCopy(self._ledger, sweep, open_store(self._ledger.home, uri), mirror_name(uri))


def _describe(follower: Follower) -> str:
    """One short clause. The first cause says what went wrong; those that wrap it only say where."""
    error: BaseException | None = follower.error
    while error and not isinstance(error, SweepError) and (error.__cause__ or error.__context__):
        error = error.__cause__ or error.__context__
    cause = " ".join(text(str(error) or type(error).__name__, 200).split()) if error else "no answer"
    return f"{follower.title} ({cause})"


def _listen(orders: SimpleQueue[dict[str, Any]]) -> None:
    for line in sys.stdin:
        orders.put(json.loads(line))
    os._exit(0)


def main(root: str, parent: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    orders: SimpleQueue[dict[str, Any]] = SimpleQueue()
    threading.Thread(target=_listen, args=[orders], daemon=True).start()
    end_with(int(parent))
    gc.freeze()
    gc.enable()
    # The ledger is opened only once there is a sweep in it, as a command that fails early leaves no home.
    order = orders.get()
    writer = Writer(Home(Path(root)))
    while order:
        writer.follow(order["sweep"], order["mlflow"])
        order = orders.get()
    writer.finish(answers)
    os._exit(0)
