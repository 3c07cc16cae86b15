import json
import math
import weakref

import numpy as np
import pytest

from sweepkit.data.prepared import Prepared
from sweepkit.jobs import Checkpoint, Ended, EpochDone, Job, Needs, Scored, Started, Task
from sweepkit.training import feed, loop, scores, state
from sweepkit.training.tensorflow import engine
from sweepkit.training.trained import restore
from sweepkit.training.worker import Worker
from tests.training import kit

NOISY = {"type": "mlp", "dense_units": 8, "dropout": 0.3, "batch_norm": True, "l2": 0.01}
LSTM = {"type": "lstm", "embedding_size": 5, "lstm_size": 4, "dense_units": 8, "dropout": 0.2}
RESUMED = {
    "mlp": ("features", 3, kit.settings(NOISY, log_every=4, schedule="cosine", metrics=["auc"])),
    "bag": ("bag", 3, kit.settings(batch_size=4)),
    "lstm": ("tokens", 2, kit.settings(LSTM, batch_size=4, metrics=["f1"])),
    "augmented": ("image", 3, kit.settings(data={"augment": {"zoom": 0.2}})),
}


def weights(link):
    return [array.tobytes() for array in state.read(link.ended.weights).weights]


def pause_at(question):
    return lambda link: {0: "pause"} if link.asked >= question else {}


@pytest.fixture
def single_steps(monkeypatch):
    monkeypatch.setattr(loop, "CHUNK_BYTES", 1)


@pytest.mark.parametrize("case", RESUMED)
def test_a_trial_paused_again_and_again_has_the_undisturbed_curve(case, data, monkeypatch):
    kind, classes, chosen = RESUMED[case]
    whole = kit.run(chosen, data(kind, classes))
    monkeypatch.setattr(loop, "CHUNK_BYTES", 1)
    pieces = [kit.run(chosen, data(kind, classes), decide=pause_at(1))]
    while pieces[-1].ended.state == "paused":
        question = 3 if chosen.train.batch_size == 32 else 20
        pieces.append(kit.run(chosen, data(kind, classes), pieces[-1].checkpoint, pause_at(question)))
    assert len(pieces) > 4
    assert [scores for piece in pieces for scores in piece.curve()] == whole.curve()
    assert weights(pieces[-1]) == weights(whole)
    assert sum(len(piece.of(Started)) for piece in pieces) == 1


def test_the_fit_engine_resumes_exactly(data, run_by_fit):
    chosen = kit.settings(NOISY)
    paused = run_by_fit(chosen, data(), decide=pause_at(2))
    assert run_by_fit(chosen, data(), paused.checkpoint).curve() == run_by_fit(chosen, data()).curve()


def test_every_checkpoint_follows_its_epochs_and_leads_to_the_same_end(data, monkeypatch, single_steps):
    chosen = kit.settings(NOISY)
    assert not kit.run(chosen, data()).of(Checkpoint)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "PART_WAY_SECONDS", 0)
    whole = kit.run(chosen, data())
    assert len(whole.of(Checkpoint)) == 11
    for saved in whole.of(Checkpoint)[::2]:
        earlier = whole.events[: whole.events.index(saved)]
        assert (
            state.covered_epochs(saved.state)
            == saved.epochs
            == sum(isinstance(e, EpochDone) for e in earlier)
        )
        assert kit.run(chosen, data(), saved.state).curve() == whole.curve()[saved.epochs :]


@pytest.mark.parametrize(("kind", "model"), [("features", NOISY), ("bag", {"type": "mlp", "dense_units": 8})])
def test_a_reused_graph_gives_what_a_new_one_gives(kind, model, data):
    other = {**model, "dropout": 0.6, "l2": 3 * model.get("l2", 0)}
    chosen = kit.settings(model, batch_size=4)
    engine._kept.clear()
    first = kit.run(chosen, data(kind))
    engine._kept.clear()
    kit.run(kit.settings(other, seed=5, learning_rate=1e30, batch_size=3), data(kind))
    again = kit.run(chosen, data(kind))
    assert len(engine._kept) == 1
    assert (again.curve(), weights(again)) == (first.curve(), weights(first))


def test_only_the_latest_graphs_are_kept(data, monkeypatch):
    monkeypatch.setattr(engine, "KEPT_GRAPHS", 2)
    for units in (2, 3, 2, 4):
        kit.run(kit.settings({"type": "mlp", "dense_units": units}, epochs=1), data())
    assert [kept.graph.model.weights[0].shape[1] for kept in engine._kept.values()] == [2, 4]


def test_a_dropped_graph_frees_its_model(data, monkeypatch):
    monkeypatch.setattr(engine, "KEPT_GRAPHS", 1)
    kit.run(kit.settings({"type": "gru", "gru_size": 2}, epochs=1), data("tokens", 2))
    (table,) = [weakref.ref(kept.graph.model.weights[0].value.handle) for kept in engine._kept.values()]
    kit.run(kit.settings(epochs=1), data())
    assert table() is None


def test_the_best_epoch_gives_the_weights_and_patience_ends_the_trial(data):
    chosen = kit.settings({"type": "mlp", "dense_units": 64}, epochs=40, learning_rate=0.1, patience=3)
    link, prepared = kit.run(chosen, data()), Prepared(data())
    losses = [found["val_loss"] for found in link.curve()]
    best = int(np.argmin(losses)) + 1
    assert len(losses) == best + 3
    assert (link.ended.state, link.ended.reason) == (
        "complete",
        f"stopped early: no better val_loss since epoch {best}",
    )
    predictions = restore(chosen, prepared.info, link.ended.weights).predict(prepared.x("validation"))
    assert scores.cross_entropy(predictions, prepared.y("validation")) == pytest.approx(min(losses), rel=1e-5)


def test_recorded_scores_leave_out_penalties_and_class_weights(data):
    chosen = kit.settings(
        {"type": "mlp", "l2": 5}, epochs=1, learning_rate=1e-12, class_weight={"BEE": 50}, log_every=2
    )
    link, prepared = kit.run(chosen, data()), Prepared(data())
    trained, (found,) = restore(chosen, prepared.info, link.ended.weights), link.curve()
    losses = {
        part: -np.log(trained.predict(prepared.x(part))[np.arange(kit.ROWS[part]), prepared.y(part)])
        for part in ("train", "validation")
    }
    assert found["loss"] == pytest.approx(losses["train"].mean()) == found["train_loss"]
    assert found["val_loss_sem"] == pytest.approx(losses["validation"].std(ddof=1) / math.sqrt(60), rel=1e-4)
    order = feed.order(feed.Examples.of(prepared, "train"), 0, 0)
    assert [(step, logged["loss"]) for step, logged in found["steps"]] == [
        (2, pytest.approx(losses["train"][order[:64]].mean())),
        (4, pytest.approx(losses["train"][order[64:128]].mean())),
    ]
    facts = link.of(Started)[0].facts
    shares = np.bincount(prepared.y("train")) / 150
    assert facts["baseline"]["loss"] == pytest.approx(-np.log(shares)[prepared.y("validation")].mean())
    assert facts["untrained"]["loss"] == pytest.approx(losses["validation"].mean())
    assert (facts["parameters"], facts["rows"]) == (1283, {"train": 150, "validation": 60, "sample": 150})
    assert facts["layers"][1] == {"name": "dense", "type": "Dense", "inputs": ["input"], "shape": [128]}


def test_a_regression_on_large_targets_learns_and_answers_in_their_units(data):
    chosen, prepared = kit.settings(epochs=30, metrics=["r2"]), Prepared(data("features", 0))
    link = kit.run(chosen, prepared.path)
    best = min(link.curve(), key=lambda found: found["val_loss"])
    assert best["val_r2"] > 0.95
    assert best["val_loss"] == pytest.approx(best["val_rmse"] ** 2, rel=1e-4)
    (scored,) = kit.run(chosen, prepared.path, link.ended.weights, kind="score").of(Scored)
    actual, predicted = (np.array(values) for values in scored.details["residuals"].values())
    assert actual.tolist() == prepared.y("test").tolist()
    assert scored.test["mae"] == pytest.approx(np.abs(actual - predicted).mean())
    assert 100 < scored.test["mae"] < 25_000


def test_the_threshold_is_saved_with_the_best_epoch_and_used_on_the_test_rows(data):
    chosen, prepared = kit.settings(objective="val_f1", direction="maximize"), Prepared(data("features", 2))
    link = kit.run(chosen, prepared.path)
    trained = restore(chosen, prepared.info, link.ended.weights)
    found = scores.measure(
        ["f1"], trained.predict(prepared.x("validation")), prepared.y("validation"), trained.threshold
    )
    assert found["f1"] == max(epoch["val_f1"] for epoch in link.curve())
    (scored,) = kit.run(chosen, prepared.path, link.ended.weights, kind="score").of(Scored)
    called, actual = trained.predict(prepared.x("test"))[:, 0] > trained.threshold, prepared.y("test")
    counts = [[int(np.sum((actual == true) & (called == said))) for said in (0, 1)] for true in (0, 1)]
    assert scored.details == {"rows": "test", "confusion": {"labels": ["ant", "bee"], "counts": counts}}


def test_a_supervised_trial_waits_after_each_epoch_but_the_last(data):
    assert kit.run(kit.settings(epochs=3), data(), supervised=True).waits == [1, 2]
    pruned = kit.run(
        kit.settings(epochs=9),
        data(),
        decide=lambda link: {0: "prune"} if 2 in link.waits else {},
        supervised=True,
    )
    assert (pruned.ended.state, len(pruned.curve()), state.covered_epochs(pruned.ended.weights)) == (
        "pruned",
        2,
        2,
    )


@pytest.mark.parametrize(
    ("train", "ending", "words"),
    [
        ({"optimizer": "sgd", "learning_rate": 1e30}, "diverged", "not finite"),
        ({"timeout": 1e-6}, "failed", "timed out"),
        ({"loss": "mystery"}, "invalid", "no loss 'mystery'"),
        ({"objective": "val_wit"}, "failed", "val_wit is not among"),
        ({"learning_rate": 1e-9, "epochs": 12, "stop_stuck": True}, "pruned", "not learning: after 3 epochs"),
    ],
)
def test_a_bad_trial_ends_with_its_reason(train, ending, words, data):
    ended = kit.run(kit.settings(**train), data()).ended
    assert (ended.state, words in ended.reason) == (ending, True), ended


def test_a_slow_starter_is_not_called_stuck(data):
    link = kit.run(kit.settings(learning_rate=1e-3, epochs=30, stop_stuck=True), data())
    assert link.curve()[2]["train_loss"] > math.log(3) > link.curve()[-1]["train_loss"]
    assert link.ended.state == "complete"


def test_a_constraint_on_parameters_is_checked_before_training(data):
    link = kit.run(kit.settings(), data(), constraints=("parameters < 50",))
    assert link.events == [Ended(0, "invalid", "with 83 parameters it breaks the constraint parameters < 50")]


def test_a_damaged_checkpoint_fails_its_trial(data):
    ended = kit.run(kit.settings(), data(), b"PK nonsense").ended
    assert (ended.state, "damaged" in ended.reason) == ("failed", True)


def test_a_lost_link_ends_the_job(data):
    class Lost(kit.Recorder):
        def send(self, event):
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        Worker().run(Job(1, (Task(0, kit.settings(epochs=10**6)),), Needs("tensorflow"), data()), Lost())


@pytest.mark.parametrize(("kind", "model"), [("bag", {"type": "mlp", "dropout": 0.2}), ("tokens", LSTM)])
def test_bfloat16_learns_and_keeps_float32_weights(kind, model, data):
    link = kit.run(kit.settings(model, precision="bfloat16", epochs=6, batch_size=4), data(kind, 2))
    assert link.curve()[-1]["train_accuracy"] > 0.9
    assert {array.dtype.name for array in state.read(link.ended.weights).weights} == {"float32"}


def test_a_checkpoint_of_a_model_with_pretrained_vectors_predicts_with_the_best_weights(tmp_path):
    prepared = Prepared(kit.prepare(tmp_path, "tokens", 2))
    np.save(
        tmp_path / "embeddings.npy", np.random.default_rng(0).normal(size=(kit.VOCABULARY, 3)).astype("f")
    )
    chosen = kit.settings({"type": "cnn", "filters": 4, "embeddings": "vectors.txt"}, epochs=9)
    link = kit.run(
        chosen, tmp_path, decide=lambda link: {0: "pause"} if 2 in link.waits else {}, supervised=True
    )
    predictions = restore(chosen, prepared.info, link.checkpoint).predict(prepared.x("validation"))
    best = min(found["val_loss"] for found in link.curve())
    assert scores.cross_entropy(predictions, prepared.y("validation")) == pytest.approx(best, rel=1e-5)


def test_a_class_weight_finds_its_label_however_that_is_spelled(tmp_path):
    folder = kit.prepare(tmp_path)
    expected = kit.run(kit.settings(class_weight={"bee": 9}), folder).curve()
    info = json.loads((folder / "info.json").read_text())
    (folder / "info.json").write_text(json.dumps({**info, "classes": [0.0, 1.0, 2.0]}))
    assert kit.run(kit.settings(class_weight={"1": 9}), folder).curve() == expected
    assert kit.run(kit.settings(), folder).curve() != expected
