"""Which setting to try next."""

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from sweepkit.files import digest
from sweepkit.ledger.records import UNFINISHED, Trial
from sweepkit.spec.space import Point
from sweepkit.spec.spec import MAX_GRID, Spec
from sweepkit.spec.tree import Choice, Parameter

if TYPE_CHECKING:
    from sweepkit.search.sampling import Sampling

_SAMPLER_ATTEMPTS = 10
_RANDOM_ATTEMPTS = 5000


class Proposals:
    """No point is offered twice, and a finite space ends when it is used up."""

    def __init__(
        self,
        spec: Spec,
        trials: Sequence[Trial],
        first: Iterable[Point] = (),
        evidence: Sequence[tuple[Point, Trial]] = (),
    ) -> None:
        """`trials` is the sweep's own growing list. `first` are tried before any is sampled, and `evidence`
        holds results from elsewhere that the sampler may learn from."""
        self._spec = spec
        self._trials = trials
        self._evidence = evidence
        self._seen = {digest(trial.params) for trial in trials}
        self._left = None if spec.budget is None else spec.budget - len({trial.point for trial in trials})
        grid = spec.sampler == "grid"
        self._listed = itertools.chain(spec.points, first, spec.all_points() if grid else ())
        self._samples = spec.searches and not grid
        self._study: Sampling | None = None

    @property
    def adaptive(self) -> bool:
        """Whether a later point depends on earlier results, and so should be asked for as late as possible."""
        return self._spec.sampler not in ("grid", "random", "qmc")

    def next(self) -> Point | None:
        """The point for the trial with the next number; None when the search is over."""
        if self._left is not None and self._left <= 0:
            return None
        point = next(filter(self._is_new, self._listed), None)
        if point is None and self._samples:
            point = self._sampled()
        if point is None:
            self._left = 0
            return None
        self._left = None if self._left is None else self._left - 1
        point = self._spec.shown(point)
        self._seen.add(digest(point.params))
        return point

    def finish(self, trial: Trial) -> None:
        """The sampler hears of each setting once, by its first seed."""
        if self._study:
            self._study.tell(trial.number, self._values(trial))

    def _is_new(self, point: Point) -> bool:
        return digest(self._spec.shown(point).params) not in self._seen

    def _is_usable(self, point: Point) -> bool:
        return self._is_new(point) and self._spec.allows(point)

    def _sampled(self) -> Point | None:
        number = len(self._trials)
        study = self._study = self._study or self._rebuilt()
        for attempt in range(_SAMPLER_ATTEMPTS):
            if self._is_usable(point := study.ask(number, attempt)):
                return point
            study.withdraw(number)
        other = next(filter(self._is_usable, self._others(number)), None)
        if other:
            study.adopt(number, other)
        return other

    def _others(self, number: int) -> Iterable[Point]:
        """For when the sampler keeps offering what was tried or is not allowed."""
        if self._spec.space.bound <= MAX_GRID:
            return self._shuffled
        pick = _at_random(random.Random(f"{self._spec.seed} {number}"))
        return (self._spec.space.draw(pick) for _ in range(_RANDOM_ATTEMPTS))

    @functools.cached_property
    def _shuffled(self) -> Iterator[Point]:
        points = list(self._spec.space.grid())
        random.Random(self._spec.seed).shuffle(points)
        return iter(points)

    def _rebuilt(self) -> "Sampling":
        from sweepkit.search.sampling import Sampling

        study = Sampling(self._spec)
        own = {trial.point for trial in self._trials}
        for point, trial in self._evidence:
            if trial.point not in own:
                study.recall(point, self._values(trial))
        for trial in self._trials:
            located = None if trial.repeat else self._spec.space.locate(trial.params, trial.settings)
            if located and trial.state in UNFINISHED:
                study.adopt(trial.number, located)
            elif located:
                study.recall(located, self._values(trial))
        return study

    def _values(self, trial: Trial) -> list[float | None]:
        scored = trial.state in ("complete", "pruned")
        return [trial.measure(name) if scored else None for name, _ in self._spec.objectives]


def _at_random(generator: random.Random) -> Callable[[Parameter], object]:
    def pick(parameter: Parameter) -> object:
        if isinstance(parameter, Choice) or (parameter.step and not parameter.log):
            return parameter[generator.randrange(int(parameter.size))]
        if parameter.log:
            return parameter.tidy(parameter.min * (parameter.max / parameter.min) ** generator.random())
        return generator.uniform(parameter.min, parameter.max)

    return pick
