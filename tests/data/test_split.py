"""Splits are read back from tables and arrays in which every row carries its own number."""

import numpy as np
import pytest

from sweepkit.data import rows as rows_module
from sweepkit.errors import InputError
from tests.data.preparing import PARTS, contents, csv, dense, noted, npz, reviews


def numbered(path, labels, numbers=None, **more):
    numbers = np.arange(len(labels)) if numbers is None else np.array(numbers)
    return npz(path, x_train=numbers.astype(np.uint8).reshape(-1, 1, 1), y_train=np.array(labels), **more)


def numbers(data, part):
    return data.x(part).ravel().tolist()


def targets(data):
    return [set(data.y(part).astype(int).tolist()) for part in PARTS]


def test_a_sorted_source_is_shuffled_stratified_and_seeded(prepared, tmp_path):
    source = numbered(tmp_path / "a.npz", [0] * 150 + [1] * 40 + [2] * 10)
    data = prepared(source, test=0.1)
    assert [np.bincount(data.y(part)).tolist() for part in PARTS] == [[105, 28, 7], [30, 8, 2], [15, 4, 1]]
    assert sorted(number for part in PARTS for number in numbers(data, part)) == list(range(200))
    assert set(data.y("train")[:10]) == {0, 1, 2}
    assert numbers(prepared(source, test=0.1, split_seed=1), "validation") != numbers(data, "validation")


def test_rare_classes_reach_training_first_and_then_validation(prepared, tmp_path):
    data = prepared(numbered(tmp_path / "a.npz", [0] * 97 + [1] * 2 + [2]))
    assert np.bincount(data.y("train")).tolist() == [78, 1, 1]
    assert np.bincount(data.y("validation")).tolist() == [19, 1]


def test_copies_stay_on_one_side_and_a_row_count_is_exact(prepared, tmp_path):
    source = numbered(tmp_path / "a.npz", np.arange(150) % 2, [*range(60), *np.arange(90) % 30])
    data = prepared(source, validation=37, test=11)
    train, validation, test = (set(numbers(data, part)) for part in PARTS)
    assert not (train & validation or train & test or validation & test)
    assert data.info.rows == {"train": 102, "validation": 37, "test": 11}


def test_texts_that_differ_only_in_case_and_punctuation_are_copies(prepared, tmp_path):
    texts = [f"word{row}" for row in range(30)] + [f"WORD{row}!" for row in range(30)]
    data = prepared(csv(tmp_path / "a.csv", {"text": texts, "label": [0, 1] * 30}))
    assert data.info.rows["validation"] == 12
    assert not dense(data.x("validation")).any()


def test_a_supplied_set_stays_whole_and_its_copies_leave_training(prepared, tmp_path):
    test = np.array([3, 200, 3, 7], np.uint8).reshape(-1, 1, 1)
    data = prepared(numbered(tmp_path / "a.npz", [0, 1] * 20, x_test=test, y_test=np.array([1, 0, 1, 1])))
    assert numbers(data, "test") == [3, 200, 3, 7]
    assert sorted(numbers(data, "train") + numbers(data, "validation")) == sorted(set(range(40)) - {3, 7})
    assert noted(data, "Removed 2 training rows also in the test set")


def test_copies_of_table_rows_leave_training_however_they_are_spelled(prepared, tmp_path):
    train = csv(tmp_path / "a.csv", {"a": np.arange(2, 42), "b": ["x", "z"] * 20, "label": [0, 1] * 20})
    test = csv(tmp_path / "b.csv", {"B": ["X ", "x"], "A": [2.0, 3.0], "Label": [0, 1]})
    assert noted(prepared(train, test=test), "Removed 1 training row also in the test set")


def test_a_table_of_few_possible_rows_is_not_split_by_them(prepared, tmp_path):
    a, b = np.arange(80) % 2, np.arange(80) // 40
    data = prepared(csv(tmp_path / "xor.csv", {"a": a, "b": b, "label": a ^ b}))
    assert len(np.unique(data.x("train"), axis=0)) == 4
    assert data.info.rows["validation"] == 16


def test_smaller_training_sets_lie_inside_larger_ones(prepared, tmp_path):
    source = numbered(tmp_path / "a.npz", [0] * 150 + [1] * 50)
    small, half, whole = (prepared(source, train_size=size) for size in (20, 0.5, "all"))
    assert numbers(small, "train") == numbers(half, "train")[:20] == numbers(whole, "train")[:20]
    assert np.bincount(small.y("train")).tolist() == [15, 5]
    assert half.info.rows["train"] == 80
    assert numbers(small, "validation") == numbers(whole, "validation")


def visits(path, name):
    rows = np.arange(120)
    return csv(path, {name: [f"P{row % 30:03}" for row in rows], "dose": rows * 1.5, "target": rows})


@pytest.mark.parametrize(
    ("name", "options"), [("ward", {"group": "Ward"}), ("patient_id", {}), ("pt", {"ignore": "pt"})]
)
def test_rows_of_a_group_stay_on_one_side(prepared, tmp_path, name, options):
    data = prepared(visits(tmp_path / "a.csv", name), test=0.2, **options)
    assert [len({row % 30 for row in part}) for part in targets(data)] == [18, 6, 6]
    assert data.info.rows == {"train": 72, "validation": 24, "test": 24}
    assert data.info.input_shape == (1,)


def test_an_inferred_group_can_be_turned_off(prepared, tmp_path):
    train, validation, _ = targets(prepared(visits(tmp_path / "a.csv", "patient_id"), group="none"))
    assert {row % 30 for row in train} & {row % 30 for row in validation}


def test_a_named_group_that_is_in_a_supplied_set_leaves_training(prepared, tmp_path):
    test = csv(tmp_path / "b.csv", {"ward": ["p004"], "dose": [0.1], "target": [0]})
    train, validation, _ = targets(prepared(visits(tmp_path / "a.csv", "ward"), group="ward", test=test))
    assert train | validation == set(range(120)) - {4, 34, 64, 94}


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%a %b %d %X PDT %Y", "%j"]
)
def test_the_latest_rows_are_held_out(prepared, tmp_path, spelling):
    days = np.random.default_rng(0).permutation(50)
    dates = [(np.datetime64("2024-01-20") + day).item().strftime(spelling) for day in days]
    data = prepared(
        csv(tmp_path / "a.csv", {"day": dates, "a": days / 2, "target": days}), order_by="day", test=5
    )
    assert targets(data) == [set(range(35)), set(range(35, 45)), set(range(45, 50))]


def test_dates_that_could_be_read_two_ways_are_refused(prepared, tmp_path):
    table = {"day": ["01/02/2024", "02/01/2024"] * 5, "a": np.arange(10) / 2, "label": [0, 1] * 5}
    with pytest.raises(InputError, match="'01/02/2024' in line 2, which could be day/month or month/day"):
        prepared(csv(tmp_path / "a.csv", table), order_by="day")


def test_the_split_does_not_move_with_the_features(prepared, tmp_path):
    source = csv(
        tmp_path / "a.csv", {"a": np.arange(60) // 2, "b": np.arange(60) / 2, "target": np.arange(60)}
    )
    assert targets(prepared(source, features="a")) == targets(prepared(source))


def test_labels_that_training_lacks_are_counted(prepared, tmp_path):
    test = csv(tmp_path / "b.csv", {"text": ["a", "b", "c", "d"], "label": [1, 2, 2, 0]})
    data = prepared(csv(tmp_path / "a.csv", reviews()), test=test)
    assert data.y("test").tolist() == [1, 0]
    assert noted(data, "Left out 2 test rows whose label (2) never occurs in training")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"validation": 40}, "leaves none to train on"), ({"train_size": 33}, "there are 32 training rows")],
)
def test_sizes_that_cannot_be_met_are_refused(prepared, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        prepared(numbered(tmp_path / "a.npz", [0, 1] * 20), **options)


def test_the_training_file_cannot_be_its_own_test_set(prepared, tmp_path):
    source = csv(tmp_path / "a.csv", reviews())
    with pytest.raises(InputError, match="Every training row is also in the test set"):
        prepared(source, test=source)


@pytest.mark.parametrize("options", [{"ngrams": 3, "weighting": "tfidf"}, {"model": "lstm"}])
def test_the_result_does_not_depend_on_the_size_of_the_chunks(prepared, tmp_path, monkeypatch, options):
    source = csv(tmp_path / "a.csv", reviews())
    whole = contents(prepared(source, **options))
    monkeypatch.setattr(rows_module, "CHUNK_BYTES", 700)
    assert contents(prepared(source, max_length=99, vocab_size=999, **options)) == whole
