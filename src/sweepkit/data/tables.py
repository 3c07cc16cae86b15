"""Tables of any format, and the rows that they hold."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sweepkit.data import cells, roles
from sweepkit.data.decoding import inner_suffix, read_text, text_lines, unpacked
from sweepkit.data.delimited import Hints, read_delimited
from sweepkit.data.prepared import Array
from sweepkit.data.rows import Dataset, Labels, Reading, Rows, counted, hashes, listed
from sweepkit.data.words import tokenise
from sweepkit.errors import InputError
from sweepkit.spec.settings import Data, Source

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
        frame = cells.with_plain_numbers(_read_json(path, hints.encoding), "", path)
    else:
        frame = read_delimited(path, hints, notes)
    if frame.empty:
        raise InputError(f"{path} has no rows.")
    return _with_usable_names(frame, path)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with unpacked(path) as file:
            frame = pd.read_parquet(file, dtype_backend="pyarrow")
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"{path} is not a whole Parquet file ({error}).") from error
    return frame.reset_index(drop=not any(frame.index.names))


def _read_json(path: Path, encoding: str | None) -> pd.DataFrame:
    """One object a line, or a list of objects."""
    text = read_text(path, encoding).lstrip()
    lines = [text] if text.startswith("[") else text_lines(text)
    records = []
    for number, line in enumerate(lines, 1):
        try:
            found = json.loads(line) if line.strip() else []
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


def table_dataset(data: Data, reading: Reading) -> Dataset:
    frame = read_table(Path(data.source), _hints(data), reading.notes)
    text = _column(frame, data.text, "text")
    target = _column(frame, data.target, "target") or roles.find_target(frame, text, data.source)
    if text == target:
        raise InputError(f"`data.text` and `data.target` both name {target}. They must be different columns.")
    order_by = _column(frame, data.order_by, "order_by")
    others = frame.drop(columns=[target, *filter(None, [text, order_by])])
    identifiers = roles.find_identifiers(others)
    no_group = (data.group or "").lower() == "none" and not cells.find_column(frame, "none")
    group = None if no_group else _column(frame, data.group, "group")
    if not (data.group or order_by) and (group := roles.find_group(frame, identifiers)):
        reading.notes.append(
            f"`{group}` looks like an identifier whose values repeat, so rows that share one stay on one side "
            "of the split; `data.group: none` turns that off."
        )
    text = text or roles.find_text(others[[name for name in offered_columns(frame, data) if name in others]])
    if text:
        _check_text_alone(frame, data, {text, target, group, order_by}, reading.notes)
    layout = {
        "columns": list(frame.columns),
        "target": target,
        "text": text,
        "group": group,
        "order_by": order_by,
    }
    layout |= {"header": not data.columns, "encoding": data.encoding, "delimiter": data.delimiter}
    rows = _rows(frame, layout, data.source, reading)
    return Dataset(None if text else "features", {"train": rows}, target, layout, identifiers)


def held_out_table(source: Source, data: Data, main: Dataset, reading: Reading) -> Rows:
    """A validation or test file takes what it does not say from the training file."""
    layout = main.layout
    if not layout:
        return table_dataset(Data(**source.model_dump(), group="none"), reading).parts["train"]
    hints = _hints(source) if source.columns else hints_like(layout)
    hints = replace(
        hints,
        names=[*hints.names, *filter(None, [source.target, source.text])],
        delimiter=source.delimiter or data.delimiter,
        encoding=source.encoding or data.encoding,
    )
    frame = read_table(Path(source.source), hints, reading.notes)
    wanted = {
        "target": source.target or layout["target"],
        "text": layout["text"] and (source.text or layout["text"]),
    }
    found = {
        role: name and cells.needed_columns(frame, [name], source.source)[0] for role, name in wanted.items()
    }
    group = layout["group"] and cells.find_column(frame, layout["group"])
    return _rows(frame, {**found, "group": group, "order_by": None}, source.source, reading)


def hints_like(layout: dict[str, Any]) -> Hints:
    """For another file with the training file's columns, with or without its header or its target."""
    columns = layout["columns"]
    headerless = [columns, [name for name in columns if name != layout["target"]]]
    return Hints(columns, headerless, layout["header"], layout["delimiter"], layout["encoding"])


def offered_columns(frame: pd.DataFrame, data: Data) -> list[str]:
    """The columns that `features` and `ignore` leave."""
    ignored = cells.needed_columns(frame, data.ignore, "`data.ignore`")
    chosen = cells.needed_columns(frame, data.features or list(frame.columns), "`data.features`")
    return [name for name in dict.fromkeys(chosen) if name not in ignored]


def identify_copies(dataset: Dataset) -> None:
    """Hash rows on every column that all parts have, so that the split does not move with `features`."""
    frames = [rows.x for rows in dataset.parts.values()]
    skipped = {dataset.target, dataset.layout["group"], *dataset.identifiers}
    shared = [name for name in frames[0].columns if all(cells.find_column(frame, name) for frame in frames)]
    numeric = {name: cells.holds_numbers(frames[0][name]) for name in shared if name not in skipped}
    for part, rows in dataset.parts.items():
        columns = {name: rows.x[cells.find_column(rows.x, name)] for name in numeric}
        values = {
            name: cells.parse_numbers(one)[0] if numeric[name] else _hashed(one)
            for name, one in columns.items()
        }
        if values:
            identity = pd.util.hash_pandas_object(pd.DataFrame(values), index=False).to_numpy()
            dataset.parts[part] = replace(rows, identity=identity)


def _hints(source: Source) -> Hints:
    names = [*filter(None, [source.target, source.text])] or [*roles.TARGET_NAMES, *roles.TEXT_NAMES]
    headerless = [source.columns] if source.columns else []
    return Hints(source.columns or names, headerless, not source.columns, source.delimiter, source.encoding)


def _column(frame: pd.DataFrame, name: str | None, key: str) -> str | None:
    return cells.needed_columns(frame, [name], f"`data.{key}`")[0] if name else None


def _check_text_alone(frame: pd.DataFrame, data: Data, used: set[str | None], notes: list[str]) -> None:
    unused = [name for name in offered_columns(frame, data) if name not in used]
    if unused and data.features:
        raise InputError("A model reads either `data.text` or `data.features`, not both. Remove one of them.")
    if unused:
        notes.append(f"The model reads the text alone, and not: {listed(unused)}.")


def _rows(frame: pd.DataFrame, layout: dict[str, Any], source: str, reading: Reading) -> Rows:
    labels = _labels(frame[layout["target"]], source)
    groups = _groups(frame[layout["group"]], source) if layout["group"] else None
    order = cells.moments(frame[layout["order_by"]]) if layout["order_by"] else None
    if not layout["text"]:
        return Rows(frame, labels, np.arange(len(frame)), groups, order)
    texts = cells.strings(frame[layout["text"]])
    batches = (texts.iloc[start : start + 20_000].tolist() for start in range(0, len(texts), 20_000))
    corpus, identity = tokenise((text for batch in batches for text in batch), len(texts), reading.progress)
    if wordless := np.count_nonzero(np.diff(corpus.offsets) == 0):
        reading.notes.append(f"{Path(source).name} has {counted(int(wordless), 'text')} with no words.")
    return Rows(corpus, labels, identity, groups, order)


def _hashed(column: pd.Series) -> Array:
    values = cells.categories(column)
    hashed: Array = hashes(value.encode() for value in values.values)[values.codes]
    return hashed


def _groups(column: pd.Series, source: str) -> Array:
    """A row with an empty cell belongs to no group, so it is one of its own."""
    groups = _hashed(column)
    alone = np.flatnonzero(groups == hashes([b""])[0])
    groups[alone] = hashes(f"{source} {row}".encode() for row in alone)
    return groups


def _labels(column: pd.Series, source: str) -> Labels:
    codes, spellings = pd.factorize(cells.strings(column))
    values, odd = cells.parse_numbers(pd.Series(spellings))
    numeric = odd.mean() < 0.1 and not np.isnan(values).all()
    lowered = spellings.str.lower()
    # NA is how R writes a missing label, unless it stands among codes such as EU.
    unknown = ["na"] if spellings.str.fullmatch("[A-Z]{2,4}").sum() == 1 else []
    empty = (~np.isfinite(values) & ~odd if numeric else lowered.isin(cells.MISSING + unknown))[codes]
    if empty.any():
        raise InputError(
            f"In {source}, the target is empty or not finite in {counted(int(empty.sum()))}: "
            f"{cells.place(column, empty)}. Fill those cells, or remove the rows."
        )
    if pd.api.types.infer_dtype(column) == "boolean":
        return Labels((lowered == "true").tolist(), codes)
    if odd.any() or spellings.str.fullmatch(r"0\d+").any():
        return Labels(spellings.tolist(), codes)
    whole = spellings.str.fullmatch(r"[-+]?\d+").all()
    return Labels(list(map(int, spellings)) if whole else values.tolist(), codes)
