"""Which column is the target, the text, an identifier or the group, where the spec does not say."""

import re

import numpy as np
import pandas as pd

from sweepkit.data import cells
from sweepkit.errors import InputError
from sweepkit.phrases import listed

TARGET_NAMES = ["target", "label", "labels", "class", "y", "sentiment", "polarity", "outcome"]
TEXT_NAMES = ["text", "review", "sentence", "tweet", "message", "content"]
MANY_VALUES = 20

_ID = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|unnamed: 0|row[\W_]?(id|number)?)$)|[a-z]I[Dd]$"
)
_PERSON = re.compile(
    r"(patient|customer|user|subject|client|person|account|participant|member|employee|student|session)"
    r"(id|no|nr|nbr|num|number|key|code|name)?"
)


def find_target(frame: pd.DataFrame, text: str | None, source: str) -> str:
    others = [name for name in frame.columns if name != text]
    named = [name for name in others if cells.name_key(name) in TARGET_NAMES]
    if len(named) > 1 or "x" in map(cells.name_key, others):
        # Beside an `x`, or a better name, `y` is more likely a coordinate.
        named = [name for name in named if cells.name_key(name) != "y"]
    if not named and (text or any(is_prose(frame[name]) for name in others)):
        named = [name for name in others if not is_prose(frame[name]) and not is_identifier(frame[name])]
        if len(named) == 1 and (cells.strings(frame[named[0]]) == named[0]).any():
            raise InputError(f"{source} seems to have no header. Name its columns in `data.columns`.")
    if len(named) != 1:
        raise InputError(
            f"Set `data.target` to the column to predict. {source} has: {listed(frame.columns, 60)}."
        )
    return str(named[0])


def find_text(frame: pd.DataFrame) -> str | None:
    """Among the columns that could be learned from, the one that is obviously the text."""
    named = [name for name in frame.columns if cells.name_key(name) in TEXT_NAMES]
    if len(named) == 1 and (is_prose(frame[named[0]]) or frame.shape[1] == 1):
        return None if cells.holds_numbers(frame[named[0]]) else str(named[0])
    prose = [name for name in frame.columns if is_prose(frame[name])]
    alone = len(prose) == 1 and all(is_identifier(frame[name]) for name in frame.columns if name != prose[0])
    return str(prose[0]) if alone else None


def is_prose(column: pd.Series) -> bool:
    if cells.holds_numbers(column):
        return False
    few = cells.sample(column)
    if len(few) == 0 or few.nunique() < len(few) / 4 or cells.holds_dates(column):
        return False
    return bool(few.str.count("\\s+|[\u3040-\u9fff]").mean() >= 2)


def is_identifier(column: pd.Series) -> bool:
    """Whether the cells name things, so that a model could only learn them by heart."""
    name, numeric = str(column.name), cells.holds_numbers(column)
    person = _PERSON.fullmatch(cells.name_key(name))
    if numeric and not (_ID.search(name) or person):
        return False
    few = cells.sample(column)
    fractions = numeric and few.str.contains(r"\.0*[1-9]").any()
    if len(few) == 0 or fractions or is_prose(column) or cells.holds_dates(column):
        return False
    values = cells.strings(column)
    values = values[values != ""]
    distinct = values.nunique()
    serial = few.str.fullmatch(r"\D*\d+").all() and few.str.replace(r"\d+$", "", regex=True).nunique() == 1
    if person and (person[2] or serial):
        return bool(distinct >= 5)
    if _ID.search(name) or person:
        return bool(distinct >= MANY_VALUES or distinct == len(values))
    coded = serial or few.str.fullmatch(r"[0-9a-f-]{16,}").all()
    return bool(distinct >= MANY_VALUES and (coded or distinct > len(values) / 2))


def find_identifiers(frame: pd.DataFrame) -> list[str]:
    found = [name for name in frame.columns if is_identifier(frame[name])]
    if frame.shape[1] > 1 and len(frame) >= MANY_VALUES and frame.columns[0] not in found:
        first = cells.parse_numbers(frame.iloc[:, 0])[0]
        if first[0] in (0, 1) and np.array_equal(first, first[0] + np.arange(len(first))):
            found.insert(0, frame.columns[0])
    return found


def find_group(frame: pd.DataFrame, identifiers: list[str]) -> str | None:
    """Of the identifiers whose values repeat, the one that most plainly names a person."""
    ranked = []
    for name in identifiers:
        values = cells.categories(frame[name])
        counts = np.bincount(values.codes)[np.array(values.values, object) != ""]
        if counts.max(initial=0) > 1:
            ranked.append(
                (not _PERSON.fullmatch(cells.name_key(name)), not _ID.search(name), len(counts), name)
            )
    return min(ranked)[-1] if ranked else None
