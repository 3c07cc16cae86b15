"""Sends a job's events in order from a thread of its own, so that training waits for no pipe or checkpoint."""

import io
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from sweepkit.jobs import Ended, Event, Link, Output, Stop


class Outbox:
    """Any thread may send; the link is never used by two at once."""

    def __init__(self, link: Link, trials: list[int]) -> None:
        self.unfinished = list(trials)
        self._link = link
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1)
        self._latest: Future[None] | None = None
        self._failure: Exception | None = None
        self._stops: dict[int, Stop] = {}

    def send(self, event: Event) -> None:
        self.send_later(lambda: event)

    def send_later(self, make: Callable[[], Event]) -> None:
        self._latest = self._thread.submit(self._deliver, make)

    def end(self, trial: int, make: Callable[[], Ended]) -> None:
        self.unfinished.remove(trial)
        self.send_later(make)

    def stops(self, wait: bool = False) -> dict[int, Stop]:
        if wait and self._latest:
            self._latest.result()
        if self._failure:
            raise self._failure
        # While a large checkpoint is going out, the last answer will do.
        if self._lock.acquire(blocking=wait):
            try:
                self._stops = self._link.stops(wait=wait)
            finally:
                self._lock.release()
        return self._stops

    def close(self) -> None:
        """Wait until all is sent. Raises what the link raised."""
        self._thread.shutdown()
        if self._failure:
            raise self._failure

    def _deliver(self, make: Callable[[], Event]) -> None:
        try:
            event = make()
            with self._lock:
                self._link.send(event)
        except Exception as error:
            self._failure = error


class Printed(io.TextIOBase):
    """Stands in for standard output and error, and sends whole lines as the first live trial's `Output`."""

    encoding = "utf-8"

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._pending = ""

    def write(self, text: str) -> int:
        self._pending += text
        if "\n" in text:
            self.flush()
        return len(text)

    def flush(self) -> None:
        text, self._pending = self._pending, ""
        if text and self._outbox.unfinished:
            self._outbox.send(Output(self._outbox.unfinished[0], text))
