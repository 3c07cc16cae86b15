"""Warm workers on a Ray cluster.

We ask for an actor when a job finds none, and there is room once Ray has placed it. So Ray does all the
placing, a job never waits inside the cluster, and the actors that do wait tell an autoscaler what is wanted.
"""

import functools
import logging
import queue
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray

from sweepkit.errors import InputError
from sweepkit.jobs import Job, Needs
from sweepkit.pool.base import Done, Lost, Notice, Order, Slot, lacking
from sweepkit.pool.devices import Gpu, Hardware, find_hardware
from sweepkit.pool.ray.node import CARD_MB, route_to
from sweepkit.pool.ray.worker import RayWorker

IDLE_SECONDS = 60
_PLACING_SECONDS = 2
"""An actor that has waited longer is taken to be waiting for room."""
_UNWANTED_SECONDS = 3
_MOST_WAITING = 16
_SMALL_CARD_MB = 15_000
"""Assumed for the cards of a node that `sweep node` did not start."""
# Ray would kill a script's guard before the guard could end the script.
_WORKERS = {"RAY_kill_child_processes_on_worker_exit": "false"}


class RayPool:
    def __init__(self, address: str, uploads: Path | None = None, idle_seconds: float = IDLE_SECONDS) -> None:
        """The spec's own folder travels with its code if it lies under `uploads`."""
        _connect(address)
        self._uploads = uploads
        self._idle_seconds = idle_seconds
        # Every node runs the same installation as we do.
        self._backends = find_hardware().backends
        self._workers: list[RayWorker] = []
        self._inbox: queue.SimpleQueue[tuple[RayWorker, Notice]] = queue.SimpleQueue()
        self._killed: list[tuple[int, Notice]] = []
        self._wanted: dict[Needs, float] = {}
        self._refused: set[Needs] = set()
        self._closed = threading.Event()
        self._survey()
        self._surveyor = threading.Thread(target=self._keep_surveying, daemon=True)
        self._surveyor.start()

    def warm_up(self, needs: Needs) -> None:
        self.has_room(needs)

    def has_room(self, needs: Needs) -> bool:
        kin = [worker for worker in self._workers if worker.needs == needs]
        if any(worker.place and worker.job is None for worker in kin):
            return True
        self._wanted[needs] = time.monotonic()
        self._refused.add(needs)
        # As many again as are at work, so that a large cluster fills in a few rounds.
        waiting = sum(worker.place is None for worker in kin)
        if waiting < min(max(1, len(kin) - waiting), _MOST_WAITING):
            self._workers.append(RayWorker(needs, self._uploads, lambda *arrival: self._inbox.put(arrival)))
        return False

    def submit(self, job: Job) -> None:
        shape = job.tasks[0].settings.shape_key()
        idle = [worker for worker in self._idle() if worker.needs == job.needs]
        worker = max(idle, key=lambda one: (one.shape == shape, one.shape is not None, one.since))
        worker.job, worker.shape = job.id, shape
        worker.send(job)

    def tell(self, job: int, order: Order) -> None:
        for worker in self._workers:
            if worker.job == job:
                worker.send(order)

    def kill(self, job: int, reason: str) -> None:
        for worker in [worker for worker in self._workers if worker.job == job]:
            self._release(worker)
            self._killed.append((job, Lost(reason)))

    def poll(self, timeout: float) -> list[tuple[int, Notice]]:
        self._release_spares()
        notices, self._killed = self._killed, []
        arrived = []
        with suppress(queue.Empty):
            arrived.append(self._inbox.get(timeout=0 if notices else timeout))
            arrived += [self._inbox.get() for _ in range(self._inbox.qsize())]
        for worker, notice in arrived:
            if worker not in self._workers:
                continue
            if worker.job is not None:
                notices.append((worker.job, notice))
            elif isinstance(notice, Lost) and not worker.place:
                _warn_once(notice.log.strip().rpartition("\n")[2])
            if isinstance(notice, Done):
                worker.job, worker.since = None, time.monotonic()
            if isinstance(notice, Lost) or (isinstance(notice, Done) and notice.worn):
                self._release(worker)
        return notices

    def slots(self) -> list[Slot]:
        """A node with no worker has a slot too, which says what it offers."""
        slots, unused = [], dict(self._nodes)
        for worker in self._workers:
            if place := worker.place:
                unused.pop(place.node, None)
                node = _node_name(place.host, place.node)
                device = f"GPU {place.card} of {node}" if place.card else "CPU"
                slots.append(Slot(f"{node}, process {place.pid}", device, worker.job))
        spare = [
            Slot(_node_name(one["NodeManagerHostname"], id), _offer(one), None) for id, one in unused.items()
        ]
        return sorted(slots + spare, key=lambda slot: (slot.name.partition(",")[0], slot.device, slot.name))

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._surveyor.join(5)
            for worker in list(self._workers):
                self._release(worker)
            ray.shutdown()

    def _idle(self) -> list[RayWorker]:
        return [worker for worker in self._workers if worker.place and worker.job is None]

    def _release(self, worker: RayWorker) -> None:
        self._workers.remove(worker)
        worker.close()

    def _release_spares(self) -> None:
        """Those that have long been idle, are no longer waited for, or stand in the way of another kind."""
        now, (refused, self._refused) = time.monotonic(), (self._refused, set())
        stuck = {
            bool(worker.needs.gpus)
            for worker in self._workers
            if not worker.place and worker.needs in refused and now - worker.since > _PLACING_SECONDS
            if not lacking(worker.needs, self.hardware)
        }
        for worker in [one for one in self._workers if one.job is None and one.needs not in refused]:
            unwanted = not worker.place and now - self._wanted[worker.needs] > _UNWANTED_SECONDS
            stale = worker.place and now - worker.since > self._idle_seconds
            if unwanted or stale or bool(worker.needs.gpus) in stuck:
                self._release(worker)

    def _keep_surveying(self) -> None:
        while not self._closed.wait(1):
            with suppress(ray.exceptions.RayError):
                self._survey()

    def _survey(self) -> None:
        """`cores` are those of the largest node, since a trial cannot span two."""
        living = {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}
        nodes = {id: node for id, node in living.items() if _count(node, "CPU") or _count(node, "GPU")}
        cards = [(id, node) for id, node in nodes.items() for _ in range(_count(node, "GPU"))]
        gpus = tuple(
            Gpu(index, id, _card_name(node), int(node["Labels"].get(CARD_MB, _SMALL_CARD_MB)))
            for index, (id, node) in enumerate(cards)
        )
        cores = max((_count(node, "CPU") for node in nodes.values()), default=0)
        self._nodes, self.hardware = (
            nodes,
            Hardware(cores, gpus, self._backends, self._backends, elastic=True),
        )


def _connect(address: str) -> None:
    if address != "auto" and not route_to(address):
        raise InputError(f"No Ray head answers at {address}.")
    handler = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(
            address, log_to_driver=False, logging_level=logging.ERROR, runtime_env={"env_vars": _WORKERS}
        )
    except (OSError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Cannot use the Ray cluster at {address}: {str(error).strip().splitlines()[0]}\n"
            "Run this on one of its nodes (`sweep node ADDRESS --cpus 0` makes this machine one), "
            "with the cluster's RAY_AUTH_TOKEN."
        ) from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


@functools.cache
def _warn_once(cause: str) -> None:
    logging.getLogger("sweepkit").warning("A worker did not start. Has its node this sweepkit? %s", cause)


def _count(node: dict[str, Any], resource: str) -> int:
    return int(node["Resources"].get(resource, 0))


def _card_name(node: dict[str, Any]) -> str:
    return str(node["Labels"].get("ray.io/accelerator-type", "GPU"))


def _node_name(host: str, node: str) -> str:
    return f"{host} ({node[:4]})"


def _offer(node: dict[str, Any]) -> str:
    cards = f", {_count(node, 'GPU')} x {_card_name(node)}" if _count(node, "GPU") else ""
    return f"{_count(node, 'CPU')} x CPU{cards}"
