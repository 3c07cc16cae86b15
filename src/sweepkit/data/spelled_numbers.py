"""Numbers as people and spreadsheets write them: `1.234,5`, `$1,200`, `12 %`, `(3.5)`."""

from pathlib import Path

import numpy as np
import pandas as pd

from sweepkit.data.cells import parse_numbers, place, plain_numbers, sample, strings
from sweepkit.errors import InputError

_GAPS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_ORNAMENTS = "^['=]|\"| *[$€£¥₹%] *"
_NUMBER = {
    point: (
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{_GAPS}{group}][0-9]{{3}})+)(?:[{point}][0-9]*)?|[{point}][0-9]+)"
        r"(?:e[-+]?[0-9]+)?"
    )
    for point, group in (".,", ",.")
}
"""A pattern for each decimal point."""


def with_plain_numbers(frame: pd.DataFrame, delimiter: str, path: Path | str) -> pd.DataFrame:
    """Rewrite the columns of such numbers in the plain form.

    `1,234` is settled by the other cells of its column, else by the other columns, else by the delimiter.
    """
    points = [_decimal_points(column) for _, column in frame.items()]
    certain = {found for found in points if len(found) == 1}
    usual = certain.pop() if len(certain) == 1 else ""
    frame = frame.copy(deep=False)
    for position, found in enumerate(points):
        column, point = frame.iloc[:, position], found if len(found) == 1 else usual
        if found and (point == "," or parse_numbers(column)[1].any()):
            frame.isetitem(position, _rewritten(column, point or _by_delimiter(column, delimiter, path)))
    return frame


def _bare(column: pd.Series) -> pd.Series:
    cells = strings(column).str.normalize("NFKC").str.lower().str.replace("\N{MINUS SIGN}", "-")
    cells = cells.str.replace(_ORNAMENTS, "", regex=True)
    return cells.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(
        r"^(.*[0-9])-$", r"-\1", regex=True
    )


def _decimal_points(column: pd.Series) -> str:
    """Which of `.` and `,` can be this column's decimal point; neither if it does not hold numbers."""
    if (values := plain_numbers(column)) is not None:
        fractions = column.dtype.kind not in "iuf" and (values > np.floor(values)).any()
        if not fractions or not strings(column.dropna().head(100)).str.fullmatch(_NUMBER[","]).all():
            return "." if fractions else ""
    few = _bare(sample(column))
    if not len(few) or (few.str.fullmatch(_NUMBER["."]) | few.str.fullmatch(_NUMBER[","])).mean() < 0.9:
        return ""
    cells = _bare(column.drop_duplicates())
    fits = {point: cells.str.fullmatch(pattern).sum() for point, pattern in _NUMBER.items()}
    return "".join(point for point in fits if fits[point] == max(fits.values()))


def _by_delimiter(column: pd.Series, delimiter: str, path: Path | str) -> str:
    commas = strings(column).str.contains(",").to_numpy(bool)
    if commas.any() and delimiter not in (",", ";"):
        raise InputError(
            f"In {path}, {place(column, commas)}, where the comma could mark decimals or thousands. "
            "Write numbers with a decimal point and no thousands separator."
        )
    return "," if commas.any() and delimiter == ";" else "."


def _rewritten(column: pd.Series, point: str) -> pd.Series:
    """A cell that cannot be read with this decimal point is read with the other."""
    cells, column = _bare(column), strings(column)
    for mark in sorted(".,", key=point.__eq__):
        plain = cells.str.replace(f"[{_GAPS}{'.,'.replace(mark, '')}]", "", regex=True).str.replace(",", ".")
        column = plain.where(cells.str.fullmatch(_NUMBER[mark]), column)
    return column
