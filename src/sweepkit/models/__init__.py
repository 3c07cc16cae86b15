"""From a `model` section to a Keras model of stock layers, with one small module per family."""
