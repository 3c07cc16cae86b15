"""Everything that is settled before a sweep's first trial: its data, its code and its name by content."""

from dataclasses import dataclass
from pathlib import Path

from sweepkit.code.copies import capture
from sweepkit.data.cache import prepare
from sweepkit.data.fit import check_fit
from sweepkit.data.keys import fingerprint, source_fingerprint
from sweepkit.data.prepared import DataInfo
from sweepkit.data.rows import Progress
from sweepkit.errors import InputError
from sweepkit.files import digest
from sweepkit.home import Home
from sweepkit.jobs import Code
from sweepkit.spec.spec import Spec
from sweepkit.spec.tree import Choice


@dataclass(frozen=True)
class Plan:
    spec: Spec
    code: Code | None
    data: list[DataInfo]
    """For each of the spec's example points; empty for a script."""
    sources: str
    """The fingerprint of the data's files."""

    @property
    def fingerprint(self) -> str:
        """Where a sweep runs and is recorded is no part of what it is."""
        document = {k: v for k, v in self.spec.document.items() if k not in ("resources", "tracking")}
        return digest([document, self.sources, self.code and self.code.root.name])


def make_plan(spec: Spec, home: Home, progress: Progress | None = None) -> Plan:
    """Raises `InputError` if the code or the data is at fault."""
    examples = [point.settings for point in spec.examples]
    code = code_of(spec, home.code)
    sources = sources_of(spec)
    if examples[0].script:
        return Plan(spec, code, [], sources)
    infos = [prepare(settings, home.data, progress).info for settings in examples]
    problems = []
    for settings, info in zip(examples, infos, strict=True):
        try:
            check_fit(settings, info)
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return Plan(spec, code, infos, sources)


def sources_of(spec: Spec) -> str:
    """Cheap to ask again: a file is read only when it has been touched."""
    if script := spec.examples[0].settings.script:
        return digest([fingerprint(path) for path in script.inputs])
    vectors = [fingerprint(path) for path in _choices(spec, "model.embeddings") if path]
    sources = {source_fingerprint(point.settings) for point in spec.examples}
    return digest([sorted(sources), vectors])


def code_of(spec: Spec, store: Path) -> Code | None:
    examples = [point.settings for point in spec.examples]
    builders = [name for settings in examples if (name := getattr(settings.model, "builder", None))]
    command = examples[0].script.command if examples[0].script else None
    return capture(spec.folder, [*builders, *_choices(spec, "model.builder")], command, store)


def _choices(spec: Spec, name: str) -> list[str]:
    found = [one for one in spec.space.parameters if one.name == name and isinstance(one, Choice)]
    return [value for choice in found for value in choice.values]
