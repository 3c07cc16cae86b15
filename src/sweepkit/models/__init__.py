"""A model section to a Keras model."""
