import csv
import json
import re

import numpy as np
import pandas as pd
import pytest

import sweepkit
from sweepkit.analysis.ranking import best_trials
from sweepkit.cli.watch import Lines
from sweepkit.errors import InputError
from tests.serving.conftest import SPECS


def answers(swept, *words):
    return json.loads(swept.command("predict", *words, "--json").stdout)


def loss(found, labels):
    pairs = zip(found, labels, strict=True)
    return -np.log(
        [one["probability"] if one["prediction"] == y else 1 - one["probability"] for one, y in pairs]
    ).mean()


def plans(swept):
    return pd.read_csv(swept.folder / "val.csv")["plan"]


def test_texts_are_answered_in_order_and_stay_text(swept):
    texts = ["w1 w2 w3 so glad", "w1 w2 w3 so sad", "[bold]so glad\x1b[2J"]
    assert [one["prediction"] for one in answers(swept, "text", "--text", *texts)] == ["glad", "sad", "glad"]
    screen = swept.command("predict", "text", "--text", texts[1], "--text", texts[2]).stdout
    assert re.search(r"so sad +sad +0\.\d+", screen)
    assert "[bold]so glad" in screen and "\x1b[2J" not in screen


def test_csv_holds_each_row_and_runs_no_formula(swept, tmp_path):
    (tmp_path / "new.csv").write_text("note,city,age,prediction\n=1+1,Oslo,70,x\nb,,15,y\n")
    swept.command("predict", "table", tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row[:-1] for row in rows] == [
        ["note", "city", "age", "prediction_input", "prediction"],
        ["'=1+1", "Oslo", "70", "x", "'=gold"],
        ["b", "", "15", "y", "basic"],
    ]


def test_a_table_of_texts_keeps_its_other_columns(swept, tmp_path):
    (tmp_path / "new.csv").write_text("id;Review\n007;w1 w2 w3 so glad\n008;w1 w2 w3 so sad\n")
    written = swept.command("predict", "text", tmp_path / "new.csv", "-o", "-").stdout
    assert [row[:-1] for row in csv.reader(written.splitlines())] == [
        ["id", "Review", "prediction"],
        ["007", "w1 w2 w3 so glad", "glad"],
        ["008", "w1 w2 w3 so sad", "sad"],
    ]
    assert re.search(r"so sad +sad", swept.command("predict", "text", tmp_path / "new.csv").stdout)


def test_weights_that_were_not_kept_are_trained_again(swept):
    sweep, trials = swept["table"]
    worst = best_trials(sweep, trials)[-1]
    swept.home.weights(sweep.uid, worst.number).unlink(missing_ok=True)
    found = answers(swept, "table", swept.folder / "val.csv", "--trial", worst.number)
    assert loss(found, plans(swept)) == pytest.approx(worst.value, rel=1e-4)


def test_an_ensemble_averages_across_families(swept, tmp_path):
    rows = pd.read_csv(swept.folder / "val.tsv", sep="\t")
    outputs = []
    for number in (0, 1):
        swept.command("export", "text", "-o", tmp_path / "one", "--trial", number)
        outputs.append(sweepkit.load(tmp_path / "one").outputs(rows))
    said = swept.command("export", "text", "-o", tmp_path / "both", "--ensemble", 2).stderr
    assert sweepkit.load(tmp_path / "both").outputs(rows) == pytest.approx(np.mean(outputs, axis=0), abs=1e-6)

    found = answers(swept, tmp_path / "both", swept.folder / "val.tsv")
    assert found == answers(swept, "text", swept.folder / "val.tsv", "--ensemble", 2)
    together, alone = map(float, re.search(r"val_loss (\S+) together, (\S+) for the winner", said).groups())
    assert together == pytest.approx(loss(found, rows["mood"]), abs=1e-4)
    assert alone == pytest.approx(min(trial.value for trial in swept["text"][1]), abs=1e-4)


def test_a_running_sweep_answers_with_its_best_model_so_far(swept):
    class Asking(Lines):
        result = None

        def began(self, sweep, trials):
            self.sweep, self.trials = sweep, trials

        def turned(self, ended):
            if not self.result and self.trials and self.trials[0].covered:
                self.result = swept.command("predict", "long", swept.folder / "val.csv", "--json")
                self.best = min(
                    one.scores["val_loss"] for one in self.trials[0].history[: self.trials[0].covered]
                )
                raise KeyboardInterrupt

    asking = Asking(True)
    with pytest.raises(KeyboardInterrupt):
        swept.run({**SPECS["table"], "name": "long", "model": "mlp", "train": {"epochs": 100_000}}, asking)
    swept.restart()
    assert "trial 0, the best so far" in asking.result.stderr
    assert loss(json.loads(asking.result.stdout), plans(swept)) == pytest.approx(asking.best, rel=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["table"], "nothing to predict for"),
        (["table", "a good film"], "put --text before it"),
        (["table", "--text", "a good film"], "not trained on text"),
        (["table", "val.tsv"], "age"),
        (["table", "val.csv", "--trial", 9], "no trial 9"),
        (["table", "val.csv", "-o", "val.csv"], "would overwrite the input"),
        (["table", "val.csv", "--trial", 0, "--ensemble", 2], "one of the two"),
    ],
)
def test_a_wrong_request_says_what_to_do(swept, monkeypatch, words, message):
    monkeypatch.chdir(swept.folder)
    with pytest.raises(InputError, match=message):
        swept.command("predict", *words)
