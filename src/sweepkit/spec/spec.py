"""A checked spec: what to try, how to search, and where to record it."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sweepkit.spec.constraints import PARAMETERS, broken, names_in
from sweepkit.spec.scores import Direction
from sweepkit.spec.sections import Pruner, Resources, Sampler, Search, Tracking
from sweepkit.spec.space import Point, Space
from sweepkit.spec.tree import Choice, distinct

MAX_GRID = 100_000
DEFAULT_TRIALS = 20


def sampler_for(search: Search, space: Space) -> Sampler:
    lists = all(isinstance(parameter, Choice) for parameter in space.parameters)
    return search.sampler or ("grid" if not space.parameters or (lists and not search.trials) else "tpe")


def pruner_for(search: Search, space: Space) -> Pruner:
    return search.pruner or ("none" if sampler_for(search, space) == "grid" or search.repeats > 1 else "asha")


@dataclass(frozen=True)
class Spec:
    name: str
    seed: int
    document: dict[str, Any]
    """As written, with overrides applied."""
    folder: Path
    space: Space
    points: list[Point]
    objectives: list[tuple[str, Direction]]
    search: Search
    resources: Resources
    tracking: Tracking

    @property
    def sampler(self) -> Sampler:
        return sampler_for(self.search, self.space)

    @property
    def pruner(self) -> Pruner:
        return pruner_for(self.search, self.space)

    @property
    def searches(self) -> bool:
        """False where the explicit points are all there is."""
        return bool(self.space.parameters) or not self.points

    @functools.cached_property
    def examples(self) -> list[Point]:
        """Points that between them use every model section."""
        return [*self.points, *(self.space.firsts() if self.searches else [])]

    @property
    def budget(self) -> int | None:
        """How many settings to try, the explicit points among them."""
        unlimited = self.sampler == "grid" or self.search.timeout
        return self.search.trials or (None if unlimited else DEFAULT_TRIALS + len(self.points))

    @functools.cached_property
    def planned(self) -> int | None:
        """How many trials there will be, before any `confirm`; None where only time will tell."""
        count = self.budget or math.inf
        if self.space.bound <= MAX_GRID:
            count = 0
            for _ in self.all_points():
                count += 1
                if count == self.budget:
                    break
        return None if count == math.inf else int(count) * self.search.repeats

    def all_points(self) -> Iterator[Point]:
        """The explicit points, then the rest of the grid that the constraints allow."""
        yield from self.points
        for point in self.space.grid() if self.searches else ():
            if self.allows(point) and not any(point.settings == other.settings for other in self.points):
                yield point

    def allows(self, point: Point) -> bool:
        constraints = self.constraints_on(point, of_size=False)
        return not constraints or broken(constraints, point.settings) is None

    def constraints_on(self, point: Point, of_size: bool) -> list[str]:
        """Those `of_size` name `parameters`, which is known only once the model is built."""
        named = ((one, names_in(one)) for one in self.search.constraints)
        return [one for one, names in named if (PARAMETERS in names) == of_size and not names & point.idle]

    def shown(self, point: Point) -> Point:
        """With the values that explicit points change among its parameters, so that trials can be compared."""
        return point.reporting(self._explicit_names)

    def point_of(self, params: Mapping[str, Any]) -> Point:
        """The point of one of this spec's own trials. The ledger has neither credentials nor today's paths."""
        explicit = (shown for point in self.points if (shown := self.shown(point)).params == params)
        point = next(explicit, None) or self.space.locate(params, {})
        assert point is not None, "a sweep's fingerprint covers its space"
        return self.shown(point)

    def describe_space(self) -> dict[str, dict[str, Any]]:
        described = self.space.describe()
        shown = [self.shown(point).params for point in self.examples]
        for name in self._explicit_names:
            entry = described.setdefault(name, {"values": []})
            if "values" in entry:
                entry["values"] = distinct([*entry["values"], *(one[name] for one in shown if name in one)])
        return described

    @functools.cached_property
    def _explicit_names(self) -> list[str]:
        return list(dict.fromkeys(name for point in self.points for name in point.params))
