"""Which of a sweep's trials to serve, and their models from the files that the sweep kept."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sweepkit.analysis.ranking import best_trials, score, sign
from sweepkit.data.encoder import Encoder
from sweepkit.errors import InputError, SweepError
from sweepkit.home import Home
from sweepkit.jobs import Code
from sweepkit.ledger.records import UNFINISHED, Sweep, Trial, numbered
from sweepkit.search.best import best_epoch
from sweepkit.serving.predictor import Member
from sweepkit.spec.settings import Builder, Settings
from sweepkit.training import state


@dataclass(frozen=True)
class Kept:
    trial: Trial
    weights: bytes
    epoch: int | None
    """The epoch that the weights are from."""
    value: float
    """The objective at that epoch."""
    encoder: Path
    code: Code | None

    @property
    def settings(self) -> Settings:
        return Settings.model_validate(self.trial.settings)

    def member(self) -> Member:
        from sweepkit.training.trained import restore

        encoder = Encoder.load(self.encoder)
        return Member(encoder, restore(self.settings, encoder.info, self.weights, self.code))


def choose(
    home: Home,
    sweep: Sweep,
    trials: list[Trial],
    retrain: Callable[[Sequence[Trial]], object],
    number: int | None = None,
    count: int = 1,
) -> list[Kept]:
    """Trial `number`, or the best `count`. `retrain` puts back the weights that were not kept."""
    if "script" in sweep.spec:
        raise InputError(f"{sweep.title} ran a script, so its models are wherever the script saved them.")
    if number is None and sweep.state != "complete" and (found := _best_so_far(home, sweep, trials, count)):
        return found
    wanted = best_trials(sweep, trials)[:count] if number is None else [_with_model(sweep, trials, number)]
    if not wanted:
        raise SweepError(f"No trial of {sweep.title} has a model yet. `sweep show` says how they stand.")
    finished = [trial for trial in wanted if trial.state not in UNFINISHED]
    if missing := [trial for trial in finished if not _kept(home, sweep, trial)]:
        retrain(missing)
    found = [kept for trial in wanted if (kept := _kept(home, sweep, trial))]
    if len(found) < len(wanted):
        raise SweepError(f"Trial {wanted[len(found)].number} has saved no weights yet. Try again shortly.")
    return found


def _with_model(sweep: Sweep, trials: list[Trial], number: int) -> Trial:
    trial = numbered(sweep, trials, number)
    if trial.state not in UNFINISHED and score(trial) is None:
        raise InputError(f"Trial {number} ended as `{trial.state}`, so it has no model. Choose another.")
    return trial


def _best_so_far(home: Home, sweep: Sweep, trials: list[Trial], count: int) -> list[Kept]:
    """Files come and go while a sweep runs, so take the best of those that are there now."""
    ranked = (kept for trial in best_trials(sweep, trials) if (kept := _kept(home, sweep, trial)))
    finished = [kept for _, kept in zip(range(count), ranked, strict=False)]
    under_way = [kept for t in trials if t.state in UNFINISHED and (kept := _kept(home, sweep, t))]
    if not under_way:
        return finished
    return sorted(finished + under_way, key=lambda kept: sign(sweep.direction) * kept.value)[:count]


def _kept(home: Home, sweep: Sweep, trial: Trial) -> Kept | None:
    # A trial may finish between our reading the ledger and reading its checkpoint.
    places = [home.checkpoint] if trial.state in UNFINISHED and trial.history else []
    for place in [*places, home.weights]:
        with suppress(FileNotFoundError, state.DamagedState):
            weights = place(sweep.uid, trial.number).read_bytes()
            covered = trial.history[: state.covered_epochs(weights)]
            if best := best_epoch(covered, sweep.objective, sweep.direction):
                encoder = home.encoder(sweep.uid, trial.data_key or "")
                value = best.scores[sweep.objective]
                return Kept(trial, weights, best.epoch, value, encoder, _code(home, sweep, trial))
    return None


def _code(home: Home, sweep: Sweep, trial: Trial) -> Code | None:
    return sweep.code(home) if isinstance(Settings.model_validate(trial.settings).model, Builder) else None
