"""What the mirrors hold, on the embedded store and on a real server alike."""

import math
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from sweepkit.analysis.verdict import judge
from sweepkit.ledger.records import Epoch
from sweepkit.tracking.forgetting import forget
from sweepkit.tracking.tensorboard.folders import sweep_folder
from tests.records import make_trial
from tests.tracking.readback import (
    assert_mirrored,
    mlflow_client,
    mlflow_curves,
    mlflow_runs,
    tensorboard_curves,
    tensorboard_scalars,
)
from tests.tracking.sweeps import finished, mirror, saved, trial


def test_a_finished_sweep(ledger, home, uri, name, tmp_path):
    trials = [trial(0), trial(1, label="baseline")]
    facts = {
        "versions": {"keras": "3.16"},
        "tracking": {"experiment": f"{name} study", "tags": {"team": "a"}},
    }
    sweep = finished(ledger, trials, name, facts=facts, spec={"model": {"dropout": [0, 0.1]}})
    assert mirror(home, sweep, uri) == []

    assert_mirrored(ledger, sweep, uri)
    client = mlflow_client(home, uri)
    parent, children = mlflow_runs(client, sweep)
    assert client.get_experiment(parent.info.experiment_id).name == f"{name} study"
    assert [children[n].info.run_name for n in (0, 1)] == ["0000 dropout=0", "0001 baseline"]
    run, reading = children[0], judge(trials[0])
    assert (run.info.status, run.info.end_time - run.info.start_time) == ("FINISHED", 8000)
    assert run.data.params == {"model.dropout": "0.0"}
    assert (run.data.metrics["best/epoch"], run.data.metrics["best/val_loss"]) == (4, pytest.approx(0.54))
    assert run.data.metrics["val_loss"] == pytest.approx(0.655)
    assert (run.data.tags["state"], run.data.tags["team"], run.data.tags["verdict"]) == (
        "complete",
        "a",
        "overfit",
    )
    assert (run.data.metrics["verdict/onset"], run.data.metrics["verdict/gap"]) == (
        reading.onset,
        reading.gap,
    )

    assert (parent.info.run_name, parent.info.status) == (name, "FINISHED")
    assert (parent.data.tags["winner"], parent.data.tags["version.keras"]) == ("0001 baseline", "3.16")
    assert (parent.data.metrics["test/loss"], parent.data.metrics["best/val_loss"]) == (0.25, trials[1].value)
    artifacts = Path(client.download_artifacts(parent.info.run_id, "", str(tmp_path)))
    assert YAML().load(artifacts / "spec.yaml") == sweep.spec
    assert name in (artifacts / "report.html").read_text()


def test_a_second_pass_changes_nothing(ledger, home, uri, name):
    sweep = finished(ledger, [trial(0, epochs=4)], name)

    def mirrored():
        assert mirror(home, sweep, uri) == []
        parent, children = mlflow_runs(mlflow_client(home, uri), sweep)
        files = {path: path.read_bytes() for path in home.tensorboard.rglob("events.*")}
        return parent.to_dictionary(), children[0].to_dictionary(), files

    assert mirrored() == mirrored()


def test_an_epoch_is_mirrored_once_it_is_final(ledger, home, uri, name):
    running = trial(0, state="running", covered=2, finished=None)
    sweep = saved(ledger, [running, trial(1, epochs=0, state="queued", attempts=0)], name)
    mirror(home, sweep, uri)
    client = mlflow_client(home, uri)
    assert [step for step, _ in mlflow_curves(client, sweep)[0]["loss"]] == [1, 2]
    (run,) = mlflow_runs(client, sweep)[1].values()
    assert run.info.status == "RUNNING"
    assert "best/val_loss" not in run.data.metrics

    running.rewind(2)
    running.history.append(Epoch(3, 1.8e9, {"loss": 0.1, "val_loss": 0.2}))
    running.covered, running.state, running.best_epoch = 3, "pruned", 3
    ledger.save(sweep, [running])
    mirror(home, sweep, uri)
    assert_mirrored(ledger, sweep, uri)
    assert client.get_run(run.info.run_id).data.metrics["best/val_loss"] == 0.2


def test_a_trial_that_starts_again_replaces_its_copy(ledger, home, uri, name):
    restarted = trial(0, state="running")
    sweep = saved(ledger, [restarted], name)
    mirror(home, sweep, uri)
    restarted.rewind(0)
    restarted.history, restarted.covered = [Epoch(1, 1.8e9, {"loss": 9.0})], 1
    ledger.save(sweep, [restarted])
    mirror(home, sweep, uri)
    assert mlflow_curves(mlflow_client(home, uri), sweep) == {0: {"loss": [(1, 9.0)]}}
    assert tensorboard_curves(home, sweep) == {0: {"loss": [(1, 9.0)]}}


def test_a_sweep_that_goes_on_gets_its_new_winner(ledger, home, uri, name):
    sweep = finished(ledger, [trial(0)], name)
    mirror(home, sweep, uri)
    client = mlflow_client(home, uri)
    sweep.state = "running"
    ledger.save(sweep)
    mirror(home, sweep, uri)
    parent = mlflow_runs(client, sweep)[0]
    assert (parent.info.status, parent.data.tags["winner"]) == ("RUNNING", "")

    sweep.state, sweep.best, sweep.test = "complete", 1, {"loss": 0.125}
    ledger.save(sweep, [trial(1)])
    mirror(home, sweep, uri)
    parent = mlflow_runs(client, sweep)[0]
    assert (parent.data.tags["winner"], parent.data.metrics["test/loss"]) == ("0001 dropout=0.1", 0.125)
    assert_mirrored(ledger, sweep, uri)


def test_a_diverged_trial_keeps_its_curve_and_never_ranks(ledger, home, uri, name):
    curves = {"loss": [1.0, 1e300, math.nan], "val_loss": [0.1, math.inf, math.nan]}
    sweep = saved(ledger, [make_trial(0, curves, state="diverged", reason="The loss is NaN.")], name)
    assert mirror(home, sweep, uri) == []
    assert_mirrored(ledger, sweep, uri)
    run = mlflow_runs(mlflow_client(home, uri), sweep)[1][0]
    assert (run.info.status, run.data.tags["reason"]) == ("FAILED", "The loss is NaN.")
    assert math.isnan(run.data.metrics["loss"])
    assert not [key for key in run.data.metrics if key.startswith("best/")]


def test_odd_names_and_long_values_fail_nothing(ledger, home, uri, name):
    odd = ["l[0]", "l(0)", "../up", "/root", "a//b", "", "x" * 400, "précision@5", "nul\0\n"]
    curves = {"val_loss": [0.5], **{score: [float(index)] for index, score in enumerate(odd)}}
    params = {"text": "é" * 9000, "a[0]": "../../x\0\ud800", "url": "s3://me:hunter2@host/x", "none": None}
    many = {f"p{index}": index for index in range(120)}
    trials = [make_trial(0, curves, params=params), make_trial(1, {"val_loss": [0.6] * 1100}, params=many)]
    trials[0].reason = "x" * 20_000
    sweep = saved(ledger, trials, f"../{name}", facts={"tracking": {"tags": {"a*b": "y" * 9000}}})
    assert mirror(home, sweep, uri) == []

    client = mlflow_client(home, uri)
    found, children = mlflow_curves(client, sweep), mlflow_runs(client, sweep)[1]
    assert sorted(points[0][1] for points in found[0].values()) == sorted([0.5, *range(len(odd))])
    assert (len(found[1]["val_loss"]), len(children[1].data.params)) == (1100, 120)
    assert children[0].data.params["text"] == "é" * 4999 + "…"
    assert children[0].data.params["url"] == "s3://***@host/x"
    assert len(tensorboard_curves(home, sweep)[0]) == len(curves)
    assert [path.name for path in home.tensorboard.iterdir()] == [sweep_folder(home, sweep).name]


def test_steps_and_best_values_reach_tensorboard(ledger, home):
    logged = trial(0)
    logged.history[0].steps = [(10, {"loss": 2.0}), (20, {"loss": 1.5})]
    logged.history[1].steps = [(30, {"loss": 1.0})]
    mirror(home, saved(ledger, [logged]))
    folder = home.tensorboard / "demo" / "0000 dropout=0"
    assert tensorboard_scalars(folder / "train")["step/loss"] == [(10, 2.0), (20, 1.5), (30, 1.0)]
    assert tensorboard_scalars(folder)["Objective/val_loss"] == [(4, pytest.approx(0.54))]


def test_forgetting_a_sweep_leaves_its_other_revision(ledger, home, uri, name):
    facts = {"tracking": {"mlflow": uri}}
    kept, gone = (saved(ledger, [trial(0)], name, revision=revision, facts=facts) for revision in (1, 2))
    mirror(home, kept)
    mirror(home, gone)
    ledger.delete(gone)
    assert forget(home, gone)
    client = mlflow_client(home, uri)
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    assert [run.data.tags["sweep"] for run in runs] == [name, name]
    assert [path.name for path in home.tensorboard.iterdir()] == [name]
    assert_mirrored(ledger, kept, uri)
