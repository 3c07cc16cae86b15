"""Raw rows for a trained model: what a caller passes, and the files that `sweep predict` is given."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sweepkit.data.arrays import load_arrays
from sweepkit.data.decoding import inner_suffix, read_text, text_lines
from sweepkit.data.prepared import Array
from sweepkit.data.rows import Layout
from sweepkit.data.sources import PICTURE_SUFFIXES, Form, files_under
from sweepkit.errors import InputError
from sweepkit.phrases import listed

if TYPE_CHECKING:
    import pandas as pd

PLAIN_TEXT = Layout(["text", "label"], "label", "text")
"""How a table is read for a model that was trained on a folder of texts or a named set."""


def as_table(raw: Any) -> "pd.DataFrame":
    """From a DataFrame, a list of dicts, a dict of columns, or one dict of cells."""
    import pandas as pd

    from sweepkit.data.spelled_numbers import with_plain_numbers

    if isinstance(raw, Mapping) and not any(map(np.ndim, raw.values())):
        raw = [raw]
    if not _is_table(raw):
        raise InputError(
            "This model reads a table. Give a file, a DataFrame, a list of dicts or a dict of columns."
        )
    try:
        frame = raw if isinstance(raw, pd.DataFrame) else pd.DataFrame(raw, dtype=object)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"These rows do not make a table: {error}.") from error
    return with_plain_numbers(frame, "", "the rows")


def as_texts(raw: Any, layout: Layout) -> list[str]:
    if _is_table(raw):
        frame = as_table(raw)
        return _text_column(frame.set_axis([layout.text], axis=1) if frame.shape[1] == 1 else frame, layout)
    texts = list(raw) if np.iterable(raw) and not isinstance(raw, str) else [raw]
    if odd := [
        text for text in texts if not isinstance(text, str) and text is not None and text is not np.nan
    ]:
        raise InputError(f"This model reads texts, but was given a {type(odd[0]).__name__}.")
    return [text if isinstance(text, str) else "" for text in texts]


def _text_column(frame: "pd.DataFrame", layout: Layout) -> list[str]:
    from sweepkit.data import cells

    [name] = cells.needed_columns(frame, [str(layout.text)], "The model")
    return list(cells.strings(frame[name]))


def as_array(raw: Any, shape: tuple[int, ...]) -> Array:
    """One row alone is taken as a batch of one."""
    try:
        x = np.atleast_1d(raw)
    except ValueError as error:
        raise InputError(f"Each row must have shape {shape}, but these differ from each other.") from error
    return x[None] if x.shape in (shape, shape[:-1] if shape[1:] and shape[-1] == 1 else None) else x


def as_token_ids(raw: Any) -> Array:
    """Rows may differ in length, and need no padding."""
    if (
        isinstance(raw, list | tuple)
        and raw
        and all(isinstance(row, list | tuple | np.ndarray) for row in raw)
    ):
        width = max(1, *map(len, raw))
        return np.array([[*row, *[0] * (width - len(row))] for row in raw])
    return np.atleast_2d(raw)


def as_pictures(raw: Any, shape: tuple[int, ...]) -> Array:
    """Pictures of another size are resized."""
    items = [raw] if _is_picture(raw) else raw
    if not (isinstance(items, list | tuple) and any(map(_is_picture, items))):
        items = as_array(items, shape)
        if items.dtype != np.uint8 or items.ndim not in (3, 4) or (*items.shape[1:], 1)[:3] == shape:
            return np.asarray(items)
        items = items[None] if items.ndim == 3 and items.shape[2] <= 4 else items
    from sweepkit.data.pictures import decode

    return np.array([decode(item, shape) for item in items], np.uint8).reshape(-1, *shape)


def _is_picture(item: Any) -> bool:
    return isinstance(item, str | Path) or hasattr(item, "getbands")


def _is_table(raw: Any) -> bool:
    if isinstance(raw, list | tuple):
        return bool(raw) and isinstance(raw[0], Mapping)
    return isinstance(raw, Mapping) or hasattr(raw, "columns")


def files_of(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    files = (
        [file for file in files_under(path) if file.suffix.lower() in suffixes] if path.is_dir() else [path]
    )
    if not files:
        raise InputError(f"{path} holds no file that this model reads ({', '.join(suffixes)}).")
    return files


def read_lines(path: Path, layout: Layout) -> list[str]:
    """A blank line is a text too, so that answers line up with the file."""
    lines = [line.strip() for line in text_lines(read_text(path, layout.encoding).rstrip())]
    if not lines:
        raise InputError(f"{path} is empty.")
    return lines


def read_rows(path: Path, layout: Layout, notes: list[str]) -> "pd.DataFrame":
    from sweepkit.data.table_files import read_table
    from sweepkit.data.tables import hints_like

    return read_table(path, replace(hints_like(layout), labelled=False), notes)


def read_array(path: Path) -> Array:
    if path.suffix.lower() == ".npy":
        try:
            return np.asarray(np.load(path, mmap_mode="r"))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(
                f"Cannot read {path} ({error}). Save an array of numbers with numpy.save."
            ) from error
    if path.suffix.lower() != ".npz":
        raise InputError(f"This model was trained on arrays. Give an .npz or .npy file, not {path.name}.")
    arrays = load_arrays(path, wanted=("",))
    for name in ("x", "x_test", "x_val", "x_train", *(arrays if len(arrays) == 1 else ())):
        if name in arrays:
            return arrays[name]
    raise InputError(f"{path} needs an array named x or x_test. It holds: {listed(arrays)}.")


def read_raw(path: Path, origin: Form, layout: Layout, notes: list[str]) -> Any:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if origin == "pictures" and path.suffix.lower() not in (".npz", ".npy"):
        return files_of(path, PICTURE_SUFFIXES)
    if origin in ("pictures", "arrays"):
        return read_array(path)
    if origin == "table":
        return read_rows(path, layout, notes)
    if path.is_dir():
        return [read_text(file, layout.encoding) for file in files_of(path, (".txt",))]
    if inner_suffix(path) == ".txt":
        return read_lines(path, layout)
    frame = read_rows(path, layout, notes)
    _text_column(frame, layout)  # Refuses a table that lacks it.
    return frame
