"""Finding cores and cards, and handing cards to real worker processes."""

import json
import os
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from sweepkit.cli import app, doctor
from sweepkit.jobs import Code, Job, Needs, Output, Task
from sweepkit.pool import devices
from sweepkit.pool.base import Done
from sweepkit.pool.local import LocalPool
from sweepkit.spec.settings import Script, Settings
from tests.gpu.cards import BACKENDS, CARDS, install_driver
from tests.training import kit


@pytest.mark.parametrize(
    ("visible", "indices"),
    [
        (None, [0, 1, 2]),
        ("", []),
        ("-1", []),
        ("2, 0", [2, 0]),
        ("1,7,2", [1]),
        ("GPU-9e8d7c6b-2222,GPU-1a2b3c4d-0000", [2, 0]),
        ("GPU-1a2bf,0", [1, 0]),
        ("GPU-1a2b", []),
    ],
)
def test_visible_cards(tmp_path, monkeypatch, visible, indices):
    install_driver(tmp_path, monkeypatch)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert devices.find_gpus() == [CARDS[index] for index in indices]


def test_a_driver_that_fails_means_no_cards(tmp_path, monkeypatch):
    install_driver(tmp_path, monkeypatch, status=9)
    assert devices.find_gpus() == []


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "20000 100000"}, 1),
        ({"cpu.max": "12800000 100000"}, 64),
        ({"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "800000 100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "600000", "cpu/cpu.cfs_period_us": "100000"}, 6),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_usable_cores(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name, text in {"membership": "0::/pod/job", **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert devices.usable_cores(tmp_path, tmp_path / "membership") == cores


def heard_from(pool, jobs):
    """Submit them all at once; what each printed."""
    for job in jobs:
        assert pool.has_room(job.needs)
        pool.submit(job)
    full, printed, done = not pool.has_room(jobs[0].needs), dict.fromkeys((job.id for job in jobs), ""), 0
    while done < len(jobs):
        for job, notice in pool.poll(1):
            printed[job] += notice.text if isinstance(notice, Output) else ""
            done += isinstance(notice, Done)
    return full, list(printed.values())


def card_printers(folder, count, share):
    script = Script(
        command=[sys.executable, "-c", "import os; print('on', os.environ['CUDA_VISIBLE_DEVICES'])"]
    )
    (folder / "code").mkdir(exist_ok=True)
    task, code = Task(0, Settings(script=script)), Code(folder / "code", ".", folder)
    return [Job(number, (task,), Needs(None, 1, share), code=code) for number in range(count)]


@pytest.mark.parametrize("visible", ["2,0", "GPU-9e8d,GPU-1a2b3c4d-0000"])
def test_jobs_are_spread_over_the_visible_cards_until_they_are_full(home, tmp_path, monkeypatch, visible):
    install_driver(tmp_path, monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with closing(LocalPool(home, workers=8)) as pool:
        full, printed = heard_from(pool, card_printers(tmp_path, 4, 0.5))
    assert full
    assert [text.split() for text in printed] == [["on", CARDS[index].uuid] for index in (2, 0, 2, 0)]


def test_a_card_that_another_command_holds_is_left_alone(home, tmp_path, monkeypatch):
    install_driver(tmp_path, monkeypatch, CARDS[:2])
    with home.lock(CARDS[0].uuid), closing(LocalPool(home, workers=8)) as pool:
        full, printed = heard_from(pool, card_printers(tmp_path, 1, 1))
    assert full
    assert printed[0].split() == ["on", CARDS[1].uuid]


SPY = """
import json, os, sys

def record(*_):
    with open(os.path.join({seen!r}, str(os.getpid())), "w") as file:
        json.dump(dict(os.environ), file)
    os._exit(0)

# TensorFlow counts as started when it is imported, and JAX when it first opens its devices.
if os.environ.get("KERAS_BACKEND") == "jax":
    from jax._src import xla_bridge
    xla_bridge._discover_and_register_pjrt_plugins = record
else:
    sys.addaudithook(lambda event, details: event == "import" and details[0] == "keras" and record())
"""


@pytest.mark.parametrize(
    ("backend", "variable", "cap"),
    [("tensorflow", "SWEEP_GPU_MEMORY_MB", "10362"), ("jax", "XLA_CLIENT_MEM_FRACTION", "0.4500")],
)
def test_sharers_have_their_memory_caps_before_the_framework_starts(
    home, tmp_path, monkeypatch, backend, variable, cap
):
    install_driver(tmp_path, monkeypatch, CARDS[1:2])
    seen = tmp_path / "seen"
    seen.mkdir()
    (tmp_path / "bin" / "sitecustomize.py").write_text(SPY.format(seen=str(seen)))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_MEM_FRACTION", "0.99")
    task, data = Task(0, kit.settings(backend=backend)), kit.prepare(tmp_path / "data")
    with closing(LocalPool(home, workers=8)) as pool:
        for number in range(2):
            pool.submit(Job(number, (task,), Needs(backend, 1, 0.5), data))
        while any(slot.job is not None for slot in pool.slots()):
            pool.poll(1)
    found = [json.loads(path.read_text()) for path in seen.iterdir()]
    assert [(one["CUDA_VISIBLE_DEVICES"], one[variable]) for one in found] == [(CARDS[1].uuid, cap)] * 2
    assert not any("XLA_PYTHON_CLIENT_MEM_FRACTION" in one for one in found)


def examined(monkeypatch, cuda_backends):
    """The doctor's result and its lines, and where it would have trained."""
    hardware, trained = replace(devices.find_hardware(), backends=BACKENDS, cuda_backends=cuda_backends), []

    def train(hardware, backend, gpus):
        trained.append((backend, hardware.gpus[0].index if gpus else "CPU"))
        return "trained", True

    monkeypatch.setattr(devices, "find_hardware", lambda: hardware)
    monkeypatch.setattr(doctor, "_training", train)
    result = CliRunner().invoke(app, ["doctor"])
    return result.exit_code, [" ".join(line.split()) for line in result.output.splitlines()], trained


def test_the_doctor_trains_on_each_card(home, tmp_path, monkeypatch):
    install_driver(tmp_path, monkeypatch, CARDS[:2])
    status, lines, trained = examined(monkeypatch, BACKENDS)
    assert status == 0
    assert {"ok driver NVIDIA 580.1", "ok GPU 1 NVIDIA A10, 23,028 MB"} <= set(lines)
    assert trained == [(backend, card) for card in (0, 1) for backend in BACKENDS]


def test_the_doctor_says_what_to_install_for_an_unusable_card(home, tmp_path, monkeypatch):
    install_driver(tmp_path, monkeypatch, CARDS[:1])
    status, lines, trained = examined(monkeypatch, ("jax",))
    assert status == 1
    assert "FAULT GPU 0 tensorflow cannot use it. Install sweepkit's `gpu` extra." in lines
    assert trained == [("jax", 0), ("tensorflow", "CPU")]
