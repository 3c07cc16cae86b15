"""The embedded store is written without MLflow, so it is held equal to what MLflow writes."""

import re
import sqlite3
from contextlib import closing

import pytest

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from sweepkit.tracking.mlflow import embedded
from sweepkit.tracking.mlflow.address import sqlite_uri
from tests.records import make_trial
from tests.tracking.readback import assert_mirrored
from tests.tracking.schema import migrate, statements
from tests.tracking.sweeps import finished, mirror, saved, trial

ROWS = [
    "SELECT name, lifecycle_stage, workspace FROM experiments",
    "SELECT name, source_type, source_name, entry_point_name, user_id, status, start_time, end_time, "
    "source_version, lifecycle_stage, experiment_id, deleted_time FROM runs",
    "SELECT name, key, value FROM params JOIN runs USING (run_uuid)",
    "SELECT name, key, value FROM tags JOIN runs USING (run_uuid) WHERE key != 'mlflow.parentRunId'",
    "SELECT name, key, value, timestamp, step, is_nan FROM metrics JOIN runs USING (run_uuid)",
    "SELECT name, key, value, timestamp, step, is_nan FROM latest_metrics JOIN runs USING (run_uuid)",
]


def unordered(statement):
    """MLflow's migrations list a table's constraints in no fixed order."""
    return sorted(re.findall(r"[\w']+", statement))


def test_schema_and_rows_equal_mlflows_own(ledger, home, tmp_path):
    theirs = tmp_path / "theirs.db"
    migrate(theirs)
    embedded.EmbeddedStore(home).create_database()
    assert sorted(map(unordered, statements(home.mlflow_database))) == sorted(
        map(unordered, statements(theirs))
    )

    diverged = {"val_loss": [3.0, float("inf"), float("nan")]}
    sweep = finished(ledger, [trial(0), trial(1), make_trial(2, diverged, state="diverged")])
    assert mirror(home, sweep) == mirror(home, sweep, sqlite_uri(theirs)) == []
    with closing(sqlite3.connect(home.mlflow_database)) as ours, closing(sqlite3.connect(theirs)) as real:
        for query in ROWS:
            assert sorted(ours.execute(query)) == sorted(real.execute(query)) != []


def test_mlflow_builds_the_store_where_we_carry_no_schema_for_its_version(ledger, home, monkeypatch):
    monkeypatch.setattr(embedded, "schema_file", lambda: home.root / "absent.sql")
    sweep = saved(ledger, [trial(0)])
    assert mirror(home, sweep) == []
    assert_mirrored(ledger, sweep)


@pytest.mark.parametrize("folder", ["my runs é", "50%25 ?#"])
def test_a_home_with_an_odd_path(tmp_path, folder):
    with closing(Ledger(Home(tmp_path / folder))) as ledger:
        sweep = saved(ledger, [trial(0)])
        assert mirror(ledger.home, sweep) == []
        assert_mirrored(ledger, sweep)
