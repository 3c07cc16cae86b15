"""The commands, with real workers: on the card if there is one."""

import json
import subprocess
import sys

import jax
import numpy as np
import pytest

from sweepkit.training.jax.devices import on_gpu, upload

needs_gpu = pytest.mark.skipif("not on_gpu()", reason="needs a GPU")


def sweep(*words):
    result = subprocess.run([sys.executable, "-m", "sweepkit", *words], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_a_sweep_trains_as_one_stack_and_keeps_what_it_compiled(home, tmp_path):
    spec = {
        "data": {"source": "mnist_sample", "train_size": 640},
        "model": {"type": "mlp", "dense_layers": 0},
        "train": {"backend": "jax", "epochs": 2, "learning_rate": [1e-6, 0.01, 1e38]},
        "resources": {} if on_gpu() else {"stack": 3},
    }
    (tmp_path / "spec.yaml").write_text(json.dumps(spec))
    result = json.loads(sweep("run", str(tmp_path / "spec.yaml"), "--json"))
    trials = sorted(result["trials"], key=lambda trial: trial["number"])
    assert [(trial["state"], trial["stack"]) for trial in trials] == [("complete", 3)] * 2 + [("diverged", 3)]
    assert trials[0]["history"][-1]["val_accuracy"] < 0.3
    assert result["best"] == 1
    assert result["test"]["accuracy"] > 0.75
    assert list(home.data.glob("compiled/jit__train*"))


@needs_gpu
def test_the_doctor_trains_on_the_card(home):
    assert any("GPU" in line and "jax trained" in line for line in sweep("doctor").splitlines())


@needs_gpu
def test_products_on_the_card_are_float32_and_not_tf32():
    a, b = np.random.default_rng(0).normal(size=(2, 512, 512)).astype(np.float32)
    found, exact = jax.numpy.matmul(*upload((a, b))), a.astype(np.float64) @ b
    assert {device.platform for device in found.devices()} == {"gpu"}
    assert np.linalg.norm(np.asarray(found) - exact) / np.linalg.norm(exact) < 1e-5
