"""Rows that are numbers already: reading .npz files, and scaling what they hold."""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from sweepkit.data.prepared import Array, Kind, Part
from sweepkit.data.rows import Labels, Rows, chunks, hashes
from sweepkit.errors import InputError

SUFFIXES: dict[Part, tuple[str, ...]] = {
    "train": ("_train", ""),
    "validation": ("_val", "_valid", "_validation"),
    "test": ("_test",),
}
LARGEST_TOKEN_ID = 10_000_000


def load_arrays(
    path: Path, scratch: Path | None = None, wanted: tuple[str, ...] = ("x", "y")
) -> dict[str, Array]:
    """An .npz file's arrays by lower-case name, mapped from unnamed files so that any size fits."""
    arrays = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.lower().startswith(wanted):
                    with archive.open(name) as packed, tempfile.NamedTemporaryFile(dir=scratch) as file:
                        shutil.copyfileobj(packed, file, 1 << 20)
                        file.flush()
                        arrays[name.lower().removesuffix(".npy")] = np.asarray(
                            np.load(file.name, mmap_mode="r")
                        )
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} ({error}). Save it with numpy.savez, from arrays of numbers whose rows "
            "all have one length; pad token ids with 0."
        ) from error
    return arrays


def read_npz(path: Path, scratch: Path) -> dict[Part, Rows]:
    arrays, parts = load_arrays(path, scratch), {}
    for part, suffixes in SUFFIXES.items():
        for suffix in suffixes:
            x, y = arrays.get(f"x{suffix}"), arrays.get(f"y{suffix}")
            if x is None:
                continue
            if y is None or x.shape[:1] != y.shape[:1] or not x.ndim:
                found = "is missing" if y is None else f"has shape {y.shape}"
                raise InputError(
                    f"In {path}, x{suffix} has shape {x.shape} but y{suffix} {found}. Give one label a row."
                )
            if len(x):
                parts[part] = array_rows(x, _one_label_a_row(y, f"y{suffix} in {path}"))
                break
    return parts


def array_rows(x: Array, labels: Any) -> Rows:
    identity = [
        hashes(np.ascontiguousarray(piece).reshape(len(piece), -1)) for piece in pieces(x, np.arange(len(x)))
    ]
    return Rows(x, Labels.of(labels), np.concatenate(identity))


def unpadded_hashes(x: Array) -> Array:
    """Equal for rows of the same token ids, however they are padded."""
    return hashes(row[row != 0].astype(np.int64) for row in x.reshape(len(x), -1))


def pieces(x: Array, rows: Array) -> Iterator[Array]:
    if x.dtype.kind not in "biuf" or not 1 <= x.ndim <= 4 or 0 in x.shape[1:]:
        raise InputError(
            f"Rows must be numbers with at most three dimensions each, but these are {x.dtype} of shape {x.shape}. "
            "Put texts and categories in a CSV file."
        )
    return (x[chunk] for chunk in chunks(rows, 8 * math.prod(x.shape[1:])))


def _one_label_a_row(y: Array, name: str) -> Array:
    y = y.astype(str) if y.dtype.kind == "S" else y
    if y.dtype.kind not in "biufU":
        raise InputError(f"{name} is of type {y.dtype}. Give numbers or strings.")
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError(
            f"{name} is NaN or infinite in row {np.argwhere(~np.isfinite(y))[0, 0]}. Remove such rows."
        )
    if y.size == len(y):
        return y.reshape(-1)
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        classes: Array = y.argmax(axis=1)
        return classes
    raise InputError(f"{name} has shape {y.shape}. Give one label or number a row, or one-hot rows.")


def _shaped(x: Array, shape: tuple[int, ...]) -> Array:
    if [side for side in x.shape[1:] if side != 1] != [side for side in shape if side != 1]:
        raise InputError(
            f"Each row must have shape {shape}, as in training, but these have shape {x.shape[1:]}."
        )
    return x.reshape(len(x), *shape)


@dataclass
class Scaler:
    """Standardises the last axis. With no `mean`, the rows are uint8 pictures and stay as they are."""

    sides: list[int]
    mean: list[float]
    scale: list[float]

    @classmethod
    def fit(cls, x: Array, rows: Array, kind: Kind) -> Self:
        sides = [*x.shape[1:], 1] if x.ndim == (3 if kind == "image" else 1) else list(x.shape[1:])
        if kind == "image" and sides[0] in (1, 3) and sides[2] > 4 and sides[1] > 4 and x.ndim == 4:
            raise InputError(
                f"Pictures have shape {tuple(sides)}. Put channels last: x.transpose(0, 2, 3, 1)."
            )
        if x.dtype == np.uint8 and kind == "image":
            return cls(sides, [], [])
        if x.dtype == np.uint8 and max(piece.max() for piece in pieces(x, rows)) == 255:
            return cls(sides, [0] * sides[-1], [255] * sides[-1])  # Flattened pictures.

        def average(power: int, centre: Array | float) -> Array:
            total, known = np.zeros((2, sides[-1]))
            for piece in pieces(x, rows):
                values = _finite(piece).reshape(-1, sides[-1])
                total += np.nansum((values - centre) ** power, axis=0)
                known += np.count_nonzero(values == values, axis=0)
            mean: Array = total / np.maximum(known, 1)
            return mean

        mean = average(1, 0.0)
        return cls(sides, mean.tolist(), usable_scale(np.sqrt(average(2, mean)), mean).tolist())

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.sides)

    def encode(self, x: Array, rows: Array) -> Iterator[Array]:
        for piece in pieces(_shaped(x, self.shape), rows):
            if self.mean:
                yield np.nan_to_num((_finite(piece) - self.mean) / self.scale).astype(np.float32)
            else:
                yield _pixels(piece)


def usable_scale(deviation: Array, mean: Array) -> Array:
    """A constant column's deviation is rounding error, and dividing by it would blow up any other value."""
    return np.where(deviation > 1e-12 * np.abs(mean), deviation, 1)


def _finite(piece: Array) -> Array:
    if np.isinf(piece).any():
        raise InputError("The rows hold infinite values. Replace them with numbers, or with NaN for missing.")
    return piece.astype(np.float64)


def _pixels(piece: Array) -> Array:
    if piece.dtype != np.uint8 and not ((piece >= 0) & (piece <= 255) & (piece == piece.round())).all():
        raise InputError(
            "Pixels must be whole numbers from 0 to 255, as in training. Do not scale them first."
        )
    return piece.astype(np.uint8, copy=False)


@dataclass
class TokenIds:
    """Moves padding to the right. An id that training never reached becomes the last one, for unknown words."""

    length: int
    size: int

    @classmethod
    def fit(cls, x: Array, rows: Array) -> Self:
        ids = (piece.reshape(len(piece), -1) for piece in pieces(x, rows))
        longest, largest = np.max(
            [(np.count_nonzero(piece, axis=1).max(), int(piece.max())) for piece in ids], axis=0
        )
        if largest > LARGEST_TOKEN_ID:
            raise InputError(
                f"The largest token id is {largest:,}. Number the words from 1 with no large gaps."
            )
        return cls(max(1, int(longest)), int(largest) + 2)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length,)

    def encode(self, x: Array, rows: Array) -> Iterator[Array]:
        for piece in pieces(x[:, None] if x.ndim == 1 else x, rows):
            if piece.ndim != 2 or piece.dtype.kind not in "iu" or piece.min(initial=0) < 0:
                raise InputError("Token ids must be rows of whole numbers from 1 up, with 0 for padding.")
            packed = np.take_along_axis(piece, np.argsort(piece == 0, axis=1, kind="stable"), axis=1)
            tokens = np.zeros((len(piece), self.length), np.int32)
            tokens[:, : piece.shape[1]] = packed[:, : self.length].astype(np.int64).clip(max=self.size - 1)
            tokens[tokens[:, 0] == 0, 0] = self.size - 1
            yield tokens
