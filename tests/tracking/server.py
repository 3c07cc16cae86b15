"""A real MLflow server on loopback, which a test can cut off and bring back."""

import os
import signal
from contextlib import ExitStack

from sweepkit.home import Home
from sweepkit.tracking.mlflow.address import embedded_uri
from sweepkit.tracking.mlflow.embedded import EmbeddedStore
from sweepkit.tracking.servers import free_port, mlflow_server, serving


class MlflowServer:
    """`with MlflowServer(folder) as server:` starts it. Its `uri` and its data outlast `stop` and `start`."""

    def __init__(self, folder):
        store = Home(folder).create()
        EmbeddedStore(store).create_database()
        self._server = mlflow_server(embedded_uri(store), folder / "artifacts", free_port())
        self._stack = ExitStack()
        self._running = None
        self.uri = self._server.url

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self, wait=True):
        if self._running is None:
            self._running = self._stack.enter_context(serving(self._server))
        if wait:
            self._running.wait_until_ready()

    def stop(self):
        """Kill it, whatever it is doing."""
        self._stack.close()
        self._running = None

    def hang(self):
        """Connections are accepted, and never answered, until `resume`."""
        os.killpg(self._running.process.pid, signal.SIGSTOP)

    def resume(self):
        os.killpg(self._running.process.pid, signal.SIGCONT)
