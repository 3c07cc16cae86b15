import numpy as np
import pandas as pd
import pytest

from sweepkit.errors import InputError
from tests.data.preparing import csv, customers, encoder, noted, reviews


@pytest.fixture
def labelled(prepared, tmp_path):
    def with_labels(labels, **options):
        return prepared(
            csv(tmp_path / "a.csv", {"a": np.arange(len(labels)) / 2, "label": labels}), **options
        )

    return with_labels


def test_numbers_categories_and_missing_cells(prepared, tmp_path):
    train = {
        "size": [1, 3, "?", 1, 3, ""],
        "colour": ["red", "Red ", "blue", "?", "", "BLUE"],
        "label": [0, 1] * 3,
    }
    held = {"size": [4, "N/A"], "colour": ["RED", "green"], "label": [0, 1]}
    data = prepared(csv(tmp_path / "a.csv", train), validation=csv(tmp_path / "b.csv", held))
    # size, size is missing, colour is missing, blue, red
    assert data.x("validation").tolist() == [[2, 0, 0, 0, 1], [0, 1, 0, 0, 0]]


@pytest.mark.parametrize(
    ("labels", "options", "classes"),
    [
        ([0, 4], {}, [0, 4]),
        ([10, 9, -1], {}, [-1, 9, 10]),
        ([0.5, 1.5], {}, [0.5, 1.5]),
        (["007", "012"], {}, ["007", "012"]),
        (["Yes", "No", "Yes", " yes", "No", "NO"], {}, ["No", "Yes"]),
        (["ok", "ok", "fraud"], {}, ["ok", "fraud"]),
        (["negative", "positive", "positive"], {}, ["negative", "positive"]),
        (["EU", "NA", "APAC"], {}, ["APAC", "EU", "NA"]),
        (["cat", "dog"], {"positive": "CAT"}, ["dog", "cat"]),
        ([0, 4], {"positive": 0}, [4, 0]),
    ],
)
def test_classes_keep_their_spelling_and_the_positive_one_is_last(labelled, labels, options, classes):
    found = labelled(labels * 10, **options).info.classes
    assert repr(found) == repr(classes)


def test_typed_formats_keep_booleans_and_know_dates(prepared, tmp_path):
    frame = customers().assign(
        churn=[True, False] * 20, day=pd.date_range("2024-01-01", periods=40, tz="UTC")
    )
    frame.assign(tags=[["a"], ["b", "c"]] * 20).to_parquet(tmp_path / "a.parquet")
    assert (
        repr(prepared(tmp_path / "a.parquet", target="churn", order_by="day").info.classes) == "[False, True]"
    )
    with pytest.raises(InputError, match="Dates cannot be features: day"):
        prepared(tmp_path / "a.parquet", target="churn")


def test_the_task_is_inferred_and_can_be_set(labelled):
    grades = [3, 4, 5, 6] * 10
    assert labelled(grades).info.classes == [3, 4, 5, 6]
    assert set(labelled(grades, task="regression").y("train")) == {3, 4, 5, 6}
    assert labelled([1.5, 2.5, 3.5] * 10).info.task == labelled([*range(30)] * 3).info.task == "regression"


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1] * 20, {}, "is 1 in every row"),
        (["a", "b", "", "a"] * 5, {}, "empty or not finite in 5 rows.*line 4"),
        ([1.5, "NA", 2.5, 3.5], {}, "'NA' in line 3"),
        ([0, 1] * 20 + ["l"], {}, "holds numbers, but also 'l'"),
        (["a", "b"] * 10, {"task": "regression"}, "Regression needs numbers"),
        ([f"name{row}" for row in range(30)], {}, "too many to be classes"),
        (["a", "b"] * 10, {"positive": "c"}, "the labels are a, b"),
        ([0, 1] * 10, {"target": "lable"}, "needs the column lable, but the columns are: a, label"),
        ([0, 1] * 10, {"features": ["a", "label"]}, "lists the target"),
        ([0, 1] * 10, {"ignore": "a"}, "No column .* is left"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(labelled, labels, options, message):
    with pytest.raises(InputError, match=message):
        labelled(labels, **options)


def test_an_unclear_target_lists_the_columns(prepared, tmp_path):
    with pytest.raises(InputError, match=r"Set `data.target`.*age, net income, balance, city, churn"):
        prepared(csv(tmp_path / "a.csv", customers()))


def test_an_obvious_text_and_target_need_no_keys(prepared, tmp_path):
    frame = reviews().set_axis(["body", "stars"], axis=1).assign(id=range(100, 140))
    assert prepared(csv(tmp_path / "a.csv", frame)).info.kind == "bag"


def test_identifiers_and_free_text_are_left_out_and_said(prepared, tmp_path):
    more = {
        "PassengerId": np.arange(40) * 7,
        "code": [f"A-{row}" for row in range(40)],
        "remark": reviews()["text"],
        "plan_id": [1, 2] * 20,
        "paid": np.arange(40) * 3,
    }
    source = csv(tmp_path / "a.csv", customers().assign(**more))
    data = prepared(source, target="churn")
    assert encoder(data).transform.names == ["age", "net income", "balance", "city", "plan_id", "paid"]
    assert noted(data, "them): PassengerId, code.") and noted(data, "one): remark.")
    assert prepared(source, target="churn", features="PassengerId").info.input_shape == (1,)


def test_a_date_needs_order_by_or_ignore(prepared, tmp_path):
    source = csv(tmp_path / "a.csv", customers().assign(day=pd.date_range("2024-01-01", periods=40)))
    with pytest.raises(InputError, match=r"`data.order_by: day`.*`data.ignore`"):
        prepared(source, target="churn")
    assert prepared(source, target="churn", ignore="Day").info.input_shape == (6,)


def test_a_stray_word_among_numbers_is_refused_by_its_line(prepared, tmp_path):
    frame = customers().astype(object).assign(children=["0", "1", "2", "3+"] * 10)
    assert prepared(csv(tmp_path / "a.csv", frame), target="churn").info.input_shape == (10,)
    frame.loc[7, "age"] = "about 40"
    with pytest.raises(InputError, match="`age` holds 'about 40' in line 9"):
        prepared(csv(tmp_path / "a.csv", frame), target="churn")
