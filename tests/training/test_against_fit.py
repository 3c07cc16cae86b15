"""The tuned path gives the weights and scores of `model.fit` on the same batches, the short last one included."""

import numpy as np
import pytest

from sweepkit.training import state
from sweepkit.training.tensorflow import engine
from tests.training import kit

SMALL = {"dense_units": 8}
WORDS = {**SMALL, "embedding_size": 5}
LISTED = [
    {"type": "Embedding", "output_dim": 5, "mask_zero": True},
    {"type": "LSTM", "units": 4, "return_sequences": True},
    {"type": "GlobalAveragePooling1D"},
]
CASES = {
    "mlp": ("features", 3, {"type": "mlp", **SMALL, "dropout": 0.3, "l2": 0.01, "batch_norm": True},
            {"class_weight": {"ant": 3}, "schedule": "cosine", "log_every": 3}),
    "regression": ("features", 0, {"type": "mlp", **SMALL, "l2": 0.01}, {"optimizer": "adamw"}),
    "cnn": ("image", 3, {"type": "cnn", **SMALL, "filters": [4], "conv_dropout": 0.2},
            {"optimizer": "sgd", "data": {"augment": {"shift": 0.1, "rotate": 10, "flip": True}}}),
    "bag": ("bag", 2, {"type": "mlp", **SMALL, "l2": 0.001}, {"optimizer": "rmsprop"}),
    "deferred bag": ("bag", 3, {"type": "mlp", **SMALL}, {"batch_size": 4, "schedule": "linear"}),
    "deferred lstm": ("tokens", 2, {"type": "lstm", **WORDS, "lstm_size": 4}, {"batch_size": 4}),
    "wide lstm": ("tokens", 2, {"type": "lstm", **WORDS, "lstm_size": 64}, {"optimizer": "sgd"}),
    "stacked gru": ("tokens", 3, {"type": "gru", **WORDS, "gru_size": 4, "recurrent_layers": 2}, {}),
    "series": ("series", 0, {"type": "lstm", **SMALL, "lstm_size": 4, "bidirectional": True}, {"epochs": 1}),
    "layers": ("tokens", 2, {"type": "layers", "layers": LISTED}, {}),
}  # fmt: skip


def assert_same_training(tuned, stock):
    assert (tuned.ended.state, stock.ended.state) == ("complete", "complete"), (
        tuned.events[-2:] + stock.events[-2:]
    )
    for ours, theirs in zip(tuned.curve(), stock.curve(), strict=True):
        for (step, found), (same, expected) in zip(
            ours.pop("steps", []), theirs.pop("steps", []), strict=True
        ):
            assert (step, found) == (same, pytest.approx(expected, rel=1e-4))
        assert ours == pytest.approx(theirs, rel=2e-4)
    weights = (state.read(link.ended.weights).weights for link in (tuned, stock))
    for ours, theirs in zip(*weights, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=5e-5)


@pytest.mark.parametrize("case", CASES)
def test_tuned_training_equals_fit(case, data, run_by_fit):
    kind, classes, model, train = CASES[case]
    chosen = kit.settings(model, **train)
    assert_same_training(kit.run(chosen, data(kind, classes)), run_by_fit(chosen, data(kind, classes)))
    assert bool(list(engine._kept.values())[-1].graph.deferred) == case.startswith("deferred")


def test_a_weighted_bag_equals_fit(tmp_path, run_by_fit):
    folder = kit.prepare(tmp_path, "bag", 2)
    for path in folder.glob("*.values.npy"):
        np.save(path, np.random.default_rng(0).uniform(size=len(np.load(path))).astype(np.float32))
    chosen = kit.settings(data={"weighting": "tfidf"}, batch_size=4, epochs=1)
    assert_same_training(kit.run(chosen, folder), run_by_fit(chosen, folder))


@pytest.mark.parametrize("kind", ["image", "tokens"])
def test_the_graph_for_a_gpu_equals_the_one_for_a_cpu(kind, data, monkeypatch):
    """Resident data, XLA and stock layers, though on the CPU."""
    chosen = kit.settings({"type": "cnn", **WORDS, "filters": [4]}, epochs=1)
    on_cpu = kit.run(chosen, data(kind))
    monkeypatch.setattr(engine, "on_gpu", lambda: True)
    assert_same_training(kit.run(chosen, data(kind)), on_cpu)
    assert list(engine._kept.values())[-1].graph.xla
    assert list(engine._resident) == [f"{data(kind)}/train"]
