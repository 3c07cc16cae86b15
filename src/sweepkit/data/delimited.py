"""CSV and its relatives, as people save them: every row is kept, or counted, or refused by its line."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from sweepkit.data.cells import name_key
from sweepkit.data.decoding import read_text, text_lines
from sweepkit.data.spelled_numbers import with_plain_numbers
from sweepkit.errors import InputError
from sweepkit.phrases import counted, listed

Line = tuple[int, list[str]]
HEAD_ROWS, FOOTER_ROWS, BATCH_ROWS, SAMPLE_CHARACTERS = 50, 5, 2_000, 100_000
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.I)
_SUMMARY = re.compile(r"\s*(grand )?(total|sum)s?:?\s*", re.I)


@dataclass(frozen=True)
class Hints:
    """What the spec, or the training file, says about a table."""

    names: list[str] = field(default_factory=list)
    """A row that holds one of these is the header."""
    headerless: list[list[str]] = field(default_factory=list)
    """Names for a file with no header; the list as long as its rows is used."""
    expect_header: bool = True
    delimiter: str | None = None
    encoding: str | None = None
    labelled: bool = True
    """Whether rows must have a target. If not, a last row with one cell may be data and is kept."""


def read_delimited(path: Path, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """A frame of strings whose index holds line numbers."""
    text = read_text(path, hints.encoding, notes).replace("\0", "")
    dialect = _dialect("".join(islice(text_lines(text[:SAMPLE_CHARACTERS]), 4 * HEAD_ROWS)), hints.delimiter)
    lines = _lines(text_lines(text), dialect, path)
    head = list(islice(lines, HEAD_ROWS))
    if not head:
        raise InputError(f"{path} is empty.")
    names, start = _header(head, hints, path, notes)
    frame = _frame(_data_rows(chain(head[start:], lines), names, hints, path, notes), names, path)
    return with_plain_numbers(frame, str(dialect.delimiter), path)


def _dialect(sample: str, delimiter: str | None) -> SimpleDialect:
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(delimiter or "", delimiter)
    if delimiter and (len(delimiter) > 1 or delimiter in '"\\\r\n'):
        raise InputError(f"`delimiter` must be one character, such as ';', or `tab`, not {delimiter!r}.")
    # The first of equally good dialects wins. Tab-separated text is often written with no quoting at all.
    dialects = [
        SimpleDialect(between, quote, escape)
        for quote, escape in (('"', ""), ("", ""), ('"', "\\"))
        for between in delimiter or "\t;|,"
        if quote or between == "\t"
    ]
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return max(dialects, key=lambda dialect: scores[dialect].Q or 0)


def _lines(file: Iterable[str], dialect: SimpleDialect, path: Path) -> Iterator[Line]:
    csv.field_size_limit(1 << 30)
    reader, line = csv.reader(file, dialect.to_csv_dialect(), skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark opens a cell but does not close it. "
            'Quote the whole cell, and double any quotation mark inside it ("").'
        ) from error


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell.strip())


def _looks_like_data(cells: list[str]) -> bool:
    sentence = len(cells) == 1 and len(cells[0].split()) > 2
    return sentence or any(_NUMBER.fullmatch(cell) or len(cell) > 100 for cell in cells)


def _header(head: list[Line], hints: Hints, path: Path, notes: list[str]) -> tuple[list[str], int]:
    """The names of the columns, and how many of the first rows are not data."""
    rows = [cells for _, cells in head]
    first, named = _table_start(rows, hints)
    if first:
        notes.append(f"Skipped {counted(first, 'line')} above the table in {path.name}.")
    cells, below = rows[first], rows[first + 1 :]
    stands_out = hints.expect_header or (bool(below) and all(map(_looks_like_data, below)))
    if named or (stands_out and not _looks_like_data(cells)):
        return _header_names(cells, below, hints), first + 1
    if not hints.headerless:
        raise InputError(
            f"{path} seems to have no header: line {head[first][0]} holds {listed(cells, 8)}. "
            f"Name its {counted(len(cells), 'column')} in `data.columns`."
        )
    return _given_names(rows[first:], hints, path), first


def _table_start(rows: list[list[str]], hints: Hints) -> tuple[int, bool]:
    """The first row below any title, and whether it holds a name that is known to be in the header."""
    known, usual = set(map(name_key, hints.names)), _commonest(map(_filled, reversed(rows)))
    full = [
        place
        for place, cells in enumerate(rows)
        if _filled(cells) > usual / 2
        or (_filled(cells) > 1 and len(cells) >= usual and _looks_like_data(cells))
    ]
    matches = {place: len(known.intersection(map(name_key, rows[place]))) for place in full}
    for place in full:
        # A row of data may hold a word like `class` by chance, so one name alone does not always settle it.
        unlike_data = sum(matches.values()) == 1 and not _looks_like_data(rows[place])
        if matches[place] > (0 if unlike_data or (hints.expect_header and place == full[0]) else 1):
            return place, True
    return full[0], False


def _header_names(cells: list[str], below: list[list[str]], hints: Hints) -> list[str]:
    width = max(_width(cells), _commonest(map(_width, below or [cells])))
    names = [" ".join(cell.split()) for cell in cells[:width]]
    if len(names) + 1 == width and all(_width(row) == width for row in below):
        names.insert(0, "")  # R writes no name above its row names.
    if not hints.expect_header and len(given := hints.headerless[0]) == len(names):
        places = {name_key(name): place for place, name in enumerate(given)}
        # `columns` renames a header, but one that has those names in another order speaks for itself.
        if all(places.get(name_key(name), place) == place for place, name in enumerate(names)):
            return given
    return names


def _commonest(counts: Iterable[int]) -> int:
    return Counter(counts).most_common(1)[0][0]


def _given_names(rows: list[list[str]], hints: Hints, path: Path) -> list[str]:
    width = _commonest(map(len, rows))
    for fitting in (max(map(_width, rows)), width):
        for names in hints.headerless:
            if len(names) == fitting:
                return names
    raise InputError(
        f"{path} has {counted(width, 'column')} and no header, but {len(hints.headerless[0])} are named: "
        f"{listed(hints.headerless[0])}. Give one name for each column in `columns`, or add a header."
    )


def _frame(rows: Iterator[Line], names: list[str], path: Path) -> pd.DataFrame:
    batches = []
    while batch := list(islice(rows, BATCH_ROWS)):
        numbers, cells = zip(*batch, strict=True)
        columns = [pa.array(column, pa.large_string()) for column in zip(*cells, strict=True)]
        columns = [pc.if_else(pc.equal(column, ""), None, column) for column in columns]
        batches.append(pa.table([*columns, np.array(numbers)], names=[*map(str, range(len(names))), "line"]))
    if not batches:
        raise InputError(f"{path} has a header but no rows.")
    frame = pa.concat_tables(batches).to_pandas(
        types_mapper={pa.large_string(): pd.StringDtype("pyarrow")}.get
    )
    return frame.set_index("line").set_axis(names, axis=1)


def _data_rows(
    lines: Iterator[Line], names: list[str], hints: Hints, path: Path, notes: list[str]
) -> Iterator[Line]:
    """Rows of the table's width, without repeated headers and footers."""
    width = len(names)
    skipped: list[int] = []
    short: list[int] = []
    for line, cells in _above_footer(lines, width, hints.labelled, skipped):
        if len(cells) != width:
            if _width(cells) > width:
                raise InputError(
                    f"{path}, line {line}: {_width(cells)} cells, but the table has {counted(width, 'column')} "
                    f"({listed(names, 8)}). Quote cells that hold the delimiter, or set `data.delimiter`."
                )
            short += [line] * (len(cells) < width)
            cells = (cells + [""] * width)[:width]
        if width > 1 and cells[-1] == names[-1] and cells[1:] == names[1:] and cells[0].endswith(names[0]):
            skipped.append(line)
        else:
            yield line, cells
    reasons = {"skipped as a header, total or remark": skipped, "short, and filled with empty cells": short}
    for reason, found in reasons.items():
        if found:
            notes.append(
                f"In {path.name}, {counted(len(found), 'line')} {reason}: {listed(sorted(found), 5)}."
            )


def _above_footer(lines: Iterator[Line], width: int, remarks: bool, skipped: list[int]) -> Iterator[Line]:
    last = deque(islice(lines, FOOTER_ROWS))
    for line in lines:
        last.append(line)
        yield last.popleft()
    while len(last) > 1 and _is_footer(last[-1][1], last[0][1], width, remarks):
        skipped.append(last.pop()[0])
    yield from last


def _is_footer(cells: list[str], data: list[str], width: int, remarks: bool) -> bool:
    """`data` is a row from further up: a footer differs from it."""
    if _SUMMARY.fullmatch(cells[0]) and width > 1:
        sums = [cell for cell in cells[1:] if cell.strip()]
        return (
            bool(sums) and all(_looks_like_data([cell]) for cell in sums) and not _SUMMARY.fullmatch(data[0])
        )
    alone = _width(cells) == 1 and (width > 2 or len(cells) < width) and _width(data) > 1
    return remarks and alone and not _NUMBER.fullmatch(cells[0])
