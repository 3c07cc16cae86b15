"""The fitted encoder: raw rows in, the model's inputs out, exactly as in training."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from sweepkit.data import raw
from sweepkit.data.arrays import Scaler, TokenIds
from sweepkit.data.prepared import Array, Bag, DataInfo, Inputs
from sweepkit.data.rows import Layout
from sweepkit.data.sources import Form
from sweepkit.data.vocabulary import Vocabulary
from sweepkit.data.words import tokenise
from sweepkit.errors import InputError

VERSION = 1


class Transform(Protocol):
    """A dataclass of plain values that was fitted on the training rows."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def encode(self, x: Any, rows: Array, /) -> Iterator[Inputs]:
        """These rows of `x`, a piece at a time; one empty piece for no rows."""


@dataclass(frozen=True)
class Encoder:
    info: DataInfo
    transform: Transform
    layout: Layout | None

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            saved = json.loads(Path(path).read_bytes())
            if saved["version"] > VERSION:
                raise InputError(f"{path} was written by a newer sweepkit. Upgrade to read it.")
            info = DataInfo(**{**saved["info"], "input_shape": tuple(saved["info"]["input_shape"])})
            layout = saved["layout"] and Layout(**saved["layout"])
            return cls(info, _transform_type(saved["type"])(**saved["transform"]), layout)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"Cannot read the encoder {path} ({error}). Export the model again.") from error

    def save(self, path: Path) -> None:
        saved = {"version": VERSION, "type": type(self.transform).__name__, **asdict(self)}
        path.write_text(json.dumps(saved))

    @property
    def origin(self) -> Form:
        """What the model was trained on."""
        if isinstance(self.transform, Vocabulary):
            return "texts"
        if isinstance(self.transform, Scaler) and not self.transform.mean:
            return "pictures"
        return "table" if self.layout else "arrays"

    def encode(self, rows: Any) -> Inputs:
        """Texts, a table, an array, or pictures as paths or PIL images."""
        x: Any
        if self.origin == "texts":
            texts = raw.as_texts(rows, self.layout or raw.PLAIN_TEXT)
            x = tokenise(texts, len(texts))[0]
        elif self.origin == "table":
            x = raw.as_table(rows)
        elif self.origin == "pictures":
            x = raw.as_pictures(rows, self.info.input_shape)
        else:
            x = (
                raw.as_token_ids(rows)
                if self.info.kind == "tokens"
                else raw.as_array(rows, self.info.input_shape)
            )
        return joined(list(self.transform.encode(x, np.arange(len(x)))))

    def read(self, path: str | Path, notes: list[str] | None = None) -> Any:
        """The rows of a file or folder, for `encode`. Picture files come back as a list of their paths.

        Anything that the user should know, such as lines skipped, is appended to `notes`.
        """
        return raw.read_raw(
            Path(path), self.origin, self.layout or raw.PLAIN_TEXT, [] if notes is None else notes
        )


def joined(pieces: list[Any]) -> Inputs:
    if not isinstance(pieces[0], Bag):
        return np.concatenate(pieces)
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(bag.offsets) for bag in pieces)]))
    columns, values = (
        np.concatenate([bag.columns for bag in pieces]),
        np.concatenate([bag.values for bag in pieces]),
    )
    return Bag(offsets, columns, values, pieces[0].width)


def _transform_type(name: str) -> Any:
    if name == "Features":
        from sweepkit.data.features import Features

        return Features
    return {known.__name__: known for known in (Scaler, TokenIds, Vocabulary)}[name]
