"""The search space: drawing one point from the tree, or listing all of them."""

import functools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sweepkit.credentials import redact_all
from sweepkit.spec.settings import Data, Family, Layer, Settings
from sweepkit.spec.tree import (
    Branches,
    Choice,
    Group,
    Node,
    Parameter,
    Range,
    SameAs,
    Series,
    Value,
    distinct,
    walk,
)

Pick = Callable[[Parameter], Any]


@dataclass(frozen=True)
class Point:
    params: dict[str, Any]
    """By name, in their public form; only those that affect the trial."""
    values: dict[str, Any]
    idle: frozenset[str]
    """Written keys that cannot affect this trial, and so keep their defaults."""
    space: "Space"
    label: str | None = None

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings.model_validate(self.values)

    def reporting(self, names: Collection[str]) -> "Point":
        """With these of its settings among its parameters too, where it has them."""
        if not names:
            return self
        params, dumped = dict(self.params), self.settings.model_dump(mode="json")
        for name in names:
            if name not in self.idle:
                with suppress(LookupError):
                    params.setdefault(name, self.space.public(dig(dumped, name)))
        return replace(self, params=params)


class Space:
    def __init__(self, root: Group, written_paths: Mapping[str, str]) -> None:
        self.root = root
        self._written_paths = written_paths
        self.parameters = [node for node in walk(root) if isinstance(node, Choice | Range)]

    def public(self, value: Any) -> Any:
        """A value as it is stored and shown: with no credentials, and a path as it was written."""
        return redact_all(self._written_paths.get(value, value) if isinstance(value, str) else value)

    def draw(self, pick: Pick) -> Point:
        """`pick` is asked only for parameters that matter, given the answers before."""
        draw = Draw(self.root, pick)
        values = draw.value(self.root, "")
        params = {one.name: self.public(draw.picked[one]) for one in self.parameters if one in draw.picked}
        return Point(params, values, frozenset(draw.idle), self)

    def grid(self) -> Iterator[Point]:
        """Every point once, the last parameter changing fastest. Needs a finite `bound`."""
        path: list[list[int]] = []
        depth = 0

        def pick(parameter: Parameter) -> Any:
            nonlocal depth
            if depth == len(path):
                path.append([0, int(parameter.size)])
            depth += 1
            return parameter[path[depth - 1][0]]

        while True:
            depth = 0
            yield self.draw(pick)
            while path and path[-1][0] + 1 == path[-1][1]:
                path.pop()
            if not path:
                return
            path[-1][0] += 1

    def firsts(self) -> list[Point]:
        """One point for each model section."""
        model = self.root.items.get("model")
        labels = model.choice.values if isinstance(model, Branches) else [None]
        return [self.draw(functools.partial(first_of, label)) for label in labels]

    def locate(self, params: Mapping[str, Any], settings: Mapping[str, Any]) -> Point | None:
        """The point with a stored trial's values, if they all lie in this space."""
        try:
            return self.draw(functools.partial(self.own_value, params=params, settings=settings))
        except LookupError:
            return None

    def own_value(self, parameter: Parameter, params: Mapping[str, Any], settings: Mapping[str, Any]) -> Any:
        """The parameter's value that a stored trial had. Raises `LookupError` if it has no such value."""
        value = params[parameter.name] if parameter.name in params else dig(settings, parameter.name)
        if isinstance(parameter, Range):
            found = [value] if value in parameter else []
        else:
            found = [own for own in parameter.values if value in (own, self.public(own))]
        # 1 equals both 1.0 and true, so the same type goes first.
        return sorted(found, key=lambda own: type(own) is not type(value))[0]

    @property
    def bound(self) -> float:
        """The number of points at most; infinite with a continuous range."""
        return _bound(self.root)

    def describe(self) -> dict[str, dict[str, Any]]:
        """By name, joining the model sections that share one."""
        described: dict[str, dict[str, Any]] = {}
        for parameter in self.parameters:
            new = parameter.describe()
            if "values" in new:
                new["values"] = list(map(self.public, new["values"]))
            old = described.setdefault(parameter.name, new)
            if "values" in old and "values" in new:
                old["values"] = distinct(old["values"] + new["values"])
            elif "min" in old and "min" in new:
                old.update(min=min(old["min"], new["min"]), max=max(old["max"], new["max"]))
        return described


class Draw:
    """One walk over the tree. Values are settled on demand, so `same_as` may point forwards."""

    def __init__(self, root: Group, pick: Pick) -> None:
        self._root = root
        self._pick = pick
        self.picked: dict[Parameter, Any] = {}
        self.idle: set[str] = set()

    def value(self, node: Node, path: str) -> Any:
        match node:
            case Value():
                return node.value
            case Choice() | Range():
                if node not in self.picked:
                    self.picked[node] = self._pick(node)
                return self.picked[node]
            case SameAs():
                return self.value(self.find(node.target), path)
            case Branches():
                return self.value(self._chosen(node), path)
            case Series():
                return [self.value(item, f"{path}{index}.") for index, item in enumerate(node.items)]
            case Group():
                idle = node.items.keys() & self._idle(node)
                self.idle.update(path + key for key in idle)
                return {k: self.value(item, f"{path}{k}.") for k, item in node.items.items() if k not in idle}

    def find(self, name: str) -> Node:
        """Raises `LookupError` for a name that this model section does not have."""
        node: Node = self._root
        for key in name.split("."):
            node = self._chosen(node)
            if isinstance(node, Series) and key.isdecimal():
                node = node.items[int(key)]
            elif isinstance(node, Group):
                node = node.items.get(key) or _default(node, key)
            else:
                raise LookupError(name)
        return node

    def _chosen(self, node: Node) -> Node:
        return node.items[self.value(node.choice, "")] if isinstance(node, Branches) else node

    def _idle(self, group: Group) -> set[str]:
        def own(key: str) -> Any:
            return self.value(group.items.get(key) or _default(group, key), "")

        idle: set[str] = set()
        if group.section and issubclass(group.section, Family):
            if own("dense_layers") == 0:
                idle |= {"dense_units", "activation", "dropout"}
                idle |= {"batch_norm"} if own("type") == "mlp" else set()
            if "embeddings" in group.items and own("embeddings"):
                idle.add("embedding_size")
        elif group.section is Layer and own("repeat") == 0:
            idle = set(group.items) - {"type", "repeat"}
        elif group.section is Data and group.items.keys() & {"max_length", "ngrams", "weighting"}:
            model = self.value(self._root.items["model"], "model.")
            data = {"source": "", "weighting": own("weighting") if model["type"] == "python" else None}
            form = Settings.model_validate({"model": model, "data": data}).text_as
            idle = {"max_length"} if form == "bag" else {"ngrams", "weighting"}
        return idle


def first_of(label: str | None, parameter: Parameter) -> Any:
    """A `Pick` of first values, within the model section that has this label."""
    return label if label and parameter.key == "model.type" else parameter.first()


def dig(values: Any, name: str) -> Any:
    """The value at a dotted path in dumped settings. Raises `LookupError` if there is none."""
    for key in name.split("."):
        if isinstance(values, list) and key.isdecimal():
            values = values[int(key)]
        elif isinstance(values, Mapping):
            values = values[key]
        else:
            raise LookupError(name)
    return values


def _default(group: Group, key: str) -> Value:
    if not group.section or group.section.model_fields[key].is_required():
        raise LookupError(key)
    return Value(group.section.model_fields[key].get_default(call_default_factory=True))


def _bound(node: Node) -> float:
    match node:
        case Choice() | Range():
            return float(node.size)
        case Branches():
            return sum(map(_bound, node.items.values()))
        case Group():
            return math.prod(map(_bound, node.items.values()))
        case Series():
            return math.prod(map(_bound, node.items))
    return 1
