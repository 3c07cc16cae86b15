"""The ledger as the commands that only read it should see it."""

from typing import Any

import sqlalchemy as sa

from sweepkit.errors import InputError
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.ledger.store import Ledger


class LedgerView(Ledger):
    """A sweep that was killed could not record it, so one whose lock is free is shown as interrupted."""

    def __init__(self, home: Home) -> None:
        own_file = home.root / "ledger.db"
        if home.ledger_url.endswith(str(own_file)) and not own_file.exists():
            raise InputError(f"No sweeps in {home.root} yet. Start one with `sweep run`, or set SWEEP_HOME.")
        super().__init__(home)
        self._killed: set[int] = set()

    def trials(self, sweep_id: int, since: int = 0) -> list[Trial]:
        found = super().trials(sweep_id, since)
        for trial in found if sweep_id in self._killed else []:
            if trial.state == "running":
                trial.state = "queued"
        return found

    def _sweeps(self, query: sa.Select[Any]) -> list[Sweep]:
        found = super()._sweeps(query)
        for sweep in found:
            if sweep.state == "running" and self._unlocked(sweep):
                sweep.state = "interrupted"
                self._killed.add(sweep.id)
        return found

    def _unlocked(self, sweep: Sweep) -> bool:
        from filelock import Timeout

        # Another machine may be writing to a shared database, and its locks are not ours to see.
        if self.database.engine.name != "sqlite":
            return False
        try:
            with self.home.sweep_lock(sweep.owner, sweep.name).acquire(blocking=False):
                return True
        except Timeout:
            return False
