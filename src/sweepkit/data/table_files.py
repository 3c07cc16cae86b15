"""A table file of any format, read into a DataFrame."""

import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa

from sweepkit.data import cells
from sweepkit.data.decoding import inner_suffix, read_text, text_lines, unpacked
from sweepkit.data.delimited import Hints, read_delimited
from sweepkit.data.spelled_numbers import with_plain_numbers
from sweepkit.errors import InputError
from sweepkit.phrases import listed

NOT_TABLES = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "Save the sheet as CSV."),
    **dict.fromkeys(
        (".npy", ".pkl", ".pickle", ".h5"), "Use numpy.savez to save x_train and y_train in an .npz file."
    ),
    **dict.fromkeys((".tar", ".tgz"), "Unpack it, and name the file or folder to use."),
}


def read_table(path: Path, hints: Hints, notes: list[str]) -> pd.DataFrame:
    suffix = inner_suffix(path)
    if suffix in NOT_TABLES:
        raise InputError(f"Cannot read {path} as a table. {NOT_TABLES[suffix]}")
    if suffix in (".parquet", ".pq"):
        frame = _read_parquet(path)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        frame = with_plain_numbers(_read_json(path, hints.encoding), "", path)
    else:
        frame = read_delimited(path, hints, notes)
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    return _with_usable_names(frame, path)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with unpacked(path) as file:
            frame = pd.read_parquet(file)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}).") from error
    return frame.reset_index(drop=not any(frame.index.names))


def _read_json(path: Path, encoding: str | None) -> pd.DataFrame:
    """One object a line, or a list of objects."""
    text = read_text(path, encoding)
    lines = [text] if text.lstrip().startswith("[") else text_lines(text)
    records = []
    for number, line in enumerate(lines, 1):
        try:
            found = json.loads(line.rstrip()) if line.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {number + error.lineno - 1}: {error.msg}. Give one JSON object a line."
            ) from error
        records += found if isinstance(found, list) else [found]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} must hold one JSON object a row, with the columns as its keys.")
    return pd.DataFrame(records, dtype=object)


def _with_usable_names(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    names = [str(name).strip() for name in frame.columns]
    kept = [
        place for place, name in enumerate(names) if name or (cells.strings(frame.iloc[:, place]) != "").any()
    ]
    names = [names[place] or f"Unnamed: {count}" for count, place in enumerate(kept)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{path} has more than one column named {listed(twice)}. Rename them, or set `data.columns`."
        )
    return frame.iloc[:, kept].set_axis(names, axis=1)
