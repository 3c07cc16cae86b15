"""The tuned TensorFlow engine. Nothing outside this package imports TensorFlow."""
