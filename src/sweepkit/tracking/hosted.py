"""What runs inside the two servers' processes."""

import os
import sys
import types
from pathlib import Path
from typing import Any

from sweepkit.tracking.mlflow.address import QUIET

# The panel opens over the charts on a first visit, though nothing stands behind it here.
_NO_ASSISTANT_PANEL = '<script>localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = true</script>'


def mlflow_app() -> Any:
    """MLflow's Flask application: tracking, artifacts and the UI.

    `mlflow server` wraps it in a second one, which adds an Assistant with a shell on the host, and starts a
    job runner. We read the same variables as that command, and hand them on under their inner names.
    """
    store = os.environ["MLFLOW_BACKEND_STORE_URI"]
    root = "mlflow-artifacts:/"
    os.environ.update(
        QUIET,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        _MLFLOW_SERVER_FILE_STORE=store,
        _MLFLOW_SERVER_REGISTRY_STORE=store,
        _MLFLOW_SERVER_ARTIFACT_ROOT=root,
        _MLFLOW_SERVER_ARTIFACT_DESTINATION=os.environ["MLFLOW_ARTIFACTS_DESTINATION"],
        _MLFLOW_SERVER_SERVE_ARTIFACTS="true",
    )
    from mlflow.server import app, handlers
    from mlflow.store.db import utils

    engine = utils.create_sqlalchemy_engine_with_retry(store)
    if not utils._is_empty_database(engine):
        # MLflow refuses a database that an earlier release left.
        utils._upgrade_db(engine)
    handlers.initialize_backend_stores(store, store, root)
    page = Path(app.static_folder, "index.html").read_text().replace("<head>", f"<head>{_NO_ASSISTANT_PANEL}")
    app.view_functions["serve"] = lambda: page
    return app


def tensorboard_main() -> None:
    # With a module of this name in place, TensorBoard does without TensorFlow.
    sys.modules["tensorboard.compat.notf"] = types.ModuleType("notf")
    from tensorboard.main import run_main

    run_main()


if __name__ == "__main__":
    tensorboard_main()
