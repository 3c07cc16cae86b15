import json
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from sweepkit.cli import app
from sweepkit.errors import InputError
from sweepkit.ledger.database import VERSION_TABLE
from tests import command
from tests.records import make_sweep, make_trial

EXAMPLES = sorted(path.name for path in (Path(__file__).parents[2] / "sweeps").glob("*.yaml"))


@pytest.fixture
def sweep(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, **options: CliRunner().invoke(app, words, catch_exceptions=False, **options)


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_is_found_by_name_and_passes_check(sweep, name):
    checked = sweep("check", name, "--json")
    assert checked.stderr.startswith("Using ")
    assert json.loads(checked.stdout)["trials"] >= 2


def test_check_shows_the_space_and_the_data_and_trains_nothing(sweep, home):
    sweep("init", "mine")
    lines = [" ".join(line.split()) for line in sweep("check", "mine.yaml").stdout.splitlines()]
    assert {"trials 8 (sampler grid, pruner none)", "input image, 28 x 28 x 1"} < set(lines)
    assert "model.dense_units 64, 256" in lines
    assert not (home.root / "ledger.db").exists()


def test_a_spec_in_the_working_folder_wins_over_an_example(sweep, tmp_path):
    (tmp_path / "sweeps").mkdir()
    (tmp_path / "sweeps" / "cnn_dropout.yaml").write_text("data: mnist_sample")
    assert json.loads(sweep("check", "cnn_dropout.yaml", "--json").stdout)["trials"] == 1


def test_init_overwrites_nothing(sweep, tmp_path):
    (tmp_path / "sweep.yaml").write_text("mine")
    with pytest.raises(InputError, match="File exists"):
        sweep("init")
    assert (tmp_path / "sweep.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["run", "cnn_dropuot.yaml"], "Did you mean `cnn_dropout.yaml`?"),
        (["run", "cnn_dropout", "--set", "train.epoch=1"], "--set: train.epoch: unknown key"),
        (["run", "cnn_dropout", "--set", "resources.gpus=1"], "resources.gpus is 1, but no GPU was found"),
        (
            ["check", "cnn_dropout", "--set", "data.source=imdb_sample", "--set", "data.augment.flip=true"],
            "augment",
        ),
        (["show", "nothing"], "No sweeps in"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(tmp_path, words, expected):
    done = command.sweep(tmp_path, *words, code=2, CUDA_VISIBLE_DEVICES="")
    assert (done.stdout, expected in done.stderr) == ("", True)


def test_a_broken_sweep_exits_with_1_and_its_logs_say_why(tmp_path):
    (tmp_path / "train.py").write_text("import missing_library")
    (tmp_path / "s.yaml").write_text(
        "script: {command: 'python train.py {x}', params: {x: [1, 2, 3, 4, 5, 6]}}"
    )
    done = command.sweep(tmp_path, "run", "s.yaml", "--json", "--workers", 1, code=1)
    assert [trial["state"] for trial in json.loads(done.stdout)["trials"]] == ["failed"] * 3 + [
        "cancelled"
    ] * 3
    assert "missing_library" in done.stderr.splitlines()[-1]
    assert "ModuleNotFoundError" in command.sweep(tmp_path, "logs", "s").stdout


def test_delete_asks_first_and_takes_every_revision_with_its_files(sweep, ledger):
    kept, *doomed = make_sweep("other"), make_sweep(), make_sweep(revision=2)
    for one in (kept, *doomed):
        ledger.save(one, [make_trial(0, {"val_loss": [1.0]})])
        ledger.home.sweep(one.uid).mkdir(parents=True)
    assert "Delete demo, demo@2, with 2 trials" in sweep("delete", "demo", input="n\n").stdout
    assert len(ledger.sweeps()) == 3
    with ledger.home.sweep_lock("", "demo"), pytest.raises(InputError, match="is running"):
        sweep("delete", "demo", "--yes")
    sweep("delete", "demo", input="y\n")
    assert ledger.sweeps() == [kept]
    assert [path.name for path in (ledger.home.root / "sweeps").iterdir()] == [kept.uid]


def test_a_ledger_from_a_newer_version_is_refused(sweep, ledger):
    with ledger.database.transaction(write=True) as connection:
        connection.execute(sa.text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(InputError, match="schema 9999, from a newer sweepkit"):
        sweep("list")


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [(["--help"], "sqlalchemy numpy"), (["show", "demo"], "alembic numpy pandas optuna")],
)
def test_quick_commands_import_nothing_heavy(ledger, words, unwanted):
    ledger.save(make_sweep(), [make_trial(0, {"val_loss": [1.0]})])
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sweepkit", *words], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, imported & {*unwanted.split(), "keras", "mlflow"}) == (0, set())
