"""The worker's end of a pool: it takes jobs and orders, and sends notices. Every pool runs this."""

import queue
import threading
from collections.abc import Callable

import psutil

from sweepkit.jobs import Ended, Event, Job, Needs, Stop
from sweepkit.pool.base import Done, GoOn, Notice, Order, StopTrial, Waiting

ALLOWED_GROWTH = 2**30


class Host:
    def __init__(self, needs: Needs, send: Callable[[int, Notice], None]) -> None:
        self._needs = needs
        self._send = send
        self._jobs: queue.SimpleQueue[tuple[Job, _Link]] = queue.SimpleQueue()
        self._link: _Link | None = None

    def receive(self, message: Job | Order) -> None:
        """Call from another thread than `work`. An order is for the latest job."""
        if isinstance(message, Job):
            self._link = _Link(message.id, self._send)
            self._jobs.put((message, self._link))
        elif self._link:
            self._link.obey(message)

    def work(self) -> None:
        """Run jobs until the process is ended."""
        from sweepkit.training.startup import configure
        from sweepkit.training.worker import Worker

        if self._needs.backend:
            configure(self._needs)
        worker = Worker()
        baseline = 0
        while True:
            job, link = self._jobs.get()
            worker.run(job, link)
            memory = _private_memory()
            baseline = baseline or memory
            grown = memory - baseline > max(ALLOWED_GROWTH, baseline // 2)
            link.notify(Done(worn=grown or link.ran_out_of_memory))


class _Link:
    def __init__(self, job: int, send: Callable[[int, Notice], None]) -> None:
        self._job = job
        self._send = send
        self._sending = threading.Lock()
        self._go_on = threading.Semaphore(0)
        self._stops: dict[int, Stop] = {}
        self.ran_out_of_memory = False

    def send(self, event: Event) -> None:
        self.ran_out_of_memory |= isinstance(event, Ended) and event.out_of_memory
        self.notify(event)

    def stops(self, wait: bool = False) -> dict[int, Stop]:
        if wait:
            self.notify(Waiting())
            self._go_on.acquire()
        return dict(self._stops)

    def notify(self, notice: Notice) -> None:
        with self._sending:
            self._send(self._job, notice)

    def obey(self, order: Order) -> None:
        match order:
            case GoOn():
                self._go_on.release()
            # A pause must not undo a prune: the trial would train on past its verdict.
            case StopTrial() if self._stops.get(order.trial) != "prune":
                self._stops[order.trial] = order.how


def _private_memory() -> int:
    """Leaves out mapped data, which the system takes back when it needs to."""
    memory = psutil.Process().memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
