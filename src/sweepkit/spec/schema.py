"""JSON Schema for editors, made from the same models that check a spec."""

from typing import Any

from sweepkit.spec.fields import Field
from sweepkit.spec.grammar import FAMILIES
from sweepkit.spec.sections import Heading, Resources, Search, Tracking
from sweepkit.spec.settings import Augment, Data, Model, Script, Train
from sweepkit.spec.types import Section

_NUMBER = {"type": "number"}
_OFF = {"enum": ["off", "none", "auto", False]}


class _Document(Heading):
    """A sweepkit spec."""

    data: Data | str | None = None
    model: Model | list[Model] | str | None = None
    train: Train | None = None
    script: Script | str | None = None
    search: Search | None = None
    resources: Resources | None = None
    tracking: Tracking | None = None


def json_schema() -> dict[str, Any]:
    schema = _Document.model_json_schema()
    definitions = schema["$defs"]
    searched: tuple[type[Section], ...] = (Data, Augment, Train, Script, *FAMILIES.values())
    sections: list[type[Section]] = [*searched, Search, Resources]
    for section in sections:
        for key, entry in definitions[section.__name__]["properties"].items():
            field = Field.of(section, key)
            plain = {word: entry.pop(word) for word in list(entry) if word not in ("description", "default")}
            entry["anyOf"] = _forms(plain, key)
            if section in searched and field.searchable and key not in ("layers", "params"):
                entry["anyOf"] += _searched_forms({"anyOf": list(entry["anyOf"])})
    # A layer's name and arguments are Keras's to judge.
    definitions["Layer"] = {"type": ["string", "object"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "sweepkit spec"}


def _forms(plain: dict[str, Any], key: str) -> list[Any]:
    forms = plain.get("anyOf", [plain])
    items = [form["items"] for form in forms if form.get("type") == "array"]
    duration = [{"type": "string", "pattern": r"^[0-9.]+ ?[smhd]"}] if key == "timeout" else []
    optional = [_OFF] if {"type": "null"} in forms else []
    switch = [{"enum": ["on", "off", "yes", "no"]}] if {"type": "boolean"} in forms else []
    text = [_NUMBER] if {"type": "string"} in forms else []
    return [*forms, *items, *duration, *optional, *switch, *text]


def _searched_forms(one: dict[str, Any]) -> list[Any]:
    def exactly(required: list[str], **properties: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    several = {"type": "array", "items": one, "minItems": 1}
    return [
        several,
        exactly(["values"], values=several),
        exactly(["value"], value=one),
        exactly(["same_as"], same_as={"type": "string"}),
        exactly(["min", "max"], min=one, max=one, log={"type": "boolean"}, step=_NUMBER),
    ]
