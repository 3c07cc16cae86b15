"""Reading one trial's curves. docs/report.md gives the rule in words, and how often it is right."""

import math
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

from sweepkit.ledger.records import Trial

Verdict = Literal["good_fit", "overfit", "still_improving", "not_learning", "diverged"]

# Shares of the baseline's loss, which is how much there is to learn.
LEARNED = 0.03
WIDE_GAP = 0.2
BLOWN_UP = 10
# Shares of the lowest validation loss.
RISE = 0.02
FALL = 0.01


@dataclass(frozen=True)
class Reading:
    verdict: Verdict | None = None
    """None where too little is known."""
    onset: int | None = None
    """For `overfit`: the first epoch that helped the training rows alone."""
    gap: float | None = None
    """How much worse validation is than training, at the last epoch."""


@dataclass(frozen=True)
class Curves:
    """One score by epoch, signed so that lower is better."""

    validation: list[float]
    train: list[float]
    """Empty if a script reports none."""
    noise: float
    """The standard error of the lowest validation score."""
    baseline: float | None

    @property
    def tail(self) -> int:
        """How many epochs count as the end: the last quarter."""
        return math.ceil(len(self.validation) / 4)


def judge(trial: Trial) -> Reading:
    if trial.state == "diverged":
        return Reading("diverged")
    curves = _curves(trial)
    if curves is None:
        return Reading()
    gap = curves.validation[-1] - curves.train[-1] if curves.train else None
    if blew_up(trial):
        return Reading("not_learning", gap=gap)
    if len(curves.validation) < 2:
        return Reading(gap=gap)
    if low := _turn(curves) or _plateau(curves):
        return Reading("overfit", trial.history[low].epoch, gap)
    if _at_baseline(trial, curves):
        return Reading("not_learning", gap=gap)
    if _improving(curves):
        return Reading("still_improving", gap=gap)
    return Reading("good_fit" if _settled(curves) else None, gap=gap)


def blew_up(trial: Trial) -> bool:
    """Its loss is finite, yet always so far above the baseline's that it would swamp any average or axis."""
    baseline = trial.facts.get("baseline", {}).get("loss", 0)
    losses = (epoch.scores.get("val_loss", 0) for epoch in trial.history)
    return baseline > 0 and bool(trial.history) and all(loss > BLOWN_UP * baseline for loss in losses)


def validation_noise(trial: Trial, score: str) -> float | None:
    """The standard error that the validation set's size puts on a score at the best epoch."""
    value, rows = trial.best.get(score), trial.facts.get("rows", {}).get("validation")
    if score == "val_accuracy" and rows and value is not None and 0 <= value <= 1:
        return math.sqrt(value * (1 - value) / rows)
    noise = trial.best.get(f"{score}_sem")
    return noise if noise is not None and math.isfinite(noise) else None


def training_twin(score: str, recorded: dict[str, float]) -> str | None:
    """What to hold a validation score against. A running mean has dropout on, so it is the second choice."""
    name = score.removeprefix("val_")
    return next((twin for twin in (f"train_{name}", name) if twin != score and twin in recorded), None)


def _curves(trial: Trial) -> Curves | None:
    scores = [epoch.scores for epoch in trial.history]
    if not scores:
        return None
    name, sign = "val_loss", 1
    if name not in scores[-1]:
        name = trial.settings.get("objective", name)
        sign = -1 if trial.settings.get("direction") == "maximize" else 1
    twin = training_twin(name, scores[-1])
    validation = [sign * epoch.get(name, math.nan) for epoch in scores]
    train = [sign * epoch.get(twin, math.nan) for epoch in scores] if twin else []
    if not math.isfinite(sum(validation) + sum(train)):
        return None
    noise = scores[validation.index(min(validation))].get(f"{name}_sem", math.nan)
    baseline = trial.facts.get("baseline", {}).get("loss") if name == "val_loss" else None
    return Curves(validation, train, noise if math.isfinite(noise) else 2 * _jitter(validation), baseline)


def _jitter(curve: list[float]) -> float:
    """The wobble from one epoch to the next, with the trend taken out; 0 if there are too few to say."""
    bends = [abs(a - 2 * b + c) for a, b, c in zip(curve, curve[1:], curve[2:], strict=False)]
    # For normal noise, the median bend is 1.65 standard deviations.
    return median(bends[len(bends) // 3 :]) / 1.65 if len(bends) > 2 else 0


def _turn(curves: Curves) -> int | None:
    """The position after validation's low point, if it has since risen while training has not."""
    validation, train = curves.validation, curves.train
    lowest = min(validation)
    after = validation.index(lowest) + 1
    if not train or after == len(validation):
        return None
    end = slice(max(after, len(validation) - curves.tail), None)
    rise = median(validation[end]) - lowest
    gap = median(validation[end]) - median(train[end])
    # Both ends are scored on the same rows, which cancels much of the noise. The wobble does not cancel, and
    # the lowest of many epochs is low partly by luck.
    luck = math.sqrt(2 * math.log(len(validation))) * _jitter(validation)
    chance = curves.noise / 2 + (luck or curves.noise / 2)
    if rise <= max(chance, RISE * abs(lowest)) or gap <= 2 * curves.noise:
        return None
    fitted = math.inf if curves.baseline is None else curves.baseline - LEARNED * abs(curves.baseline)
    # A training loss near its floor wobbles, and may have been lowest by luck at that very epoch.
    return after if median(train[end]) < min(train[after - 1] + rise / 10, fitted) else None


def _plateau(curves: Curves) -> int | None:
    """The position after validation levelled off, if training has since left it far behind."""
    validation, train = curves.validation, curves.train
    if not train or curves.baseline is None or _improving(curves):
        return None
    level = next(index for index, loss in enumerate(validation) if loss <= min(validation) + curves.noise)
    widened = (validation[-1] - train[-1]) - max(0, validation[0] - train[0]) / 2
    wide = widened > max(WIDE_GAP * abs(curves.baseline), 3 * curves.noise)
    return level + 1 if wide and train[-1] < min(train[level], curves.baseline) else None


def _at_baseline(trial: Trial, curves: Curves) -> bool:
    if curves.baseline is None:
        return False
    margin = max(LEARNED * abs(curves.baseline), 2 * curves.noise)
    if min(curves.validation[-curves.tail :]) < curves.baseline - margin:
        return False
    # A model can pick the right class while its probabilities are still poor.
    chance, rows = trial.facts["baseline"].get("accuracy"), trial.facts.get("rows", {}).get("validation")
    if chance is None or not rows:
        return True
    accuracy = median(epoch.scores.get("val_accuracy", 0) for epoch in trial.history[-curves.tail :])
    return bool(accuracy < chance + max(0.1 * (1 - chance), 3 * math.sqrt(chance * (1 - chance) / rows)))


def _improving(curves: Curves) -> bool:
    """The low point is at the end, and the last quarter gained on the one before."""
    validation, tail = curves.validation, curves.tail
    lowest = min(validation)
    if validation.index(lowest) < len(validation) - math.ceil(tail / 2):
        return False
    gain = fmean(validation[-2 * tail : -tail]) - fmean(validation[-tail:])
    steady = all(a > b for a, b in zip(validation[-tail - 2 :], validation[-tail - 1 :], strict=False))
    return gain > max(FALL * abs(lowest), curves.noise / 2 if not steady else 0)


def _settled(curves: Curves) -> bool:
    """It learned something, and kept it."""
    validation = curves.validation
    if len(validation) < 3:
        return False
    learned = (validation[0] if curves.baseline is None else curves.baseline) - min(validation)
    lost = median(validation[-curves.tail :]) - min(validation)
    if curves.baseline is None and not (curves.train and learned > curves.noise):
        return False
    return lost < max(0.2 * learned, 2 * curves.noise)
