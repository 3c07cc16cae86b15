"""Writes docs/reference.md from the models that check a spec: `python -m docs.make_reference`."""

import json
from pathlib import Path

from sweepkit.spec import sections, settings
from sweepkit.spec.fields import Field

PAGE = Path(__file__).with_name("reference.md")
OPENING = """\
# Spec reference

<!-- Written by `python -m docs.make_reference`. Edit the models in src/sweepkit/spec instead. -->

Every key of a spec. A key marked * can be searched where it stands; [Writing a spec](spec.md) says how.
"""
TABLES = [
    ("Top level", sections.Heading, None),
    ("`data`", settings.Data, None),
    ("`data.augment`", settings.Augment, None),
    ("`model`: `mlp`, `cnn`, `lstm` and `gru`", settings.Family, None),
    ("`model`: `type: cnn`", settings.Cnn, settings.Family),
    ("`model`: `type: lstm`", settings.Lstm, settings.Family),
    ("`model`: `type: gru`", settings.Gru, settings.Family),
    ("`model`: `type: layers`", settings.Layers, None),
    ("`model`: `type: python`", settings.Builder, None),
    ("`train`", settings.Train, None),
    ("`script`, in place of `data`, `model` and `train`", settings.Script, None),
    ("`search`", sections.Search, None),
    ("`resources`", sections.Resources, None),
    ("`tracking`", sections.Tracking, None),
]


def row(section: type[settings.Section], key: str) -> str:
    info, field = section.model_fields[key], Field.of(section, key)
    searched = field.searchable and section.__module__ == settings.__name__
    unset = info.default is None or info.default_factory or info.default in ([], {})
    default = (
        "required" if info.is_required() else "" if unset else f"`{json.dumps(info.default).strip(chr(34))}`"
    )
    meaning = " ".join((info.description or "").split())
    return f"| `{key}`{'*' * searched} | {field.kinds()} | {default} | {meaning} |"


def render() -> str:
    lines = [OPENING]
    for title, section, shared in TABLES:
        keys = [
            key
            for key in section.model_fields
            if key != "type" and not (shared and key in shared.model_fields)
        ]
        lines += [f"## {title}\n", "| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        lines += [*(row(section, key) for key in keys), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render())
