"""Hyperparameter sweeps for Keras."""
