"""Picture files, decoded to uint8 arrays of one size."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from sweepkit.data.prepared import Array
from sweepkit.data.rows import Reader, chunks
from sweepkit.errors import InputError

LARGEST_UNASKED_SIDE = 128
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F")


def common_shape(files: list[Path], size: list[int] | None, notes: list[str]) -> tuple[int, ...]:
    """Height, width and channels for these pictures: colour if any has it, at the commonest size."""
    sizes: Counter[tuple[int, int]] = Counter()
    channels = 1
    for file in files:
        with _opened(file) as picture:
            sizes[picture.height, picture.width] += 1
            channels = channels if picture.mode in GREY_MODES else 3
    if size:
        return size[0], size[-1], channels
    usual = sizes.most_common(1)[0][0]
    shrink = min(1, LARGEST_UNASKED_SIDE / max(usual))
    height, width = (max(1, round(side * shrink)) for side in usual)
    if len(sizes) > 1 or shrink < 1:
        notes.append(f"Pictures are resized to {height} x {width}; `data.image_size` changes that.")
    return height, width, channels


def decode_all(pictures: Any, shape: Sequence[int], reader: Reader) -> Array:
    """The pictures, mapped from an unnamed file so that any number of them fits."""
    with tempfile.TemporaryFile(dir=reader.scratch) as file, ThreadPoolExecutor() as threads:
        for rows in chunks(np.arange(len(pictures)), 16 * int(np.prod(shape))):
            reader.progress("Reading pictures", rows[0] / len(pictures))
            file.writelines(threads.map(lambda row: decode(pictures[row], shape).tobytes(), rows))
        file.flush()
        return np.asarray(np.memmap(file, np.uint8, "r", shape=(len(pictures), *shape)))


def decode(source: Any, shape: Sequence[int]) -> Array:
    """A path, a PIL image or a uint8 array: upright, on white where it is transparent, and of this shape."""
    height, width, channels = shape
    with _opened(source) as opened:
        picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith("I;16"):
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        if picture.has_transparency_data:
            picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
        picture = picture.convert({1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}[channels])
        return np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=2)).reshape(
            shape
        )


@contextmanager
def _opened(source: Any) -> Iterator[Image.Image]:
    name = source if isinstance(source, str | Path) else f"a {type(source).__name__}"
    try:
        if isinstance(source, str | Path):
            with Image.open(source) as picture:
                yield picture
        elif isinstance(source, np.ndarray):
            yield Image.fromarray(source[..., 0] if source.shape[2:] == (1,) else source)
        else:
            yield source
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"Cannot read {name} as a picture ({error}). Replace or remove it.") from error
