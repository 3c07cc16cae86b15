"""Any other MLflow, through its own client."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from sweepkit.home import Home
from sweepkit.tracking.mlflow.address import QUIET
from sweepkit.tracking.mlflow.embedded import artifact_root
from sweepkit.tracking.mlflow.store import SWEEP_TAG, Held

if TYPE_CHECKING:
    from sweepkit.tracking.mlflow.runs import Metric, Run

# A request that the client repeats on its own can make a second run. The mirror looks before it repeats.
_ONE_TRY = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_ENABLE_ASYNC_LOGGING": "false"}
_BATCH = 1000
_TAG_BATCH = 100


class RemoteStore:
    def __init__(self, home: Home, uri: str) -> None:
        os.environ.update(QUIET | _ONE_TRY)
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
        from mlflow import MlflowClient, entities

        self._client = MlflowClient(uri)
        self._entities = entities
        # Without a server to hold artifacts, MLflow would put them in the working folder.
        database = uri.startswith(("sqlite", "postgres", "mysql", "mssql"))
        self._artifacts = (artifact_root(home) / "other").as_uri() if database else None

    def batch(self) -> AbstractContextManager[None]:
        return nullcontext()

    def find_experiment(self, name: str) -> tuple[str, bool] | None:
        found = self._client.get_experiment_by_name(name)
        return (found.experiment_id, found.lifecycle_stage == "active") if found else None

    def create_experiment(self, name: str) -> str:
        return str(self._client.create_experiment(name, self._artifacts))

    def tag_experiment(self, experiment: str, tags: dict[str, str]) -> None:
        for key, value in tags.items():
            self._client.set_experiment_tag(experiment, key, value)

    def runs(self, experiment: str, uid: str) -> list[Held]:
        found: list[Held] = []
        token = None
        while True:
            page = self._client.search_runs([experiment], f"tags.`{SWEEP_TAG}` = '{uid}'", page_token=token)
            found += [Held(run.info.run_id, run.info.status, run.data.tags) for run in page]
            if not (token := page.token):
                return found

    def has(self, run_id: str) -> bool:
        from mlflow.exceptions import MlflowException

        try:
            return bool(self._client.get_run(run_id).info.lifecycle_stage == "active")
        except MlflowException as error:
            if error.error_code == "RESOURCE_DOES_NOT_EXIST":
                return False
            raise

    def create(self, experiment: str, name: str, start: int, tags: dict[str, str]) -> str:
        return str(self._client.create_run(experiment, start, tags, name).info.run_id)

    def log(self, run_id: str, params: dict[str, str], points: "list[Metric]", tags: dict[str, str]) -> None:
        metrics = [self._entities.Metric(*point) for point in points]
        settings = [self._entities.Param(*item) for item in params.items()]
        labels = [self._entities.RunTag(*item) for item in tags.items()]
        if len(metrics) + len(settings) + len(labels) > _BATCH or len(settings) > _TAG_BATCH:
            # The client splits a large batch, and sends the tags with its first part.
            self._client.log_batch(run_id, metrics, settings)
            metrics, settings = [], []
        self._client.log_batch(run_id, metrics, settings, labels)

    def set_status(self, run_id: str, run: "Run") -> None:
        self._client.set_terminated(run_id, run.status, run.end)

    def attach(self, run_id: str, name: str, content: str) -> None:
        self._client.log_text(run_id, content.encode(errors="replace").decode(), name)

    def delete(self, run_id: str) -> None:
        self._client.delete_run(run_id)
