"""Starting a cluster's head and its other nodes, each in a process of its own that holds none of our secrets."""

import json
import os
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from sweepkit.errors import InputError, SweepError
from sweepkit.pool.devices import find_gpus
from sweepkit.pool.processes import SECRETS

CARD_MB = "sweepkit/gpu-memory-mb"
"""The label in which a node gives the memory of its smallest card."""
_START_SECONDS = 120


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"{address} is not the address of a Ray head. Write HOST:PORT, as in 10.0.0.5:6379.")
    return host, int(port)


def route_to(address: str) -> str | None:
    """Our own address as the head sees it; None if nothing answers there."""
    try:
        with socket.create_connection(split_address(address), timeout=5) as probe:
            return str(probe.getsockname()[0])
    except OSError:
        return None


@contextmanager
def head(address: str) -> Iterator[subprocess.Popen[bytes]]:
    """A head at this address of this machine. It runs no trials."""
    host, port = split_address(address)
    if route_to(address):
        raise InputError(f"Something listens at {address} already. If it is a Ray head, leave out --head.")
    try:
        own = socket.gethostbyname(host)
    except OSError as error:
        raise InputError(f"{host} is not a known host: {error.strerror}.") from error
    with _node(node_ip_address=own, gcs_server_port=port, num_cpus=0, num_gpus=0) as process:
        yield process


def joined(
    address: str, own: str, cpus: int | None, gpus: int | None
) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """Ray counts the cores and GPUs that are not given."""
    memory = min((card.memory_mb for card in find_gpus()), default=0)
    labels = {CARD_MB: str(memory)} if memory else {}
    return _node(node_ip_address=own, gcs_address=address, num_cpus=cpus, num_gpus=gpus, labels=labels)


def stay_joined(address: str, cpus: int | None, gpus: int | None, say: Callable[[str], None]) -> None:
    """Lend this machine to a cluster until interrupted, joining again whenever its head comes back."""
    _require_token()
    while True:
        if not route_to(address):
            say(f"Waiting for the head at {address}.")
        while not (own := route_to(address)):
            time.sleep(1)
        with joined(address, own, cpus, gpus) as process:
            say(f"Joined {address}.")
            while process.poll() is None and route_to(address):
                time.sleep(1)


def _require_token() -> None:
    if not (os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")):
        raise InputError(
            "Set RAY_AUTH_TOKEN to the same secret on the head and on every node. "
            "`openssl rand -hex 32` makes one."
        )


@contextmanager
def _node(**settings: object) -> Iterator[subprocess.Popen[bytes]]:
    _require_token()
    environment = {name: value for name, value in os.environ.items() if name not in SECRETS}
    # Ray's own choice. Its sockets lie within, and macOS's usual folder would make their paths too long.
    scratch = os.environ.get("RAY_TMPDIR", "/tmp")
    with tempfile.TemporaryDirectory(prefix="ray-", dir=scratch, ignore_cleanup_errors=True) as folder:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, json.dumps({**settings, "temp_dir": folder})],
            env={**environment, "RAY_AUTH_MODE": "token"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        with process:
            deadline = threading.Timer(_START_SECONDS, process.kill)
            deadline.start()
            try:
                if not (process.stdout and process.stdout.readline()):
                    raise SweepError(
                        "Ray did not start; its own message is above. Every node needs the head's "
                        "RAY_AUTH_TOKEN, and the same versions of Python and Ray."
                    )
                deadline.cancel()
                yield process
            finally:
                deadline.cancel()
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)


def _main(settings: dict[str, Any]) -> None:
    """`ray start` will not join a cluster under `QUIET`, so this starts a node as `ray.cluster_utils` does."""
    ready = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    threading.Thread(target=_end_with_parent, args=(settings["temp_dir"],), daemon=True).start()
    is_head = "gcs_address" not in settings
    with socket.socket() as nobody:
        if is_head:
            _silence_head(Path(settings["temp_dir"]), nobody)
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        fixed = {"include_dashboard": False, "dashboard_agent_listen_port": 0, "include_log_monitor": False}
        node = Node(RayParams(**settings, **fixed, no_monitor=True), head=is_head, spawn_reaper=False)
        node.check_version_info()
        print("ready", file=ready, flush=True)
        while not node.dead_processes():
            time.sleep(1)


def _silence_head(home: Path, nobody: socket.socket) -> None:
    """Even with statistics off, a head sends one report, and asks which cloud it is on unless it has this file."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    nobody.bind(("127.0.0.1", 0))
    os.environ.update(
        PYTHONUSERBASE=site.getuserbase(),
        HOME=str(home),
        RAY_USAGE_STATS_REPORT_URL=f"http://127.0.0.1:{nobody.getsockname()[1]}/",
        no_proxy="*",
    )


def _end_with_parent(folder: str) -> None:
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    _main(json.loads(sys.argv[1]))
