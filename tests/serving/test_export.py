import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sweepkit
from sweepkit.errors import InputError

# Each export: the sweep, the options, and its validation rows.
EXPORTS = {
    "table": ("table", [], "val.csv"),
    "regression": ("regression", [], "val.csv"),
    "bag": ("text", ["--trial", 0], "val.tsv"),
    "tokens": ("text", ["--trial", 1], "val.tsv"),
    "pictures": ("pictures", [], "val"),
    "arrays": ("arrays", [], "arrays.npz"),
    "builder": ("builder", [], "arrays.npz"),
}
SERVE = """
import json, pathlib, sys
import keras
exports, rows = pathlib.Path(sys.argv[1]), json.loads(sys.argv[2])
plain = [name for name in rows if name != "builder"]
layers = [layer for name in plain for layer in keras.saving.load_model(exports / name / "model.keras").layers]
assert all(type(layer).__module__.startswith("keras.") for layer in layers) and "sweepkit" not in sys.modules
import sweepkit
models = {name: (sweepkit.load(exports / name), pathlib.Path(rows[name])) for name in rows}
print(json.dumps({name: [m.predict(x), m.outputs(x).tolist(), m.classes] for name, (m, x) in models.items()}))
"""


@pytest.fixture(scope="module")
def exports(swept, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name, (sweep, options, _) in EXPORTS.items():
        swept.command("export", sweep, "-o", folder / name, *options)
    return folder


@pytest.fixture(scope="module")
def served(swept, exports):
    rows = json.dumps({name: str(swept.folder / file) for name, (_, _, file) in EXPORTS.items()})
    return json.loads(subprocess.check_output([sys.executable, "-c", SERVE, exports, rows], cwd=exports))


def exported_trial(swept, name):
    sweep, options, _ = EXPORTS[name]
    sweep, trials = swept[sweep]
    return trials[options[1] if options else sweep.best]


def truth(folder, name):
    if name == "pictures":
        return [path.parent.name for path in sorted(folder.glob("val/*/*"))]
    if name in ("arrays", "builder"):
        return np.load(folder / "arrays.npz")["y_val"].tolist()
    column = {"table": "plan", "regression": "price"}.get(name, "mood")
    return pd.read_csv(folder / EXPORTS[name][2], sep="\t" if column == "mood" else ",")[column].tolist()


@pytest.mark.parametrize("name", EXPORTS)
def test_a_new_process_reproduces_the_validation_score(swept, served, name):
    answers, outputs, classes = served[name]
    recorded, labels = exported_trial(swept, name).best, truth(swept.folder, name)
    predictions = np.array([answer["prediction"] for answer in answers])
    if name == "regression":
        assert np.abs(predictions - labels).mean() == pytest.approx(recorded["val_mae"], rel=1e-4)
        return
    assert (predictions == labels).mean() == pytest.approx(recorded["val_accuracy"])
    right = [row[classes.index(label)] for row, label in zip(outputs, labels, strict=True)]
    assert -np.log(right).mean() == pytest.approx(recorded["val_loss"], rel=1e-3)
    chosen = [row[classes.index(label)] for row, label in zip(outputs, predictions, strict=True)]
    assert [answer["probability"] for answer in answers] == pytest.approx(chosen)


@pytest.mark.parametrize("name", ["table", "arrays", "builder"])
def test_the_exported_spec_trains_the_same_trial(swept, exports, name):
    (spec,) = (exports / name).rglob("spec.yaml")
    sweep, (again,) = swept.run(spec)
    assert again.key == exported_trial(swept, name).key
    assert again.value == exported_trial(swept, name).value
    assert sweep.name != name


def test_exporting_again_replaces_only_its_own_files(swept, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    swept.command("export", "text", "-o", tmp_path, "--ensemble", 2)
    assert {path.name for path in tmp_path.iterdir()} == {"notes.txt", "export.json", "trial-0", "trial-1"}
    swept.command("export", "table", "-o", tmp_path)
    names = {"notes.txt", "export.json", "model.keras", "encoder.json", "spec.yaml"}
    assert {path.name for path in tmp_path.iterdir()} == names

    (tmp_path / "spec.yaml").write_text("edited")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=r"already has spec\.yaml"):
        swept.command("export", "regression", "-o", tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("export.json", "[]", "not an export"),
        ("export.json", '{"format": 99}', "newer sweepkit"),
        ("model.keras", "cut short", "cannot be loaded"),
    ],
)
def test_a_damaged_export_is_named(swept, tmp_path, file, content, message):
    swept.command("export", "regression", "-o", tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(InputError, match=message):
        sweepkit.load(tmp_path)


def test_the_registered_model_takes_raw_input(swept, tmp_path):
    (tmp_path / "private.txt").write_text("not for the registry")
    for version in (1, 2):
        printed = swept.command("export", "text", "-o", tmp_path, "--register", "moods").stdout
        assert f"models:/moods/{version}" in printed
    assert not list(swept.home.root.rglob("private.txt"))
    texts = ["w1 w2 w3 so glad", "w1 w2 w3 so sad"]
    source = f"""
import mlflow, pandas
mlflow.set_tracking_uri("sqlite:///{swept.home.mlflow_database}")
model = mlflow.pyfunc.load_model("models:/moods/2")
assert model.predict({texts}).equals(model.predict(pandas.DataFrame({{"review": {texts}}})))
print(model.predict({texts}).to_json(orient="records"))
"""
    answers = json.loads(subprocess.check_output([sys.executable, "-c", source], cwd=tmp_path))
    assert answers == [pytest.approx(answer) for answer in sweepkit.load(tmp_path).predict(texts)]


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("moods", ["w1 so glad", "w1 so sad"], [("glad", 0.9406415), ("sad", 0.93004584)]),
        ("plans", {"age": [60, 30], "city": ["Oslo", "Lima"]}, [("gold", 0.99751717), ("basic", 0.9801066)]),
    ],
)
def test_exports_of_the_first_format_still_answer_the_same(name, rows, expected):
    """These files stand for users' own exports: never write them anew."""
    answers = sweepkit.load(Path(__file__).with_name("format-1") / name).predict(rows)
    assert answers == [pytest.approx({"prediction": y, "probability": p}, abs=1e-5) for y, p in expected]
