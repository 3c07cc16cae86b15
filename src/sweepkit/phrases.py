"""Pieces of the sentences that users read."""

import difflib
import re
from collections.abc import Iterable
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """With nothing in it that a terminal would obey."""
    return _CONTROL.sub(" ", text)


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Iterable[Any], most: int = 30) -> str:
    names = [str(value)[:40] for value in values]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def suggestion(word: object, known: Iterable[str]) -> str:
    """The likely word, or else those to choose from."""
    spelled = {name.lower(): name for name in known}
    close = difflib.get_close_matches(str(word).lower(), spelled, n=1)
    return f"Did you mean `{spelled[close[0]]}`?" if close else f"Use one of: {listed(spelled.values(), 40)}."
