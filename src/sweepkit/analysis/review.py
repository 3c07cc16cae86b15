"""A sweep with its trials ranked and read, worked out once for whatever shows them."""

from collections.abc import Iterable
from functools import cached_property

from sweepkit.analysis.ranking import Standing, pareto, rank
from sweepkit.analysis.verdict import Reading, judge, validation_noise
from sweepkit.ledger.records import Sweep, Trial


class Review:
    def __init__(self, sweep: Sweep, trials: Iterable[Trial]) -> None:
        self.sweep = sweep
        self.trials = sorted(trials, key=lambda trial: trial.number)

    @cached_property
    def standings(self) -> list[Standing]:
        return rank(self.sweep, self.trials)

    @cached_property
    def readings(self) -> dict[int, Reading]:
        """By trial number."""
        return {trial.number: judge(trial) for trial in self.trials}

    @cached_property
    def places(self) -> dict[int, int]:
        """The place of each ranked trial's setting, from 1, by trial number."""
        standings = enumerate(self.standings, 1)
        return {trial.number: place for place, standing in standings for trial in standing.trials}

    @cached_property
    def ordered(self) -> list[Trial]:
        """Every trial: the ranked ones, best first, then the rest."""
        ranked = [trial for standing in self.standings for trial in standing.trials]
        return ranked + [trial for trial in self.trials if trial.number not in self.places]

    @cached_property
    def winner(self) -> Trial | None:
        """The one that the sweep named, else the best so far."""
        named = (trial for trial in self.trials if trial.number == self.sweep.best)
        return next(named, self.standings[0].trials[0] if self.standings else None)

    @cached_property
    def front(self) -> list[Standing]:
        return pareto(self.sweep, self.standings)

    @cached_property
    def parameters(self) -> list[str]:
        """The paths of the values that any trial was given, in the spec's order."""
        used = dict.fromkeys(path for trial in self.trials for path in trial.params)
        return list({path: None for path in self.sweep.space if path in used} | used)

    @cached_property
    def noise(self) -> float:
        """The standard error of the winner's score, from the validation set's size; 0 if it is not known."""
        return (self.winner and validation_noise(self.winner, self.sweep.objective)) or 0

    @cached_property
    def repeated(self) -> bool:
        return any(len(standing.trials) > 1 for standing in self.standings)

    def standing(self, trial: Trial) -> Standing | None:
        place = self.places.get(trial.number)
        return self.standings[place - 1] if place else None

    def with_verdict(self, verdict: str) -> list[Trial]:
        return [trial for trial in self.trials if self.readings[trial.number].verdict == verdict]
