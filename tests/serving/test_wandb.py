import json
import math

import pytest

from sweepkit.errors import InputError
from sweepkit.spec.command import filled
from sweepkit.spec.load import load_spec
from sweepkit.wandb import convert


@pytest.fixture
def imported(tmp_path):
    def imported(parameters, **keys):
        sweep = {"program": "train.py", "method": "grid", "metric": {"name": "eval/loss"}, **keys}
        (tmp_path / "wandb.yaml").write_text(json.dumps({**sweep, "parameters": parameters}, indent=1))
        text, notes = convert(tmp_path / "wandb.yaml")
        (tmp_path / "spec.yaml").write_text(text)
        return load_spec(tmp_path / "spec.yaml"), " ".join(notes)

    return imported


def between(low, high, log=False, step=None):
    return {"min": pytest.approx(low, 1e-5), "max": pytest.approx(high, 1e-5), "log": log, "step": step}


@pytest.mark.parametrize(
    ("law", "keys", "expected"),
    [
        (None, {"values": [[1, 2], "1e-4", None]}, {"values": [[1, 2], "1e-4", None]}),
        (None, {"min": 0, "max": 1}, {"values": [0, 1]}),
        (None, {"min": 0, "max": 0.5}, between(0, 0.5)),
        ("uniform", {"min": 0, "max": 1}, between(0, 1)),
        ("log_uniform", {"min": -9, "max": -2}, between(math.exp(-9), math.exp(-2), log=True)),
        ("inv_log_uniform", {"min": 2, "max": 9}, between(math.exp(-9), math.exp(-2), log=True)),
        ("log_uniform_values", {"min": 1e-5, "max": 1}, between(1e-5, 1, log=True)),
        ("q_uniform", {"min": 10, "max": 100, "q": 16}, between(16, 96, step=16)),
        ("q_log_uniform_values", {"min": 2, "max": 128}, between(2, 128, log=True)),
        ("q_log_uniform_values", {"min": 8, "max": 32, "q": 8}, {"values": [8, 16, 24, 32]}),
        ("normal", {"mu": 1, "sigma": 2}, between(-3, 5)),
    ],
)
def test_distributions_keep_their_meaning(imported, law, keys, expected):
    spec, notes = imported({"x": {**keys, **({"distribution": law} if law else {})}}, method="bayes")
    assert spec.describe_space() == {"script.params.x": expected}
    assert ("`normal` shape of `x`" in notes) == (law == "normal")


def test_a_grid_has_the_same_points(imported):
    steps = {"distribution": "q_uniform", "min": 0.1, "max": 0.5, "q": 0.1}
    spec, notes = imported({"net": {"parameters": {"drop": steps}}, "sizes": {"value": [1, 2]}})
    expected = [{"net": {"drop": drop}, "sizes": [1, 2]} for drop in (0.1, 0.2, 0.3, 0.4)]
    assert [point.settings.script.params for point in spec.all_points()] == expected
    assert "`net` reaches the script as JSON" in notes


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (None, ["python", "train.py", "--a.b=x y", "--on=True", "--off=False"]),
        (["${env}", "${program}", "${args_no_boolean_flags}"], ["train.py", "--a.b=x y", "--on"]),
        (
            ["${env}", "A=1", "x", "${args_no_hyphens}"],
            ["env", "A=1", "x", "a.b=x y", "on=True", "off=False"],
        ),
        (["x", "${args_json}"], ["x", '{"a.b": "x y", "on": true, "off": false}']),
        (["x", "--n=${on}", "it's {text}", 3, ""], ["x", "--n=True", "it's {text}", "3", ""]),
    ],
)
def test_the_script_gets_the_same_arguments(imported, command, expected):
    values = {"a.b": {"value": "x y"}, "on": {"value": True}, "off": {"value": False}}
    script = imported(values, command=command)[0].examples[0].settings.script
    assert filled(script.command, script.params, 0) == expected


def test_the_search_carries_over_and_the_rest_is_named(imported, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    spec, notes = imported(
        {"x": {"values": [1, 2], "probabilities": [0.9, 0.1]}},
        method="bayes",
        metric={"name": "loss of face", "goal": "maximize", "target": 0.9, "impute": "best"},
        early_terminate={"type": "hyperband", "min_iter": 3},
        command=["x", "--token=${envvar:TOKEN}"],
        run_cap=7,
        count=9,
        project="faces",
        entity="team",
    )
    assert (spec.sampler, spec.pruner, spec.search.trials, spec.search.target) == ("tpe", "asha", 7, 0.9)
    assert (spec.objectives, spec.tracking.experiment) == ([("loss of face", "maximize")], "faces")
    for name in ("probabilities", "impute", "min_iter", "envvar:TOKEN", "count", "entity"):
        assert name in notes
    assert "hunter2" not in str(spec.document)


def test_no_trial_is_pruned_unless_the_file_asks(imported):
    assert imported({"x": {"min": 1, "max": 9}}, method="random")[0].pruner == "none"


def test_every_fault_is_named_with_its_line(imported):
    parameters = {
        "a": {"values": [1], "b": {"value": 1}},
        "c": {"min": 0.1, "max": 1},
        "d": {"min": 5, "max": 2},
        "e": {"distribution": "unifrom"},
        "f": 3,
    }
    with pytest.raises(InputError) as caught:
        imported(parameters, metric={"name": "x", "goal": "up"})
    faults = [":6: metric.goal: 'up'", "no `b`", "grid cannot", "must be below", "`uniform`?", "f: expected"]
    assert all(fault in line for fault, line in zip(faults, str(caught.value).splitlines(), strict=True))
