"""The home's own MLflow database, written with plain SQL.

MLflow's import, its migrations and its transaction per call would cost a sweep of small trials more
processor time than the training does. Tests hold the schema and the rows equal to those MLflow makes.
"""

import math
import os
import sqlite3
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from sweepkit.errors import SweepError
from sweepkit.files import write_atomically
from sweepkit.home import Home
from sweepkit.tracking.mlflow.address import QUIET, sqlite_uri
from sweepkit.tracking.mlflow.store import SWEEP_TAG, Held

if TYPE_CHECKING:
    from sweepkit.tracking.mlflow.runs import Metric, Run

_LATEST = """
    INSERT INTO latest_metrics (run_uuid, key, value, is_nan, timestamp, step) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (key, run_uuid) DO UPDATE
    SET value = excluded.value, is_nan = excluded.is_nan, timestamp = excluded.timestamp, step = excluded.step
    WHERE (excluded.step, excluded.timestamp) >= (step, timestamp)"""


def artifact_root(home: Home) -> Path:
    return home.root / "mlflow-artifacts"


def schema_file() -> Path:
    """A dump of the empty database of the installed MLflow, if we carry one for that version."""
    return Path(__file__).with_name(f"schema-{version('mlflow-skinny')}.sql")


class EmbeddedStore:
    def __init__(self, home: Home) -> None:
        self._home = home

    def create_database(self) -> None:
        """Unless there is one."""
        path = self._home.mlflow_database
        with self._home.lock("mlflow"):
            if not path.exists() or not path.stat().st_size:
                self._build(path)

    @contextmanager
    def batch(self) -> Iterator[None]:
        self.create_database()
        # A connection that was kept would go on writing to a file that has been deleted.
        try:
            with self._home.lock("mlflow"), closing(self._connect()) as self._db, self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise SweepError(f"{self._home.mlflow_database} is damaged: delete it") from error
            raise

    def find_experiment(self, name: str) -> tuple[str, bool] | None:
        query = "SELECT experiment_id, lifecycle_stage FROM experiments WHERE name = ?"
        row = self._db.execute(query, [name]).fetchone()
        return (str(row[0]), row[1] == "active") if row else None

    def create_experiment(self, name: str) -> str:
        (number,) = self._db.execute("SELECT coalesce(max(experiment_id), 0) + 1 FROM experiments").fetchone()
        self._insert_experiment(self._db, number, name)
        return str(number)

    def tag_experiment(self, experiment: str, tags: dict[str, str]) -> None:
        self._put("experiment_tags (experiment_id, key, value)", experiment, tags)

    def runs(self, experiment: str, uid: str) -> list[Held]:
        query = """
            SELECT run_uuid, status, tags.key, tags.value
            FROM tags AS ours JOIN runs USING (run_uuid) JOIN tags USING (run_uuid)
            WHERE ours.key = ? AND ours.value = ? AND experiment_id = ? AND lifecycle_stage = 'active'"""
        found: dict[str, Held] = {}
        for run_id, status, key, value in self._db.execute(query, [SWEEP_TAG, uid, experiment]):
            found.setdefault(run_id, Held(run_id, status, {})).tags[key] = value
        return list(found.values())

    def has(self, run_id: str) -> bool:
        query = "SELECT 1 FROM runs WHERE run_uuid = ? AND lifecycle_stage = 'active'"
        return self._db.execute(query, [run_id]).fetchone() is not None

    def create(self, experiment: str, name: str, start: int, tags: dict[str, str]) -> str:
        # Ids that rise with time keep new rows together in MLflow's many indexes.
        run_id = f"{time.time_ns():016x}{uuid.uuid4().hex[16:]}"
        self._db.execute(
            """INSERT INTO runs (run_uuid, experiment_id, name, start_time, artifact_uri, user_id, status,
                lifecycle_stage, source_type, source_name, entry_point_name, source_version)
            VALUES (?, ?, ?, ?, ?, 'unknown', 'RUNNING', 'active', 'UNKNOWN', '', '', '')""",
            [run_id, experiment, name, start, self._artifacts(experiment, run_id).as_uri()],
        )
        self.log(run_id, {}, [], {**tags, "mlflow.runName": name})
        return run_id

    def log(self, run_id: str, params: dict[str, str], points: "list[Metric]", tags: dict[str, str]) -> None:
        self._put("params (run_uuid, key, value)", run_id, params)
        self._put("tags (run_uuid, key, value)", run_id, tags)
        rows = [(run_id, key, _storable(value), math.isnan(value), *when) for key, value, *when in points]
        self._db.executemany(
            "INSERT OR IGNORE INTO metrics (run_uuid, key, value, is_nan, timestamp, step) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            rows,
        )
        self._db.executemany(_LATEST, {row[1]: row for row in rows}.values())

    def set_status(self, run_id: str, run: "Run") -> None:
        query = "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?"
        self._db.execute(query, [run.status, run.end, run_id])

    def attach(self, run_id: str, name: str, content: str) -> None:
        (experiment,) = self._db.execute(
            "SELECT experiment_id FROM runs WHERE run_uuid = ?", [run_id]
        ).fetchone()
        write_atomically(self._artifacts(str(experiment), run_id) / name, content.encode(errors="replace"))

    def delete(self, run_id: str) -> None:
        query = "UPDATE runs SET lifecycle_stage = 'deleted', deleted_time = ? WHERE run_uuid = ?"
        self._db.execute(query, [_now(), run_id])

    def _artifacts(self, experiment: str, run_id: str) -> Path:
        return artifact_root(self._home) / experiment / run_id / "artifacts"

    def _put(self, table: str, owner: str, values: dict[str, str]) -> None:
        rows = [(owner, *item) for item in values.items()]
        self._db.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", rows)

    def _insert_experiment(self, db: sqlite3.Connection, number: int, name: str) -> None:
        db.execute(
            """INSERT INTO experiments
                (experiment_id, name, artifact_location, lifecycle_stage, creation_time, last_update_time)
            VALUES (?, ?, ?, 'active', ?, ?)""",
            [number, name, (artifact_root(self._home) / str(number)).as_uri(), _now(), _now()],
        )

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self._home.mlflow_database.as_uri()}?mode=rw"
        db = sqlite3.connect(uri, uri=True, timeout=60, isolation_level=None)
        # With a write-ahead log, an open UI and the writer never wait for each other.
        db.execute("PRAGMA journal_mode=WAL")
        db.execute("PRAGMA synchronous=NORMAL")
        db.execute("PRAGMA foreign_keys=ON")
        return db

    def _build(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        for stale in [*path.parent.glob(f"{partial.name}*"), *path.parent.glob(f"{path.name}-*")]:
            stale.unlink()
        if (schema := schema_file()).exists():
            with closing(sqlite3.connect(partial)) as db, db:
                db.executescript(f"BEGIN; {schema.read_text()}")
                self._insert_experiment(db, 0, "Default")
        else:
            os.environ.update(QUIET)
            from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

            SqlAlchemyStore(sqlite_uri(partial), artifact_root(self._home).as_uri()).engine.dispose()
        partial.replace(path)


def _storable(value: float) -> float:
    """MLflow's way with what SQL cannot hold."""
    return 0 if math.isnan(value) else max(-sys.float_info.max, min(value, sys.float_info.max))


def _now() -> int:
    return time.time_ns() // 1_000_000
