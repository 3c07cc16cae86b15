"""How written values become the tree: lists, ranges, `same_as`, lists of models and of layers."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, get_args

from sweepkit.phrases import suggestion
from sweepkit.spec import settings
from sweepkit.spec.fields import Field, Mistake
from sweepkit.spec.problems import Problems, dotted
from sweepkit.spec.reader import Place
from sweepkit.spec.sections import Resources, Search, Tracking
from sweepkit.spec.settings import NAMED_SETS, Layer
from sweepkit.spec.tree import Branches, Choice, Group, Node, Range, SameAs, Series, Value, distinct
from sweepkit.spec.types import Section

FAMILIES: dict[str, type[Section]] = {
    family.model_fields["type"].default: family for family in get_args(settings.Model)
}
_HOMES: dict[str, type[Section]] = {
    "data": settings.Data,
    "train": settings.Train,
    "search": Search,
    "resources": Resources,
    "tracking": Tracking,
}
Locate = Callable[[str], str | None]
"""Given a data path as written: where it leads, or None to look beside the spec. May raise `Mistake`."""

_PATHS = {"source", "validation", "test", "embeddings"}
_FIRST_ARGUMENTS = {
    "Dense": "units",
    "LSTM": "units",
    "GRU": "units",
    "Dropout": "rate",
    "Activation": "activation",
}
_RANGE_KEYS = ("min", "max", "log", "step")
_UNTYPED = Field()


class Grammar:
    """Each method notes the mistakes that it meets and carries on, leaving those values out."""

    def __init__(self, problems: Problems, folder: Path, locate: Locate | None = None) -> None:
        self.written_paths: dict[str, str] = {}
        """Each path that was met, made absolute, and how it was written."""
        self._locate = locate
        self._problems = problems
        self._folder = folder
        self._branch = ""

    def section(self, section: type[Section], written: Any, place: Place, searchable: bool = True) -> Group:
        items: dict[str, Node] = {}
        keys = self._mapping(written, place)
        for key, value in keys.items():
            if key not in section.model_fields:
                self._problems.add((*place, key), f"unknown key. {likely_key(key, section.model_fields)}")
            elif node := self._field(section, key, value, (*place, key), searchable):
                items[key] = node
        for key, info in section.model_fields.items():
            if info.is_required() and key not in keys:
                self._problems.add(place, f"`{key}` is missing. {info.description}")
        return Group(items, section)

    def values(self, section: type[Section], written: Any, place: Place) -> dict[str, Any]:
        """The checked values of a section in which nothing can be searched."""
        group = self.section(section, written, place, searchable=False)
        return {key: node.value for key, node in group.items.items() if isinstance(node, Value)}

    def model(self, written: Any) -> Group | Branches:
        several = isinstance(written, list) and bool(written)
        found = [
            family
            for index, one in enumerate(written if several else [written])
            for family in self._families(one, ("model", index) if several else ("model",))
        ]
        groups: dict[str, Group] = {}
        for kind, keys, place in found:
            same = sum(label.partition("#")[0] == kind for label in groups)
            self._branch = f"{kind}#{same + 1}" if same else kind
            groups[self._branch] = self.section(FAMILIES[kind], {**keys, "type": kind}, place)
        self._branch = ""
        if len(groups) > 1:
            return Branches(Choice("model.type", "model.type", list(groups)), groups)
        return next(iter(groups.values()), Group({"type": Value("mlp")}, settings.Mlp))

    def _families(self, written: Any, place: Place) -> list[tuple[str, dict[str, Any], Place]]:
        keys = {"type": written} if isinstance(written, str) else self._mapping(written, place)
        kinds = keys.get("type", "python" if "builder" in keys else "layers" if "layers" in keys else "mlp")
        kinds = kinds.get("values", kinds) if isinstance(kinds, dict) else kinds
        kinds = distinct(
            [str(kind).lower() for kind in (kinds if isinstance(kinds, list) and kinds else [kinds])]
        )
        for kind in kinds:
            if kind not in FAMILIES:
                self._problems.add((*place, "type"), f"{kind!r} is not known. {suggestion(kind, FAMILIES)}")
        kinds = [kind for kind in kinds if kind in FAMILIES]
        # Under `type: [lstm, gru]` each family takes the keys that it knows; those that none knows are errors.
        known = {key for kind in kinds for key in FAMILIES[kind].model_fields}
        return [
            (
                kind,
                {k: v for k, v in keys.items() if k in FAMILIES[kind].model_fields or k not in known},
                place,
            )
            for kind in kinds
        ]

    def _mapping(self, written: Any, place: Place) -> dict[str, Any]:
        if written is not None and not isinstance(written, dict):
            self._problems.add(
                place, f"expected `key: value` lines, indented, but found {repr(written)[:60]}."
            )
        return written if isinstance(written, dict) else {}

    def _field(
        self, section: type[Section], key: str, written: Any, place: Place, searchable: bool
    ) -> Node | None:
        field = Field.of(section, key)
        if key == "layers":
            return self._layers(written, place)
        if key == "params":
            return self._untyped(self._mapping(written, place), place, nested=True)
        if field.section and (isinstance(written, dict) or field.searchable):
            return self.section(field.section, written, place)
        return self._leaf(field, written, place, searchable and field.searchable)

    def _untyped(self, written: Any, place: Place, nested: bool = False) -> Node | None:
        if nested or (isinstance(written, dict) and not _is_searched(written)):
            nodes = {key: self._untyped(value, (*place, key)) for key, value in written.items()}
            return Group({key: node for key, node in nodes.items() if node})
        shape = "layers" in place and str(place[-1]).endswith(("shape", "dims"))
        return self._leaf(Field(list[int]) if shape else _UNTYPED, written, place, searchable=True)

    def _layers(self, written: Any, place: Place) -> Node:
        if not isinstance(written, list) or not written:
            self._problems.add(place, "expected a list of layers, such as `- Dense: {units: 64}`.")
            return Series([])
        return Series([self._layer(one, (*place, index)) for index, one in enumerate(written)])

    def _layer(self, written: Any, place: Place) -> Node:
        keys: dict[str, Any] = (
            {"type": written} if isinstance(written, str) else dict(self._mapping(written, place))
        )
        name = next((key for key in keys if key[:1].isupper()), None)
        if name in _FIRST_ARGUMENTS and keys[name] is not None and not isinstance(keys[name], dict):
            keys[name] = {_FIRST_ARGUMENTS[name]: keys[name]}
        if name and "type" not in keys:
            keys = {"type": name, **self._mapping(keys.pop(name), (*place, name)), **keys}
        if ("type" in keys) == ("layers" in keys):
            self._problems.add(place, "name one Keras layer, as in `- Dense: {units: 64}`, or give `layers`.")
        own = self.section(Layer, {key: keys[key] for key in Layer.model_fields if key in keys}, place)
        nodes = {
            key: self._untyped(keys[key], (*place, key)) for key in keys if key not in Layer.model_fields
        }
        return Group({**own.items, **{key: node for key, node in nodes.items() if node}}, Layer)

    def _leaf(self, field: Field, written: Any, place: Place, searchable: bool) -> Node | None:
        if isinstance(written, list) and (
            not field.takes_list or any(isinstance(item, list) for item in written)
        ):
            written = {"values": written}
        elif not (isinstance(written, dict) and _is_searched(written)) or (
            field.takes_mapping and not searchable
        ):
            written = {"value": written}
        try:
            if not searchable and "value" not in written:
                raise Mistake("this cannot be searched. Give one value.")
            return self._searched(field, written, place)
        except Mistake as mistake:
            self._problems.add(place, str(mistake))
            return None

    def _searched(self, field: Field, written: dict[str, Any], place: Place) -> Node:
        name = dotted(
            place[:1] + place[2:] if place[:1] == ("model",) and isinstance(place[1], int) else place
        )
        key = f"{self._branch}:{name}"
        match list(written):
            case ["value"]:
                return Value(self._checked(field, written["value"], place))
            case ["same_as"] if field is not _UNTYPED and place[-1] == "embeddings":
                raise Mistake("`same_as` cannot give a path. Write it out.")
            case ["same_as"]:
                return SameAs(str(written["same_as"]), place, field)
            case ["values"] if isinstance(written["values"], list) and written["values"]:
                return Choice(
                    name, key, distinct([self._checked(field, v, place) for v in written["values"]])
                )
            case ["values"]:
                raise Mistake("there is nothing to choose from. List at least one value, as in [32, 64].")
        return _range(field, written, name, key)

    def _checked(self, field: Field, written: Any, place: Place) -> Any:
        value = field.check(written)
        if field is not _UNTYPED and place[-1] in _PATHS and isinstance(value, str):
            path = self._path(value, named=place[0] == "data")
            self.written_paths[path] = value
            return path
        if place == ("script", "inputs"):
            return [self._path(one, named=False) for one in value]
        if field is _UNTYPED and isinstance(value, float) and not math.isfinite(value):
            raise Mistake(f"{value} is not allowed: it must be a finite number.")
        return value

    def _path(self, written: str, named: bool) -> str:
        if named and written in NAMED_SETS:
            return written
        if self._locate and (located := self._locate(written)):
            return located
        try:
            return str((self._folder / Path(written).expanduser()).resolve(strict=True))
        except (OSError, ValueError, RuntimeError) as error:
            sets = (
                f" For a named set: {suggestion(written, NAMED_SETS)}" if named and "." not in written else ""
            )
            raise Mistake(f"{written!r} was not found. Paths start from {self._folder}.{sets}") from error


def _is_searched(written: dict[str, Any]) -> bool:
    return bool(written.keys() & {"min", "max", "values", "value", "same_as"})


def _range(field: Field, written: dict[str, Any], name: str, key: str) -> Range:
    if unknown := [word for word in written if word not in _RANGE_KEYS]:
        raise Mistake(f"a range has no `{unknown[0]}`. {suggestion(unknown[0], _RANGE_KEYS)}")
    if not {"min", "max"} <= written.keys():
        raise Mistake("a range needs both `min` and `max`.")
    low, high = field.check(written["min"]), field.check(written["max"])
    log, step = Field(bool).check(written.get("log", False)), written.get("step")
    numbers = [low, high] if step is None else [low, high, step]
    if not all(type(number) in (int, float) and abs(number) < 1e300 for number in numbers):
        raise Mistake(f"a range is for single numbers. List the values, as in {_choices(field)}.")
    whole = (
        isinstance(low, int) and isinstance(high, int) and not (field is _UNTYPED and isinstance(step, float))
    )
    if low >= high:
        raise Mistake(f"`min` ({low}) must be below `max` ({high}).")
    if field is _UNTYPED and whole and (low, high) == (0, 1):
        raise Mistake("0 to 1 is ambiguous here. Write {min: 0.0, max: 1.0} for fractions, or [0, 1].")
    if log and (low <= 0 or step is not None):
        raise Mistake("`log: true` needs a `min` above 0, and no `step`.")
    if step is not None and not (
        (high - low) / 1e12 < step <= high - low + 1e-12 and (not whole or step % 1 == 0)
    ):
        raise Mistake(
            f"`step` must be a {'whole ' if whole else ''}number above 0 that fits between the ends."
        )
    if whole:
        return Range(name, key, low, high, log, int(step or 1), whole)
    return Range(name, key, float(low), float(high), log, step, whole)


def _choices(field: Field) -> str:
    return "[[16], [32]]" if field.takes_list else "[a, b]"


def likely_key(key: str, known: Iterable[str]) -> str:
    if homes := [name for name, other in _HOMES.items() if key in other.model_fields]:
        return f"It belongs under `{homes[0]}`."
    if kinds := [kind for kind, family in FAMILIES.items() if key in family.model_fields]:
        return f"It belongs under `model`, with `type: {'` or `'.join(kinds)}`."
    return suggestion(key, known)
