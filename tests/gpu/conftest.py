"""Keras has one backend to a process, so the JAX tests get a process of their own: see `test_backend.py`."""

import os

collect_ignore = [] if os.environ.get("KERAS_BACKEND") == "jax" else ["on_jax"]
