"""The rows that `sweep predict` is given, and how they are shown beside their answers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sweepkit.data.encoder import Encoder
from sweepkit.data.raw import PLAIN_TEXT, as_texts
from sweepkit.errors import InputError

WIDEST = 50


def texts(encoder: Encoder, given: list[str]) -> list[str]:
    if encoder.origin != "texts":
        raise InputError(
            f"This model was not trained on text. Give it a file like its training {encoder.origin}."
        )
    return given


def read(encoder: Encoder, files: list[Path], notes: list[str]) -> Any:
    parts = [encoder.read(file, notes) for file in files]
    if len(parts) == 1:
        return parts[0]
    if not all(isinstance(part, list) for part in parts):
        raise InputError("Give one table or array at a time. Only pictures and texts can come in many files.")
    return [row for part in parts for row in part]


def names(encoder: Encoder, raw: Any, most: int) -> list[str]:
    """The start of each text, the end of each path, or else the rows' numbers."""
    if encoder.origin == "texts":
        raw = as_texts(raw[:most], encoder.layout or PLAIN_TEXT)
    if not isinstance(raw, list):
        return [f"row {number + 1}" for number in range(min(most, len(raw)))]
    return [_shortened(str(row), isinstance(row, Path)) for row in raw[:most]]


def answered(raw: Any, answers: list[dict[str, Any]], classifies: bool) -> Iterator[dict[str, Any]]:
    """Each row's cells, then its answer."""
    for cells, answer in zip(_cells(raw), answers, strict=True):
        shown = answer if classifies else {"prediction": answer["prediction"]}
        yield {f"{name}_input" if name in shown else name: cell for name, cell in cells.items()} | shown


def _cells(raw: Any) -> list[dict[str, Any]]:
    if isinstance(raw, list):
        return [{"file" if isinstance(row, Path) else "text": str(row)} for row in raw]
    if isinstance(raw, np.ndarray):
        return [{"row": number + 1} for number in range(len(raw))]
    return list(raw.astype(object).where(raw.notna(), None).to_dict("records"))


def _shortened(text: str, keep_end: bool) -> str:
    if len(text) <= WIDEST:
        return text
    return f"…{text[1 - WIDEST :]}" if keep_end else f"{text[: WIDEST - 1]}…"
