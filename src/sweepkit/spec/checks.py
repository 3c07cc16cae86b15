"""Mistakes that show only when a spec's parts are seen together."""

import functools
import math

from sweepkit.errors import InputError
from sweepkit.phrases import suggestion
from sweepkit.spec import command
from sweepkit.spec.constraints import holds, names_in
from sweepkit.spec.fields import Mistake
from sweepkit.spec.problems import Problems
from sweepkit.spec.scores import METRICS
from sweepkit.spec.sections import Search
from sweepkit.spec.space import Draw, Space, first_of
from sweepkit.spec.spec import MAX_GRID, Spec, sampler_for
from sweepkit.spec.tree import Branches, Choice, Group, Node, Range, SameAs, Value, walk


def check_links(space: Space, problems: Problems) -> None:
    """Every `same_as` must lead, in each model section, to values that its own field accepts."""
    model = space.root.items.get("model")
    for label, section in model.items.items() if isinstance(model, Branches) else [(None, model)]:
        draw = Draw(space.root, functools.partial(first_of, label))
        root = Group({**space.root.items, "model": section or Value(None)})
        for link in [node for node in walk(root) if isinstance(node, SameAs)]:
            try:
                for value in _extremes(_followed(link, draw)):
                    link.field.check(value)
            except LookupError:
                names = [parameter.name for parameter in space.parameters] or ["model.dense_units"]
                problems.add(link.place, f"there is no `{link.target}`. {suggestion(link.target, names)}")
            except Mistake as mistake:
                problems.add(link.place, f"from `{link.target}`: {mistake}")


def _followed(link: SameAs, draw: Draw) -> Node:
    seen: list[Node] = []
    node: Node = link
    while isinstance(node, SameAs):
        if node in seen:
            raise Mistake("`same_as` goes round in a circle. Give one of them a value.")
        seen.append(node)
        node = draw.find(node.target)
    return node


def _extremes(node: Node) -> list[object]:
    match node:
        case Value():
            return [node.value]
        case Choice():
            return node.values
        case Range():
            return [node.min, node.max, node.min + (node.step or (node.max - node.min) / math.pi)]
    raise Mistake("that is a whole section. Name one of its values.")


def check_metrics(space: Space, problems: Problems) -> None:
    train = space.root.items.get("train")
    metrics = train.items.get("metrics") if isinstance(train, Group) else None
    for name in metrics.value if isinstance(metrics, Value) else []:
        if name not in METRICS:
            problems.add(("train", "metrics"), f"{name!r} is not known. {suggestion(name, METRICS)}")


def check_command(script: Group, problems: Problems) -> None:
    words, params = script.items.get("command"), script.items.get("params")
    names = list(params.items) if isinstance(params, Group) else []
    if not isinstance(words, Value):
        return
    try:
        for name in command.unknown_names(words.value, names):
            problems.add(("script", "command"), f"{{{name}}} is not under `params`. Add it there.")
    except InputError as error:
        problems.add(("script", "command"), str(error))


def check_grid(search: Search, space: Space, problems: Problems) -> None:
    if sampler_for(search, space) != "grid":
        return
    endless = [parameter.name for parameter in space.parameters if parameter.size == math.inf]
    place = ("search", "sampler")
    if endless:
        problems.add(
            place, f"a grid cannot cover the range of `{endless[0]}`. Give it a `step`, or use `tpe`."
        )
    elif space.bound > MAX_GRID:
        problems.add(
            place,
            f"this grid has {space.bound:,.0f} points, and the limit is {MAX_GRID:,}. "
            "Set `search.trials` and use `tpe` or `random` to sample it.",
        )


def check_constraints(spec: Spec, problems: Problems) -> None:
    for index, constraint in enumerate(spec.search.constraints):
        place = ("search", "constraints", index)
        applies, missing = False, ""
        for point in spec.examples:
            try:
                holds(constraint, point.settings, parameters=1)
                applies = True
            except LookupError as error:
                missing = next(
                    (name for name in sorted(names_in(constraint)) if str(error.args[0]) in name), ""
                )
            except Mistake as mistake:
                problems.add(place, str(mistake))
                applies = True
        if not applies:
            names = [*(parameter.name for parameter in spec.space.parameters), "parameters"]
            problems.add(place, f"there is no `{missing}`. {suggestion(missing, names)} Text needs quotes.")
    if not problems and spec.space.bound <= MAX_GRID and next(spec.all_points(), None) is None:
        problems.add(("search", "constraints"), "no point of the space meets them.")
