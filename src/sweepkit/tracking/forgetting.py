"""Taking a deleted sweep out of the mirrors."""

import shutil
import threading
from contextlib import suppress

from sweepkit.home import Home
from sweepkit.ledger.records import Sweep
from sweepkit.tracking.mlflow.address import address, mirror_name
from sweepkit.tracking.mlflow.mirror import find_experiment
from sweepkit.tracking.mlflow.store import open_store
from sweepkit.tracking.tensorboard.folders import MIRROR as TENSORBOARD
from sweepkit.tracking.tensorboard.folders import sweep_folder


def forget(home: Home, sweep: Sweep, patience: float = 10) -> bool:
    """Remove its TensorBoard folder and mark its MLflow runs deleted. Call it after `Ledger.delete`.

    Returns False if runs remain, because MLflow failed or made no progress for `patience` seconds.
    """
    with home.lock(f"{TENSORBOARD}-{sweep.uid}"):
        shutil.rmtree(sweep_folder(home, sweep), ignore_errors=True)
    uris: list[str | None] = [None] if home.mlflow_database.exists() else []
    if uri := address(home, sweep):
        uris.append(uri)
    progress, cleared = threading.Event(), []

    def clear() -> None:
        for uri in uris:
            with suppress(Exception), home.lock(f"{mirror_name(uri)}-{sweep.uid}"):
                _delete_runs(home, sweep, uri, progress)
                cleared.append(uri)

    thread = threading.Thread(target=clear, daemon=True)
    thread.start()
    progress.set()
    while thread.is_alive() and progress.is_set():
        progress.clear()
        thread.join(patience)
    return cleared == uris


def _delete_runs(home: Home, sweep: Sweep, uri: str | None, progress: threading.Event) -> None:
    store = open_store(home, uri)
    with store.batch():
        _, experiment = find_experiment(store, sweep)
        for held in store.runs(experiment, sweep.uid) if experiment else []:
            store.delete(held.id)
            progress.set()
