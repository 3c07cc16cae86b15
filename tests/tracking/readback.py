"""Curves as the ledger, MLflow's client and TensorBoard's reader each give them.

All have the shape `{trial number: {score: [(epoch, value), ...]}}`, with None for NaN so that they compare.
A point that was written twice shows twice; a trial that has two runs fails an assertion.
"""

import math
import os
import sys
import types
from collections import defaultdict

import numpy as np

from sweepkit.tracking.mlflow.address import QUIET, embedded_uri
from sweepkit.tracking.tensorboard.folders import sweep_folder


def _plain(value):
    return None if math.isnan(value) else max(-sys.float_info.max, min(float(value), sys.float_info.max))


def ledger_curves(ledger, sweep, single=False):
    """The final epochs. TensorBoard keeps `single` precision."""
    curves = defaultdict(lambda: defaultdict(list))
    for trial in ledger.trials(sweep.id):
        for epoch in trial.history[: trial.covered]:
            for name, value in epoch.scores.items():
                with np.errstate(over="ignore"):
                    kept = float(np.float32(value)) if single else value
                curves[trial.number][name].append((epoch.epoch, _plain(kept)))
    return {number: dict(scores) for number, scores in curves.items()}


def mlflow_client(home, uri=None):
    os.environ.update(QUIET)
    from mlflow import MlflowClient

    return MlflowClient(uri or embedded_uri(home))


def mlflow_runs(client, sweep):
    """The sweep's own run, and its trials' runs by number."""
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiments, f"tags.`sweepkit.sweep` = '{sweep.uid}'", max_results=50_000)
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    children = {int(run.data.tags["sweepkit.trial"]): run for run in runs if run is not parent}
    assert len(children) == len(runs) - 1, "a trial has two runs"
    assert {run.data.tags["mlflow.parentRunId"] for run in children.values()} <= {parent.info.run_id}
    return parent, children


def mlflow_curves(client, sweep):
    curves = {}
    for number, run in mlflow_runs(client, sweep)[1].items():
        for name in run.data.metrics:
            history = sorted(client.get_metric_history(run.info.run_id, name), key=lambda point: point.step)
            if name.startswith(("best/", "verdict/")):
                assert len(history) == 1, f"{name} of trial {number} was logged twice"
            else:
                points = [(point.step, _plain(point.value)) for point in history]
                curves.setdefault(number, {})[name] = points
    return curves


def tensorboard_events(folder):
    """Every event in a folder's own files, with nothing purged."""
    sys.modules.setdefault("tensorboard.compat.notf", types.ModuleType("notf"))
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    files = sorted(folder.glob("events.out.tfevents.*"))
    return [event for path in files for event in LegacyEventFileLoader(str(path)).Load()]


def tensorboard_scalars(folder):
    scalars = defaultdict(list)
    for event in tensorboard_events(folder):
        for value in event.summary.value:
            if value.HasField("simple_value"):
                scalars[value.tag].append((event.step, _plain(value.simple_value)))
    return dict(scalars)


def tensorboard_curves(home, sweep):
    curves = {}
    for folder in sweep_folder(home, sweep).glob("[0-9]*"):
        number = int(folder.name.split()[0])
        assert number not in curves, "a trial has two folders"
        train, validation = (tensorboard_scalars(folder / part) for part in ("train", "validation"))
        scores = {name: points for name, points in train.items() if not name.startswith("step/")}
        if scores := scores | {f"val_{name}": points for name, points in validation.items()}:
            curves[number] = scores
    return curves


def assert_mirrored(ledger, sweep, uri=None):
    """Both mirrors hold the ledger's curves: none lost, none doubled."""
    assert mlflow_curves(mlflow_client(ledger.home, uri), sweep) == ledger_curves(ledger, sweep)
    assert tensorboard_curves(ledger.home, sweep) == ledger_curves(ledger, sweep, single=True)
