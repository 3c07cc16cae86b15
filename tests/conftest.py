import os

import pytest

from sweepkit.home import Home
from sweepkit.ledger.store import Ledger

pytest_plugins = ["tests.servers"]

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
for name in ("SWEEP_HOME", "SWEEP_DATABASE_URL", "SWEEP_SERVER", "SWEEP_TOKEN", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_HOME", str(tmp_path / "home"))
    return Home.find()


@pytest.fixture
def ledger(home):
    ledger = Ledger(home)
    yield ledger
    ledger.close()
