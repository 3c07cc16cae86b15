"""Pooling first gives the stock layers' outputs and gradients, and leaves alone what others read."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from sweepkit.training.tensorflow.pooling import pool_first


def convolution(**options):
    return layers.Conv2D(3, 3, **{"activation": "relu", "bias_initializer": "random_normal", **options})


def plain(x):
    return layers.MaxPooling2D(2)(convolution()(convolution()(x)))


def padded(x):
    return layers.MaxPooling2D(3, 2, "same")(convolution(padding="same", strides=2)(x))


def skipped_over(x):
    x = convolution()(x)
    return layers.MaxPooling2D(2)(x) + layers.AveragePooling2D(2)(x)


def shared_pool(x):
    pool = layers.MaxPooling2D(2)
    return pool(convolution()(x)) + pool(convolution()(x))


def shared_with_an_inner_model(x):
    shared = convolution()
    return layers.MaxPooling2D(2)(shared(x)) + keras.Sequential([shared, layers.AveragePooling2D(2)])(x)


def gelu(x):
    return layers.MaxPooling2D(2)(convolution(activation="gelu")(x))


def penalised(x):
    return layers.MaxPooling2D(2)(convolution(activity_regularizer="l2")(x))


def outputs_and_gradients(model, x):
    with tf.GradientTape() as tape:
        outputs = model(x)
        loss = tf.reduce_sum(tf.sin(outputs)) + sum(model.losses)
    return [outputs, *tape.gradient(loss, [weight.value for weight in model.weights])]


@pytest.mark.parametrize(
    "body", [plain, padded, skipped_over, shared_pool, shared_with_an_inner_model, gelu, penalised]
)
def test_it_changes_no_result(body):
    inputs = keras.Input((11, 11, 3))
    model = keras.Model(inputs, body(inputs))
    x = tf.constant(np.random.default_rng(0).normal(size=(4, 11, 11, 3)), tf.float32)
    expected = outputs_and_gradients(model, x)
    pool_first(model)
    for found, stock in zip(outputs_and_gradients(model, x), expected, strict=True):
        np.testing.assert_allclose(found, stock, atol=1e-4)
    assert any("call" in vars(layer) for layer in model.layers) == (body in (plain, padded))
