"""An export as a version of a model in MLflow's registry."""

import logging
import os
import shutil
import tempfile
from importlib.metadata import requires
from pathlib import Path

from sweepkit.errors import SweepError
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep
from sweepkit.tracking.mlflow.address import QUIET, address, embedded_uri, public
from sweepkit.tracking.mlflow.mirror import find_experiment
from sweepkit.tracking.mlflow.store import open_store

PACKAGE = Path(__file__).parents[2]


def register(home: Home, sweep: Sweep, export: Path, files: list[str], name: str) -> tuple[str, str]:
    """Returns the model's URI and that of the MLflow that holds it. Only `files` leave the folder."""
    os.environ.update(QUIET)
    uri = address(home, sweep)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            model = _saved(export, files, Path(scratch))
            version = _upload(home, sweep, uri, model, name)
    except Exception as error:  # MLflow passes on whatever its database or artifact store raises.
        where = public(uri or embedded_uri(home))
        raise SweepError(f"The export is in {export}, but MLflow at {where} refused it: {error}") from error
    return f"models:/{name}/{version}", public(uri or embedded_uri(home))


def _saved(export: Path, files: list[str], scratch: Path) -> Path:
    import mlflow.pyfunc

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    for name in files:
        (scratch / "export" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(export / name, scratch / "export" / name)
    # The model carries this package, so that it is served by the code that trained it.
    shutil.copytree(PACKAGE, scratch / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__", "samples"))
    mlflow.pyfunc.save_model(
        scratch / "model",
        loader_module="sweepkit.serving.pyfunc",
        data_path=str(scratch / "export"),
        code_paths=[str(scratch / PACKAGE.name)],
        pip_requirements=[line for line in requires(PACKAGE.name) or [] if "extra ==" not in line],
    )
    return scratch / "model"


def _upload(home: Home, sweep: Sweep, uri: str | None, model: Path, name: str) -> str:
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    store = open_store(home, uri)
    with store.batch():
        title, experiment = find_experiment(store, sweep)
        experiment = experiment or store.create_experiment(title)
        runs = store.runs(experiment, sweep.uid)
    parent = next((run.id for run in runs if "mlflow.parentRunId" not in run.tags), None)
    client = MlflowClient(uri or embedded_uri(home), uri or embedded_uri(home))
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    logged = client.create_logged_model(experiment, "winner", source_run_id=parent)
    client.log_model_artifacts(logged.model_id, str(model))
    client.finalize_logged_model(logged.model_id, "READY")
    version = client.create_model_version(name, logged.artifact_location, parent, model_id=logged.model_id)
    return str(version.version)
