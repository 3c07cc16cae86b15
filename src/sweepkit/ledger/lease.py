"""The right to schedule from a database. One process has it, and it dies with that process."""

import sqlalchemy as sa
from filelock import FileLock, Timeout

from sweepkit.errors import InputError, SweepError
from sweepkit.ledger.database import Database

_ADVISORY_KEY = 0x73776565706B6974
_TAKEN = "Another `sweep serve` is scheduling from this database. Use that one, or stop it first."


class LeaseLost(SweepError):
    """PostgreSQL went away, and took the lock with it."""


class Lease:
    def __init__(self, database: Database) -> None:
        self._engine = database.engine
        self._session: sa.Connection | None = None
        path = self._engine.url.database
        self._file = FileLock(f"{path}.lock", thread_local=False) if self._engine.name == "sqlite" else None

    def acquire(self) -> None:
        """Raises `InputError` if another has it."""
        if self._file:
            try:
                self._file.acquire(blocking=False)
            except Timeout:
                raise InputError(_TAKEN) from None
        elif not self._ask(sa.func.pg_try_advisory_lock(_ADVISORY_KEY)):
            self.release()
            raise InputError(_TAKEN)

    def check(self) -> None:
        if self._file is None:
            self._ask(sa.true())

    def release(self) -> None:
        if self._file:
            self._file.release()
        if self._session:
            # Closing alone would leave the session, and so the lock, in the pool.
            self._session.invalidate()
            self._session.close()
            self._session = None

    def _ask(self, question: sa.ColumnElement[bool]) -> bool:
        try:
            self._session = self._session or self._engine.connect().execution_options(
                isolation_level="AUTOCOMMIT"
            )
            return bool(self._session.scalar(sa.select(question)))
        except sa.exc.SQLAlchemyError as error:
            raise LeaseLost("The database does not answer.") from error
