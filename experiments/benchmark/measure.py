"""Timing one whole command, with the peak memory of all its processes together."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

PEERS = Path(__file__).with_name("peers")
TOOLS = ("sweepkit", "keras_tuner", "optuna", "ray_tune")

# MLflow and Ray contact outside hosts unless told not to.
OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@dataclass
class Timing:
    seconds: float
    megabytes: float
    accuracy: float
    """The best validation accuracy of any epoch of any trial."""
    trials: int


def measure(tool: str, spec: dict) -> Timing:
    """In an empty folder, so that nothing is cached."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "work.yaml").write_text(json.dumps(spec))
        # Ray asks cloud metadata services who it is only when this file is missing.
        (folder / "ray_bootstrap_config.yaml").write_text("{}")
        ours = [sys.executable, "-m", "sweepkit", "run", "work.yaml", "--json"]
        command = (
            ours if tool == "sweepkit" else [sys.executable, str(PEERS / f"with_{tool}.py"), "work.yaml"]
        )
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SWEEP_", "MLFLOW_", "RAY_"))}
        began = time.perf_counter()
        process = subprocess.Popen(
            [*LOOPBACK_ONLY, *command] if tool == "ray_tune" else command,
            cwd=folder,
            env={**inherited, **OFFLINE, "HOME": scratch, "CUDA_VISIBLE_DEVICES": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        memory = [0]
        threading.Thread(target=_watch_memory, args=(process, memory), daemon=True).start()
        out, errors = process.communicate()
        seconds = time.perf_counter() - began
        if process.returncode:
            raise SystemExit(f"{tool} failed:\n{out[-2000:]}{errors[-4000:]}")
        if tool == "sweepkit":
            values = [trial["value"] for trial in json.loads(out)["trials"] if trial["value"] is not None]
        else:
            values = json.loads((folder / "values.json").read_text())
    return Timing(seconds, max(memory) / 2**20, max(values, default=0), len(values))


def _watch_memory(process: subprocess.Popen, samples: list[int]) -> None:
    """Proportional set sizes, so that pages which processes share count once."""
    while process.returncode is None:
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(process.pid)
            samples.append(sum(one.memory_full_info().pss for one in (root, *root.children(recursive=True))))
        time.sleep(1)
