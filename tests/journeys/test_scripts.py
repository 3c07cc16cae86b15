"""What the scheduler owes to a script, whose length, data and secrets it cannot see."""

import json

import pytest

from sweepkit.credentials import redact
from tests import command

SCRIPT = """\
import json, sys, time
print(json.dumps({"val_loss": float(sys.argv[1]) + len(open("in.csv").read())}), flush=True)
time.sleep(0.1)
open("saved.txt", "a").write(" ".join(sys.argv[1:]) + "\\n")
"""
SPEC = """\
script:
  command: python train.py {x} {store} postgresql://ann:hunter2@db/x
  inputs: in.csv
  params: {x: [0.1, 0.5, 1.0], store: ["s3://k:hunter2@a", "https://b/c?sv=1&sig=hunter2"]}
search: {trials: 6, points: [{script.params.x: 1}]}
"""


def test_a_script_gets_its_secrets_finishes_its_saving_and_reruns_on_new_inputs(tmp_path):
    for name, text in {"train.py": SCRIPT, "s.yaml": SPEC, "in.csv": ""}.items():
        (tmp_path / name).write_text(text)
    done = command.sweep(tmp_path, "run", "s.yaml", "--json")
    assert [trial["state"] for trial in json.loads(done.stdout)["trials"]] == ["complete"] * 6
    assert (tmp_path / "saved.txt").read_text().count("hunter2") == 12
    stored = [path for path in (tmp_path / "sweep-runs").rglob("*") if path.is_file()]
    assert [path for path in stored if b"hunter2" in path.read_bytes()] == []
    assert "hunter2" not in done.stdout + done.stderr

    (tmp_path / "in.csv").write_text("a,b")
    again = command.sweep_json(tmp_path, "run", "s.yaml")
    assert (again["revision"], min(trial["value"] for trial in again["trials"]) > 3) == (2, True)


def test_a_file_that_the_command_names_is_an_input_unless_the_trials_write_it(tmp_path):
    spec = "script: python train.py 1 --data=in.csv --out saved.txt"
    for name, text in {"train.py": SCRIPT, "s.yaml": spec, "in.csv": "", "saved.txt": "from before"}.items():
        (tmp_path / name).write_text(text)
    assert [command.sweep_json(tmp_path, "run", "s.yaml")["revision"] for _ in range(2)] == [1, 1]
    (tmp_path / "in.csv").write_text("a,b")
    again = command.sweep(tmp_path, "run", "s.yaml", "--json")
    assert "changed: in.csv has changed" in again.stderr
    assert json.loads(again.stdout)["trials"][0]["value"] == 4


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgresql://ann:a/b@c@db:5432/x", "postgresql://***@db:5432/x"),
        ("https://token@host/a?api_key=k&page=2", "https://***@host/a?api_key=***&page=2"),
        ("http://localhost:5000/runs/name@2", "http://localhost:5000/runs/name@2"),
    ],
)
def test_credentials_are_removed_and_the_rest_stays(text, expected):
    assert redact(text) == expected
