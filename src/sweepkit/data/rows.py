"""Rows as they were read: nothing here is fitted or split yet."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from sweepkit.data.prepared import Array, Kind, Part

Progress = Callable[[str, float], None]
CHUNK_BYTES = 16 << 20


@dataclass(frozen=True)
class Labels:
    """A target column: its distinct values, and for each row a position among them."""

    values: list[Any]
    codes: Array

    @classmethod
    def of(cls, labels: Any) -> Self:
        values, codes = np.unique(labels, return_inverse=True)
        return cls(values.tolist(), codes)


@dataclass(frozen=True)
class Rows:
    x: Any
    """An array, a `Corpus` or a DataFrame; each has a length and a `take` that picks rows."""
    labels: Labels
    identity: Array
    """A hash of each row's input, equal for copies."""
    groups: Array | None = None
    """A hash of each row's group."""
    order: Array | None = None

    def __len__(self) -> int:
        return len(self.identity)


@dataclass(frozen=True)
class Layout:
    """A table's columns and their roles: what it takes to read another file like it."""

    columns: list[str]
    target: str
    text: str | None = None
    group: str | None = None
    order_by: str | None = None
    header: bool = True
    """False where the spec named the columns."""
    delimiter: str | None = None
    encoding: str | None = None


@dataclass
class Dataset:
    """A source's rows under `train`, and the parts that came already held out."""

    kind: Kind | None
    """None for text, whose kind depends on the model."""
    parts: dict[Part, Rows]
    layout: Layout | None = None
    identifiers: list[str] = field(default_factory=list)

    @property
    def target(self) -> str:
        return self.layout.target if self.layout else "y"


@dataclass(frozen=True)
class Reader:
    """Where reading may write, and where it says what it did."""

    scratch: Path
    progress: Progress
    notes: list[str] = field(default_factory=list)


def hashes(items: Iterable[Any]) -> Array:
    """A 64-bit hash of each buffer."""
    import xxhash

    return np.fromiter(map(xxhash.xxh3_64_intdigest, items), np.uint64)


def chunks(rows: Array, row_bytes: int) -> Iterator[Array]:
    """Runs of rows that are small enough to work on in memory; one empty run if there are none."""
    step = max(1, CHUNK_BYTES // max(1, row_bytes))
    return (rows[start : start + step] for start in range(0, max(1, len(rows)), step))
