"""Data that stays on the device, and the gathering of batches from it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sweepkit.data.prepared import Array, Bag
from sweepkit.training import inference
from sweepkit.training.feed import Examples
from sweepkit.training.jax.devices import upload
from sweepkit.training.jax.recent import Recent


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class DenseRows:
    x: Any
    y: Any

    def take(self, rows: Any) -> tuple[Any, Any]:
        return self.x[rows], self.y[rows]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class BagRows:
    offsets: Any
    columns: Any
    values: Any
    y: Any
    width: int = field(metadata={"static": True})
    longest: int = field(metadata={"static": True})

    def take(self, rows: Any) -> tuple[Any, Any]:
        cells = self.offsets[rows][:, None] + jnp.arange(self.longest)
        columns = jnp.where(cells < self.offsets[rows + 1][:, None], self.columns[cells], self.width)
        empty = jnp.zeros((len(rows), self.width), jnp.float32)
        x = empty.at[jnp.arange(len(rows))[:, None], columns].set(self.values[cells], mode="drop")
        return x, self.y[rows]


Rows = DenseRows | BagRows

_parts: Recent[Rows] = Recent(3)


def resident(examples: Examples) -> Rows:
    """Data with a key is sent once, and serves the worker's later jobs too."""
    return _parts.get(examples.key, lambda: _uploaded(examples)) if examples.key else _uploaded(examples)


def fetched(examples: Examples, rows: Array) -> DenseRows:
    chosen = examples.take(rows)
    return DenseRows(*upload((inference.dense(chosen.x), chosen.y)))


def dense_pieces(examples: Examples, size: int) -> Iterator[tuple[Any, Any]]:
    """Inputs and targets on the device, in pieces of one size: the last row is repeated to fill the last."""
    bag = resident(examples) if isinstance(examples.x, Bag) else None
    for start in range(0, len(examples), size):
        rows = np.minimum(np.arange(start, start + size, dtype=np.int32), len(examples) - 1)
        if bag:
            yield jax.jit(BagRows.take)(bag, rows)
        else:
            piece = fetched(examples, rows)
            yield piece.x, piece.y


def _uploaded(examples: Examples) -> Rows:
    x = examples.x
    if isinstance(x, Bag):
        # One spare cell, so that rows with no words at all still have something to index.
        cells = np.pad(x.columns, (0, 1)), np.pad(x.values, (0, 1))
        longest = int(np.diff(x.offsets).max(initial=1))
        rows: Rows = BagRows(x.offsets.astype(np.int32), *cells, examples.y, x.width, longest)
    else:
        rows = DenseRows(x, examples.y)
    return upload(rows)
