import keras
import numpy as np
import pytest
import tensorflow as tf

from sweepkit.training.tensorflow import recurrent

LSTM, GRU = keras.layers.LSTM, keras.layers.GRU
LAYERS = {
    "lstm": lambda: LSTM(3),
    "gru": lambda: GRU(3, bias_initializer="random_normal"),
    "lstm sequences": lambda: LSTM(3, return_sequences=True),
    "gru backwards": lambda: GRU(3, return_sequences=True, go_backwards=True),
    "bidirectional lstm": lambda: keras.layers.Bidirectional(LSTM(3, return_sequences=True)),
    "bidirectional gru": lambda: keras.layers.Bidirectional(GRU(3)),
    "wide lstm": lambda: LSTM(70, bias_initializer="random_normal"),
    "wide bidirectional": lambda: keras.layers.Bidirectional(LSTM(70, return_sequences=True)),
    "input dropout": lambda: LSTM(3, dropout=0.5),
    "not fusable": lambda: LSTM(3, activation="relu"),
}
# Padded on the right, full, with holes, padded on the left, a single step, and empty.
MASK = np.array([[1, 1, 1, 0, 0], [1] * 5, [1, 0, 1, 0, 1], [0, 0, 0, 1, 1], [1, 0, 0, 0, 0], [0] * 5], bool)


@pytest.mark.parametrize("mask", [MASK, None], ids=["masked", "whole"])
@pytest.mark.parametrize("name", LAYERS)
def test_packed_layer_gives_the_stock_outputs_and_gradients(name, mask):
    layer, x = LAYERS[name](), tf.random.stateless_normal((6, 5, 4), [1, 2])

    def results():
        for part in layer._flatten_layers():
            for generator in part._seed_generators:
                generator.state.assign([1, 0])
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = layer(x, training=True, mask=None if mask is None else tf.constant(mask))
            loss = tf.reduce_sum(outputs * tf.random.stateless_normal(outputs.shape, [3, 4]))
        return [outputs, *tape.gradient(loss, [x, *layer.trainable_weights])]

    expected = results()
    for part in layer._flatten_layers():
        recurrent.fuse(part)
    for found, wanted in zip(results(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=2e-5)


def test_packing_spends_almost_nothing_on_padding():
    lengths = np.minimum(np.random.default_rng(0).lognormal(5.2, 0.6, 64), 500).astype(int)
    mask = np.arange(500) < lengths[:, None]
    lanes, _ = recurrent.pack(np.ones((64, 500), np.int32), mask, False, False)
    assert (lanes == 1).sum() == lengths.sum() > 0.85 * lanes.size
