"""Settling `resources` for a sweep: threads, a share of a GPU, and how many trials to stack."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sweepkit.data.prepared import DataInfo
from sweepkit.errors import InputError
from sweepkit.jobs import Needs
from sweepkit.pool.devices import CUDA_INSTALLS, USABLE_MEMORY, Hardware
from sweepkit.scheduler.footprint import footprint_mb
from sweepkit.spec.settings import SHAPELESS, Backend, Family, Settings
from sweepkit.spec.space import Point
from sweepkit.spec.spec import Spec
from sweepkit.spec.tree import Choice, Parameter

_INSTALLS = {"tensorflow": "`pip install tensorflow`", "jax": "sweepkit's `jax` extra"}
MAX_STACK = 32
MAX_SHARERS = 8
"""Processes take turns on a card, so more of them help only while the others compile or wait for the host."""
_PROCESS_MB = 2048
"""Besides the models: resident data and the libraries' workspaces."""
_UNKNOWN_MODEL_MB = 4096
_UNKNOWN_CARD_MB = 16_384


@dataclass(frozen=True)
class Allotment:
    cpus: int
    shares: Mapping[Backend | None, float]
    """The share of a card for a job of each backend; 0 is the CPU."""
    stack: int
    """The most trials to a job."""
    device: str
    """Where trials run and why, for the user."""

    def needs(self, settings: Settings) -> Needs:
        backend = backend_of(settings)
        return Needs(backend, self.cpus, self.shares[backend])

    def width(self, settings: Settings) -> int:
        return self.stack if _stackable(settings) else 1


def backend_of(settings: Settings) -> Backend | None:
    return None if settings.script else settings.train.backend


def allot(spec: Spec, hardware: Hardware, data: Sequence[DataInfo] = ()) -> Allotment:
    """`data` has an entry for each of the spec's examples. Until it is prepared, models count as small."""
    backends = [backend_of(point.settings) for point in spec.examples]
    for parameter in spec.space.parameters:
        if parameter.name == "train.backend" and isinstance(parameter, Choice):
            backends += parameter.values
    _check_stack(spec, backends)
    on_gpu = {backend: _uses_gpu(spec, backend, hardware) for backend in backends}
    stack, sharers = _packing(spec, hardware, _largest_mb(spec, data), bool(on_gpu.get("jax")))
    shares = {
        backend: (spec.resources.gpus or (1 / sharers if backend else 1)) if used else 0
        for backend, used in on_gpu.items()
    }
    cpus = spec.resources.cpus or (
        1 if any(on_gpu.values()) else max(1, math.floor(hardware.cores / (spec.planned or math.inf)))
    )
    return Allotment(cpus, shares, stack, _device(spec, shares, stack, hardware))


def _packing(spec: Spec, hardware: Hardware, trial_mb: float, jax_on_gpu: bool) -> tuple[int, int]:
    """How many trials go in a stack, and how many such stacks on the smallest card."""
    card_mb = (min((card.memory_mb for card in hardware.gpus), default=0) or _UNKNOWN_CARD_MB) * USABLE_MEMORY
    stack = spec.resources.stack or 1
    if jax_on_gpu and not spec.resources.stack and any(_is_family(one.settings) for one in spec.examples):
        fitting = int((card_mb * (spec.resources.gpus or 1) - _PROCESS_MB) / trial_mb)
        stack = max(1, min(_alike(spec, len(hardware.gpus) or 1), fitting))
    sharers = int(card_mb / (_PROCESS_MB + stack * trial_mb))
    return stack, max(1, min(sharers, MAX_SHARERS, hardware.cores or MAX_SHARERS))


def _is_family(settings: Settings) -> bool:
    return isinstance(settings.model, Family)


def _stackable(settings: Settings) -> bool:
    return backend_of(settings) == "jax" and _is_family(settings)


def _check_stack(spec: Spec, backends: list[Backend | None]) -> None:
    if (asked := spec.resources.stack or 1) == 1:
        return
    if not any(_is_family(point.settings) for point in spec.examples):
        raise InputError(
            f"resources.stack is {asked}, but only the model types mlp, cnn, lstm and gru can be stacked. Remove it."
        )
    if "jax" not in backends:
        raise InputError(
            f"resources.stack is {asked}, but only JAX can stack trials. Set `train.backend: jax`, or remove it."
        )


def _alike(spec: Spec, cards: int) -> int:
    """How many trials of one shape can be known at once, at most, while every card still gets some."""
    settings: float = 1
    # An adaptive sampler that is asked for a whole stack at once has nothing to learn from.
    if spec.sampler in ("grid", "random", "qmc"):
        sizes = [one.size for one in spec.space.parameters if one.name in SHAPELESS]
        settings = math.prod(sizes) + len(spec.points)
    return math.ceil(min(settings * spec.search.repeats, (spec.planned or math.inf) / cards, MAX_STACK))


def _largest_mb(spec: Spec, data: Sequence[DataInfo]) -> float:
    points = [*spec.points, *(_largest(spec, point) for point in spec.examples[len(spec.points) :])]
    sizes = (footprint_mb(point.settings, info) for point, info in zip(points, data, strict=False))
    return max((size or _UNKNOWN_MODEL_MB for size in sizes), default=1)


def _largest(spec: Spec, example: Point) -> Point:
    """The example with each of its searched sizes at the greatest."""

    def pick(parameter: Parameter) -> object:
        if not isinstance(parameter, Choice):
            return parameter.tidy(parameter.max)
        if parameter.name == "model.filters":
            return max(
                parameter.values, key=lambda filters: sum(filters) if isinstance(filters, list) else filters
            )
        numbers = [value for value in parameter.values if isinstance(value, int | float)]
        return max(numbers) if numbers else example.params.get(parameter.name, parameter.first())

    return spec.space.draw(pick)


def _uses_gpu(spec: Spec, backend: Backend | None, hardware: Hardware) -> bool:
    asked = spec.resources.gpus
    if backend and backend not in hardware.backends:
        raise InputError(f"train.backend: {backend} is not installed. Install {_INSTALLS[backend]}.")
    usable = bool(hardware.gpus or (asked and hardware.elastic)) and (
        backend is None or backend in hardware.cuda_backends
    )
    if asked and not usable:
        raise InputError(
            f"resources.gpus is {asked:g}, but {_why_no_gpu(backend, hardware)}. "
            "Remove it, or pass `--set resources.gpus=0`, to use the CPU."
        )
    return usable and asked != 0


def _why_no_gpu(backend: Backend | None, hardware: Hardware) -> str:
    if not hardware.gpus or backend is None:
        return "no GPU was found"
    return f"{backend} cannot use the {hardware.gpus[0].name} without {CUDA_INSTALLS[backend]}"


def _device(spec: Spec, shares: Mapping[Backend | None, float], stack: int, hardware: Hardware) -> str:
    stacks = f", in stacks of up to {stack}" if stack > 1 else ""
    if share := max(shares.values()):
        cards = (
            f"{len(hardware.gpus)} x {hardware.gpus[0].name}" if hardware.gpus else "a GPU, once one joins"
        )
        return cards + stacks + ("" if share == 1 else f", {share:.3g} of a card each")
    reason = "as the spec asks" if spec.resources.gpus == 0 else _why_no_gpu(next(iter(shares)), hardware)
    return f"the CPU ({reason}){stacks}"
