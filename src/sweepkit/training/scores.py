"""Exact scores from predictions and targets, with numpy alone.

Predictions have a row for each example: the probability of each class, or in one column that of the
second of two classes, or a regression's value.
"""

from collections.abc import Callable, Iterable

import numpy as np

from sweepkit.data.prepared import Array, DataInfo
from sweepkit.jobs import Scores
from sweepkit.spec.scores import CLASSIFICATION_METRICS, REGRESSION_METRICS, metric_of
from sweepkit.spec.settings import Settings

RANKING_METRICS = ("auc", "pr_auc")


def metric_names(settings: Settings, info: DataInfo) -> list[str]:
    """What a trial records besides its loss."""
    classifies = info.task == "classification"
    always = ["accuracy"] if classifies else ["mae", "rmse"]
    asked = [metric_of(name) for name in (*settings.train.metrics, settings.objective)]
    known = CLASSIFICATION_METRICS if classifies else REGRESSION_METRICS
    return [name for name in dict.fromkeys(always + asked) if name in known]


def measure(
    names: Iterable[str], predictions: Array, targets: Array, threshold: float | None = None
) -> Scores:
    """With over two classes, `auc`, `pr_auc`, `f1`, `precision` and `recall` are means over the classes.

    A score that these rows leave undefined is NaN. Predicted classes, in one dimension, will do for
    every classification score but the ranking ones.
    """
    names = list(names)
    found: Scores = {}
    with np.errstate(all="ignore"):
        if set(names) & set(REGRESSION_METRICS):
            found |= _errors(predictions[:, 0].astype(np.float64), targets.astype(np.float64))
        elif set(names) - set(RANKING_METRICS):
            two = predictions.shape[1:] == (1,)
            found |= _agreement(predicted_classes(predictions, threshold), targets, two)
        for name, area in (("auc", _roc_area), ("pr_auc", _average_precision)):
            if name in names:
                found[name] = _ranking(area, predictions, targets)
    return {name: float(found[name]) for name in names}


def predicted_classes(predictions: Array, threshold: float | None = None) -> Array:
    if predictions.ndim == 1:
        return predictions
    if predictions.shape[1] == 1:
        return (predictions[:, 0] > np.float64(0.5 if threshold is None else threshold)).astype(np.int32)
    classes: Array = predictions.argmax(axis=1).astype(np.int32)
    return classes


def choose_threshold(names: Iterable[str], predictions: Array, targets: Array) -> float | None:
    """The cut with the best F1, where there are two classes and `f1` is among the names."""
    if "f1" not in names or predictions.shape[1] != 1 or not targets.any():
        return None
    cuts, hits, called = _curve(predictions[:, 0], targets == 1)
    best = int(np.argmax(hits / (called + hits[-1])))
    # Midway to the next value, so that rounding in another process moves no row across it.
    below = float(cuts[best + 1]) if best + 1 < len(cuts) else -float(np.finfo(np.float32).tiny)
    threshold = (float(cuts[best]) + below) / 2
    return threshold if np.isfinite(threshold) else None


def cross_entropy(predictions: Array, targets: Array) -> float:
    """The default classification loss, for probabilities that no single model gave."""
    if predictions.shape[1] == 1:
        predictions = np.hstack([1 - predictions, predictions])
    right = predictions[np.arange(len(targets)), targets].astype(np.float64)
    return float(-np.log(np.maximum(right, 1e-7)).mean())


def _errors(values: Array, targets: Array) -> Scores:
    mse = np.mean((values - targets) ** 2)
    spread = targets.var()
    r2 = 1 - mse / spread if spread else np.nan
    return {"mae": np.mean(np.abs(values - targets)), "mse": mse, "rmse": np.sqrt(mse), "r2": r2}


def _agreement(classes: Array, targets: Array, two: bool) -> Scores:
    count = max(2, int(classes.max()) + 1, int(targets.max()) + 1)
    hits = np.bincount(targets[classes == targets], minlength=count)
    actual, called = np.bincount(targets, minlength=count), np.bincount(classes, minlength=count)
    counted = [1] if two else np.flatnonzero(actual + called)
    recall = hits / np.maximum(actual, 1)
    return {
        "accuracy": hits.sum() / len(targets),
        "balanced_accuracy": recall[actual > 0].mean(),
        "precision": (hits / np.maximum(called, 1))[counted].mean(),
        "recall": recall[counted].mean(),
        "f1": (2 * hits / np.maximum(actual + called, 1))[counted].mean(),
    }


def _ranking(area: Callable[[Array, Array], float], predictions: Array, targets: Array) -> float:
    present = np.unique(targets)
    if len(present) < 2 or not np.isfinite(predictions).all():
        return np.nan
    if predictions.shape[1] == 1:
        return area(predictions[:, 0], targets == 1)
    return float(np.mean([area(predictions[:, label], targets == label) for label in present]))


def _curve(values: Array, positive: Array) -> tuple[Array, Array, Array]:
    """Each distinct value, highest first, with the positives and all the rows at or above it."""
    order = np.argsort(-values)
    ranked = values[order]
    ends = np.append(np.flatnonzero(np.diff(ranked)), len(values) - 1)
    return ranked[ends], np.cumsum(positive[order])[ends], ends + 1


def _roc_area(values: Array, positive: Array) -> float:
    _, hits, called = _curve(values, positive)
    misses = called - hits
    return float(np.trapezoid(np.append(0, hits / hits[-1]), np.append(0, misses / misses[-1])))


def _average_precision(values: Array, positive: Array) -> float:
    _, hits, called = _curve(values, positive)
    return float(np.sum(np.diff(hits, prepend=0) * hits / called) / hits[-1])
