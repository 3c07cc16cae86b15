"""Running a stack in this process, and comparing what comes of it."""

import numpy as np
import pytest

from sweepkit.jobs import Ended, Job, Needs, Task
from sweepkit.training import state
from sweepkit.training.worker import Worker
from tests.training import kit


def run(chosen, data, states=None, decide=None, **options):
    """`chosen` and `states` are by trial number."""
    tasks = tuple(Task(trial, one, (states or {}).get(trial)) for trial, one in chosen.items())
    link = kit.Recorder(decide)
    Worker().run(Job(1, tasks, Needs("jax"), data, **options), link)
    assert [ended.reason for ended in link.of(Ended) if ended.state in ("failed", "invalid")] == []
    return link


def assert_same_losses(curve, expected):
    assert len(curve) == len(expected) > 0
    for found, wanted in zip(curve, expected, strict=True):
        for name in ("loss", "val_loss", "train_loss"):
            assert found[name] == pytest.approx(wanted[name], rel=5e-4), name


def assert_same_weights(link, other, trial):
    found, wanted = (state.read(one.of(Ended, trial)[0].weights) for one in (link, other))
    assert found.epochs == wanted.epochs
    for array, expected in zip(found.weights, wanted.weights, strict=True):
        np.testing.assert_allclose(array, expected, rtol=2e-3, atol=5e-4)
