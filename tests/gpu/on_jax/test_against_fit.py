"""The engine computes what stock `model.fit` does."""

import numpy as np
import pytest

from sweepkit.training import feed, inference, job
from sweepkit.training.engine import Outputs
from sweepkit.training.jax.engine import StackEngine
from sweepkit.training.reference import FitEngine
from tests.gpu.on_jax.stacks import assert_same_losses, assert_same_weights, run
from tests.training import kit

SMALL = {"dense_units": 8, "dropout": 0.2, "l2": 0.01}
RECURRENT = {"embedding_size": 6, "dense_layers": 0, "l2": 0.01}
CASES = {
    "bag": (
        "bag",
        2,
        {"type": "mlp", **SMALL},
        {"class_weight": "balanced", "schedule": "cosine", "batch_size": 32},
    ),
    "batch_norm": (
        "features",
        0,
        {"type": "mlp", "batch_norm": True, **SMALL},
        {"optimizer": "sgd", "batch_size": 32},
    ),
    "cnn": (
        "image",
        3,
        {"type": "cnn", "filters": [4], "kernel_size": 2, "conv_dropout": 0.1, **SMALL},
        {"data": {"augment": {"shift": 0.1, "rotate": 10}}},
    ),
    "lstm": ("tokens", 3, {"type": "lstm", "lstm_size": 5, "bidirectional": True, **RECURRENT}, {}),
    "gru": ("tokens", 2, {"type": "gru", "gru_size": 5, "recurrent_layers": 2, **RECURRENT}, {}),
    "layers": (
        "series",
        3,
        {"type": "layers", "layers": [{"type": "LSTM", "units": 4}, {"type": "Dropout", "rate": 0.2}]},
        {},
    ),
}


def predicted(learner, examples, tick):
    """By stock `predict`, which compiles once where an eager call would compile every op."""
    outputs = learner.model.predict_on_batch(learner.inputs(inference.dense(examples.x)))
    return Outputs(
        np.asarray(learner.predictions(outputs)), np.asarray(learner.row_losses(examples.y, outputs))
    )


@pytest.mark.parametrize("name", CASES)
def test_it_matches_fit(name, data, monkeypatch):
    kind, classes, model, options = CASES[name]
    chosen, opened = (
        {0: kit.settings(model, backend="jax", **{"batch_size": 50, **options})},
        job.open_engine,
    )
    engines = []
    monkeypatch.setattr(job, "open_engine", lambda learners: engines.append(opened(learners)) or engines[0])
    ours = run(chosen, data(kind, classes))
    assert isinstance(engines[0], StackEngine)
    monkeypatch.setattr(job, "open_engine", lambda learners: FitEngine(learners[0]))
    monkeypatch.setattr(inference, "evaluate", predicted)
    stock = run(chosen, data(kind, classes))
    assert_same_losses(ours.curve(), stock.curve())
    assert_same_weights(ours, stock, 0)


def test_data_too_large_for_the_device_gives_the_same_curves(data, monkeypatch):
    chosen = {seed: kit.settings(seed=seed, backend="jax") for seed in range(2)}
    kept = run(chosen, data("bag"))
    whole = feed.Examples.of
    monkeypatch.setattr(feed.Examples, "of", lambda *part: feed.Examples(whole(*part).x, whole(*part).y))
    streamed = run(chosen, data("bag"))
    for trial in chosen:
        assert_same_losses(streamed.curve(trial), kept.curve(trial))
