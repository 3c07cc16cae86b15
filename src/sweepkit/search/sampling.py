"""Optuna's samplers, over a study that lives in memory and is rebuilt from the ledger."""

import json
import math
import warnings
from collections.abc import Sequence
from typing import Any

import optuna
from optuna import samplers
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from sweepkit.files import digest
from sweepkit.spec.space import Point
from sweepkit.spec.spec import Spec
from sweepkit.spec.tree import Choice, Parameter

optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)

Values = Sequence[float | None]


class Sampling:
    """Trials are known by their numbers in the sweep."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._distributions = {parameter.key: _distribution(parameter) for parameter in spec.space.parameters}
        # These number their own points or generations as they go, so a rebuilt study must be walked through.
        self._stateful = spec.sampler in ("qmc", "cmaes", "nsga2")
        directions = [direction for _, direction in spec.objectives]
        self._study = optuna.create_study(directions=directions, sampler=self._sampler(spec.seed))
        self._open: dict[int, optuna.Trial] = {}

    def ask(self, number: int, attempt: int) -> Point:
        """Follow it with `tell`, or with `withdraw` if the point is not going to be trained."""
        if not self._stateful:
            # A sampler's random state is not stored, so each draw has a seed of its own.
            self._study.sampler = self._sampler(int(digest([self._spec.seed, number, attempt])[:7], 16))
        trial = self._open[number] = self._study.ask()
        return self._spec.space.draw(lambda parameter: self._suggest(trial, parameter))

    def withdraw(self, number: int) -> None:
        self._study.tell(self._open.pop(number), state=optuna.trial.TrialState.FAIL)

    def adopt(self, number: int, point: Point) -> None:
        """Take in a point of the space that was not asked for here, as a trial that has not ended."""
        self._study.enqueue_trial(params := self._params(point))
        trial = self._open[number] = self._study.ask()
        if self._stateful:
            _ = trial.relative_params
        for parameter in self._spec.space.parameters:
            if parameter.key in params:
                self._suggest(trial, parameter)

    def tell(self, number: int, values: Values) -> None:
        if number in self._open:
            self._study.tell(self._open.pop(number), self._or_worst(values))

    def recall(self, point: Point, values: Values) -> None:
        """Take in a trial that ended before this study was built."""
        if self._stateful:
            self.adopt(-1, point)
            self.tell(-1, values)
            return
        params = self._params(point)
        distributions = {key: self._distributions[key] for key in params}
        trial = optuna.create_trial(params=params, distributions=distributions, values=self._or_worst(values))
        self._study.add_trial(trial)

    def _or_worst(self, values: Values) -> list[float]:
        """A sampler learns nothing from a failure, and would keep going back to where trials diverge."""
        worst = [math.inf if direction == "minimize" else -math.inf for _, direction in self._spec.objectives]
        return [
            bad if value is None or math.isnan(value) else value
            for value, bad in zip(values, worst, strict=True)
        ]

    def _params(self, point: Point) -> dict[str, Any]:
        params: dict[str, Any] = {}

        def pick(parameter: Parameter) -> Any:
            value = self._spec.space.own_value(parameter, point.params, {})
            params[parameter.key] = _label(value) if isinstance(parameter, Choice) else value
            return value

        self._spec.space.draw(pick)
        return params

    def _suggest(self, trial: optuna.Trial, parameter: Parameter) -> Any:
        distribution = self._distributions[parameter.key]
        if isinstance(parameter, Choice):
            assert isinstance(distribution, CategoricalDistribution)
            return json.loads(str(trial.suggest_categorical(parameter.key, distribution.choices)))
        assert isinstance(distribution, IntDistribution | FloatDistribution)
        suggest: Any = trial.suggest_int if parameter.whole else trial.suggest_float
        low, high, step, log = distribution.low, distribution.high, distribution.step, distribution.log
        return parameter.tidy(suggest(parameter.key, low, high, step=step, log=log))

    def _sampler(self, seed: int) -> samplers.BaseSampler:
        budget = self._spec.budget or 100
        match self._spec.sampler:
            case "tpe":
                # `group` lets parameters that only some trials have be modelled together too.
                startup = min(10, max(4, budget // 3))
                return samplers.TPESampler(
                    seed=seed, n_startup_trials=startup, multivariate=True, group=True, constant_liar=True
                )
            case "qmc":
                return samplers.QMCSampler(seed=seed, scramble=True, warn_independent_sampling=False)
            case "cmaes":
                return samplers.CmaEsSampler(seed=seed, warn_independent_sampling=False)
            case "nsga2":
                return samplers.NSGAIISampler(seed=seed, population_size=min(50, max(4, budget // 5)))
        return samplers.RandomSampler(seed=seed)


def _label(value: Any) -> str:
    """Optuna's choices must be scalars, and it takes 1 and `true` for the same one."""
    return json.dumps(value, sort_keys=True)


def _distribution(parameter: Parameter) -> BaseDistribution:
    if isinstance(parameter, Choice):
        return CategoricalDistribution([_label(value) for value in parameter.values])
    high = parameter[int(parameter.size) - 1] if parameter.step else parameter.max
    if parameter.whole:
        return IntDistribution(int(parameter.min), int(high), parameter.log, int(parameter.step or 1))
    return FloatDistribution(parameter.min, high, parameter.log, parameter.step)
