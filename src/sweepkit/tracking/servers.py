"""Starting and ending MLflow's and TensorBoard's servers."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import IO

from sweepkit.errors import SweepError
from sweepkit.orphans import tied

LOOPBACK = "127.0.0.1"
MLFLOW_PORT = 5000
TENSORBOARD_PORT = 6006
_START_SECONDS = 180


@dataclass(frozen=True)
class Server:
    title: str
    port: int
    command: list[str]
    health: str
    """A path that answers once the server is ready."""
    environment: dict[str, str] = field(default_factory=dict)
    """To add to the caller's own."""

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"


def mlflow_server(store: str, artifacts: Path, port: int = MLFLOW_PORT, host: str = LOOPBACK) -> Server:
    """`store` is a database URI. Other host names than loopback's need `MLFLOW_SERVER_ALLOWED_HOSTS`."""
    command = [sys.executable, "-P", "-m", "gunicorn", "--bind", f"{host}:{port}", "--threads", "8"]
    command += ["--timeout", "0", "--no-control-socket", "--config", "python:sweepkit.tracking"]
    command += ["sweepkit.tracking.hosted:mlflow_app()"]
    environment = {"MLFLOW_BACKEND_STORE_URI": store, "MLFLOW_ARTIFACTS_DESTINATION": str(artifacts)}
    return Server("MLflow", port, command, "/health", environment)


def tensorboard_server(folder: Path, port: int = TENSORBOARD_PORT, host: str = LOOPBACK) -> Server:
    command = [sys.executable, "-P", "-m", "sweepkit.tracking.hosted", "--logdir", str(folder)]
    command += ["--host", host, "--port", str(port)]
    return Server("TensorBoard", port, command, "/data/environment")


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        # As the servers do, so that a port is free again right after its last use.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, preferred))
        except OSError:
            probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


@dataclass
class Running:
    server: Server
    process: subprocess.Popen[bytes]
    output: IO[bytes]

    def check(self) -> None:
        """Raises `SweepError`, with its last words, if the server has ended."""
        if self.process.poll() is not None:
            self.output.seek(0)
            words = self.output.read().decode(errors="replace").splitlines()[-15:]
            raise SweepError("\n".join([f"{self.server.title} stopped:", *words]))

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            self.check()
            if time.monotonic() > deadline:
                raise SweepError(f"{self.server.title} did not answer within {_START_SECONDS} seconds.")
            time.sleep(0.1)

    def _answers(self) -> bool:
        connection = HTTPConnection(LOOPBACK, self.server.port, timeout=2)
        try:
            connection.request("GET", self.server.health)
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


@contextmanager
def serving(server: Server) -> Iterator[Running]:
    """Start a server without waiting for it, and end it and its children on the way out."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            tied(server.command),
            env={**os.environ, **server.environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )
        try:
            yield Running(server, process, output)
        finally:
            # Both keep their state in files that survive this, and a polite end waits for open browsers.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
