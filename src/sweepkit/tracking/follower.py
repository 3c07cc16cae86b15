"""One mirror's thread in the writer. Each mirror has its own, so that a hung one holds up no other."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from sweepkit.ledger.records import UNFINISHED, Sweep, Trial
from sweepkit.ledger.store import Ledger
from sweepkit.tracking.names import has_begun

_POLL_SECONDS = 1.0
_LAST_TRIES = 3
_LAST_TRY_SECONDS = 0.4
_LONGEST_REST_SECONDS = 5.0


class Copy(Protocol):
    """One sweep in one mirror. Making it finds out what the mirror already holds."""

    def intact(self) -> bool:
        """False if what was written has been deleted since."""

    def write(self, sweep: Sweep, trials: list[Trial]) -> Iterator[None]:
        """Bring the sweep and these of its trials up to date, yielding after each trial."""


@dataclass
class _Place:
    version: int = 0
    """The mirror holds the sweep as it was at this version."""
    copy: Copy | None = None
    error: Exception | None = None
    active: float = field(default_factory=time.monotonic)
    """When it was last seen running or changed."""
    looked: float = 0

    def is_due(self) -> bool:
        """An ended sweep may go on, so it is still looked at, but the more rarely the longer it has rested."""
        return time.monotonic() - self.looked >= (self.looked - self.active) / 20


class Follower(threading.Thread):
    def __init__(self, ledger: Ledger, mirror: str, title: str, open_copy: Callable[[Sweep], Copy]) -> None:
        super().__init__(daemon=True)
        self.title = title
        self.open_copy = open_copy
        self.written = 0
        self._ledger, self._mirror = ledger, mirror
        self._token = uuid.uuid4().hex
        self._places: dict[int, _Place] = {}
        self._wake = threading.Event()
        self._finishing = False

    def follow(self, sweep_id: int) -> None:
        self._places[sweep_id] = _Place()
        self._wake.set()

    def finish(self) -> None:
        """End the thread once it has caught up, or has failed a few more times."""
        self._finishing = True
        self._wake.set()

    @property
    def error(self) -> Exception | None:
        return next((place.error for place in list(self._places.values()) if place.error), None)

    def run(self) -> None:
        failures = last_tries = 0
        while True:
            self._wake.clear()
            finishing = self._finishing
            for sweep_id, place in list(self._places.items()):
                if not (finishing or place.error or place.is_due()):
                    continue
                try:
                    self._catch_up(sweep_id, place)
                    place.error = None
                except Exception as error:
                    # Nobody knows how much of a failed write arrived, so the next pass looks afresh.
                    place.copy, place.error = None, error
            failures = failures + 1 if self.error else 0
            last_tries += finishing
            if finishing and (not failures or last_tries == _LAST_TRIES):
                return
            rest = min(_POLL_SECONDS * (1 + failures), _LONGEST_REST_SECONDS)
            self._wake.wait(_LAST_TRY_SECONDS if finishing else rest)

    def _catch_up(self, sweep_id: int, place: _Place) -> None:
        ledger = self._ledger
        sweep = ledger.sweep(sweep_id)
        place.looked = time.monotonic()
        if sweep and (sweep.state in UNFINISHED or sweep.version != place.version):
            place.active = place.looked
        if sweep is None or sweep.version == place.version:
            return
        with ledger.home.lock(f"{self._mirror}-{sweep.uid}"):
            # Read again: under the lock, no other writer can have copied a later state than ours.
            if (sweep := ledger.sweep(sweep_id)) is None:
                return
            if ledger.cursors(sweep_id, self._mirror).get("writer") != self._token:
                # Another writer has been here, or none. The token also marks the sweep as pending.
                ledger.move_cursors(sweep_id, self._mirror, {"writer": self._token})
                place.copy = None
            if place.copy is None or not place.copy.intact():
                place.version = 0
                place.copy = self.open_copy(sweep)
            trials = [trial for trial in ledger.trials(sweep_id, place.version) if has_begun(trial)]
            for _ in place.copy.write(sweep, trials):
                self.written += 1
            if sweep.state not in UNFINISHED:
                ledger.move_cursors(sweep_id, self._mirror, {"writer": None})
                place.copy = None
            place.version = sweep.version
