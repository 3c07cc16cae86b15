"""What the sections of a spec are made of."""

import re
from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt

T = TypeVar("T")


@dataclass(frozen=True)
class Fixed:
    """Marks a field that cannot be searched, because trials that differed in it could not be compared."""


@dataclass(frozen=True)
class Off:
    """Marks a field that `off`, `none` and `false` can switch off, and gives the value that does it."""

    value: object = None


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _seconds(value: object) -> object:
    written = re.fullmatch(r"(\d+\.?\d*) ?(s|sec|second|m|min|minute|h|hr|hour|d|day)s?", str(value).lower())
    if written is None or written[0].endswith("ms"):
        return value
    return float(written[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[written[2][0]]


def _lowered(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


Count = Annotated[int, Field(ge=1)]
Rows = Annotated[StrictInt, Field(ge=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Seconds = Annotated[float, Field(gt=0), BeforeValidator(_seconds)]
OneOrMore = Annotated[list[T], BeforeValidator(_listed)]
OrOff = Annotated[T | None, Off()]
AnyCase = Annotated[T, BeforeValidator(_lowered)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        validate_default=True,
        defer_build=True,
    )
