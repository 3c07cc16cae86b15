"""Gets a worker's framework going: imported before the fork, configured after it."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sweepkit.jobs import Needs
from sweepkit.spec.settings import Backend

OPTIONAL = ("pandas", "sklearn", "matplotlib", "IPython")
"""Keras and TensorFlow import these if they can, for features that a sweep does not use."""


def preload(backend: Backend | None) -> None:
    """Import the framework, quickly and silently. No op runs, so the process can still fork."""
    if backend is None or "keras" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = backend
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    others = ("jax", "scipy") if backend == "tensorflow" else ("tensorflow",)
    with importing(), _hidden(*OPTIONAL, *others):
        import keras  # noqa: F401

        # Frozen objects cost later collections nothing, and stay shared with forked workers.
        gc.freeze()


def configure(needs: Needs) -> None:
    """Set threads, determinism and the memory cap. Call it once in a worker, before the first op."""
    preload(needs.backend)
    if needs.backend == "tensorflow":
        from sweepkit.training.tensorflow import devices

        with silenced():
            devices.configure(needs)
    elif needs.backend == "jax":
        from sweepkit.training.jax.devices import configure as configure_jax

        configure_jax(needs)


@contextmanager
def importing() -> Iterator[None]:
    """A framework's import makes a great many objects and no garbage, so collecting meanwhile is wasted."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with silenced():
            yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _hidden(*names: str) -> Iterator[None]:
    """Make these packages look uninstalled for a while; a user's builder can import them afterwards."""
    absent = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(absent))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in absent:
            del sys.modules[name]


@contextmanager
def silenced() -> Iterator[None]:
    """Native libraries greet on standard error before any log level applies."""
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
