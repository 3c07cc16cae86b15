"""The files that a script's command names. Those that its trials leave untouched are taken for its inputs."""

import os
from pathlib import Path

from sweepkit.data.keys import fingerprint
from sweepkit.spec.command import words
from sweepkit.spec.spec import Spec
from sweepkit.spec.tree import Choice, Value, walk

Fingerprints = dict[str, str]


def named_files(spec: Spec) -> Fingerprints:
    """Those that exist now, by the name that the command or a parameter gives them."""
    if not (script := spec.examples[0].settings.script):
        return {}
    names = [part for word in words(script.command) for part in (word, word.partition("=")[2])]
    for node in walk(spec.space.root):
        values = node.values if isinstance(node, Choice) else [node.value] if isinstance(node, Value) else []
        names += [value for value in values if isinstance(value, str)]
    return {name: found for name in names if (found := _content(spec.folder, name))}


def unchanged(files: Fingerprints, folder: Path) -> Fingerprints:
    return {name: before for name, before in files.items() if _content(folder, name) == before}


def _content(folder: Path, name: str) -> str | None:
    path = str(folder / name)
    # Unlike `Path.is_file`, this does not raise for text that cannot be a file's name.
    return fingerprint(path) if os.path.isfile(path) and os.access(path, os.R_OK) else None  # noqa: PTH113
