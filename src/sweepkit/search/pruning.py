"""Optuna's pruners. They have a study of their own, so that they can follow the first of several objectives."""

from collections.abc import Iterator

import optuna
from optuna import pruners

from sweepkit.ledger.records import UNFINISHED, Trial
from sweepkit.search.best import running_best
from sweepkit.spec.spec import Spec

optuna.logging.set_verbosity(optuna.logging.ERROR)

_SCRIPT_EPOCHS = 27
_RULES = {
    "asha": "was outside the best third",
    "hyperband": "was outside the best third of its bracket",
    "median": "was worse than the median",
}


class Pruning:
    """A trial is judged by its best score so far, as it will be in the end."""

    def __init__(self, spec: Spec) -> None:
        self._objective, self._direction = spec.objectives[0]
        self._rule = _RULES[spec.pruner]
        # Hyperband's brackets hash the study's name.
        self._study = optuna.create_study(
            study_name=spec.name, direction=self._direction, pruner=_pruner(spec)
        )
        self._open: dict[int, optuna.Trial] = {}
        self._longest = 0

    def add(self, trial: Trial) -> None:
        """Call for each trial in the order of their numbers, new ones and those from the ledger alike."""
        self._longest = max(self._longest, len(trial.history))
        if trial.state in UNFINISHED:
            own = self._open[trial.number] = self._study.ask()
            for step, value in self._curve(trial):
                own.report(value, step)
                own.should_prune()
            return
        complete = trial.state == "complete"
        self._study.add_trial(
            optuna.create_trial(
                state=optuna.trial.TrialState.COMPLETE if complete else optuna.trial.TrialState.PRUNED,
                value=trial.value,
                intermediate_values=dict(self._curve(trial)),
                system_attrs=trial.facts.get("rungs", {}),
            )
        )

    def objection(self, trial: Trial) -> str | None:
        """Why the trial should stop after its latest epoch, if it should."""
        if trial.number not in self._open or trial.value is None:
            return None
        own, epoch = self._open[trial.number], len(trial.history)
        # After a lost worker an epoch can come a second time.
        if epoch not in self._frozen(own).intermediate_values:
            own.report(trial.value, epoch)
        self._longest = max(self._longest, epoch)
        if not own.should_prune() or epoch >= self._last_epoch(trial):
            return None
        return f"at epoch {epoch} its {self._objective} of {trial.value:.4g} {self._rule}"

    def finish(self, trial: Trial) -> None:
        if own := self._open.pop(trial.number, None):
            # Working these out again for every trial would make resuming quadratic.
            trial.facts["rungs"] = dict(self._frozen(own).system_attrs)
            if trial.state == "complete":
                self._study.tell(own, trial.value)
            else:
                self._study.tell(own, state=optuna.trial.TrialState.PRUNED)

    def _last_epoch(self, trial: Trial) -> int:
        """A script's is not known, and stopping one after it would only cut short its saving of the model."""
        return self._longest if trial.settings["script"] else int(trial.settings["train"]["epochs"])

    def _frozen(self, own: optuna.Trial) -> optuna.trial.FrozenTrial:
        return self._study.get_trials(deepcopy=False)[own.number]

    def _curve(self, trial: Trial) -> Iterator[tuple[int, float]]:
        bests = running_best(trial.history, self._objective, self._direction)
        return ((step, best.scores[self._objective]) for step, best in enumerate(bests, 1) if best)


def _pruner(spec: Spec) -> pruners.BasePruner:
    """Resources are given outright: Optuna's automatic ones prune nothing until a trial has completed."""
    settings = spec.examples[0].settings
    epochs = _SCRIPT_EPOCHS if settings.script else settings.train.epochs
    first = max(1, round(epochs / 27))
    if spec.pruner == "median":
        return pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=first)
    if spec.pruner == "hyperband":
        return pruners.HyperbandPruner(
            min_resource=first, max_resource=max(epochs, first), reduction_factor=3
        )
    return pruners.SuccessiveHalvingPruner(min_resource=first, reduction_factor=3)
