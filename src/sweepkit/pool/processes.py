"""The scheduler's handles on a launcher and on the workers that it forks."""

import contextlib
import os
import queue
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import IO, Any

from sweepkit.jobs import Job, Needs
from sweepkit.pool.base import Order
from sweepkit.pool.devices import Gpu, environment

SECRETS = (
    "SWEEP_TOKEN",
    "SWEEP_DATABASE_URL",
    "MLFLOW_TRACKING_URI",
    "MLFLOW_TRACKING_TOKEN",
    "MLFLOW_TRACKING_USERNAME",
    "MLFLOW_TRACKING_PASSWORD",
)
# JAX refuses to start if the old name of its memory cap is set beside the new one.
WITHHELD = (*SECRETS, "XLA_PYTHON_CLIENT_MEM_FRACTION")
_LOG_TAIL = 8000


class Launcher:
    def __init__(self, needs: Needs) -> None:
        # CUDA does not survive a fork, and neither do macOS's system libraries. JAX starts it only on first use.
        forks = sys.platform == "linux" and (not needs.gpus or needs.backend == "jax")
        preloaded = needs.backend if forks else None
        inherited = {name: value for name, value in os.environ.items() if name not in WITHHELD}
        self.log = _new_log()
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps the user's own `keras.py` or `random.py` off the import path.
                [sys.executable, "-P", "-m", "sweepkit.pool.launcher", str(theirs.fileno()), preloaded or ""],
                env={
                    **inherited,
                    **environment(needs),
                    **({"JAX_PLATFORMS": "cuda,cpu"} if needs.gpus else {}),
                },
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                start_new_session=True,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def fork(self, log: IO[bytes]) -> socket.socket:
        """If the launcher has died, the socket is simply found closed."""
        ours, theirs = socket.socketpair()
        with theirs, contextlib.suppress(OSError):
            socket.send_fds(self._requests, [b"."], [theirs.fileno(), log.fileno()])
        return ours

    def close(self) -> None:
        """End it, and every worker that it forked."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._requests.close()
        self.log.close()


class WorkerProcess:
    """Threads do the talking, so that a worker which is slow to read or write holds up no other."""

    def __init__(
        self,
        launcher: Launcher,
        needs: Needs,
        card: Gpu | None,
        deliver: Callable[["WorkerProcess", Any], None],
    ) -> None:
        """`deliver` gets each (job, notice) that the worker sends, and None when it has ended."""
        self.needs = needs
        self.card = card
        self.pid: int | None = None
        self.job: int | None = None
        self.shape: str | None = None
        self.killed_for: str | None = None
        self._launcher = launcher
        self._log = _new_log()
        self._socket = launcher.fork(self._log)
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._outbox.put(
            (needs, environment(needs, card.uuid, card.memory_mb) if card else environment(needs))
        )
        # Each thread owns a descriptor, so that none can be closed and reused under it.
        reading, writing = (Connection(os.dup(self._socket.fileno())) for _ in range(2))
        threading.Thread(target=self._read, args=(reading, deliver), daemon=True).start()
        threading.Thread(target=self._write, args=(writing,), daemon=True).start()

    def send(self, message: Job | Order) -> None:
        self._outbox.put(message)

    def kill(self, reason: str) -> None:
        self.killed_for = reason
        if self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> str:
        """Returns the end of what it printed or, if it never started, of what its launcher printed."""
        log = self._log if self.pid or self._launcher.log.closed else self._launcher.log
        size = os.fstat(log.fileno()).st_size
        tail = os.pread(log.fileno(), _LOG_TAIL, max(0, size - _LOG_TAIL))
        self._outbox.put(None)
        self._socket.close()
        self._log.close()
        return tail.decode(errors="replace")

    def _read(
        self, connection: "Connection[Any, Any]", deliver: Callable[["WorkerProcess", Any], None]
    ) -> None:
        with connection, contextlib.suppress(EOFError, OSError):
            self.pid = connection.recv()
            while True:
                deliver(self, connection.recv())
        deliver(self, None)

    def _write(self, connection: "Connection[Any, Any]") -> None:
        with connection, contextlib.suppress(OSError):
            while (message := self._outbox.get()) is not None:
                connection.send(message)


def _new_log() -> IO[bytes]:
    return tempfile.TemporaryFile()
