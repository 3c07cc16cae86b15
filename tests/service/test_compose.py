"""docker-compose.yml, and the whole service as that file starts it."""

import json
import subprocess
import time

import httpx
import numpy as np
import pytest

import sweepkit
from sweepkit.home import Home
from sweepkit.ledger.store import Ledger
from sweepkit.tracking.servers import mlflow_server, tensorboard_server
from tests.pool.scripts import eventually
from tests.service.compose import SECRETS, Stack, compose_config
from tests.tracking.readback import mlflow_client, mlflow_curves, tensorboard_curves

pytestmark = pytest.mark.servers

EPOCHS = 12
BUILDER = """\
import os, time
import keras, numpy as np, tensorflow as tf

def wait():
    while os.path.exists({gate!r}):
        time.sleep(0.05)
    time.sleep(0.0 if os.path.exists({hurry!r}) else 0.4)
    return np.float32(0)

class Slow(keras.layers.Layer):
    def call(self, x, training=False):
        return x + tf.reshape(tf.numpy_function(wait, [], tf.float32), []) if training else x

def build(input_shape, outputs, units):
    layers = [Slow(), keras.layers.Dense(units, "relu"), keras.layers.Dropout(0.2)]
    return keras.Sequential([keras.Input(input_shape), *layers, keras.layers.Dense(outputs, "sigmoid")])
"""


def test_the_file_is_valid_private_and_has_no_default_password():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    ports = {(port["host_ip"], port["target"]) for one in services.values() for port in one.get("ports", [])}
    assert ports == {("127.0.0.1", 5000), ("127.0.0.1", 6006), ("127.0.0.1", 8765)}
    assert all("healthcheck" in one for one in services.values())
    for name in ("worker", "gpu-worker"):
        assert [key for key, value in SECRETS.items() if value in json.dumps(services[name])] == [
            "RAY_AUTH_TOKEN"
        ]
        assert not services[name]["networks"].keys() & services["postgres"]["networks"].keys()
    assert services["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    assert services["mlflow"]["command"][1:] == mlflow_server("", "", host="0.0.0.0").command[1:]
    assert (
        services["tensorboard"]["command"][1:]
        == tensorboard_server("/srv/home/tensorboard", host="0.0.0.0").command[1:]
    )
    for name in SECRETS:
        assert name in compose_config(SECRETS | {name: ""}).stderr


class Users:
    def __init__(self, stack, folder):
        self._stack, self._folder = stack, folder
        self._api = httpx.Client(base_url="http://127.0.0.1:8765/api/", timeout=60)
        self._api.headers["Authorization"] = f"Bearer {SECRETS['SWEEP_TOKEN']}"
        self._tokens = {name: self._api.post(f"tokens/{name}").json()["token"] for name in ("ana", "bo")}

    def sweep(self, owner, *words):
        variables = {"SWEEP_SERVER": "http://127.0.0.1:8765", "SWEEP_TOKEN": self._tokens[owner]}
        variables["PATH"] = self._stack.environment("worker")["PATH"]
        done = subprocess.run(
            ["sweep", *words], cwd=self._folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(self, path):
        time.sleep(0.1)
        return self._api.get(path).json()

    def busy(self):
        return [worker for worker in self.get("workers")["workers"] if worker["sweep"]]

    def holders(self):
        return sorted(f"{worker['owner']}/{worker['sweep']}" for worker in self.busy())

    def states(self):
        return {f"{entry['owner']}/{entry['name']}": entry["state"] for entry in self.get("queue")}


def write_project(folder):
    x = np.random.default_rng(0).normal(size=(50, 3)).astype("float32")
    np.savez(folder / "data.npz", x_train=x, y_train=(x[:, 0] > 0).astype(int))
    np.save(folder / "rows.npy", x[:4])
    (folder / "slow.py").write_text(BUILDER.format(gate=str(folder / "gate"), hurry=str(folder / "hurry")))
    model = {"type": "python", "builder": "slow.py:build", "params": {"units": [2, 3, 4, 5]}}
    spec = {"data": "data.npz", "model": model, "train": {"epochs": EPOCHS, "batch_size": 40}}
    (folder / "s.yaml").write_text(json.dumps(spec | {"resources": {"gpus": 1}}))


@pytest.mark.timeout(900)
def test_two_owners_a_lost_node_and_a_restart_give_the_curves_of_an_undisturbed_run(tmp_path, monkeypatch):
    (project := tmp_path / "project").mkdir()
    write_project(project)
    with Stack(tmp_path) as stack:
        for name in ("mlflow", "tensorboard", "service"):
            stack.start(name)
        for name in ("worker", "gpu-worker"):
            stack.start(name, "--cpus", "1", "--gpus", "1")
        stack.wait_for("mlflow", "tensorboard", "service", "worker")
        users = Users(stack, project)
        eventually(lambda: users.get("workers")["gpus"] == 2)

        # Ana fills the pool, and Bo gets the next card that comes free, though she has more to run.
        (project / "gate").touch()
        users.sweep("ana", "submit", "s.yaml")
        eventually(lambda: users.holders() == ["ana/s", "ana/s"])
        users.sweep("bo", "submit", "s.yaml")
        eventually(lambda: users.get("queue/bo/s")["run"]["why"] == "no GPU is free")
        (project / "gate").unlink()
        eventually(lambda: users.holders() == ["ana/s", "bo/s"])

        # A higher priority takes both cards from trials that are under way.
        (project / "gate").touch()
        users.sweep("bo", "submit", "s.yaml", "--set", "name=urgent", "--priority", "5")
        eventually(lambda: users.get("queue/bo/urgent")["run"]["sweep_id"])
        (project / "gate").unlink()
        eventually(lambda: users.holders() == ["bo/urgent", "bo/urgent"])
        assert users.states()["ana/s"] == "waiting"

        eventually(lambda: [0 < worker["epoch"] < 8 for worker in users.busy()] == [True, True])
        stack.kill("gpu-worker")
        eventually(lambda: len(users.busy()) == 1)
        eventually(lambda: any(2 <= worker["epoch"] < 8 for worker in users.busy()))
        stack.kill("service")
        (project / "hurry").touch()
        stack.start("service")
        stack.wait_for("service")
        second = subprocess.run(
            ["sweep", "serve"], env=stack.environment("service"), capture_output=True, text=True
        )
        assert (second.returncode, "Another `sweep serve`" in second.stderr) == (2, True)
        eventually(lambda: set(users.states().values()) == {"complete"}, 300)

        overrides = {"resources.gpus": 0, "resources.cpus": 1}
        calm = sweepkit.run(project / "s.yaml", overrides, workers=1, home=tmp_path / "calm", quiet=True)
        expected = {
            trial["number"]: [(epoch["epoch"], epoch["val_loss"]) for epoch in trial["history"]]
            for trial in calm.to_dict()["trials"]
        }
        assert [len(curve) for curve in expected.values()] == [EPOCHS] * 4
        answers = json.loads(users.sweep("ana", "predict", "s", "rows.npy", "--json"))
        assert len(answers) == 4
        stack.stop("service")

        monkeypatch.setenv("SWEEP_DATABASE_URL", stack.environment("service")["SWEEP_DATABASE_URL"])
        ledger = Ledger(Home(tmp_path / "home"))
        stack.callback(ledger.close)
        client = mlflow_client(ledger.home, "http://127.0.0.1:5000")
        assert len(ledger.sweeps()) == 3
        for sweep in ledger.sweeps():
            assert {n: scores["val_loss"] for n, scores in mlflow_curves(client, sweep).items()} == expected
            assert tensorboard_curves(ledger.home, sweep).keys() == expected.keys()
            assert sweep.test == calm.test
            # No trial had to start again.
            assert {trial.generation for trial in ledger.trials(sweep.id)} == {0}
        assert max(trial.attempts for trial in ledger.trials(ledger.find("urgent", "bo").id)) > 1
        logs = "".join(map(stack.log, ("service", "worker", "mlflow")))
        assert not any(secret in logs for secret in SECRETS.values())
