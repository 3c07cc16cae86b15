"""From a table's columns to a row of floats: standardised numbers, and one-hot categories."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from sweepkit.data import cells, roles
from sweepkit.data.arrays import usable_scale
from sweepkit.data.prepared import Array
from sweepkit.data.rows import Dataset, Layout, chunks
from sweepkit.data.tables import offered_columns
from sweepkit.errors import InputError
from sweepkit.phrases import listed
from sweepkit.spec.settings import Data

MOST_CATEGORIES = 200


@dataclass
class Features:
    columns: list[dict[str, Any]]
    """Each has a `name`, and either `categories`, or `mean`, `scale` and whether it has `gaps` to mark."""

    @classmethod
    def fit(cls, train: pd.DataFrame, dataset: Dataset, layout: Layout, data: Data, notes: list[str]) -> Self:
        whole, columns, constant = dataset.parts["train"].x, [], []
        for name in _usable(dataset, layout, data, notes):
            column = (
                _number(train[name]) if cells.holds_numbers(whole[name]) else _category(train[name], notes)
            )
            if column:
                columns.append({"name": name, **column})
            else:
                constant.append(name)
        if constant:
            notes.append(f"Left out, as the same in every training row: {listed(constant)}.")
        if not columns:
            raise InputError(
                " ".join([f"No column of {data.source} is left to learn from.", *notes])
                + " Name the columns to use in `data.features`, or the text in `data.text`."
            )
        return cls(columns)

    @property
    def names(self) -> list[str]:
        return [column["name"] for column in self.columns]

    @property
    def shape(self) -> tuple[int, ...]:
        return (
            sum(len(one["categories"]) if "categories" in one else 1 + one["gaps"] for one in self.columns),
        )

    def encode(self, frame: pd.DataFrame, rows: Array) -> Iterator[Array]:
        frame = frame[cells.needed_columns(frame, self.names, "The model")]
        for chunk in chunks(rows, self.shape[0]):
            piece = frame.take(chunk)
            blocks = [_encoded(piece.iloc[:, place], column) for place, column in enumerate(self.columns)]
            yield np.concatenate(blocks, axis=1, dtype=np.float32)


def _usable(dataset: Dataset, layout: Layout, data: Data, notes: list[str]) -> list[str]:
    frame = dataset.parts["train"].x
    names = offered_columns(frame, data)
    if data.features and dataset.target in names:
        raise InputError(
            f"`data.features` lists the target, {dataset.target}, which would give the answer away."
        )
    if not data.features:
        names = [name for name in names if name not in (layout.target, layout.group, layout.order_by)]
        reasons = {
            "identifiers (`data.features` can name them)": [
                name for name in names if name in dataset.identifiers
            ],
            "free text (`data.text` can name one)": [name for name in names if _is_free_text(frame[name])],
        }
        for reason, left_out in reasons.items():
            if left_out:
                notes.append(f"Left out as {reason}: {listed(left_out)}.")
                names = [name for name in names if name not in left_out]
    if dates := [name for name in names if cells.holds_dates(frame[name])]:
        raise InputError(
            f"Dates cannot be features: {listed(dates)}. Set `data.order_by: {dates[0]}` to hold out "
            "the latest rows, or list such columns under `data.ignore`."
        )
    return names


def _is_free_text(column: pd.Series) -> bool:
    return roles.is_prose(column) and column.nunique() >= roles.MANY_VALUES


def _number(column: pd.Series) -> dict[str, Any] | None:
    values = cells.numbers(column)
    known = values[~np.isnan(values)]
    gaps = len(known) < len(values)
    if not len(known) or (known.min() == known.max() and not gaps):
        return None
    return {
        "mean": float(known.mean()),
        "scale": float(usable_scale(known.std(), known.mean())),
        "gaps": gaps,
    }


def _category(column: pd.Series, notes: list[str]) -> dict[str, Any] | None:
    values = cells.categories(column)
    commonest = sorted(zip(-np.bincount(values.codes), values.values, strict=True))
    if len(commonest) > MOST_CATEGORIES:
        notes.append(
            f"`{column.name}` has {len(commonest):,} categories; the {MOST_CATEGORIES} commonest are told apart."
        )
    return (
        {"categories": sorted(value for _, value in commonest[:MOST_CATEGORIES])}
        if len(commonest) > 1
        else None
    )


def _encoded(column: pd.Series, fitted: dict[str, Any]) -> Array:
    """A missing number becomes the mean; a category that training never saw is all zeros."""
    if "categories" in fitted:
        values = cells.categories(column)
        places = pd.Index(fitted["categories"]).get_indexer(values.values)[values.codes]
        hot: Array = places[:, None] == np.arange(len(fitted["categories"]))
        return hot
    scaled = (cells.numbers(column) - fitted["mean"]) / fitted["scale"]
    return np.column_stack([np.nan_to_num(scaled), np.isnan(scaled)][: 1 + fitted["gaps"]])
