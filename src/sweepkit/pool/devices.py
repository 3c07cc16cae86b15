"""The cores and GPUs that this process may use, found without importing a framework."""

import ctypes.util
import importlib.util
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from sweepkit.jobs import Needs
from sweepkit.spec.settings import Backend

# Each process holds a CUDA context outside its framework's cap.
USABLE_MEMORY = 0.9

CUDA_INSTALLS = {"tensorflow": "sweepkit's `gpu` extra", "jax": '`pip install "jax[cuda13]"`'}


@dataclass(frozen=True)
class Gpu:
    index: int
    uuid: str
    name: str
    memory_mb: int


@dataclass(frozen=True)
class Hardware:
    """What a pool has to offer."""

    cores: int
    gpus: tuple[Gpu, ...] = ()
    backends: tuple[Backend, ...] = ()
    """Those that are installed."""
    cuda_backends: tuple[Backend, ...] = ()
    """Those that also have the libraries to use the cards."""
    elastic: bool = False
    """A cluster, which may grow: what it lacks is waited for, not refused."""


def find_hardware() -> Hardware:
    gpus = tuple(find_gpus())
    backends = tuple(backend for backend in get_args(Backend) if importlib.util.find_spec(backend))
    return Hardware(usable_cores(), gpus, backends, tuple(filter(has_cuda, backends)) if gpus else ())


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [f"{_text(cgroups / 'cpu/cpu.cfs_quota_us')} {_text(cgroups / 'cpu/cpu.cfs_period_us')}"]
    for line in _text(membership).splitlines():
        if line.startswith("0::/"):
            own = Path(line.removeprefix("0::/"))
            limits += [_text(cgroups / folder / "cpu.max") for folder in (own, *own.parents)]
    for limit in limits:
        quota, _, period = limit.partition(" ")
        if quota.isdigit() and period.isdigit():
            cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def _text(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""


def query_driver(*fields: str) -> list[list[str]]:
    """A row for each card; none without a working NVIDIA driver."""
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits"]
    try:
        output = subprocess.run(command, capture_output=True, text=True, timeout=30, check=True).stdout
    except subprocess.SubprocessError:
        return []
    return [[cell.strip() for cell in line.split(",", len(fields) - 1)] for line in output.splitlines()]


def find_gpus() -> list[Gpu]:
    """The cards that `CUDA_VISIBLE_DEVICES` leaves, in its order."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    rows = query_driver("index", "uuid", "memory.total", "name")
    cards = [
        Gpu(int(i), uuid, name, int(memory) if memory.isdigit() else 0) for i, uuid, memory, name in rows
    ]
    if visible is None:
        return cards
    chosen: list[Gpu] = []
    for word in map(str.strip, visible.split(",")):
        matches = [
            c for c in cards if word == str(c.index) or (word.startswith("GPU-") and c.uuid.startswith(word))
        ]
        # CUDA itself ignores everything from the first entry that names no card.
        if len(matches) != 1 or matches[0] in chosen:
            break
        chosen += matches
    return chosen


def has_cuda(backend: Backend) -> bool:
    """Whether the libraries that this backend needs for a GPU are installed."""
    if backend == "jax":
        return importlib.util.find_spec("jax_plugins") is not None
    wheels = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.cudnn")
    return bool(wheels or ctypes.util.find_library("cudnn"))


def environment(needs: Needs, card: str | None = None, memory_mb: int = 0) -> dict[str, str]:
    """What a worker sets before its framework starts. `card` is its `CUDA_VISIBLE_DEVICES`."""
    threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    variables = {"CUDA_VISIBLE_DEVICES": card or "", **dict.fromkeys(threads, str(needs.cpus))}
    if needs.backend:
        variables["KERAS_BACKEND"] = needs.backend
    if needs.backend == "jax":
        variables["JAX_PLATFORMS"] = "cuda,cpu" if card else "cpu"
    if card:
        share = needs.gpus * USABLE_MEMORY
        variables |= {
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "XLA_CLIENT_MEM_FRACTION": f"{share:.4f}",
        }
        if memory_mb:
            variables["SWEEP_GPU_MEMORY_MB"] = str(int(memory_mb * share))
    return variables
