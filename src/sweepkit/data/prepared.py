"""Prepared data as workers see it: arrays mapped from one folder of the cache."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["image", "features", "series", "tokens", "bag"]
Part = Literal["train", "validation", "test"]


@dataclass(frozen=True)
class DataInfo:
    kind: Kind
    """How `x` is stored.

    image: (rows, height, width, channels); uint8, to be divided by 255, or standardised float32.
    features: (rows, columns) float32, standardised.
    series: (rows, steps, columns) float32, standardised.
    tokens: (rows, length) int32, padded on the right with 0; no row is empty.
    bag: a `Bag`.
    """
    task: Literal["classification", "regression"]
    input_shape: tuple[int, ...]
    """Of one row as the model takes it; (vocabulary,) for a bag."""
    rows: dict[str, int]
    """For each part; `test` may be 0."""
    classes: list[Any] = field(default_factory=list)
    """The labels as the user spelled them, in the order of `y`. Of two, the second is the positive one."""
    vocab_size: int = 0
    """For tokens: the largest id plus one."""
    target_mean: float = 0
    target_scale: float = 1
    """For regression: the mean and standard deviation of the training targets."""
    notes: list[str] = field(default_factory=list)
    """What the user should know, such as columns left out and copies removed."""

    @property
    def outputs(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1


def ragged_rows(offsets: Array, rows: Array) -> tuple[Array, Array]:
    """For rows stored end to end: the offsets of the chosen rows alone, and where their cells are now."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    chosen = np.concatenate([[0], np.cumsum(lengths)])
    return chosen, np.repeat(starts - chosen[:-1], lengths) + np.arange(chosen[-1])


@dataclass(frozen=True)
class Bag:
    """Sparse rows in CSR form: int64 offsets, int32 columns (ascending in a row), float32 values."""

    offsets: Array
    columns: Array
    values: Array
    width: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: Array) -> "Bag":
        offsets, cells = ragged_rows(self.offsets, rows)
        return Bag(offsets, self.columns[cells], self.values[cells], self.width)

    @property
    def nbytes(self) -> int:
        return self.offsets.nbytes + self.columns.nbytes + self.values.nbytes

    def dense(self) -> Array:
        dense = np.zeros((len(self), self.width), np.float32)
        dense[np.repeat(np.arange(len(self)), np.diff(self.offsets)), self.columns] = self.values
        return dense


Inputs = Array | Bag
BAG_ARRAYS = ("offsets", "columns", "values")


class Prepared:
    """A folder with `info.json`, `encoder.json` and `<part>.<array>.npy`. Its name is its key."""

    def __init__(self, path: Path) -> None:
        self.path = path
        info = json.loads((path / "info.json").read_bytes())
        self.info = DataInfo(**{**info, "input_shape": tuple(info["input_shape"])})

    @property
    def encoder_path(self) -> Path:
        return self.path / "encoder.json"

    def x(self, part: Part) -> Inputs:
        if self.info.kind == "bag":
            offsets, columns, values = (self._mapped(f"{part}.{name}") for name in BAG_ARRAYS)
            return Bag(offsets, columns, values, self.info.input_shape[0])
        return self._mapped(f"{part}.x")

    def y(self, part: Part) -> Array:
        """int32 positions in `info.classes`, or float32 in the target's own units."""
        return self._mapped(f"{part}.y")

    def embeddings(self) -> Array | None:
        """(vocab_size, length) starting vectors, where the model section names a file of them."""
        return self._mapped("embeddings") if (self.path / "embeddings.npy").exists() else None

    def _mapped(self, name: str) -> Array:
        array: Array = np.load(self.path / f"{name}.npy", mmap_mode="r")
        return array
