"""Machines with cards that do not exist."""

import os

from sweepkit.pool.devices import Gpu, Hardware

BACKENDS = ("tensorflow", "jax")
CARDS = (
    Gpu(0, "GPU-1a2b3c4d-0000", "NVIDIA H100 80GB HBM3", 81559),
    Gpu(1, "GPU-1a2bffff-1111", "NVIDIA A10", 23028),
    Gpu(2, "GPU-9e8d7c6b-2222", "Tesla T4", 15360),
)


def machine(cards=1, memory_mb=81559, cores=16):
    gpus = tuple(Gpu(index, f"GPU-{index}", "H100", memory_mb) for index in range(cards))
    return Hardware(cores, gpus, BACKENDS, BACKENDS if cards else ())


def install_driver(folder, monkeypatch, cards=CARDS, status=0):
    """Puts an `nvidia-smi` on the path that answers for these cards."""
    rows = "\n".join(f"{card.index}, {card.uuid}, {card.memory_mb}, {card.name}" for card in cards)
    program = folder / "bin" / "nvidia-smi"
    program.parent.mkdir()
    program.write_text(
        '#!/bin/sh\ncase "$1" in\n'
        f'--query-gpu=index,uuid,memory.total,name) echo "{rows}";;\n'
        "--query-gpu=driver_version) echo 580.1;;\n"
        f"*) exit 2;;\nesac\nexit {status}\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
