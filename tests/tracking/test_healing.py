"""Whatever befell a mirror, the next pass leaves it equal to the ledger."""

import itertools
import shutil

import pytest

from sweepkit.tracking.mlflow.mirror import MlflowCopy
from sweepkit.tracking.mlflow.store import open_store
from sweepkit.tracking.writer import Writer
from tests.tracking.readback import (
    assert_mirrored,
    ledger_curves,
    mlflow_client,
    mlflow_curves,
    mlflow_runs,
    tensorboard_curves,
)
from tests.tracking.sweeps import caught_up, finish, finished, mirror, saved, trial


class CutOff(Exception):
    pass


class Failing:
    """A store whose answer to the n-th write is lost."""

    def __init__(self, store, writes):
        self.store, self.writes = store, writes

    def __getattr__(self, name):
        def call(*arguments):
            result = getattr(self.store, name)(*arguments)
            self.writes -= name not in ("batch", "find_experiment", "runs")
            if self.writes == 0:
                raise CutOff
            return result

        return call


def test_a_pass_cut_off_after_any_write(ledger, home, uri, name):
    store = open_store(home, uri)
    for writes in itertools.count(1):
        trials = [trial(0, epochs=2)]
        sweep = saved(ledger, trials, f"{name}-{writes}", state="interrupted")
        try:
            list(MlflowCopy(ledger, sweep, Failing(store, writes), "test").write(sweep, trials))
        except CutOff:
            list(MlflowCopy(ledger, sweep, store, "test").write(sweep, trials))
        else:
            break
        client = mlflow_client(home, uri)
        assert mlflow_curves(client, sweep) == ledger_curves(ledger, sweep)
        parent, children = mlflow_runs(client, sweep)
        assert (parent.info.status, children[0].info.status) == ("KILLED", "FINISHED")
        assert children[0].data.params == {"model.dropout": "0.0"}
        assert [artifact.path for artifact in client.list_artifacts(parent.info.run_id)] == ["spec.yaml"]
    assert writes > 8


def test_a_second_run_from_a_late_request_is_removed(ledger, home, uri, name):
    sweep = saved(ledger, [trial(0)], name)
    mirror(home, sweep, uri)
    client = mlflow_client(home, uri)
    run = mlflow_runs(client, sweep)[1][0]
    tags = {key: run.data.tags[key] for key in ("sweepkit.sweep", "sweepkit.trial", "mlflow.parentRunId")}
    client.create_run(run.info.experiment_id, tags=tags)
    mirror(home, sweep, uri)
    assert mlflow_runs(client, sweep)[1][0].info.run_id == run.info.run_id


@pytest.mark.parametrize("deleted", ["experiment", "parent", "child"])
def test_what_is_deleted_in_the_ui_is_rebuilt(ledger, home, uri, name, deleted):
    sweep = saved(ledger, [trial(0, epochs=2)], name)
    mirror(home, sweep, uri)
    client = mlflow_client(home, uri)
    parent, children = mlflow_runs(client, sweep)
    if deleted == "experiment":
        client.delete_experiment(parent.info.experiment_id)
    else:
        client.delete_run((parent if deleted == "parent" else children[0]).info.run_id)
    assert mirror(home, sweep, uri) == []
    assert_mirrored(ledger, sweep, uri)
    experiment = client.get_experiment(mlflow_runs(client, sweep)[0].info.experiment_id)
    assert experiment.name == (f"{name} (2)" if deleted == "experiment" else name)


def test_a_store_and_folder_deleted_in_mid_sweep_are_rebuilt(ledger, home):
    sweep = saved(ledger, [trial(0)])
    writer = Writer(home)
    writer.follow(sweep.id, None)
    caught_up(writer, sweep)
    home.mlflow_database.unlink()
    shutil.rmtree(home.tensorboard)
    ledger.save(sweep, [trial(1)])
    assert finish(writer) == []
    assert_mirrored(ledger, sweep)


def test_one_writer_follows_a_sweep_past_its_end(ledger, home):
    sweep = finished(ledger, [trial(0)])
    writer = Writer(home)
    writer.follow(sweep.id, None)
    caught_up(writer, sweep)
    sweep.state = "running"
    ledger.save(sweep, [trial(1)])
    caught_up(writer, sweep)
    assert_mirrored(ledger, sweep)
    assert finish(writer) == []


def test_two_writers_take_turns_on_one_sweep(ledger, home):
    sweep = saved(ledger, [trial(0)])
    writers = [Writer(home), Writer(home)]
    for writer in writers:
        writer.follow(sweep.id, None)
        caught_up(writer, sweep)
    ledger.save(sweep, [trial(1), trial(2)])
    assert [finish(writer) for writer in writers] == [[], []]
    assert_mirrored(ledger, sweep)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-7], lambda data: data[:99] + bytes(9)]
)
def test_damaged_event_files_are_mended(ledger, home, damage):
    sweep = saved(ledger, [trial(0)])
    mirror(home, sweep)
    for path in home.tensorboard.rglob("events.*"):
        path.write_bytes(damage(path.read_bytes()))
    mirror(home, sweep)
    assert tensorboard_curves(home, sweep) == ledger_curves(ledger, sweep, single=True)


def test_a_new_sweep_does_not_inherit_an_old_ones_folder(ledger, home):
    old = saved(ledger, [trial(0), trial(1)])
    mirror(home, old)
    ledger.delete(old)
    new = saved(ledger, [trial(0, epochs=3)])
    mirror(home, new)
    assert_mirrored(ledger, new)


def test_a_damaged_store_is_named_and_the_next_sweep_completes_what_it_missed(ledger, home):
    missed = finished(ledger, [trial(0)], "missed")
    home.mlflow_database.write_bytes(b"no database" * 100)
    (pending,) = mirror(home, missed)
    assert pending == f"MLflow ({home.mlflow_database} is damaged: delete it)"
    home.mlflow_database.unlink()
    assert mirror(home, saved(ledger, [trial(0)], "next")) == []
    assert_mirrored(ledger, missed)
