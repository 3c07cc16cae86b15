"""Collecting a spec's mistakes, so that all are reported at once."""

from sweepkit.errors import InputError
from sweepkit.spec.reader import Document, Place


class Problems:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._found: dict[str, int] = {}
        self.overridden: dict[Place, str] = {}
        """Places whose value did not come from their own line, each with what to blame instead."""

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, place: Place, message: str) -> None:
        key = f"{dotted(place)}: " if place else ""
        self._found[f"{self.origin(place)}: {key}{message}"] = self._line(place)

    def origin(self, place: Place) -> str:
        for end in range(len(place), 0, -1):
            if place[:end] in self.overridden:
                return self.overridden[place[:end]]
        line = self._line(place)
        return f"{self._document.origin}:{line}" if line else self._document.origin

    def raise_any(self) -> None:
        if self._found:
            raise InputError("\n".join(sorted(self._found, key=self._found.__getitem__)))

    def _line(self, place: Place) -> int:
        lines = self._document.lines
        return next((lines[place[:end]] for end in range(len(place), -1, -1) if place[:end] in lines), 0)


def dotted(place: Place) -> str:
    return ".".join(map(str, place))
