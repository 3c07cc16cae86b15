"""Scores a finished trial on the test rows, with the details that a report shows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sweepkit.data.prepared import Array, DataInfo, Part, Prepared
from sweepkit.jobs import Code, Scored, Task
from sweepkit.training import scores
from sweepkit.training.engines import open_engine
from sweepkit.training.feed import Examples
from sweepkit.training.learner import Learner
from sweepkit.training.tally import summary
from sweepkit.training.trained import restore

RESIDUALS = 1000


def score(task: Task, prepared: Prepared, code: Code | None, tick: Callable[[], None]) -> Scored:
    assert task.state is not None
    info = prepared.info
    trained = restore(task.settings, info, task.state, code)
    part: Part = "test" if info.rows.get("test") else "validation"
    examples = Examples.of(prepared, part)
    learner = Learner(trained.model, task.settings, info, Examples.of(prepared, "train"))
    (outputs,) = open_engine([learner], trains=False).evaluate(examples, tick)
    assert outputs.predictions is not None
    names = scores.metric_names(task.settings, info)
    found = summary(outputs, examples.y, names, trained.threshold, learner.own_loss)
    details = {"rows": part, **_details(info, outputs.predictions, examples.y, trained.threshold)}
    return Scored(task.trial, found if part == "test" else None, details)


def _details(info: DataInfo, predictions: Array, targets: Array, threshold: float | None) -> dict[str, Any]:
    if info.task == "regression":
        rows = np.linspace(0, len(targets) - 1, min(RESIDUALS, len(targets))).astype(int)
        return {"residuals": {"actual": targets[rows].tolist(), "predicted": predictions[rows, 0].tolist()}}
    counts = np.zeros((len(info.classes),) * 2, int)
    np.add.at(counts, (targets, scores.predicted_classes(predictions, threshold)), 1)
    return {"confusion": {"labels": info.classes, "counts": counts.tolist()}}
