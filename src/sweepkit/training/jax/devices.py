"""JAX's threads, precision and compilation cache, and which device does what."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar, cast

import jax

from sweepkit.jobs import Needs
from sweepkit.spec.settings import Family, Settings

CACHE_BYTES = 2**30

T = TypeVar("T")


def configure(needs: Needs) -> None:
    # Left alone, recent cards multiply float32 matrices with a 10-bit mantissa (TF32).
    jax.config.update("jax_default_matmul_precision", "highest")
    if not needs.gpus:
        os.environ["PJRT_NPROC"] = str(needs.cpus)


def _keep_compilations(folder: Path) -> None:
    """JAX opens its cache once, so the first folder named in a process stays; the user's own comes first."""
    if not jax.config.jax_compilation_cache_dir:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)


@contextmanager
def staging(settings: Settings, cache: Path) -> Iterator[None]:
    """Build a family's models on the CPU: on a card, each of the many small ops would be compiled for it first."""
    _keep_compilations(cache)
    with jax.default_device(jax.devices("cpu")[0]) if isinstance(settings.model, Family) else nullcontext():
        yield


def on_gpu() -> bool:
    return bool(jax.default_backend() == "gpu")


def upload(arrays: T) -> T:
    """To the card, or the CPU if there is none. A program runs where its arguments are."""
    return cast(T, jax.device_put(arrays, jax.devices()[0]))
