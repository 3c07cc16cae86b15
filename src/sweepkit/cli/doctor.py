"""`sweep doctor`: what this machine has, and whether a model really trains on it."""

import platform
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sweepkit.credentials import redact
from sweepkit.errors import SweepError
from sweepkit.home import Home

if TYPE_CHECKING:
    from sweepkit.pool.devices import Hardware
    from sweepkit.spec.settings import Backend

_PACKAGES = ("sweepkit", "keras", "optuna", "mlflow", "tensorboard")

Finding = tuple[str, str, bool]
"""A subject, what was found, and whether that is as it should be."""


def doctor() -> None:
    """List the cores, cards and backends, and try each."""
    healthy = True
    for subject, text, good in _findings():
        print(f"{'ok' if good else 'FAULT':<6}{subject:<12}{redact(text)}", flush=True)
        healthy &= good
    if not healthy:
        raise typer.Exit(1)


def _findings() -> Iterator[Finding]:
    from sweepkit.pool.devices import CUDA_INSTALLS, find_hardware, query_driver

    hardware = find_hardware()
    yield "python", f"{platform.python_version()} at {sys.executable}", True
    yield "packages", ", ".join(f"{name} {_version(name)}" for name in _PACKAGES), True
    backends = ", ".join(f"{name} {_version(name)}" for name in hardware.backends)
    yield "backends", backends or "neither TensorFlow nor JAX is installed", bool(backends)
    yield _home()
    yield "cores", f"{hardware.cores} usable", True
    driver = query_driver("driver_version")
    yield (
        "driver",
        f"NVIDIA {driver[0][0]}" if driver else "no NVIDIA driver answers, so trials use the CPU",
        True,
    )
    if driver and not hardware.gpus:
        yield "cards", "CUDA_VISIBLE_DEVICES hides them all, so trials use the CPU", True
    for card in hardware.gpus:
        subject = f"GPU {card.index}"
        yield subject, f"{card.name}, {card.memory_mb:,} MB", True
        for backend in hardware.backends:
            if backend in hardware.cuda_backends:
                yield subject, *_training(replace(hardware, gpus=(card,)), backend, gpus=1)
            else:
                yield subject, f"{backend} cannot use it. Install {CUDA_INSTALLS[backend]}.", False
    for backend in hardware.backends:
        if backend not in hardware.cuda_backends:
            yield "CPU", *_training(hardware, backend, gpus=0)


def _version(package: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(version unknown)"


def _home() -> Finding:
    from sweepkit.ledger.store import Ledger

    home = Home.find()
    if not home.root.exists():
        return "home", f"{home.root} will be made by the first sweep", True
    try:
        return "home", f"{home.root}; sweeps in the ledger: {len(Ledger(home).sweeps())}", True
    except (SweepError, OSError) as error:
        return "home", str(error), False


def _training(hardware: "Hardware", backend: "Backend", gpus: float) -> tuple[str, bool]:
    from contextlib import closing

    from sweepkit.data.cache import prepare
    from sweepkit.jobs import Job, Needs, Task
    from sweepkit.pool.local import LocalPool
    from sweepkit.scheduler.errands import Errand, run_errands
    from sweepkit.spec.settings import Cnn, Data, Settings, Train

    data = Data(source="mnist_sample", train_size=1000)
    settings = Settings(
        data=data, model=Cnn(filters=[8], dense_layers=0), train=Train(epochs=2, backend=backend)
    )
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch))
        errand = Errand(
            Job(0, (Task(0, settings),), Needs(backend, 1, gpus), prepare(settings, home.data).path)
        )
        with closing(LocalPool(home, hardware=hardware)) as pool:
            run_errands(pool, [errand])
    if errand.failure:
        return f"{backend} could not train: {errand.failure}", False
    return f"{backend} trained a small CNN to {errand.scores['val_accuracy']:.0%} on the sample digits", True
