"""Homes saved by each released schema must open whole. Add a folder for a new schema; never rewrite one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sweepkit.home import Home
from sweepkit.ledger.database import MIGRATIONS
from sweepkit.ledger.store import Ledger
from tests import command

SAVED = Path(__file__).with_name("saved")
SCHEMAS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


@pytest.fixture(params=SCHEMAS)
def folder(request, tmp_path):
    """A complete sweep, `done`, and one that was stopped in the middle of a trial, `stopped`."""
    folder = shutil.copytree(SAVED / request.param, tmp_path / "project")
    (folder / "home").rename(folder / "sweep-runs")
    with closing(sqlite3.connect(folder / "sweep-runs" / "ledger.db")) as database:
        database.executescript((folder / "ledger.sql").read_text())
    return folder


def test_its_results_read_the_same(folder):
    expected, shown = (
        json.loads((folder / "done.json").read_text()),
        command.sweep_json(folder, "show", "done"),
    )
    assert (shown["best"], shown["test"]) == (expected["best"], expected["test"])
    assert command.curves(shown) == command.curves(expected)


def test_its_winner_still_predicts(folder):
    expected = json.loads((folder / "answers.json").read_text())
    answers = command.sweep_json(folder, "predict", "done", "rows.csv")
    assert [one["prediction"] for one in answers] == [one["prediction"] for one in expected]
    assert [one["probability"] for one in answers] == pytest.approx(
        [one["probability"] for one in expected], 1e-4
    )


def test_its_stopped_sweep_goes_on_from_the_checkpoint(folder):
    ledger = Ledger(Home(folder / "sweep-runs"))
    [before] = ledger.trials(ledger.find("stopped").id)
    assert command.sweep_json(folder, "run", "stopped.yaml")["revision"] == 1
    [after] = ledger.trials(ledger.find("stopped").id)
    assert (after.state, after.generation, len(after.history)) == ("complete", 0, 40)
    assert after.history[: before.covered] == before.history[: before.covered] != []
