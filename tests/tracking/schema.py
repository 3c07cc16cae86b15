"""`python -m tests.tracking.schema` writes the embedded store's schema file for the installed MLflow."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sweepkit.tracking.mlflow.address import QUIET, sqlite_uri
from sweepkit.tracking.mlflow.embedded import schema_file

HEADER = (
    "-- Generated from MLflow's migrations (Apache-2.0) by `python -m tests.tracking.schema`. Do not edit."
)


def migrate(path):
    os.environ.update(QUIET)
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    SqlAlchemyStore(sqlite_uri(path), (path.parent / "artifacts").as_uri()).engine.dispose()


def statements(path):
    """All but the default experiment, which holds a time and a path."""
    skipped = ("BEGIN TRANSACTION", "COMMIT", 'INSERT INTO "experiments"')
    with closing(sqlite3.connect(path)) as db:
        return [" ".join(line.split()) for line in db.iterdump() if not line.startswith(skipped)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        migrate(Path(folder, "mlflow.db"))
        schema_file().write_text("\n".join([HEADER, *statements(Path(folder, "mlflow.db")), ""]))
