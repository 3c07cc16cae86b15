"""From labels to `y`: the task, the classes and which of them is positive."""

import contextlib
import math
import unicodedata
from collections import Counter
from typing import Any, Literal

import numpy as np

from sweepkit.data.prepared import Array
from sweepkit.data.rows import Dataset, Labels
from sweepkit.errors import InputError
from sweepkit.phrases import listed
from sweepkit.spec.settings import Data

Task = Literal["classification", "regression"]
MOST_NUMBERED_CLASSES = 20
YES = {"true", "yes", "y", "t", "pos", "positive", "good"}
NO = {"false", "no", "n", "f", "neg", "negative", "bad"}


def label_key(label: object) -> str:
    """Equal for two spellings of one label, such as `Yes` and ` yes`, or 1 and `1.0`."""
    key = " ".join(unicodedata.normalize("NFKC", str(label)).split()).casefold()
    whole, point, fraction = key.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not fraction.strip("0") else key


def find_task(dataset: Dataset, data: Data, notes: list[str]) -> Task:
    labels, name = dataset.parts["train"].labels, dataset.target
    if len(set(map(label_key, labels.values[:1000]))) < 2:
        raise InputError(
            f"The target `{name}` is {labels.values[0]} in every row, so there is nothing to learn."
        )
    words = isinstance(labels.values[0], str)
    if words and not data.task:
        _check_for_stray_words(labels, name)
    if (
        data.task or ("classification" if words or _are_classes(labels, dataset) else "regression")
    ) == "regression":
        return "regression"
    if len(labels.values) > max(MOST_NUMBERED_CLASSES, len(labels.codes) / 2):
        raise InputError(
            f"The target `{name}` has {len(labels.values):,} different values in {len(labels.codes):,} rows, "
            "too many to be classes. Check `data.target`, or for numbers set `data.task: regression`."
        )
    if dataset.kind in ("features", "series") and not (data.task or words) and len(labels.values) > 2:
        notes.append(
            f"`{name}` is read as {len(labels.values)} classes; "
            "set `data.task: regression` to predict it as a number."
        )
    return "classification"


def _check_for_stray_words(labels: Labels, name: str) -> None:
    """A few words among numbers are mistakes, and would otherwise become classes."""
    odd = [code for code, value in enumerate(labels.values) if not _is_number(value)]
    rows = np.count_nonzero(np.isin(labels.codes, odd))
    few = (
        rows <= max(1, len(labels.codes) / 1000) or len(labels.values) - len(odd) > 2 * MOST_NUMBERED_CLASSES
    )
    if odd and few and len(labels.values) - len(odd) >= max(2, len(odd)):
        raise InputError(
            f"The target `{name}` holds numbers, but also {listed((repr(labels.values[code]) for code in odd), 5)}. "
            "Correct those cells, or set `data.task: classification` if they are classes."
        )


def _is_number(value: Any) -> bool:
    with contextlib.suppress(ValueError):
        return math.isfinite(float(value))
    return False


def _are_classes(labels: Labels, dataset: Dataset) -> bool:
    count = len(labels.values)
    if count > 2 and any(value != int(value) for value in labels.values):
        return False
    # Arrays number their classes from 0 or 1 with no gaps, however many there are. A table's counts do too.
    numbered = not dataset.layout and min(labels.values) in (0, 1) and max(labels.values) <= count
    return count <= MOST_NUMBERED_CLASSES or (numbered and count <= len(labels.codes) / 2)


def amounts(labels: Labels, name: str) -> Array:
    """A regression target."""
    if odd := [value for value in labels.values if not _is_number(value)]:
        raise InputError(
            f"Regression needs numbers, but the target `{name}` holds {listed(odd, 5)}. "
            "Correct those cells, or set `data.task: classification`."
        )
    y: Array = np.array(labels.values, np.float32)[labels.codes]
    return y


def find_classes(labels: Labels, rows: Array, positive: bool | str | None) -> list[Any]:
    """The labels of these rows, each in its commonest spelling, with the positive one of two last."""
    counts = np.bincount(labels.codes[rows], minlength=len(labels.values))
    spelling: dict[str, Any] = {}
    totals: Counter[str] = Counter()
    for code in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
        key = label_key(labels.values[code])
        spelling.setdefault(key, labels.values[code])
        totals[key] += counts[code]
    keys = sorted(spelling, key=lambda key: (0, float(key), key) if _is_number(key) else (1, 0, key))
    if positive is not None:
        keys.sort(key=_positive_key(positive, spelling).__eq__)
    elif len(keys) == 2 and not all(map(_is_number, keys)):
        keys.sort(key=lambda key: (key not in NO, key in YES, -totals[key]))
    return [spelling[key] for key in keys]


def _positive_key(positive: bool | str, spelling: dict[str, Any]) -> str:
    if len(spelling) > 2:
        raise InputError(f"`data.positive` is for two classes, but there are {len(spelling)}. Remove it.")
    if label_key(positive) not in spelling:
        raise InputError(f"`data.positive` is {positive}, but the labels are {listed(spelling.values())}.")
    return label_key(positive)


def positions(labels: Labels, classes: list[Any]) -> Array:
    """Each row's place among the classes, or -1 for a label that is not one of them."""
    place = {label_key(label): position for position, label in enumerate(classes)}
    y: Array = np.array([place.get(label_key(value), -1) for value in labels.values], np.int32)[labels.codes]
    return y


def is_yes(label: object) -> bool:
    return label_key(label) in YES
