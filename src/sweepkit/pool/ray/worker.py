"""The scheduler's handle on one actor."""

import queue
import stat
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

from sweepkit.jobs import Job, Needs, Progress
from sweepkit.pool.base import Lost, Notice, Order
from sweepkit.pool.ray.actor import Actor, Place

_CHUNK_BYTES = 32 * 2**20
_RemoteActor = ray.remote(Actor)

Deliver = Callable[["RayWorker", Notice], None]


class RayWorker:
    """Threads do the talking, so that a slow node holds up no other."""

    def __init__(self, needs: Needs, uploads: Path | None, deliver: Deliver) -> None:
        """`deliver` gets each notice, and in the end a `Lost`, whether or not there is a job."""
        self.needs = needs
        self.place: Place | None = None
        """None until Ray has found it a node."""
        self.job: int | None = None
        self.shape: str | None = None
        self.since = time.monotonic()
        """When it was asked for, placed or last finished a job."""
        self._uploads = uploads
        self._deliver = deliver
        self._sent: set[str] = set()
        self._outbox: queue.SimpleQueue[Job | Order | None] = queue.SimpleQueue()
        # A GPU trial is placed by its card alone, so that CPU trials can never keep a card idle.
        cores = 0 if needs.gpus else needs.cpus
        self._actor = _RemoteActor.options(num_cpus=cores, num_gpus=needs.gpus, max_concurrency=2).remote(
            needs
        )
        for work in (self._read, self._write):
            threading.Thread(target=self._until_lost, args=(work,), daemon=True).start()

    def send(self, message: Job | Order) -> None:
        self._outbox.put(message)

    def close(self) -> None:
        self._outbox.put(None)
        ray.kill(self._actor)

    def _until_lost(self, work: Callable[[], None]) -> None:
        try:
            work()
        except ray.exceptions.OutOfMemoryError as error:
            self._deliver(self, Lost("out of memory: Ray ended its worker", f"{error}\n", True))
        except (OSError, ray.exceptions.RayTaskError) as error:
            cause = str(error).strip().splitlines()[-1]
            self._deliver(self, Lost(f"its job did not reach its node: {cause}", f"{error}\n"))
        except Exception as error:
            self._deliver(self, Lost("its worker or its node was lost", f"{error}\n"))

    def _call(self, method: str, *arguments: object) -> Any:
        return ray.get(getattr(self._actor, method).remote(*arguments))

    def _read(self) -> None:
        place = self._call("place")
        self.since, self.place = time.monotonic(), place
        while True:
            for notice in self._call("collect"):
                self._deliver(self, notice)

    def _write(self) -> None:
        while (message := self._outbox.get()) is not None:
            self._call("receive", self._moved(message) if isinstance(message, Job) else message)

    def _moved(self, job: Job) -> Job:
        """The job with its folders on the node."""
        data = job.data and self._ship(f"data/{job.data.name}", job.data, job)
        if code := job.code:
            code = replace(code, root=self._ship(f"code/{code.root.name}", code.root, job))
            if self._uploads and code.origin.is_relative_to(self._uploads):
                # Only the part of the upload that holds the code and what it reads, and not the raw data.
                parts = code.origin.relative_to(self._uploads).parts
                moved = self._ship(f"uploads/{'-'.join(parts[:2])}", self._uploads.joinpath(*parts[:2]), job)
                code = replace(code, origin=moved.joinpath(*parts[2:]))
        return replace(job, data=data, code=code)

    def _ship(self, name: str, folder: Path, job: Job) -> Path:
        """The name stands for the content, so a node is sent each folder only once."""
        assert self.place
        if name not in self._sent:
            while (lacking := self._call("lacks", name)) is None:
                self._deliver(self, Progress(job.tasks[0].trial))
            if lacking:
                for path in sorted(folder.rglob("*")):
                    self._add(name, path, path.relative_to(folder), job)
                self._call("seal", name)
            self._sent.add(name)
        return self.place.store / name

    def _add(self, name: str, path: Path, relative: Path, job: Job) -> None:
        mode = stat.S_IMODE(path.stat().st_mode)
        self._call("add", name, relative, mode, None if path.is_dir() else b"")
        if path.is_file():
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    self._call("add", name, relative, mode, chunk)
                    self._deliver(self, Progress(job.tasks[0].trial))
