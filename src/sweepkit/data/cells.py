"""What the cells of a column mean: nothing, a number, a date or a category."""

import re
import unicodedata
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa

from sweepkit.data.prepared import Array
from sweepkit.data.rows import Labels
from sweepkit.data.target import label_key
from sweepkit.errors import InputError
from sweepkit.phrases import listed

STRING = "string[pyarrow]"
SAMPLE = 2000
MISSING = ["", "?", "n/a", "nan", "null", "#n/a", "\\n", "<na>"]
MISSING_NUMBER = [
    *MISSING, "na", "n.a.", "none", "nil", "missing", "unknown", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}",
    "#value!", "#div/0!", "#num!", "#ref!",
]  # fmt: skip

_PLAIN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|[-+]?inf(?:inity)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_DAY_AND_MONTH = r"(\d\d?)[-/.](\d\d?)[-/.](?:\d{4}|\d\d)\b"
_DATE = (
    r"(?:19|20)\d\d-[01]\d|(?:[12]\d{3}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2})(?:[ t,z+].{0,30})?"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?[-. ]+{_MONTH}|{_MONTH}\.?[- ]+\d+)\b.{{0,35}}"
)


def name_key(name: object) -> str:
    """Equal for `Fixed Acidity`, ` fixed acidity` and `fixed_acidity`."""
    return re.sub(r"[\s_\ufeff\u200b]+", "", unicodedata.normalize("NFKC", str(name))).casefold()


def find_column(frame: pd.DataFrame, name: str) -> str | None:
    if name in frame.columns:
        return name
    return next((str(column) for column in frame.columns if name_key(column) == name_key(name)), None)


def needed_columns(frame: pd.DataFrame, names: list[str], who: str) -> list[str]:
    """The frame's own spelling of each name."""
    found = {name: find_column(frame, name) for name in names}
    if missing := [name for name in names if found[name] is None]:
        raise InputError(
            f"{who} needs the {'column' if len(missing) == 1 else 'columns'} {listed(missing)}, "
            f"but the columns are: {listed(frame.columns, 60)}."
        )
    return [str(found[name]) for name in names]


def place(column: pd.Series, wrong: Array) -> str:
    """Where the first wrong cell is, and what it holds."""
    first = int(np.argmax(wrong))
    where = f"line {column.index[first]}" if column.index.name == "line" else f"row {first + 1}"
    return f"`{column.name}` holds {strings(column.iloc[[first]]).iloc[0][:40]!r} in {where}"


def strings(column: pd.Series) -> pd.Series:
    return column.astype(STRING).fillna("").str.strip()


def plain_numbers(column: pd.Series) -> Array | None:
    """The quick case: every cell is a number as a program would write it."""
    values: Array
    if column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
        return values
    cells = pa.array((column if isinstance(column.dtype, pd.StringDtype) else column.astype(STRING)).array)
    try:
        cells[:100].cast(pa.float64())  # Failing on a whole column of words is slow.
        values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    return values


def parse_numbers(column: pd.Series) -> tuple[Array, Array]:
    """Each cell's number or NaN, and a mask of the cells that are neither a number nor missing."""
    if (values := plain_numbers(column)) is not None:
        return values, np.zeros(len(column), bool)
    cells = strings(column).str.lower()
    plain = cells.str.fullmatch(f"(?:{_PLAIN})").to_numpy(bool)
    values = cells.where(plain).astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    return values, ~plain & ~cells.isin(MISSING_NUMBER).to_numpy(bool)


def numbers(column: pd.Series) -> Array:
    values, odd = parse_numbers(column)
    if (wrong := odd | (np.abs(values) > np.finfo(np.float32).max)).any():
        raise InputError(
            f"{place(column, wrong)}, where a finite number belongs. "
            "Correct or empty that cell, or list the column under `data.ignore`."
        )
    return values


def sample(column: pd.Series) -> pd.Series:
    """Lower-case cells that are not missing, from all over the column."""
    cells = strings(column.iloc[:: 1 + len(column) // (10 * SAMPLE)]).str.lower()
    cells = cells[~cells.isin(MISSING_NUMBER)]
    return cells.iloc[:: 1 + len(cells) // SAMPLE]


def holds_numbers(column: pd.Series) -> bool:
    """True too for numbers with a few stray words, which deserve a message; not for `0, 1, 2, 3+`."""
    if plain_numbers(column) is not None:
        return True
    if parse_numbers(column.iloc[:: 1 + len(column) // SAMPLE])[1].mean() > 0.25:
        return False
    return bool(parse_numbers(strings(column).drop_duplicates())[1].mean() <= 0.1)


def holds_dates(column: pd.Series) -> bool:
    if plain_numbers(column) is not None:
        return False
    cells = sample(column)
    return len(cells) > 0 and bool(cells.str.fullmatch(f"(?:{_DATE})").mean() > 0.9)


def categories(column: pd.Series) -> Labels:
    """One value for all spellings of a category; the empty string for a missing cell."""
    codes, spellings = pd.factorize(strings(column))
    keys = ["" if key in MISSING or key == "na" else key for key in map(label_key, spellings)]
    merged, values = pd.factorize(np.array(keys, object))
    return Labels(values.tolist(), merged[codes])


def moments(column: pd.Series) -> Array:
    """Numbers or dates, as something to sort by."""
    values = numbers(column) if holds_numbers(column) else _dates(column)
    if np.isnan(values).any():
        raise InputError(
            f"{place(column, np.isnan(values))}, but `data.order_by` needs a number or a date in every row. "
            "Write dates as 2024-01-31."
        )
    return values


def _dates(column: pd.Series) -> Array:
    cells = strings(column).str.replace(r" [A-Z][DS]T\b| CES?T\b", "", regex=True)
    fields = cells.str.extract(f"^{_DAY_AND_MONTH}").astype(float)
    short = fields[0].notna().to_numpy()

    def parsed(day_first: bool) -> Array:
        seconds = np.full(len(cells), np.nan)
        with warnings.catch_warnings(action="ignore"):
            for rows, first in ((short, day_first), (~short, False)):
                dates = pd.to_datetime(cells[rows], format="mixed", dayfirst=first, utc=True, errors="coerce")
                seconds[rows] = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        return seconds

    day_first = fields[0].max() > 12 or cells.str.match(r"\d\d?\.").any()
    values = parsed(day_first)
    undecided = short.any() and not day_first and fields[1].max() <= 12
    if undecided and (np.argsort(values, kind="stable") != np.argsort(parsed(True), kind="stable")).any():
        raise InputError(
            f"{place(column, short)}, which could be day/month or month/day. Write dates as 2024-01-31."
        )
    return values
