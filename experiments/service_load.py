"""How busy one scheduler keeps many slots, how quickly the API answers meanwhile, and where it saturates.

The scheduler, queue, ledger, checkpoint files, mirrors and HTTP server are real. The workers only wait for
as long as an epoch takes. Set SWEEP_DATABASE_URL to an empty database to measure on PostgreSQL.

    python experiments/service_load.py                       # 256 slots, 50 sweeps, 10-second epochs
    python experiments/service_load.py --slots 256 1024 4096 # until it saturates
"""

import argparse
import heapq
import itertools
import math
import multiprocessing
import os
import random
import statistics
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import numpy as np

from sweepkit.home import Home
from sweepkit.jobs import Checkpoint, Ended, EpochDone, Started
from sweepkit.ledger.lease import Lease
from sweepkit.ledger.store import Ledger
from sweepkit.pool.base import Done, Slot
from sweepkit.pool.devices import Hardware
from sweepkit.service.core import Service
from sweepkit.service.messages import Submit
from sweepkit.service.options import Options
from sweepkit.service.server import answering, listen
from sweepkit.tracking.mirroring import Mirroring
from sweepkit.training import state

TOKEN = "load"
OWNERS = 10
REQUESTS_A_SECOND = 20


class WaitingPool:
    """A slot counts as busy from its job's submission until its last epoch is due, not until that is noticed."""

    def __init__(self, slots, epoch_seconds, checkpoint_kb):
        self.hardware = Hardware(slots, backends=("tensorflow",))
        self.spans = []
        self.epochs_heard = 0
        self._size = slots
        self._epoch_seconds = epoch_seconds
        self._weights = [np.zeros(checkpoint_kb * 250, np.float32)]
        self._saved = {}
        self._jobs = {}
        self._due = []
        self._random = random.Random(0)
        self.open = False

    def has_room(self, needs):
        return self.open and len(self._jobs) < self._size

    def submit(self, job):
        """The first jobs begin part of the way through, as in a pool that has long been running."""
        now, epochs = time.monotonic(), job.tasks[0].settings.train.epochs
        left = epochs * (self._random.random() if len(self.spans) < self._size else 1)
        end = now + left * self._epoch_seconds
        self._jobs[job.id] = job
        self.spans.append((now, end))
        for epoch in range(1, epochs + 1):
            heapq.heappush(self._due, (end - (epochs - epoch) * self._epoch_seconds, job.id, epoch))

    def poll(self, timeout):
        time.sleep(max(0, min(timeout, self._due[0][0] - time.monotonic()) if self._due else timeout))
        notices, now = [], time.monotonic()
        while self._due and self._due[0][0] <= now:
            _, job, epoch = heapq.heappop(self._due)
            if job in self._jobs:
                notices += [(job, notice) for notice in self._after(self._jobs[job], epoch)]
        return notices

    def _after(self, job, epoch):
        trial, loss = job.tasks[0].trial, 1 / epoch + self._random.random()
        if epoch not in self._saved:
            self._saved[epoch] = state.write(state.State(epoch, self._weights))
        self.epochs_heard += 1
        if epoch == 1:
            yield Started(trial, {"parameters": len(self._weights[0])})
        yield EpochDone(trial, epoch, {"loss": loss, "val_loss": loss, "seconds": self._epoch_seconds})
        if epoch < job.tasks[0].settings.train.epochs:
            yield Checkpoint(trial, epoch, self._saved[epoch])
        else:
            del self._jobs[job.id]
            yield from (Ended(trial, "complete", None, self._saved[epoch]), Done())

    def tell(self, job, order):
        pass

    def kill(self, job, reason):
        self._jobs.pop(job, None)

    def slots(self):
        return [Slot(f"slot {job}", "CPU", job) for job in self._jobs]

    def occupancy(self, start, end):
        busy = sum(max(0, min(end, until) - max(start, since)) for since, until in self.spans)
        return busy / (self._size * (end - start))


def ask(port, sweeps, seconds):
    """The time of each answer, for the requests of open pages, `queue`, `workers` and `submit --wait`."""
    paths = [
        "/",
        "/api/queue",
        "/api/workers",
        "/metrics",
        "/healthz",
        "/api/sweeps?owner={owner}&name={name}",
    ]
    paths += ["/api/queue/{owner}/{name}", "/api/sweeps/{id}/trials?since={version}"]
    times, end = [], time.monotonic() + seconds
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=120
    ) as http:
        for path in itertools.cycle(paths):
            if (start := time.monotonic()) > end:
                break
            if "owner=" in path or not times:
                sweep = random.choice(sweeps)
            answer = http.get(path.format(**sweep)).raise_for_status()
            times.append(time.monotonic() - start)
            if "owner=" in path:
                sweep["version"] = answer.json()[-1]["version"] - 2
            time.sleep(max(0, 1 / REQUESTS_A_SECOND - times[-1]))
    return times


def submit_all(service, folder, slots, arguments):
    x = np.random.default_rng(0).normal(size=(40, 3)).astype("float32")
    np.savez(folder / "data.npz", x_train=x, y_train=np.arange(40) % 2)
    # Enough trials that no sweep runs dry.
    rounds = 4 + 2 * arguments.seconds / arguments.epoch_seconds / arguments.epochs
    search = {
        "sampler": "random",
        "pruner": "none",
        "trials": math.ceil(slots / arguments.sweeps * rounds) + 10,
    }
    for number in range(arguments.sweeps):
        document = {
            "name": f"sweep{number}",
            "data": "server:data.npz",
            "model": {"type": "mlp", "dropout": {"min": 0, "max": 0.5}},
            "train": {"epochs": arguments.epochs},
            "search": search,
        }
        service.submit(f"owner{number % OWNERS}", Submit(document=document))


def measure(slots, arguments):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ledger = stack.enter_context(closing(Ledger(Home(folder / "home"))))
        (lease := Lease(ledger.database)).acquire()
        stack.callback(lease.release)
        stack.callback((mirroring := Mirroring(ledger.home)).stop)
        pool = WaitingPool(slots, arguments.epoch_seconds, arguments.checkpoint_kb)
        service = Service(ledger, lease, pool, mirroring, TOKEN, Options(data=folder))
        listener = stack.enter_context(listen("127.0.0.1", 0))
        stack.enter_context(answering(service, listener))
        asker = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        asker.submit(os.getpid)
        submit_all(service, folder, slots, arguments)

        stop = threading.Event()
        (scheduler := threading.Thread(target=service.run, args=(stop,))).start()
        stack.callback(scheduler.join)
        stack.callback(stop.set)
        while len(service.dispatcher.scheduler.sources) < arguments.sweeps:
            time.sleep(0.1)
        pool.open = True
        while len(pool.spans) < slots:
            time.sleep(0.1)
        time.sleep(arguments.epoch_seconds)

        sweeps = [vars(sweep) for sweep in ledger.sweeps()]
        start, cpu, epochs = time.monotonic(), time.process_time(), pool.epochs_heard
        times = asker.submit(ask, listener.getsockname()[1], sweeps, arguments.seconds).result()
        seconds = time.monotonic() - start
        print(
            f"{slots:6,} {pool.occupancy(start, start + seconds):7.1%} {(pool.epochs_heard - epochs) / seconds:9.1f} "
            f"{statistics.median(times) * 1000:8.1f} {np.percentile(times, 95) * 1000:8.1f} "
            f"{(time.process_time() - cpu) / seconds:6.0%}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--slots", type=int, nargs="+", default=[256])
    parser.add_argument("--sweeps", type=int, default=50)
    parser.add_argument("--epochs", type=int, default=5, help="in each trial")
    parser.add_argument("--epoch-seconds", type=float, default=10)
    parser.add_argument("--checkpoint-kb", type=int, default=100, help="written after every epoch")
    parser.add_argument("--seconds", type=float, default=60, help="how long to measure")
    arguments = parser.parse_args()
    if os.environ.get("SWEEP_DATABASE_URL") and len(arguments.slots) > 1:
        parser.error("with SWEEP_DATABASE_URL, measure one size at a time, each on an empty database")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    print(" slots    busy  epochs/s  API p50  p95, ms    CPU")
    for slots in arguments.slots:
        measure(slots, arguments)


if __name__ == "__main__":
    main()
