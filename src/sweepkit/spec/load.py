"""From a file or a mapping to a checked `Spec`."""

import copy
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sweepkit.errors import InputError
from sweepkit.spec import checks
from sweepkit.spec.fields import Mistake
from sweepkit.spec.find import find_spec
from sweepkit.spec.grammar import FAMILIES, Grammar, Locate, likely_key
from sweepkit.spec.objectives import read_objectives
from sweepkit.spec.overrides import SHORT_FORMS, flattened, parse_override, put
from sweepkit.spec.problems import Problems
from sweepkit.spec.reader import Document, Place, parse_yaml, read_yaml
from sweepkit.spec.scores import METRICS, metric_of
from sweepkit.spec.sections import Heading, Resources, Search, Tracking, as_name
from sweepkit.spec.settings import Data, Script, Train
from sweepkit.spec.space import Point, Space
from sweepkit.spec.spec import Spec, pruner_for
from sweepkit.spec.tree import Group, Node, Value, distinct, walk

_TRIAL_SECTIONS = ("data", "model", "train", "script")
_KEYS = (*Heading.model_fields, *_TRIAL_SECTIONS, "search", "resources", "tracking")

Overrides = Sequence[str] | Mapping[str, Any]


def load_spec(
    source: str | Path | Mapping[str, Any],
    overrides: Overrides = (),
    folder: Path | None = None,
    locate: Locate | None = None,
) -> Spec:
    """Raises one `InputError` that lists every mistake. A mapping's paths start from `folder`, or from here."""
    if isinstance(source, Mapping):
        document, stem = Document(_plain(source), "spec"), "sweep"
    else:
        path = find_spec(source)
        document, stem, folder = read_yaml(path), path.stem, path.parent
    if not isinstance(document.value, dict):
        raise InputError(
            f"{document.origin}: a spec needs `data` and `model` sections. `sweep init` writes one."
        )
    problems = Problems(document)
    for place, line in document.repeated:
        problems.add(place, f"this key is also on line {line}. Keep one of them.")
    pairs = _plain(overrides).items() if isinstance(overrides, Mapping) else map(parse_override, overrides)
    for name, value in pairs:
        _override(document.value, name, value, "--set", problems)
    return _Loader(document.value, (folder or Path()).resolve(), problems, locate).spec(as_name(stem))


def _plain(values: Mapping[str, Any]) -> Any:
    """Through JSON, which turns tuples, paths and NumPy's values into what a file would hold."""

    def convert(value: Any) -> Any:
        if isinstance(value, Path):
            return str(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise TypeError(f"it holds a {type(value).__name__}")

    try:
        text = json.dumps(dict(values), default=convert, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"spec: {error}. A spec holds numbers, text, lists and mappings; data goes by path."
        ) from error
    return parse_yaml(text, "spec").value


def _override(document: dict[str, Any], name: str, value: Any, blame: str, problems: Problems) -> None:
    try:
        places = put(document, name, value)
    except Mistake as mistake:
        places = [tuple(name.split("."))]
        problems.overridden[places[0]] = blame
        problems.add(places[0], str(mistake))
    problems.overridden.update(dict.fromkeys(places, blame))


class _Loader:
    def __init__(
        self, document: dict[str, Any], folder: Path, problems: Problems, locate: Locate | None
    ) -> None:
        self._document = document
        self._folder = folder
        self._problems = problems
        self._grammar = Grammar(problems, folder, locate)

    def spec(self, default_name: str) -> Spec:
        document, grammar, problems = self._document, self._grammar, self._problems
        for key in document:
            if key not in _KEYS:
                problems.add((key,), f"unknown key. {likely_key(key, _KEYS)}")
        heading = Heading(
            **grammar.values(Heading, {k: document[k] for k in Heading.model_fields if k in document}, ())
        )
        search = Search(**grammar.values(Search, document.get("search"), ("search",)))
        resources = Resources(**grammar.values(Resources, document.get("resources"), ("resources",)))
        tracking = Tracking(**grammar.values(Tracking, document.get("tracking"), ("tracking",)))

        space = self._space(document)
        groups = [node for node in walk(space.root) if isinstance(node, Group)]
        own_scores = "script" in document or any("builder" in group.items for group in groups)
        objectives = read_objectives(search, own_scores, problems)
        checks.check_grid(search, space, problems)
        if not own_scores:
            checks.check_metrics(space, problems)
        explicit = self._explicit(search)
        problems.raise_any()

        shared = {
            "seed": heading.seed if heading.trial_seed is None else heading.trial_seed,
            "split_seed": heading.seed,
            "objective": objectives[0][0],
            "direction": objectives[0][1],
        }
        later = (metric_of(name) for name, _ in objectives[1:])
        metrics = [name for name in later if name in METRICS]
        for one in [space, *(own for own, _, _ in explicit)]:
            _complete(one, shared, metrics, stop_stuck=pruner_for(search, space) != "none")
        points = [_point(*one) for one in explicit]
        name = heading.name or default_name
        spec = Spec(
            name, heading.seed, document, self._folder, space, points, objectives, search, resources, tracking
        )
        checks.check_constraints(spec, problems)
        problems.raise_any()
        return spec

    def _space(self, document: dict[str, Any]) -> Space:
        def written(key: str) -> Any:
            value = document.get(key)
            return {SHORT_FORMS[key]: value} if isinstance(value, str) else value

        items: dict[str, Node]
        if "script" in document:
            for key in document.keys() & {"data", "model", "train"}:
                self._problems.add(
                    (key,), "a `script` does its own training. Remove one of the two sections."
                )
            items = {"script": (script := self._grammar.section(Script, written("script"), ("script",)))}
            checks.check_command(script, self._problems)
        else:
            items = {
                "data": self._grammar.section(Data, written("data"), ("data",)),
                "model": self._grammar.model(document.get("model")),
                "train": self._grammar.section(Train, document.get("train"), ("train",)),
            }
        space = Space(Group(items), self._grammar.written_paths)
        checks.check_links(space, self._problems)
        return space

    def _explicit(self, search: Search) -> list[tuple[Space, list[str], str | None]]:
        """Each of `search.points` as a space of its own, with the names that it sets and its label."""
        named = isinstance(search.points, dict)
        entries = search.points.items() if isinstance(search.points, dict) else enumerate(search.points)
        found = []
        before = dict(self._problems.overridden)
        for key, entry in entries:
            place: Place = ("search", "points", key)
            values = flattened(entry)
            label = values.pop("name", key if named else None)
            document = copy.deepcopy(self._document)
            if "model.type" in values:
                document["model"] = _section_of(document.get("model"), str(values["model.type"]))
            for name, value in values.items():
                if name.partition(".")[0] not in _TRIAL_SECTIONS:
                    self._problems.add((*place, name), "give the whole path, as in `model.dropout`.")
                else:
                    _override(document, name, value, self._problems.origin(place), self._problems)
            space = self._space(document)
            for parameter in space.parameters:
                if parameter.name in values:
                    self._problems.add((*place, parameter.name), "a point takes one value for each key.")
            found.append((space, list(values), None if label is None else str(label)))
            self._problems.overridden = dict(before)
        return found


def _section_of(model: Any, kind: str) -> dict[str, Any]:
    """The keys that a point of this family starts from."""
    if isinstance(model, list):
        model = next((one for one in model if isinstance(one, dict) and one.get("type") == kind), None)
    known = FAMILIES[kind].model_fields if kind in FAMILIES else {}
    return {key: value for key, value in model.items() if key in known} if isinstance(model, dict) else {}


def _complete(space: Space, shared: dict[str, Any], metrics: list[str], stop_stuck: bool) -> None:
    space.root.items.update({key: Value(value) for key, value in shared.items()})
    if isinstance(train := space.root.items.get("train"), Group):
        train.items.setdefault("stop_stuck", Value(stop_stuck))
        asked = train.items.get("metrics")
        train.items["metrics"] = Value(
            distinct([*(asked.value if isinstance(asked, Value) else []), *metrics])
        )


def _point(space: Space, names: list[str], label: str | None) -> Point:
    """Searched values that the point leaves out take their first value."""
    return replace(space.draw(lambda parameter: parameter.first()).reporting(names), label=label)
