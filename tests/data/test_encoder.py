"""For each kind of input: nothing fitted has seen a held-out row, and raw rows encode as they were stored."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sweepkit.data.encoder import Encoder
from sweepkit.data.raw import as_texts
from sweepkit.errors import InputError
from tests.data.preparing import csv, customers, dense, encoder, npz, picture, reviews

RANDOM = np.random.default_rng(0)
LABELS = np.arange(40) % 2
TEXTS = reviews()[["text"]]
KINDS = {
    "bag": (TEXTS, {"ngrams": 2, "weighting": "tfidf", "stopwords": True}),
    "tokens": (TEXTS, {"model": "lstm"}),
    "table": (customers().drop(columns="churn"), {}),
    "features": (RANDOM.normal(5, 2, (40, 3)), {}),
    "series": (RANDOM.normal(5, 2, (40, 4, 3)), {"model": "gru"}),
    "float pictures": (RANDOM.random((40, 5, 5, 3)), {"model": "cnn"}),
    "pictures": (RANDOM.integers(0, 256, (40, 5, 5), np.uint8), {"model": "cnn"}),
    "token ids": (np.pad(RANDOM.integers(1, 50, (40, 6)), [(0, 0), (3, 0)]), {"model": "lstm"}),
}


def saved(folder, rows):
    if isinstance(rows, pd.DataFrame):
        return csv(folder / "rows.csv", rows.assign(label=LABELS))
    return npz(folder / "rows.npz", x_train=rows, y_train=LABELS)


def places(data, part, rows):
    """Which source rows a part holds, found by encoding them again."""
    encoded = dense(encoder(data).encode(rows)).reshape(len(rows), -1)
    stored = dense(data.x(part)).reshape(data.info.rows[part], -1)
    matches = (stored[:, None] == encoded).all(axis=2)
    assert matches.any(axis=1).all()
    return matches.argmax(axis=1)


def spoiled(rows, held):
    rows = rows.copy()
    if isinstance(rows, np.ndarray):
        rows[held] += 100
        return rows
    for name in rows:
        rows.loc[held, name] = rows[name][held] + (1000 if rows[name].dtype.kind in "if" else " leak leak")
    return rows


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_fitted_has_seen_a_held_out_row(prepared, tmp_path, kind):
    rows, options = KINDS[kind]
    data = prepared(saved(tmp_path, rows), test=0.2, **options)
    held = np.setdiff1d(np.arange(40), places(data, "train", rows))
    assert len(held) == 16
    other = prepared(saved(tmp_path, spoiled(rows, held)), test=0.2, **options)
    assert other.path != data.path
    assert json.loads(other.encoder_path.read_text()) == json.loads(data.encoder_path.read_text())
    assert np.array_equal(dense(other.x("train")), dense(data.x("train")))


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_encodes_to_exactly_what_was_stored(prepared, tmp_path, kind):
    rows, options = KINDS[kind]
    source = saved(tmp_path, rows)
    data = prepared(source, test=0.2, **options)
    for part in ("train", "validation", "test"):
        assert np.array_equal(LABELS[places(data, part, encoder(data).read(source))], data.y(part))
    assert dense(encoder(data).encode(rows)).dtype == dense(data.x("train")).dtype
    assert dense(data.x("train")).shape[1:] == data.info.input_shape
    assert encoder(data).info == data.info


def test_the_target_scale_comes_from_the_training_rows(prepared, tmp_path):
    data = prepared(csv(tmp_path / "a.csv", customers()), target="net income", train_size=10)
    assert (data.info.target_mean, data.info.target_scale) == pytest.approx(
        (data.y("train").mean(), data.y("train").std())
    )


def test_a_table_can_be_given_in_any_form(prepared, tmp_path):
    frame = customers()
    fitted = encoder(prepared(csv(tmp_path / "a.csv", frame), target="churn"))
    expected, inputs = fitted.encode(frame), frame.drop(columns="churn")
    forms = [
        frame.to_dict("records"),
        frame.to_dict("list"),
        frame.iloc[:, ::-1].rename(columns=str.upper).astype(str),
        fitted.read(csv(tmp_path / "b.csv", inputs, sep=";", decimal=",", encoding="latin-1")),
        fitted.read(csv(tmp_path / "c.csv", inputs, header=False)),
        fitted.read(csv(tmp_path / "d.csv", frame, header=False)),
    ]
    for form in forms:
        assert np.array_equal(fitted.encode(form), expected)
    assert np.array_equal(fitted.encode(frame.iloc[0].to_dict()), expected[:1])
    assert np.array_equal(fitted.encode(fitted.read(csv(tmp_path / "e.csv", inputs[:1]))), expected[:1])
    with pytest.raises(InputError, match="needs the columns age, city, but the columns are: net income"):
        fitted.encode(inputs.drop(columns=["age", "city"]))
    with pytest.raises(InputError, match="This model reads a table"):
        fitted.encode(["some text"])


def test_no_row_to_predict_is_taken_for_a_header_or_a_remark(prepared, tmp_path):
    fitted = encoder(prepared(csv(tmp_path / "a.csv", reviews())))
    files = {
        "lines.txt": ("one, two\r\n\r\nthree\r\n", ["one, two", "", "three"]),
        "bare.csv": ("a fine old film\ndull\n", ["a fine old film", "dull"]),
        "short.csv": ("text,label\nfine,1\ndull\n", ["fine", "dull"]),
        "rows.jsonl": ('{"Text": "fine"}\n', ["fine"]),
    }
    for name, (content, texts) in files.items():
        (tmp_path / name).write_text(content)
        assert as_texts(fitted.read(tmp_path / name), fitted.layout) == texts
    with pytest.raises(InputError, match="needs the column text"):
        fitted.read(csv(tmp_path / "other.csv", {"body": ["fine", "dull"]}))
    for form in (
        "fine café",
        pd.Series(["fine café"]),
        pd.DataFrame([["fine café"]]),
        {"id": 1, "Text": "fine café"},
    ):
        assert np.array_equal(dense(fitted.encode(form)), dense(fitted.encode(["Fine, café!"])))


def test_pictures_can_be_paths_images_or_arrays(prepared, tmp_path):
    pixels = RANDOM.integers(0, 256, (10, 8, 8, 3), np.uint8)
    files = [
        picture(tmp_path / f"pets/{'cat' if row < 5 else 'dog'}/{row}.png", pixels[row]) for row in range(10)
    ]
    data = prepared(tmp_path / "pets", image_size=4)
    fitted = encoder(data)
    assert fitted.read(tmp_path / "pets") == files
    assert np.array_equal(places(data, "train", files) >= 5, data.y("train"))
    for form in (pixels, list(map(Image.fromarray, pixels))):
        assert np.array_equal(fitted.encode(form), fitted.encode(files))
    assert np.array_equal(fitted.encode(pixels[0]), fitted.encode(fitted.read(files[0])))
    with pytest.raises(InputError, match="Do not scale them first"):
        fitted.encode(np.full((1, 4, 4, 3), 0.5))


def test_arrays_of_another_shape_are_refused(prepared, tmp_path):
    fitted = encoder(prepared(saved(tmp_path, KINDS["features"][0])))
    np.save(tmp_path / "new.npy", np.zeros((2, 4)))
    with pytest.raises(InputError, match=r"shape \(3,\), as in training, but these have shape \(4,\)"):
        fitted.encode(fitted.read(tmp_path / "new.npy"))


def test_a_damaged_encoder_gives_a_message(tmp_path):
    (tmp_path / "encoder.json").write_text('{"version": 1')
    with pytest.raises(InputError, match="Cannot read the encoder"):
        Encoder.load(tmp_path / "encoder.json")
