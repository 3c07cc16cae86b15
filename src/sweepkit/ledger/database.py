"""Connecting to SQLite or PostgreSQL, and bringing the schema up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from sweepkit.credentials import redact
from sweepkit.errors import InputError, SweepError
from sweepkit.home import Home

MIGRATIONS = Path(__file__).with_name("migrations")
VERSION_TABLE = "sweepkit_version"


class Database:
    def __init__(self, home: Home) -> None:
        self._name = redact(home.ledger_url)
        try:
            self.engine = _engine(sa.make_url(home.ledger_url))
        except (sa.exc.ArgumentError, ImportError) as error:
            raise InputError(
                f"SWEEP_DATABASE_URL {self._name} cannot be used: {redact(str(error))}. "
                "Write sqlite:///FILE or postgresql://USER@HOST/NAME; the second needs the `service` extra."
            ) from error
        self._migrate(home)

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sa.Connection]:
        """Reads see one moment; writes are all or nothing."""
        try:
            with self.engine.connect() as connection:
                if self.engine.name == "sqlite":
                    # A reader that turns writer fails at once on a busy database; a writer waits its turn.
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                elif not write:
                    connection.execution_options(isolation_level="REPEATABLE READ")
                yield connection
                connection.commit()
        except sa.exc.DatabaseError as error:
            cause = redact(str(error.orig)).strip()
            raise SweepError(f"The ledger at {self._name} cannot be used: {cause}") from error

    def _migrate(self, home: Home) -> None:
        # File names give the versions, which spares every command Alembic's import.
        known = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        found = self._version()
        if found == known[-1]:
            return
        if found is not None and found not in known:
            raise InputError(
                f"The ledger at {self._name} has schema {found}, from a newer sweepkit; this one knows up to "
                f"{known[-1]}. Upgrade sweepkit to open it. Nothing was changed."
            )
        from alembic import command
        from alembic.config import Config

        with home.lock("ledger"):
            if self.engine.name == "sqlite":
                with self.engine.connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.transaction(write=True) as connection:
                config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
                config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(config, "head")

    def _version(self) -> str | None:
        with self.transaction() as connection:
            if not sa.inspect(connection).has_table(VERSION_TABLE):
                return None
            version: str | None = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
            return version


def _engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() != "sqlite":
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, pool_pre_ping=True)
    engine = sa.create_engine(url, connect_args={"timeout": 60, "isolation_level": None})

    @sa.event.listens_for(engine, "connect")
    def enforce_keys(connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys=ON")

    return engine
