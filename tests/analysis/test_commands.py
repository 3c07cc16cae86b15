import csv
import io
import json
import subprocess
import sys

import pytest
from rich.console import Console
from typer.testing import CliRunner

from sweepkit.cli import app, views
from sweepkit.errors import InputError
from tests.analysis import sweeps

HOSTILE = "[bold red]x[/] :smile: \x1b[2J\x9b1m\nnext"


@pytest.fixture
def sweep(ledger, tmp_path, monkeypatch):
    """Runs the command, with two sweeps in the ledger."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    ledger.save(*sweeps.grid(best=5))
    ledger.save(*sweeps.grid(dropouts=(0.0, 0.1), name="other", best=2))
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).stdout


def printed(draw, width=80):
    console = Console(file=io.StringIO(), width=width)
    draw(console)
    return console.file.getvalue()


def words(text):
    return [line.split() for line in text.splitlines()]


def test_list(sweep):
    assert ["demo", "complete", "6", "val_loss", "0.0579"] in [line[:5] for line in words(sweep("list"))]
    listed = json.loads(sweep("list", "--json"))
    assert [(one["name"], one["best"], one["trials"]) for one in listed] == [
        ("demo", 5, {"complete": 6}),
        ("other", 2, {"complete": 4}),
    ]


def test_show(sweep):
    text = sweep("show", "demo")
    assert ["*", "5", "0.5", "0.002", "0.0579", "6/12", "0.0094", "good", "fit"] in words(text)
    assert "Test: loss 0.0712, accuracy 0.9780." in text
    assert "sweep report demo" in text
    assert json.loads(sweep("show", "demo", "--json"))["best"] == 5


def test_show_one_trial(sweep):
    text = sweep("show", "demo", "--trial", "0")
    assert ["*", "5", "0.2151"] in [line[:3] for line in words(text)]
    assert sweep("show", "demo:0") == text
    assert len(json.loads(sweep("show", "demo:0", "--json"))["history"]) == 12


def test_show_writes_csv(sweep, tmp_path):
    sweep("show", "demo", "--csv", "new/trials.csv")
    table = list(csv.DictReader((tmp_path / "new/trials.csv").read_text().splitlines()))
    assert [row["model.dropout"] for row in table] == ["0.0", "0.0", "0.25", "0.25", "0.5", "0.5"]
    epochs = list(csv.DictReader(sweep("show", "demo:0", "--csv", "-").splitlines()))
    assert [int(row["epoch"]) for row in epochs] == list(range(1, 13))


def test_report_is_named_after_the_sweep(sweep, tmp_path):
    sweep("report", "demo")
    assert "<h1>Winner: trial 5" in (tmp_path / "demo.html").read_text()


def test_compare_sets_winners_and_trials_side_by_side(sweep, tmp_path):
    text = sweep("compare", "demo", "other", "demo:0", "-o", "both.html")
    assert ["model.dropout", "0.5", "0.1", "0"] in words(text)
    assert ["test", "accuracy", "0.9780", "0.9780", "-"] in words(text)
    assert "demo:5 leads" in text
    assert "<h1>demo:5 leads" in (tmp_path / "both.html").read_text()
    assert ["trial", "5", "trial", "4", "trial", "2", "trial", "3"] in words(sweep("compare", "demo"))


def test_compare_names_no_leader_across_different_data(sweep, ledger):
    elsewhere, trials = sweeps.grid(name="elsewhere")
    for trial in trials:
        trial.settings = {"data": {"source": "other.csv"}}
    ledger.save(elsewhere, trials)
    assert "different validation data" in sweep("compare", "demo", "elsewhere")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show dem", "Did you mean demo"),
        ("show demo --trial 9", "no trial 9. Its trials go from 0 to 5"),
        ("show demo --json --csv -", "both want standard output"),
        ("compare demo:1 demo:1", "only demo:1"),
        ("report demo -o .", "Cannot write .: Is a directory"),
    ],
)
def test_mistakes_name_the_cause(sweep, command, message):
    with pytest.raises(InputError, match=message):
        sweep(*command.split())


def test_show_and_report_import_nothing_heavy(sweep):
    program = (
        "import sys; from sweepkit.cli import app\n"
        "for command in ('show', 'report'): app([command, 'demo'], standalone_mode=False)\n"
        "print({'numpy', 'scipy', 'pandas', 'plotly', 'optuna', 'mlflow'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "set()"


def test_the_live_table_has_running_trials_first():
    text = printed(lambda console: console.print(views.trial_table(*sweeps.troubled(), limit=3, width=80)))
    assert [line[:2] for line in words(text)[3:5]] == [[">", "7"], ["*", "6"]]
    assert "3 of 9 trials" in text


@pytest.mark.parametrize("width", [60, 80, 120])
def test_the_gap_and_then_parameters_give_way_before_scores_do(width):
    sweep, trials = sweeps.sampled(36)
    text = printed(lambda console: views.print_summary(console, sweep, trials), width)
    table = words(text.split("Winner")[0])
    assert table[5][:3] == ["*", "33", "0.579"]
    scores = ["0.0505", "11/12", *["-0.0011"] * (width >= 80), "good", "fit"]
    assert table[5][-len(scores) :] == scores
    assert ("No room for" in text) == (width < 80)


def test_users_text_stays_text():
    sweep, trials = sweeps.hostile(HOSTILE)
    summary = printed(lambda console: views.print_summary(console, sweep, trials), 200)
    epochs = printed(lambda console: views.print_trial(console, sweep, trials[0]), 200)
    line = views.trial_line(sweep, trials[3])
    assert "\n" not in line
    for text in (summary, epochs, line):
        assert "[bold red]x[/] :smile:" in text
        assert "\x1b" not in text and "\x9b" not in text
