"""CSV and its relatives, as people save them: every row is kept, or counted, or refused by its line."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from clevercsv.consistency import ConsistencyDetector
from clevercsv.dialect import SimpleDialect

from sweepkit.data.cells import STRING, name_key, with_plain_numbers
from sweepkit.data.decoding import read_text, text_lines
from sweepkit.data.rows import counted, listed
from sweepkit.errors import InputError

Line = tuple[int, list[str]]
HEAD_ROWS, BATCH_ROWS, SAMPLE_CHARACTERS = 50, 20_000, 200_000
_NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?\s*", re.I)
_SUMMARY = re.compile(r"\s*(grand )?(total|sum|average|mean)s?:?\s*", re.I)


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


def read_delimited(path: Path, hints: Hints, notes: list[str]) -> pd.DataFrame:
    """A frame of strings whose index holds line numbers."""
    text = read_text(path, hints.encoding, notes).replace("\0", "")
    dialect = _dialect("".join(islice(text_lines(text[:SAMPLE_CHARACTERS]), 4 * HEAD_ROWS)), hints.delimiter)
    lines = _lines(text_lines(text), dialect, path)
    head = list(islice(lines, HEAD_ROWS))
    if not head:
        raise InputError(f"{path} is empty.")
    names, start = _header(head, hints, path, notes)
    return with_plain_numbers(
        _frame(chain(head[start:], lines), names, path, notes), str(dialect.delimiter), path
    )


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
    return any(_NUMBER.fullmatch(cell) or len(cell) > 100 for cell in cells)


def _header(head: list[Line], hints: Hints, path: Path, notes: list[str]) -> tuple[list[str], int]:
    """The names of the columns, and how many of the first rows are not data."""
    rows, known = [cells for _, cells in head], set(map(name_key, hints.names))
    usual = Counter(map(_filled, reversed(rows))).most_common(1)[0][0]
    full = [place for place, cells in enumerate(rows) if _filled(cells) > usual / 2]
    named = [place for place in full if _is_named(rows[place], known, strictly=place != full[0])]
    first = (named or full)[0]
    if first:
        notes.append(f"Skipped {counted(first, 'line')} above the table in {path.name}.")
    cells, below = rows[first], rows[first + 1 :]
    if hints.headerless and not hints.expect_header and not named:
        renamed = bool(below) and not _looks_like_data(cells) and all(map(_looks_like_data, below))
        if renamed:
            notes.append(f"Line {head[first][0]} of {path.name} is a header; `columns` replaces its names.")
        return _given_names(rows[first:], hints, path), first + renamed
    if named or not _looks_like_data(cells):
        width = max(_width(cells), Counter(map(_width, rows[first:])).most_common(1)[0][0])
        names = [" ".join(cell.split()) for cell in cells[:width]]
        if len(names) < width and not hints.expect_header:
            return _given_names(below, hints, path), first + 1
        if (
            not hints.expect_header
            and not set(map(name_key, names)) >= known
            and len(names) == len(hints.headerless[0])
            and not set(map(name_key, names)) <= known
        ):
            return hints.headerless[0], first + 1
        # R writes no name above its row names.
        return [""] * (
            width - len(names) == 1 and all(_width(row) == width for row in below)
        ) + names, first + 1
    if not hints.headerless:
        raise InputError(
            f"{path} seems to have no header: line {head[first][0]} holds {listed(cells, 8)}. "
            f"Name its {counted(len(cells), 'column')} in `data.columns`."
        )
    return _given_names(rows[first:], hints, path), first


def _is_named(cells: list[str], known: set[str], strictly: bool) -> bool:
    """A data row may hold a word like `class` or `y` by chance, so a name alone does not always settle it."""
    keys = [name_key(cell) for cell in cells if cell.strip()]
    matches = known.intersection(keys)
    if len(matches) > 1:
        return True
    return bool(matches) and len(set(keys)) == len(keys) and not (strictly and _looks_like_data(cells))


def _given_names(rows: list[list[str]], hints: Hints, path: Path) -> list[str]:
    width = Counter(map(len, rows)).most_common(1)[0][0]
    for fitting in (width, max(map(_width, rows))):
        for names in hints.headerless:
            if len(names) == fitting:
                return names
    raise InputError(
        f"{path} has {counted(width, 'column')} and no header, but {len(hints.headerless[0])} are named: "
        f"{listed(hints.headerless[0])}. Give one name for each column in `columns`, or add a header."
    )


def _frame(lines: Iterator[Line], names: list[str], path: Path, notes: list[str]) -> pd.DataFrame:
    batches = []
    skipped: list[int] = []
    rows = _even_rows(lines, names, path, skipped)
    while batch := list(islice(rows, BATCH_ROWS)):
        numbers, cells = zip(*batch, strict=True)
        batches.append(pd.DataFrame(list(cells), index=pd.Index(numbers, name="line"), dtype=STRING))
    if not batches:
        raise InputError(f"{path} has a header but no rows.")
    frame = pd.concat(batches).set_axis(names, axis=1)
    while len(frame) > 1 and _is_footer(frame.iloc[-1].tolist(), frame.iloc[:-1, 0]):
        skipped.append(frame.index[-1])
        frame = frame.iloc[:-1]
    if skipped:
        notes.append(
            f"Skipped {counted(len(skipped), 'line')} of {path.name} with a header, total or remark "
            f"in place of data: {listed(sorted(skipped), 5)}."
        )
    return frame


def _even_rows(lines: Iterator[Line], names: list[str], path: Path, skipped: list[int]) -> Iterator[Line]:
    width = len(names)
    for line, cells in lines:
        if len(cells) != width:
            if _width(cells) > width:
                raise InputError(
                    f"{path}, line {line}: {_width(cells)} cells, but the table has {counted(width, 'column')} "
                    f"({listed(names, 8)}). Quote cells that hold the delimiter, or set `data.delimiter`."
                )
            cells = (cells + [""] * width)[:width]
        if width > 1 and cells[-1] == names[-1] and cells[1:] == names[1:] and cells[0].endswith(names[0]):
            skipped.append(line)
        else:
            yield line, cells


def _is_footer(cells: list[str], above: pd.Series) -> bool:
    if _SUMMARY.fullmatch(cells[0]):
        return (
            len(cells) > 1
            and not (above == cells[0]).any()
            and all(map(_NUMBER.fullmatch, filter(None, cells[1:])))
        )
    return len(cells) > 2 and _filled(cells) == 1 and not _NUMBER.fullmatch("".join(cells))
