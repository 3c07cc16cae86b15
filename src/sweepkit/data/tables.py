"""From a table to rows: its labels, its groups, and either its text or its other columns."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from sweepkit.data import cells, roles
from sweepkit.data.delimited import Hints
from sweepkit.data.prepared import Array
from sweepkit.data.rows import Dataset, Labels, Layout, Reader, Rows, hashes
from sweepkit.data.table_files import read_table
from sweepkit.data.words import tokenise
from sweepkit.errors import InputError
from sweepkit.phrases import counted, listed
from sweepkit.spec.settings import Data, Source


def table_dataset(data: Data, reader: Reader) -> Dataset:
    frame = read_table(Path(data.source), _hints(data), reader.notes)
    text = _column(frame, data.text, "text")
    target = _column(frame, data.target, "target") or roles.find_target(frame, text, data.source)
    if text == target:
        raise InputError(f"`data.text` and `data.target` both name {target}. They must be different columns.")
    order_by = _column(frame, data.order_by, "order_by")
    others = frame.drop(columns=[target, *filter(None, [text, order_by])])
    identifiers = roles.find_identifiers(others)
    group = _group(frame, identifiers, data, reader.notes)
    text = text or roles.find_text(others[[name for name in offered_columns(frame, data) if name in others]])
    if text:
        _check_text_alone(frame, data, {text, target, group, order_by}, reader.notes)
    columns = list(frame.columns)
    layout = Layout(columns, target, text, group, order_by, not data.columns, data.delimiter, data.encoding)
    rows = _rows(frame, layout, data.source, reader)
    return Dataset(None if text else "features", {"train": rows}, layout, identifiers)


def held_out_table(source: Source, layout: Layout | None, reader: Reader) -> Rows:
    """A validation or test file takes what it does not say from the training file."""
    if layout is None:
        return table_dataset(Data(**source.model_dump(), group="none"), reader).parts["train"]
    target, text = source.target or layout.target, layout.text and (source.text or layout.text)
    own_names = source.columns or (target, text) != (layout.target, layout.text)
    hints = replace(
        _hints(source) if own_names else hints_like(layout),
        delimiter=source.delimiter or layout.delimiter,
        encoding=source.encoding or layout.encoding,
    )
    frame = read_table(Path(source.source), hints, reader.notes)
    found = cells.needed_columns(frame, [target, text] if text else [target], source.source)
    group = layout.group and cells.find_column(frame, layout.group)
    return _rows(frame, Layout([], found[0], text and found[1], group), source.source, reader)


def hints_like(layout: Layout) -> Hints:
    """For another file with the training file's columns, with or without its header or its target."""
    headerless = [layout.columns, [name for name in layout.columns if name != layout.target]]
    return Hints(layout.columns, headerless, layout.header, layout.delimiter, layout.encoding)


def offered_columns(frame: pd.DataFrame, data: Data) -> list[str]:
    """The columns that `features` and `ignore` leave."""
    ignored = cells.needed_columns(frame, data.ignore, "`data.ignore`")
    chosen = cells.needed_columns(frame, data.features or list(frame.columns), "`data.features`")
    return [name for name in dict.fromkeys(chosen) if name not in ignored]


def identify_copies(dataset: Dataset, layout: Layout) -> None:
    """Hash rows on every column that all parts have, so that the split does not move with `features`."""
    frames = [rows.x for rows in dataset.parts.values()]
    skipped = {layout.target, layout.group, *dataset.identifiers}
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
    names = [*filter(None, [source.target, source.text])] or [
        name for name in roles.TARGET_NAMES + roles.TEXT_NAMES if name != "y"
    ]
    headerless = [source.columns] if source.columns else []
    return Hints(source.columns or names, headerless, not source.columns, source.delimiter, source.encoding)


def _column(frame: pd.DataFrame, name: str | None, key: str) -> str | None:
    return cells.needed_columns(frame, [name], f"`data.{key}`")[0] if name else None


def _group(frame: pd.DataFrame, identifiers: list[str], data: Data, notes: list[str]) -> str | None:
    if data.group or data.order_by:
        turned_off = (data.group or "").lower() == "none" and not cells.find_column(frame, "none")
        return None if turned_off else _column(frame, data.group, "group")
    if group := roles.find_group(frame, identifiers):
        notes.append(
            f"`{group}` looks like an identifier whose values repeat, so rows that share one stay on one side "
            "of the split; `data.group: none` turns that off."
        )
    return group


def _check_text_alone(frame: pd.DataFrame, data: Data, used: set[str | None], notes: list[str]) -> None:
    unused = [name for name in offered_columns(frame, data) if name not in used]
    if unused and data.features:
        raise InputError("A model reads either `data.text` or `data.features`, not both. Remove one of them.")
    if unused:
        notes.append(f"The model reads the text alone, and not: {listed(unused)}.")


def _rows(frame: pd.DataFrame, layout: Layout, source: str, reader: Reader) -> Rows:
    labels = _labels(frame[layout.target], source)
    groups = _groups(frame[layout.group], source) if layout.group else None
    order = cells.moments(frame[layout.order_by]) if layout.order_by else None
    if not layout.text:
        return Rows(frame, labels, np.arange(len(frame)), groups, order)
    texts = cells.strings(frame[layout.text])
    batches = (texts.iloc[start : start + 20_000].tolist() for start in range(0, len(texts), 20_000))
    corpus, identity = tokenise((text for batch in batches for text in batch), len(texts), reader.progress)
    if wordless := np.count_nonzero(np.diff(corpus.offsets) == 0):
        reader.notes.append(f"{Path(source).name} has {counted(int(wordless), 'text')} with no words.")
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
