import sys

import numpy as np
import pytest

from sweepkit.data.prepared import Prepared
from sweepkit.jobs import Code, Output
from sweepkit.training import scores
from sweepkit.training.tensorflow import engine
from sweepkit.training.trained import restore
from tests.training import kit

BUILDERS = """
import sys

import keras
from keras import layers, ops

from sizes import WIDTH


def stack(input_shape, *rest):
    return keras.Sequential([keras.Input(input_shape), layers.Dense(WIDTH, "relu"), *rest])


def plain(input_shape, outputs, rate=0.1):
    print("width", WIDTH)
    return stack(input_shape, layers.Dropout(rate), layers.Dense(outputs))


def compiled(input_shape, outputs, rate=0.01):
    model = stack(input_shape, layers.Dense(outputs))
    loss = keras.losses.CategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(rate, clipnorm=1), loss, metrics=["accuracy", "mae"])
    return model


class Noise(layers.Layer):
    def call(self, x, training=False):
        return x + keras.random.normal(ops.shape(x)) / 9 if training else x


def doubled(y, outputs):
    return 2 * keras.losses.sparse_categorical_crossentropy(y, outputs)


def custom(input_shape, outputs):
    model = stack(input_shape, Noise(), layers.Dense(outputs, "softmax"))
    model.compile("adam", doubled, metrics=[keras.metrics.MeanMetricWrapper(doubled, name="twice")])
    return model


class Stepper(keras.Model):
    def __init__(self, outputs):
        super().__init__()
        self.dense = layers.Dense(outputs, "softmax")

    def call(self, x):
        return self.dense(x)

    def train_step(self, data):
        return super().train_step(data) | {"steps_taken": self.optimizer.iterations}


def stepping(input_shape, outputs):
    return Stepper(outputs)


def pooled(input_shape, outputs):
    return keras.Sequential([keras.Input((2, 2, 1)), layers.Conv2D(1, 3)])


def wide(input_shape, outputs):
    return stack(input_shape, layers.Dense(7))


def few_words(input_shape, outputs):
    return keras.Sequential([layers.Embedding(3, 2), layers.Flatten(), layers.Dense(outputs, "softmax")])


def nothing(input_shape, outputs):
    return None


def raising(input_shape, outputs):
    return 1 / 0


def leaving(input_shape, outputs):
    sys.exit(3)


def greedy(input_shape, outputs):
    raise MemoryError
"""


def write_code(folder, width=5):
    (folder / "models.py").write_text(BUILDERS)
    (folder / "sizes.py").write_text(f"WIDTH = {width}")
    return Code(folder, ".", folder)


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    return write_code(tmp_path_factory.mktemp("code"))


def using(name, params=None, **train):
    return kit.settings({"type": "python", "builder": f"models.py:{name}", "params": params or {}}, **train)


def test_two_sweeps_code_does_not_mix_and_what_it_prints_is_sent(code, data, tmp_path):
    other = write_code(tmp_path, width=6)
    printed = [kit.run(using("plain"), data(), code=one).of(Output) for one in (code, other, code)]
    assert printed == [[Output(0, f"width {width}\n")] for width in (5, 6, 5)]
    assert not {"models", "sizes", "user_code"} & sys.modules.keys()


@pytest.mark.parametrize("name", ["plain", "compiled", "custom", "stepping"])
def test_a_builder_trains_as_under_fit_resumes_and_restores(name, code, data, run_by_fit):
    chosen, prepared = using(name), Prepared(data())
    link = kit.run(chosen, data(), code=code)
    assert link.ended.state == "complete", link.events[-2:]
    for ours, theirs in zip(link.curve(), run_by_fit(chosen, data(), code=code).curve(), strict=True):
        # `fit` reports no running accuracy for a model compiled without it.
        assert ours | {"accuracy": 0} == pytest.approx(theirs | {"accuracy": 0}, rel=1e-4)
    paused = kit.run(chosen, data(), decide=lambda link: {0: "pause"} if link.asked > 1 else {}, code=code)
    assert kit.run(chosen, data(), paused.checkpoint, code=code).curve() == link.curve()
    predictions = restore(chosen, prepared.info, link.ended.weights, code).predict(prepared.x("validation"))
    loss = scores.cross_entropy(predictions, prepared.y("validation")) * (2 if name == "custom" else 1)
    last = link.curve()[-1]
    assert loss == pytest.approx(last["val_loss"], rel=1e-5)
    if name == "custom":
        assert (last["twice"], last["val_twice"]) == pytest.approx((last["loss"], last["val_loss"]), rel=1e-5)
    if name == "stepping":
        assert last["steps_taken"] == 10


@pytest.mark.parametrize("name", ["plain", "compiled"])
def test_builders_of_stock_layers_share_a_graph_across_rates(name, code, data):
    engine._kept.clear()
    first = kit.run(using(name, {"rate": 0.05}), data(), code=code).curve()
    engine._kept.clear()
    assert kit.run(using(name, {"rate": 0.5}), data(), code=code).curve() != first
    assert kit.run(using(name, {"rate": 0.05}), data(), code=code).curve() == first
    assert len(engine._kept) == 1


def test_an_error_inside_the_graph_is_given_in_its_own_words(code, data):
    ended = kit.run(using("few_words"), data("tokens"), code=code).ended
    assert (ended.state, "is not in [0, 3)" in ended.reason) == ("failed", True), ended


def test_a_builders_first_layer_reads_a_bag_sparsely(code, data, run_by_fit):
    chosen = using("plain", data={"weighting": "binary"}, batch_size=4, epochs=1)
    (found,) = kit.run(chosen, data("bag"), code=code).curve()
    assert list(engine._kept.values())[-1].graph.deferred
    assert [pytest.approx(found, rel=1e-4)] == run_by_fit(chosen, data("bag"), code=code).curve()


def test_a_builders_regression_is_scaled_for_it(code, data):
    link = kit.run(using("plain", epochs=20, metrics=["r2"]), data("features", 0), code=code)
    assert np.max([found["val_r2"] for found in link.curve()]) > 0.8


@pytest.mark.parametrize(
    ("name", "ending", "words"),
    [
        ("pooled", "invalid", "too small"),
        ("wide", "invalid", "this task needs (3,)"),
        ("nothing", "invalid", "returned NoneType"),
        ("absent", "invalid", "no function 'absent'"),
        ("raising", "failed", "ZeroDivisionError: division by zero"),
        ("leaving", "failed", "SystemExit: 3"),
        ("greedy", "failed", "out of memory"),
    ],
)
def test_a_faulty_builder_ends_its_trial_with_the_reason(name, ending, words, code, data):
    link = kit.run(using(name), data(), code=code)
    assert (link.ended.state, words in link.ended.reason) == (ending, True), link.ended
    assert link.ended.out_of_memory == (name == "greedy")
    assert any(f"in {name}" in output.text for output in link.of(Output)) == (ending == "failed")
