"""The names of scores, and which of two is the better."""

import math
from typing import Literal

Direction = Literal["minimize", "maximize"]

CLASSIFICATION_METRICS = ("accuracy", "balanced_accuracy", "auc", "pr_auc", "f1", "precision", "recall")
REGRESSION_METRICS = ("mae", "mse", "rmse", "r2")
METRICS = (*CLASSIFICATION_METRICS, *REGRESSION_METRICS)


def metric_of(score: str) -> str:
    """`accuracy`, for `val_accuracy` and `train_accuracy` too."""
    return score.removeprefix("val_").removeprefix("train_")


def improves(value: float | None, best: float | None, direction: str) -> bool:
    """A tie is no improvement, and neither is a score that is not finite."""
    if value is None or not math.isfinite(value):
        return False
    return best is None or (value < best if direction == "minimize" else value > best)
