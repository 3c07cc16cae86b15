"""A spec's searchable sections as a tree whose leaves are values or parameters."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sweepkit.spec.fields import Field
from sweepkit.spec.reader import Place
from sweepkit.spec.types import Section


@dataclass(frozen=True, eq=False)
class Value:
    value: Any


@dataclass(frozen=True, eq=False)
class Choice:
    name: str
    """The dotted path that users see."""
    key: str
    """Unlike `name`, it differs between the members of a list of `model` sections."""
    values: list[Any]

    @property
    def size(self) -> float:
        return len(self.values)

    def __getitem__(self, index: int) -> Any:
        return self.values[index]

    def first(self) -> Any:
        return self.values[0]

    def describe(self) -> dict[str, Any]:
        return {"values": self.values}


@dataclass(frozen=True, eq=False)
class Range:
    name: str
    key: str
    min: float
    max: float
    log: bool
    step: float | None
    """Whole ranges always have one."""
    whole: bool

    @property
    def size(self) -> float:
        return math.floor((self.max - self.min) / self.step + 1e-9) + 1 if self.step else math.inf

    def __getitem__(self, index: int) -> Any:
        return self.tidy(self.min + index * (self.step or 0))

    def __contains__(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, int | float) or not self.min <= value <= self.max:
            return False
        return not self.step or value == self[round((value - self.min) / self.step)]

    def tidy(self, value: float) -> float:
        """Steps of 0.1 come to 0.3, not 0.30000000000000004."""
        if self.whole:
            return round(value)
        return round(value, 10 - math.floor(math.log10(self.step))) if self.step else value

    def first(self) -> Any:
        if self.log:
            return self.tidy(math.sqrt(self.min * self.max))
        return self[int(self.size) // 2] if self.step else (self.min + self.max) / 2

    def describe(self) -> dict[str, Any]:
        step = None if self.whole and self.step == 1 else self.step
        return {"min": self.min, "max": self.max, "log": self.log, "step": step}


@dataclass(frozen=True, eq=False)
class SameAs:
    target: str
    place: Place
    field: Field


@dataclass(frozen=True, eq=False)
class Group:
    """A mapping; `section` gives its defaults."""

    items: dict[str, "Node"]
    section: type[Section] | None = None


@dataclass(frozen=True, eq=False)
class Series:
    items: Sequence["Node"]


@dataclass(frozen=True, eq=False)
class Branches:
    """A list of `model` sections; `choice` picks one by its label."""

    choice: Choice
    items: dict[str, Group]


Parameter = Choice | Range
Node = Value | Choice | Range | SameAs | Group | Series | Branches


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Branches):
        yield node.choice
    if isinstance(node, Group | Branches | Series):
        for item in node.items if isinstance(node, Series) else node.items.values():
            yield from walk(item)


def distinct(values: Sequence[Any]) -> list[Any]:
    """By their JSON, so that lists can be compared and 1 is not `true`."""
    return list({json.dumps(value, sort_keys=True): value for value in values}.values())
