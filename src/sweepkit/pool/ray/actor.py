"""What runs on a node: a `Host`, and the node's copies of the folders that jobs need."""

import os
import queue
import shutil
import socket
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import ray
from filelock import BaseFileLock, FileLock, Timeout

from sweepkit.jobs import Job, Needs
from sweepkit.pool.base import Lost, Notice, Order
from sweepkit.pool.devices import environment, find_gpus
from sweepkit.pool.host import Host
from sweepkit.pool.processes import WITHHELD

_WAIT_SECONDS = 5


class Place(NamedTuple):
    node: str
    host: str
    pid: int
    card: str | None
    store: Path
    """Where the node keeps what it has been sent."""


class Actor:
    def __init__(self, needs: Needs) -> None:
        card = ",".join(map(str, ray.get_gpu_ids())) if needs.gpus else None
        memory = next((gpu.memory_mb for gpu in find_gpus()), 0) if card else 0
        for name in (*WITHHELD, "RAY_AUTH_TOKEN"):
            os.environ.pop(name, None)
        os.environ.update(environment(needs, card, memory))
        node = ray.get_runtime_context().get_node_id()
        session = Path(ray._private.worker.global_worker.node.get_session_dir_path())
        self._place = Place(node, socket.gethostname(), os.getpid(), card, session / "sweepkit" / node[:12])
        self._locks: dict[str, BaseFileLock] = {}
        self._outbox: queue.SimpleQueue[Notice] = queue.SimpleQueue()
        self._host = Host(needs, lambda _, notice: self._outbox.put(notice))
        threading.Thread(target=self._work, daemon=True).start()

    def place(self) -> Place:
        return self._place

    def receive(self, message: Job | Order) -> None:
        self._host.receive(message)

    def collect(self) -> list[Notice]:
        with suppress(queue.Empty):
            first = self._outbox.get(timeout=_WAIT_SECONDS)
            return [first, *(self._outbox.get() for _ in range(self._outbox.qsize()))]
        return []

    def lacks(self, name: str) -> bool | None:
        """After True, `add` the folder's files and `seal` it. None while another worker is being sent it."""
        lock = FileLock(self._place.store / f"{name}.lock", thread_local=False)
        try:
            lock.acquire(timeout=_WAIT_SECONDS)
        except Timeout:
            return None
        if (self._place.store / name).exists():
            lock.release()
            return False
        self._locks[name] = lock
        shutil.rmtree(self._partial(name), ignore_errors=True)
        self._partial(name).mkdir()
        return True

    def add(self, name: str, file: Path, mode: int, chunk: bytes | None) -> None:
        """Append to a file of the folder; with no chunk, make a folder within it."""
        path = self._partial(name) / file
        if chunk is None:
            path.mkdir(parents=True, exist_ok=True)
            return
        with path.open("ab") as written:
            written.write(chunk)
        path.chmod(mode | 0o200)

    def seal(self, name: str) -> None:
        self._partial(name).rename(self._place.store / name)
        self._locks.pop(name).release()

    def _partial(self, name: str) -> Path:
        return self._place.store / f"{name}.partial"

    def _work(self) -> None:
        try:
            self._host.work()
        except BaseException as error:
            self._outbox.put(Lost(f"its worker died: {error!r}", traceback.format_exc()))
