"""Warm workers on this machine: one for each usable core, or for each share of a GPU."""

import queue
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sweepkit.home import Home
from sweepkit.jobs import Job, Needs
from sweepkit.pool.base import Done, Lost, Notice, Order, Slot
from sweepkit.pool.devices import Gpu, Hardware, find_hardware
from sweepkit.pool.processes import Launcher, WorkerProcess

_VMSTAT = Path("/proc/vmstat")


class LocalPool:
    def __init__(self, home: Home, workers: int | None = None, hardware: Hardware | None = None) -> None:
        """`workers` replaces the limit that the cores set on how many jobs run at once."""
        self.hardware = hardware or find_hardware()
        self._home = home
        self._limit = workers
        self._launchers: dict[Needs, Launcher] = {}
        self._dead_launchers: list[Launcher] = []
        self._workers: list[WorkerProcess] = []
        self._inbox: queue.SimpleQueue[tuple[WorkerProcess, Any]] = queue.SimpleQueue()
        self._card_locks: dict[Gpu, Any] = {}
        self._memory_kills = _MemoryKills()

    def warm_up(self, needs: Needs) -> None:
        self._launcher(needs)

    def has_room(self, needs: Needs) -> bool:
        busy = [worker for worker in self._workers if worker.job is not None]
        if self._limit:
            free = len(busy) < self._limit
        else:
            free = not busy or sum(worker.needs.cpus for worker in busy) + needs.cpus <= self.hardware.cores
        return free and (not needs.gpus or next(self._cards_for(needs), None) is not None)

    def submit(self, job: Job) -> None:
        shape = job.tasks[0].settings.shape_key()
        idle = [worker for worker in self._idle() if worker.needs == job.needs]
        worker = max(idle, key=lambda one: one.shape == shape) if idle else self._start(job.needs)
        worker.job, worker.shape = job.id, shape
        worker.send(job)

    def tell(self, job: int, order: Order) -> None:
        for worker in self._workers:
            if worker.job == job:
                worker.send(order)

    def kill(self, job: int, reason: str) -> None:
        for worker in self._workers:
            if worker.job == job:
                worker.kill(reason)

    def poll(self, timeout: float) -> list[tuple[int, Notice]]:
        self._memory_kills.look(every=1)
        try:
            arrived = [self._inbox.get(timeout=timeout)]
        except queue.Empty:
            return []
        arrived += [self._inbox.get() for _ in range(self._inbox.qsize())]
        notices = [
            self._ended(worker) if sent is None else self._heard(worker, *sent) for worker, sent in arrived
        ]
        return [notice for notice in notices if notice]

    def slots(self) -> list[Slot]:
        return [
            Slot(f"process {one.pid or 'starting'}", f"GPU {one.card.index}" if one.card else "CPU", one.job)
            for one in self._workers
        ]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for launcher in (*self._launchers.values(), *self._dead_launchers):
            launcher.close()
        for lock in self._card_locks.values():
            lock.release()
        self._workers, self._launchers, self._dead_launchers, self._card_locks = [], {}, [], {}

    def _heard(self, worker: WorkerProcess, job: int, notice: Notice) -> tuple[int, Notice]:
        if isinstance(notice, Done):
            worker.job = None
            if notice.worn:
                worker.kill("recycled")
        return job, notice

    def _ended(self, worker: WorkerProcess) -> tuple[int, Notice] | None:
        if worker not in self._workers:
            return None
        self._workers.remove(worker)
        log = worker.close()
        if worker.job is None:
            return None
        if worker.killed_for:
            return worker.job, Lost(worker.killed_for, log)
        if self._memory_kills.claim():
            return worker.job, Lost("out of memory: the system ended its worker", log, out_of_memory=True)
        last = f": {log.strip().splitlines()[-1]}" if log.strip() and not worker.pid else ""
        return worker.job, Lost(f"its worker {'died' if worker.pid else 'did not start'}{last}", log)

    def _idle(self) -> list[WorkerProcess]:
        return [worker for worker in self._workers if worker.job is None and not worker.killed_for]

    def _start(self, needs: Needs) -> WorkerProcess:
        card = next(self._cards_for(needs)) if needs.gpus else None
        # An idle worker of another kind still holds its memory, on the card too.
        for other in self._idle():
            if other.card == card:
                other.kill("replaced")
        worker = WorkerProcess(self._launcher(needs), needs, card, lambda *arrival: self._inbox.put(arrival))
        self._workers.append(worker)
        return worker

    def _launcher(self, needs: Needs) -> Launcher:
        kind = replace(needs, gpus=float(needs.gpus > 0))
        if kind in self._launchers and not self._launchers[kind].alive:
            self._dead_launchers.append(self._launchers.pop(kind))
        if kind not in self._launchers:
            self._launchers[kind] = Launcher(kind)
        return self._launchers[kind]

    def _cards_for(self, needs: Needs) -> Iterator[Gpu]:
        """Those with room that no other command holds, the emptiest first."""
        from filelock import Timeout

        def taken(card: Gpu) -> float:
            return sum(one.needs.gpus for one in self._workers if one.card == card and one.job is not None)

        for card in sorted(self.hardware.gpus, key=taken):
            if taken(card) + needs.gpus > 1 + 1e-6:
                return
            if card not in self._card_locks:
                lock = self._home.lock(card.uuid)
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    continue
                self._card_locks[card] = lock
            yield card


class _MemoryKills:
    """Linux's count of processes ended for lack of memory: the only thing that tells those from a `kill -9`."""

    def __init__(self) -> None:
        self._count = _memory_kills()
        self._looked = time.monotonic()
        self._recent: list[float] = []

    def look(self, every: float = 0) -> None:
        now = time.monotonic()
        if now - self._looked >= every:
            count = _memory_kills()
            self._recent = [when for when in self._recent if now - when < 10] + [now] * (count - self._count)
            self._count, self._looked = count, now

    def claim(self) -> bool:
        self.look()
        return bool(self._recent and self._recent.pop())


def _memory_kills() -> int:
    lines = _VMSTAT.read_text().splitlines() if _VMSTAT.exists() else []
    return sum(int(line.split()[1]) for line in lines if line.startswith("oom_kill "))
