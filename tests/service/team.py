"""A real service on loopback, over a simulated pool and an injected clock. The test turns its scheduler."""

import json
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from unittest.mock import Mock

import httpx
from typer.testing import CliRunner

from sweepkit.cli import app
from sweepkit.jobs import Ended, EpochDone
from sweepkit.ledger.lease import Lease
from sweepkit.pool.base import Done
from sweepkit.service.client import Client
from sweepkit.service.core import Service
from sweepkit.service.options import Options
from sweepkit.service.packing import pack, send
from sweepkit.service.server import answering, listen
from tests.scheduler.driver import write_data
from tests.simulated import SimulatedPool

ADMIN_TOKEN = "the-admin-token"


class Team:
    def __init__(self, ledger, folder, monkeypatch):
        self.ledger, self.folder, self._patch = ledger, folder / "laptop", monkeypatch
        self.data = folder / "server-data"
        for place in (self.folder, self.data):
            place.mkdir()
            write_data(place)
        self.now = datetime(2030, 1, 1, tzinfo=UTC).timestamp()
        self.options = Options(100_000, self.data, "http://localhost:5000", "http://localhost:6006")
        self._stack = ExitStack()
        self._port = 0
        self.start()
        self.tokens = {"admin": ADMIN_TOKEN} | {
            name: self.service.tokens.issue(name) for name in ("ana", "bo")
        }

    def start(self, pool=None):
        self.pool, lease = pool or SimulatedPool(4), Lease(self.ledger.database)
        lease.acquire()
        self._stack.callback(lease.release)
        self.service = Service(
            self.ledger, lease, self.pool, Mock(), ADMIN_TOKEN, self.options, lambda: self.now
        )
        self._stack.callback(self.service.dispatcher.abandon)
        listener = self._stack.enter_context(listen("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"
        self._stack.enter_context(answering(self.service, listener))

    def close(self):
        """As a crash would: whatever was not committed is gone."""
        self._stack.close()

    def restart(self, pool=None):
        self.close()
        self.start(pool)

    def http(self, owner="ana"):
        headers = {"Authorization": f"Bearer {self.tokens[owner]}"} if owner else {}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, verify=False)
        return self._stack.enter_context(client)

    def spec(self, name="s", trials=2, epochs=3, **sections):
        model = {"type": "mlp", "dropout": [number / 100 for number in range(trials)]}
        usual = {"data": "data.npz", "model": model, "train": {"epochs": epochs}}
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(sections if "script" in sections else usual | sections))
        return path

    def submit(self, owner, spec, **terms):
        return send(Client(self.http(owner)), pack(spec), lambda line: None, **terms)

    def sweep(self, *words, owner="ana"):
        """Runs a command against the service; it raises as the command does."""
        self._patch.setenv("SWEEP_SERVER", self.url)
        self._patch.setenv("SWEEP_TOKEN", self.tokens[owner])
        self._patch.setenv("COLUMNS", "160")
        return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)

    def turn(self, times=1):
        """Background work ends before each, so that what the scheduler does is repeatable."""
        for _ in range(times):
            for live in self.service.dispatcher.live.values():
                if not live.opening.exception():
                    for future in list(live.opening.result().run.feed._prepared.values()):
                        future.exception()
            self.service.dispatcher.turn(0)
        self.service.board.refresh()

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, f"it never happened: {self.service.board.queue()}"
            self.turn()

    def finish(self):
        self.until(lambda: not any(entry.active for entry in self.service.board.queue()))

    def entry(self, owner="ana", name="s"):
        return self.service.board.status((owner, name)).run

    @property
    def holders(self):
        """How many slots each sweep has, by name."""
        return Counter(
            one.source.run.sweep.name for one in self.service.dispatcher.scheduler.running.values()
        )

    def trials(self, name="s", owner="ana"):
        return self.ledger.trials(self.ledger.find(name, owner).id)


@contextmanager
def running(team):
    stop = threading.Event()
    thread = threading.Thread(target=team.service.run, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        team.pool.close()


class ScriptPool(SimulatedPool):
    def _work(self, job, orders):
        if not job.tasks[0].settings.script:
            yield from super()._work(job, orders)
            return
        for epoch in range(1, 21):
            assert not orders, "a script was disturbed"
            yield EpochDone(job.tasks[0].trial, epoch, {"val_loss": 1 / epoch})
        yield Ended(job.tasks[0].trial, "complete")
        yield Done()


def assert_whole(trials, epochs):
    assert {trial.state for trial in trials} == {"complete"}
    for trial in trials:
        assert [epoch.epoch for epoch in trial.history] == list(range(1, epochs + 1))
        assert trial.generation == 0
