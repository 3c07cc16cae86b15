"""Changing a document by dotted path, for `--set` and for `search.points`."""

from collections.abc import Iterator, Mapping
from typing import Any

from sweepkit.errors import InputError
from sweepkit.spec.fields import Mistake
from sweepkit.spec.reader import MAX_DEPTH, Place, parse_yaml

SHORT_FORMS = {"data": "source", "model": "type", "script": "command"}


def parse_override(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise InputError(f"--set {text}: write KEY=VALUE, as in --set train.epochs=3.")
    return name.strip(), parse_yaml(value, f"--set {name}").value


def put(document: Any, name: str, value: Any) -> list[Place]:
    """Set a value, in every section of a list of models unless an index picks one. Returns the places set."""
    keys = name.split(".")
    if len(keys) > MAX_DEPTH:
        raise Mistake(f"a spec may nest at most {MAX_DEPTH} levels deep.")
    return list(_put(document, keys, value, ()))


def _put(holder: Any, keys: list[str], value: Any, place: Place) -> Iterator[Place]:
    key: Any = keys[0]
    if isinstance(holder, list):
        if place == ("model",) and not key.isdecimal():
            for index in range(len(holder)):
                yield from _put(holder, [str(index), *keys], value, place)
            return
        if not key.isdecimal() or int(key) >= len(holder):
            raise Mistake(f"`{place[-1]}` is a list of {len(holder)}, counted from 0, and has no `{key}`.")
        key = int(key)
    if len(keys) == 1:
        holder[key] = value
        yield (*place, key)
        return
    inner = holder[key] if isinstance(holder, list) else holder.get(key)
    if not isinstance(inner, dict | list):
        short = "type" if isinstance(holder, list) else SHORT_FORMS.get(key, "source")
        inner = holder[key] = {short: inner} if isinstance(inner, str) else {}
    yield from _put(inner, keys[1:], value, (*place, key))


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested mappings by dotted path. A mapping that is itself one value, such as a range, stays whole."""
    flat = {}
    for key, value in values.items():
        whole = (
            key == "class_weight" or not isinstance(value, dict) or value.keys() & {"value", "values", "min"}
        )
        flat.update({prefix + key: value} if whole else flattened(value, f"{prefix}{key}."))
    return flat
