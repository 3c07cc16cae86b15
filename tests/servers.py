"""Real PostgreSQL and Ray for tests marked `servers`. They run only where nothing but loopback can be reached."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from sweepkit.tracking.servers import free_port


def _postgres_programs():
    found = [*filter(None, [shutil.which("initdb")]), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    return Path(found[0]).resolve().parent if found else None


def require_servers():
    """`.ci/services` sets SWEEP_TEST_SERVERS, so that there a missing server fails and does not skip."""
    interfaces = Path("/proc/net/route")
    routes = interfaces.read_text().splitlines()[1:] if interfaces.exists() else ["unknown"]
    absent = {
        "a loopback-only network namespace": routes or not os.environ.get("SWEEP_TEST_SERVERS"),
        "PostgreSQL": not (_postgres_programs() and find_spec("psycopg")),
        "Ray": not find_spec("ray"),
    }
    if missing := [name for name, is_absent in absent.items() if is_absent]:
        stop = pytest.fail if os.environ.get("SWEEP_TEST_SERVERS") else pytest.skip
        stop(f"needs {' and '.join(missing)}: `bash .ci/services` runs it")


class Postgres:
    """A server of its own, which refuses to run as root."""

    def __init__(self, folder, port, password):
        self.port, self.password = port, password
        self._folder = folder
        self._user = "postgres" if os.geteuid() == 0 else None
        (folder / "password").write_text(password)
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-N")

    def start(self):
        options = f"-p {self.port} -k {self._folder} -c listen_addresses=127.0.0.1"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    @property
    def environment(self):
        """For `psql`."""
        path = f"{_postgres_programs()}:{os.environ['PATH']}"
        place = {"PGHOST": "127.0.0.1", "PGPORT": str(self.port), "PATH": path}
        return {**place, "PGUSER": "postgres", "PGPASSWORD": self.password}

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        subprocess.run(["createdb", name], env=self.environment, check=True)
        return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [_postgres_programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running_postgres(port=None, password="pg-secret"):
    require_servers()
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), port or free_port(), password)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@contextmanager
def quiet_ray():
    """The settings that keep Ray to itself, should the product's own ever fail to."""
    require_servers()
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home, socket.socket() as stub:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        stub.bind(("127.0.0.1", 0))
        yield {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{stub.getsockname()[1]}/",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        }


class Cluster:
    def __init__(self):
        self.address = f"127.0.0.1:{free_port()}"

    def node(self, cpus, gpus=0):
        from sweepkit.pool.ray.node import joined

        return joined(self.address, "127.0.0.1", cpus, gpus)


@pytest.fixture(scope="session")
def cluster():
    """A head, a node with one core, and a node with one core and a GPU that is only logical."""
    with quiet_ray() as settings, pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        for name, value in {**settings, "RAY_AUTH_TOKEN": secrets.token_hex(16)}.items():
            patch.setenv(name, value)
        patch.delenv("RAY_ADDRESS", raising=False)
        from sweepkit.pool.ray.node import head

        cluster = Cluster()
        with pytest.MonkeyPatch.context() as secret:
            secret.setenv("SWEEP_TOKEN", "for the service alone")
            cluster.head = stack.enter_context(head(cluster.address))
        stack.enter_context(cluster.node(cpus=1))
        stack.enter_context(cluster.node(cpus=1, gpus=1))
        yield cluster
