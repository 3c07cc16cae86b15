"""Which rows a trial sees, in what order and with what changes: all from its seed and the epoch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sweepkit.data.prepared import Array, Bag, Inputs, Part, Prepared
from sweepkit.spec.settings import Augment

RESIDENT_BYTES = 2**30
"""Data up to this size is shuffled freely, and may be kept on a device."""
BLOCK_BYTES = 2**20
WINDOW_BLOCKS = 256
ORDER, AUGMENT, SAMPLE = range(3)


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs as they are stored, usually mapped from disk, and their targets."""

    x: Inputs
    y: Array
    key: str | None = None
    """Names data small enough to keep on a device. Without it, `take` the rows as they are needed."""

    @classmethod
    def of(cls, prepared: Prepared, part: Part) -> "Examples":
        x = prepared.x(part)
        key = f"{prepared.path}/{part}" if x.nbytes <= RESIDENT_BYTES else None
        return cls(x if isinstance(x, Bag) else np.asarray(x), np.asarray(prepared.y(part)), key)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def row_bytes(self) -> int:
        return max(1, self.x.nbytes // max(1, len(self)))

    def take(self, rows: Array) -> "Examples":
        return Examples(self.x[rows], self.y[rows])

    def pieces(self, size: int) -> Iterator["Examples"]:
        for start in range(0, len(self), size):
            yield self.take(np.arange(start, min(start + size, len(self))))


def _generator(seed: int, *purpose: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64, *purpose])


def order(examples: Examples, seed: int, epoch: int) -> Array:
    """Every row once. Large data is shuffled by blocks, then within windows of them, so that disk reads are long."""
    generator, count = _generator(seed, ORDER, epoch), len(examples)
    if examples.x.nbytes <= RESIDENT_BYTES:
        return generator.permutation(count).astype(np.int32)
    block = max(1, BLOCK_BYTES // examples.row_bytes)
    starts = generator.permutation(np.arange(0, count, block))
    rows: Array = (starts[:, None] + np.arange(block)).ravel().astype(np.int32)
    rows = rows[rows < count]
    for start in range(0, count, block * WINDOW_BLOCKS):
        generator.shuffle(rows[start : start + block * WINDOW_BLOCKS])
    return rows


def sample(examples: Examples, split_seed: int) -> Examples:
    """Training rows to score after each epoch. Scoring a fifth of them costs under a tenth of training on all."""
    count = len(examples)
    size = min(count, max(200, min(count // 5, 5000, 2**27 // examples.row_bytes)))
    return examples.take(np.sort(_generator(split_seed, SAMPLE).choice(count, size, replace=False)))


def transforms(augment: Augment, shape: tuple[int, ...], count: int, seed: int, epoch: int) -> Array:
    """For each place in the epoch, the eight numbers that `keras.ops.image.affine_transform` takes."""
    across, down, turn, zoom, flip = _generator(seed, AUGMENT, epoch).uniform(-1, 1, (5, count))
    height, width = shape[:2]
    angle, scale = np.radians(turn * augment.rotate), 1 + zoom * augment.zoom
    mirror = np.where(augment.flip & (flip < 0), -1, 1)
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    x, y = (width - 1) / 2, (height - 1) / 2
    left = x - mirror * (cos * x - sin * y) + across * augment.shift * width
    top = y - (sin * x + cos * y) + down * augment.shift * height
    none = np.zeros(count)
    return np.stack([mirror * cos, -mirror * sin, left, sin, cos, top, none, none], axis=1).astype(np.float32)
