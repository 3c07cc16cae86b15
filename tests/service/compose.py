"""Runs the services of docker-compose.yml as plain processes, from the file's own commands and environment.

Only two things are changed: hosts become loopback, and volumes become folders.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.pool.scripts import eventually
from tests.servers import quiet_ray, running_postgres

ROOT = Path(__file__).parents[2]
SECRETS = {
    name: f"secret{number}0f{name.lower().replace('_', '')}"
    for number, name in enumerate(re.findall(r"(?m)^(\w+)=$", (ROOT / "tracking/env.example").read_text()))
}


def compose_config(variables):
    """`docker compose config`, or the same program where it is not installed as Docker's plugin."""
    plugin = (
        shutil.which("docker")
        and not subprocess.run(["docker", "compose", "version"], capture_output=True).returncode
    )
    if not plugin and not shutil.which("docker-compose"):
        stop = pytest.fail if os.environ.get("SWEEP_TEST_SERVERS") else pytest.skip
        stop("needs Docker Compose: `bash .ci/services` runs it")
    command = ["docker", "compose"] if plugin else ["docker-compose"]
    command += ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    outside = {name: os.environ[name] for name in ("PATH", "HOME")}
    return subprocess.run(command, cwd=ROOT, env=outside | variables, capture_output=True, text=True)


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.services = json.loads(compose_config(SECRETS).stdout)["services"]
        self.folder = folder
        self._processes = {}

    def __enter__(self):
        super().__enter__()
        self._base = self.enter_context(quiet_ray())
        self._base["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        for name in ("home", "artifacts", "data"):
            (self.folder / name).mkdir()
        settings = self.services["postgres"]["environment"]
        self.postgres = self.enter_context(running_postgres(5432, settings["POSTGRES_PASSWORD"]))
        [script] = [
            one["source"] for one in self.services["postgres"]["volumes"] if "initdb.d" in one["target"]
        ]
        psql = ["psql", "-q", "-v", "ON_ERROR_STOP=1", "-f", script]
        subprocess.run(psql, env=self.postgres.environment | settings, check=True)
        return self

    def environment(self, name):
        given = self.services[name].get("environment", {})
        return self._base | {key: self._local(value) for key, value in given.items()}

    def start(self, name, *more):
        command = [*map(self._local, self.services[name]["command"]), *more]
        with (self.folder / f"{name}.log").open("a") as log:
            process = subprocess.Popen(
                command, env=self.environment(name), cwd=self.folder, stdout=log, stderr=log
            )
        self._processes[name] = process
        self.callback(_end, process)

    def healthy(self, name):
        kind, *words = self.services[name]["healthcheck"]["test"]
        command = words if kind == "CMD" else ["sh", "-c", words[0].replace("$$", "$")]
        assert self._processes[name].poll() is None, self.log(name)
        return not subprocess.run(command, env=self.environment(name), capture_output=True).returncode

    def wait_for(self, *names):
        for name in names:
            eventually(lambda name=name: self.healthy(name) or time.sleep(0.5), 240)

    def stop(self, name):
        """As `docker compose stop` does."""
        self._processes[name].terminate()
        assert self._processes[name].wait(60) == 0, self.log(name)

    def kill(self, name):
        """As a power cut does."""
        _kill_all(self._processes[name])

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def _local(self, text):
        text = re.sub(r"\b(postgres|mlflow|head|0\.0\.0\.0)(?=:\d)|^0\.0\.0\.0$", "127.0.0.1", text)
        return text.replace("/srv/", f"{self.folder}/")


def _end(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        _kill_all(process)


def _kill_all(process):
    for one in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            one.send_signal(signal.SIGKILL)
    process.wait()
