import pytest

from sweepkit.data.fit import check_fit
from sweepkit.data.prepared import DataInfo
from sweepkit.errors import InputError
from tests.data.preparing import settings


def check(kind, classes=(0, 4), source="a.csv", **options):
    info = DataInfo(kind, "classification" if classes else "regression", (3,), {}, list(classes))
    check_fit(settings(source, **options), info)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (
            "image",
            {"model": "lstm"},
            "`type: lstm` does not fit this data, which is pictures. Use one of: mlp, cnn",
        ),
        ("features", {"model": "cnn"}, "`type: cnn` does not fit"),
        (
            "features",
            {"classes": (), "objective": "val_accuracy"},
            "val_accuracy, which is not a score for regression",
        ),
        ("features", {"objective": "train_mae"}, "train_mae, which is not a score for classification"),
        ("features", {"train": {"metrics": "rmse"}}, "rmse, which is not a score for classification"),
        ("bag", {"train": {"class_weight": {"1": 2}}}, "names 1, but the labels are 0, 4"),
        ("features", {"classes": (), "train": {"class_weight": "balanced"}}, "the task is regression"),
        ("bag", {"augment": {"flip": True}}, "`data.augment` is for pictures"),
        ("image", {"ngrams": 2, "stopwords": True}, "(?s)`data.ngrams` is for text.*`data.stopwords`"),
        (
            "tokens",
            {"source": "a.npz", "model": {"type": "gru", "embeddings": "v.txt"}},
            "`model.embeddings`",
        ),
    ],
)
def test_settings_that_do_not_fit_are_refused(kind, options, message):
    with pytest.raises(InputError, match=message):
        check(kind, **options)


def test_settings_that_fit_pass():
    assert check("image", model="cnn", augment={"shift": 0.1}, objective="val_auc") is None
    assert (
        check("tokens", model="lstm", ngrams=2, classes=("No", "Yes"), train={"class_weight": {"yes": 3}})
        is None
    )
    assert check("series", model="gru", classes=(), train={"metrics": ["r2"]}) is None
