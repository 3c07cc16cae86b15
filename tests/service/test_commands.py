"""The commands, against a service."""

import json
import math

import pytest

from sweepkit.analysis import summary
from sweepkit.errors import InputError, SweepError
from sweepkit.jobs import Output
from sweepkit.pool.local import LocalPool
from sweepkit.service.client import Client
from sweepkit.service.remote import RemoteLedger
from tests.records import make_sweep, make_trial
from tests.service.team import running


def test_unchanged_data_is_sent_once(team):
    assert "Uploading 1 of 1 files" in team.sweep("submit", team.spec("one")).stderr
    assert "Uploading" not in team.sweep("submit", team.spec("two")).stderr


def test_wait_ends_as_run_does(team):
    with running(team):
        result = team.sweep("submit", team.spec(), "--wait", "--json")
    shown = json.loads(result.stdout)
    assert (result.exit_code, shown["state"], shown["best"]) == (0, "complete", 1)
    assert shown == summary.as_json(team.ledger.find("s", "ana"), team.trials())
    assert result.stderr.count("complete, val_loss") == 2


def test_wait_gives_the_error_of_a_sweep_that_could_not_start(team):
    (team.folder / "bad.npz").write_text("not arrays")
    with running(team), pytest.raises(SweepError, match="not a whole"):
        team.sweep("submit", team.spec(data="bad.npz"), "--wait")


def test_records_arrive_exactly(team):
    sweep = make_sweep(owner="ana", details={"residuals": [math.inf]})
    trial = make_trial(0, {"val_loss": [1.0, math.inf]}, params={"units": 3, "rate": 3.0})
    trial.history[0].steps = [(5, {"loss": 0.1 + 0.2})]
    team.ledger.save(sweep, [trial])
    remote = RemoteLedger(Client(team.http()))
    assert (remote.find("demo"), remote.trials(sweep.id)) == (sweep, [trial])


def test_the_reading_commands_show_the_callers_sweeps(team, tmp_path):
    team.submit("ana", team.spec())
    team.submit("bo", team.spec(trials=3))
    team.until(lambda: team.holders["s"])
    team.pool._mail.extend((job, Output(0, "[red]printed\n")) for job in team.pool.jobs)
    team.finish()
    assert [
        len(json.loads(team.sweep("show", "s", "--json", owner=one).stdout)["trials"])
        for one in ("ana", "bo")
    ] == [2, 3]
    assert len(json.loads(team.sweep("list", "--json").stdout)) == 1
    assert "[red]printed" in team.sweep("logs", "s").stdout + team.sweep("logs", "s", owner="bo").stdout
    team.sweep("report", "s.yaml", "-o", tmp_path / "report.html")
    assert "<title>s" in (tmp_path / "report.html").read_text()
    team.sweep("delete", "s", "--yes")
    assert [sweep.owner for sweep in team.ledger.sweeps()] == ["bo"]
    with pytest.raises(InputError, match="no sweep called s"):
        team.sweep("show", "s")


def test_the_queue_the_workers_and_the_metrics_agree(team):
    team.submit("ana", team.spec(trials=5, epochs=40))
    team.turn(9)
    assert team.sweep("queue").stdout.splitlines()[2].split() == [
        "s",
        "ana",
        "0",
        "4",
        "0",
        "of",
        "5",
        "running",
    ]
    assert team.sweep("workers").stdout.count("ana/s") == 4
    workers = json.loads(team.sweep("workers", "--json").stdout)["workers"]
    assert [worker["trials"] for worker in workers] == [[0], [1], [2], [3]]
    metrics = team.http().get("/metrics").text
    assert 'sweepkit_trials_running{owner="ana"} 4.0' in metrics
    assert 'sweepkit_sweeps{state="running"} 1.0' in metrics
    assert team.http().get("/healthz").json() == {"status": "ok"}


def test_a_script_brings_its_modules_and_included_files_and_gets_no_secrets(team, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "helper.py").write_text("SCALE = 2")
    (tmp_path / "lib" / "train.py").write_text(
        "import json, os, helper\n"
        "assert 'SWEEP_TOKEN' not in os.environ\n"
        "loss = helper.SCALE * float(open('in/loss.txt').read()) + len(open('../one').read())\n"
        "print(json.dumps({'epoch': 1, 'val_loss': loss}))"
    )
    (tmp_path / "one").write_text("1")
    (team.folder / "in").mkdir()
    (team.folder / "in" / "loss.txt").write_text("0.25")
    team.restart(LocalPool(team.ledger.home, 1))
    with running(team):
        spec = team.spec(script={"command": "python ../lib/train.py", "inputs": ["in"]})
        result = team.sweep("submit", spec, "--include", tmp_path / "one", "--wait", "--json")
    assert json.loads(result.stdout)["trials"][0]["value"] == 1.5


def test_no_service_is_a_clear_error(team):
    team.close()
    with pytest.raises(SweepError, match="Is `sweep serve` running there"):
        team.sweep("queue")
