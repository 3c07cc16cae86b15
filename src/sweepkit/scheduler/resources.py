"""Settling `resources` for a sweep: threads, a share of a GPU, and how many trials to stack."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from sweepkit.errors import InputError
from sweepkit.jobs import Needs
from sweepkit.pool.devices import CUDA_INSTALLS, Hardware
from sweepkit.spec.settings import Backend, Settings
from sweepkit.spec.spec import Spec
from sweepkit.spec.tree import Choice

_INSTALLS = {"tensorflow": "`pip install tensorflow`", "jax": "sweepkit's `jax` extra"}
_DEFAULT_SHARE = 0.25


@dataclass(frozen=True)
class Allotment:
    cpus: int
    shares: Mapping[Backend | None, float]
    """The share of a card for a trial of each backend; 0 is the CPU."""
    stack: int
    device: str
    """Where trials run and why, for the user."""

    def needs(self, settings: Settings) -> Needs:
        backend = backend_of(settings)
        return Needs(backend, self.cpus, self.shares[backend])


def backend_of(settings: Settings) -> Backend | None:
    return None if settings.script else settings.train.backend


def allot(spec: Spec, hardware: Hardware) -> Allotment:
    backends = [backend_of(point.settings) for point in spec.examples]
    for parameter in spec.space.parameters:
        if parameter.name == "train.backend" and isinstance(parameter, Choice):
            backends += parameter.values
    shares = {backend: _share(spec, backend, hardware) for backend in backends}
    on_gpu = any(shares.values())
    cpus = spec.resources.cpus or (
        1 if on_gpu else max(1, math.floor(hardware.cores / (spec.planned or math.inf)))
    )
    return Allotment(cpus, shares, spec.resources.stack or 1, _device(spec, shares, hardware))


def _share(spec: Spec, backend: Backend | None, hardware: Hardware) -> float:
    asked = spec.resources.gpus
    if backend and backend not in hardware.backends:
        raise InputError(f"train.backend: {backend} is not installed. Install {_INSTALLS[backend]}.")
    usable = bool(hardware.gpus) and (backend is None or backend in hardware.cuda_backends)
    if asked and not usable:
        raise InputError(
            f"resources.gpus is {asked:g}, but {_why_no_gpu(backend, hardware)}. "
            "Remove it, or pass `--set resources.gpus=0`, to use the CPU."
        )
    if asked is not None or not usable:
        return asked or 0
    return _DEFAULT_SHARE if backend else 1


def _why_no_gpu(backend: Backend | None, hardware: Hardware) -> str:
    if not hardware.gpus or backend is None:
        return "no GPU was found"
    return f"{backend} cannot use the {hardware.gpus[0].name} without {CUDA_INSTALLS[backend]}"


def _device(spec: Spec, shares: Mapping[Backend | None, float], hardware: Hardware) -> str:
    if share := max(shares.values()):
        cards = f"{len(hardware.gpus)} x {hardware.gpus[0].name}"
        return cards if share == 1 else f"{cards}, {share:.2g} of a card each"
    reason = "as the spec asks" if spec.resources.gpus == 0 else _why_no_gpu(next(iter(shares)), hardware)
    return f"the CPU ({reason})"
