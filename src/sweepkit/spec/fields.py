"""Checking one written value against one field of a section."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from sweepkit.phrases import suggestion
from sweepkit.spec.types import Fixed, Off, Section

_OFF_WORDS = ("off", "none", "no", "false")
_WANTED = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    list: "a list",
    dict: "a mapping",
}


class Mistake(Exception):
    """What is wrong with a value, and what to write instead."""


@dataclass(frozen=True)
class Field:
    """`annotation` is `Any` under `params` and in a layer's arguments, where no type is known."""

    annotation: Any = Any
    searchable: bool = True
    off: Off | None = None

    @classmethod
    @functools.cache
    def of(cls, section: type[Section], key: str) -> "Field":
        info = section.model_fields[key]
        annotation = Annotated[info.annotation, *info.metadata] if info.metadata else info.annotation
        off = next((mark for mark in info.metadata if isinstance(mark, Off)), None)
        return cls(annotation, Fixed() not in info.metadata, off)

    @functools.cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        # A column may be called 2024, but `validation: 1.5` is a bad fraction and not a path.
        config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=float not in self._options)
        return TypeAdapter(self.annotation, config=config)

    @functools.cached_property
    def _options(self) -> list[Any]:
        return _alternatives(self.annotation)

    @property
    def takes_list(self) -> bool:
        return any(get_origin(option) is list for option in self._options)

    @property
    def takes_mapping(self) -> bool:
        return any(get_origin(option) is dict for option in self._options)

    @property
    def section(self) -> type[Section] | None:
        return next(
            (one for one in self._options if isinstance(one, type) and issubclass(one, Section)), None
        )

    def check(self, value: Any) -> Any:
        """The value in the field's own type."""
        if self.off and value is not None and str(value).lower() in _OFF_WORDS:
            return self.off.value
        truth = isinstance(value, bool) and not {bool, Any} & set(self._options)
        try:
            if not truth:
                return self._adapter.validate_python(value)
            problem = f"{str(value).lower()} does not fit here. Write {self.kinds()}."
        except ValidationError as error:
            problem = self._explain(value, error)
        # Where leaving a key out does not switch anything off, it leaves the choice to us.
        if value == "auto" and type(None) in self._options and self.off != Off():
            return None
        raise Mistake(problem)

    def _words(self) -> list[str]:
        return [
            word for option in self._options if get_origin(option) is Literal for word in get_args(option)
        ]

    def kinds(self) -> str:
        """What may be written, in words."""
        types = [get_origin(option) or option for option in self._options] + [dict] * bool(self.section)
        kinds = list(dict.fromkeys([*(_WANTED[kind] for kind in types if kind in _WANTED), *self._words()]))
        return " or ".join(filter(None, [", ".join(kinds[:-1]), *kinds[-1:]]))

    def _explain(self, value: Any, error: ValidationError) -> str:
        details = error.errors()
        shown = "an empty value" if value is None else repr(value)[:80]
        if wrong := next(
            (one for one in details if one["type"] == "literal_error" and self.takes_list), None
        ):
            return f"{wrong['input']!r} is not known. Use {wrong['ctx']['expected']}."
        if isinstance(value, str) and self._words() and not {int, float} & set(self._options):
            return f"{shown} is not known. {suggestion(value, self._words())}"
        # Of a union's complaints, the useful one is from the member whose type matched.
        matched = [one for one in details if not one["type"].endswith(("_type", "_parsing", "literal_error"))]
        inner = [one for one in details if one["input"] != value]
        if not matched and not inner:
            comma = (
                isinstance(value, str) and value.replace(",", "").replace(" ", "").replace(".", "").isdigit()
            )
            fix = " Decimals take a point, and a list takes [brackets]." if comma else ""
            return f"{shown} does not fit here. Write {self.kinds()}.{fix}"
        detail = (matched or inner)[0]
        if detail["type"] == "string_pattern_mismatch":
            return f"{detail['input']!r} does not have the right form, which is {detail['ctx']['pattern']}."
        wanted = detail["msg"].removeprefix("Input ").replace("should", "must", 1)
        return f"{repr(detail['input'])[:80]} is not allowed: it {wanted[0].lower()}{wanted[1:]}."


def _alternatives(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _alternatives(arguments[0])
    if origin in (None, Literal, list, dict):
        return [annotation]
    return [one for argument in arguments for one in _alternatives(argument)]
