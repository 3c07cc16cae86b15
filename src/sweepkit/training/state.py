"""Weights and checkpoints as bytes: an npz archive of plain arrays and one JSON header.

Stored weights must open in every later release: add to the format, and never change what is there.
"""

import io
import json
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sweepkit.data.prepared import Array
from sweepkit.errors import SweepError

FORMAT = 1


class DamagedState(SweepError):
    """These bytes are not whole weights or a whole checkpoint."""


@dataclass(frozen=True)
class State:
    epochs: int
    """The whole epochs covered; for weights alone, the epoch that they are from."""
    weights: list[Array]
    """Those of the best epoch so far, in the order of `model.weights`."""
    threshold: float | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    """A checkpoint's position and bookkeeping."""
    arrays: dict[str, Array] = field(default_factory=dict)
    """A checkpoint's live variables and the outputs of the unfinished epoch."""


def write(state: State) -> bytes:
    header = {
        "format": FORMAT,
        "epochs": state.epochs,
        "weights": len(state.weights),
        "threshold": state.threshold,
        "notes": state.notes,
        "arrays": list(state.arrays),
    }
    arrays = {f"weights/{number}": array for number, array in enumerate(state.weights)} | state.arrays
    # An npz file cannot name bfloat16, whose values float32 holds exactly.
    plain = {name: a.astype(np.float32) if a.dtype.kind == "V" else a for name, a in arrays.items()}
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **plain)
    return file.getvalue()


def read(blob: bytes) -> State:
    """Raises `DamagedState`; the archive's checksums cover every array."""
    try:
        with zipfile.ZipFile(io.BytesIO(blob)) as archive:

            def array(name: str) -> Array:
                found: Array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
                return found

            header = json.loads(array("header").tobytes())
            if header["format"] > FORMAT:
                raise DamagedState("These weights were saved by a newer sweepkit; upgrade to read them.")
            weights = [array(f"weights/{number}") for number in range(header["weights"])]
            arrays = {name: array(name) for name in header["arrays"]}
            return State(header["epochs"], weights, header["threshold"], header["notes"], arrays)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, OSError, RuntimeError) as error:
        raise DamagedState(f"The saved weights are cut short or damaged ({error}).") from error


def covered_epochs(blob: bytes) -> int:
    """The whole epochs that a checkpoint covers. Raises `DamagedState`."""
    return read(blob).epochs


def position(blob: bytes | None) -> tuple[int, int] | None:
    """A checkpoint's whole epochs, and its rows of the next. Raises `DamagedState`."""
    if blob is None:
        return None
    saved = read(blob)
    return saved.epochs, saved.notes.get("position", {}).get("rows", 0)
