"""The JAX backend, in processes where TensorFlow cannot be imported."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    os.environ.get("KERAS_BACKEND") == "jax", reason="on_jax/ is collected directly"
)


@pytest.mark.timeout(900)
def test_everything_on_jax_without_tensorflow(tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ModuleNotFoundError('no TensorFlow', name='tensorflow')")
    environment = os.environ | {
        "KERAS_BACKEND": "jax",
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]),
        "CUDA_VISIBLE_DEVICES": "",
        "JAX_PLATFORMS": "cpu",
        # These models are tiny, so nearly all the time goes into compiling.
        "XLA_FLAGS": "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true",
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", str(Path(__file__).with_name("on_jax"))]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
