"""YAML 1.2 as plain values, with the line that each came from."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import charset_normalizer
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from sweepkit.errors import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000

Place = tuple[str | int, ...]


@dataclass
class Document:
    value: Any
    origin: str
    """The file's name, for messages."""
    lines: dict[Place, int] = field(default_factory=dict)
    repeated: list[tuple[Place, int]] = field(default_factory=list)
    """Keys that a mapping gives twice, each with its first line."""


def read_yaml(path: Path) -> Document:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a spec may be at most {MAX_BYTES // 1024} kB. Is this a data file?")
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None:
        raise InputError(f"{path}: this is not a text file. A spec is YAML, saved as UTF-8.")
    # Text copied from a web page is often spaced with no-break spaces, which YAML takes for letters.
    return parse_yaml(str(text).replace("\xa0", " "), str(path))


def parse_yaml(text: str, origin: str) -> Document:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH + 1
    document = Document(None, origin)
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
        document.value = root and _Reader(yaml, document).plain(root, ())
    except MarkedYAMLError as error:
        raise InputError(_syntax_message(error, text, origin)) from error
    except (YAMLError, AssertionError) as error:
        raise InputError(f"{origin}: this is not valid YAML: {str(error).splitlines()[0]}") from error
    return document


def _syntax_message(error: MarkedYAMLError, text: str, origin: str) -> str:
    line = (error.problem_mark or error.context_mark).line
    if "depth" in str(error.problem):
        return f"{origin}:{line + 1}: a spec may nest at most {MAX_DEPTH} levels deep."
    opened = f" ({error.context}, line {error.context_mark.line + 1})" if error.context_mark else ""
    tabs = "\t" in "".join(text.splitlines()[line : line + 1])
    fix = "Indent with spaces, not tabs." if tabs else "Check the indentation, brackets and quotes."
    return f"{origin}:{line + 1}: this is not valid YAML: {error.problem}{opened}. {fix}"


class _Reader:
    def __init__(self, yaml: YAML, document: Document) -> None:
        self._constructor = yaml.constructor
        self._document = document
        self._values = 0

    def plain(self, node: Any, place: Place, merges: int = 0) -> Any:
        self._document.lines.setdefault(place, node.start_mark.line + 1)
        self._values += 1
        if self._values > MAX_VALUES:
            raise self._refusal(node, f"a spec may hold at most {MAX_VALUES:,} values, aliases expanded")
        if len(place) + merges > MAX_DEPTH:
            raise self._refusal(node, f"a spec may nest at most {MAX_DEPTH} levels deep, aliases expanded")
        if isinstance(node, ScalarNode):
            return self._scalar(node)
        if isinstance(node, MappingNode):
            return self._mapping(node, place, merges)
        return [self.plain(item, (*place, index), merges) for index, item in enumerate(node.value)]

    def _scalar(self, node: Any) -> Any:
        # Dates and every other tag stay text: a spec holds nothing but JSON's types.
        if str(node.tag).rpartition(":")[2] not in ("int", "float", "bool", "null"):
            return node.value
        try:
            return self._constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            return node.value

    def _mapping(self, node: Any, place: Place, merges: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, ScalarNode):
                raise self._refusal(key, "a key must be a plain name. Put quotes around text with { or [")
            if str(key.tag).endswith(":merge"):
                for other in item.value if item.id == "sequence" else [item]:
                    if not isinstance(other, MappingNode):
                        raise self._refusal(key, "`<<` needs a mapping to merge")
                    merged = {**self.plain(other, place, merges + 1), **merged}
                continue
            name = key.value.strip()
            if name in own:
                self._document.repeated.append(((*place, name), self._document.lines[*place, name]))
            self._document.lines[*place, name] = key.start_mark.line + 1
            own[name] = self.plain(item, (*place, name), merges)
        return {**merged, **own}

    def _refusal(self, node: Any, reason: str) -> InputError:
        return InputError(f"{self._document.origin}:{node.start_mark.line + 1}: {reason}.")
