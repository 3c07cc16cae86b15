"""CSV that a spreadsheet opens without running any of it."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, TextIO

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_csv(file: TextIO, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write to a file opened with `newline=""`. The columns are the rows' keys, in order of first use."""
    rows = list(rows)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    # The default line ending stays: it is what makes the writer quote a cell with a carriage return in it.
    writer = csv.writer(file)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
