"""The little that the mirror asks of MLflow."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from sweepkit.home import Home

if TYPE_CHECKING:
    from sweepkit.tracking.mlflow.runs import Metric, Run

SWEEP_TAG = "sweepkit.sweep"
"""The sweep's uid, on its own run and on those of its trials."""


@dataclass
class Held:
    """A run that the store has."""

    id: str
    status: str
    tags: dict[str, str]


class Store(Protocol):
    """Any method may raise anything. A write that is repeated leaves no second point."""

    def batch(self) -> AbstractContextManager[object]:
        """Every other method is called within one. A store may commit it as one step."""

    def find_experiment(self, name: str) -> tuple[str, bool] | None:
        """Its id, and False if it was deleted: such an experiment keeps its name and takes no writes."""

    def create_experiment(self, name: str) -> str: ...

    def tag_experiment(self, experiment: str, tags: dict[str, str]) -> None: ...

    def runs(self, experiment: str, uid: str) -> list[Held]:
        """Those of a sweep, unless deleted."""

    def has(self, run_id: str) -> bool:
        """False once the run, its experiment or the whole store was deleted."""

    def create(self, experiment: str, name: str, start: int, tags: dict[str, str]) -> str:
        """A new run, with the status RUNNING."""

    def log(self, run_id: str, params: dict[str, str], points: "list[Metric]", tags: dict[str, str]) -> None:
        """The last tag is stored only once everything else is."""

    def set_status(self, run_id: str, run: "Run") -> None: ...

    def attach(self, run_id: str, name: str, content: str) -> None: ...

    def delete(self, run_id: str) -> None: ...


def open_store(home: Home, uri: str | None) -> Store:
    if uri is None:
        from sweepkit.tracking.mlflow.embedded import EmbeddedStore

        return EmbeddedStore(home)
    from sweepkit.tracking.mlflow.remote import RemoteStore

    return RemoteStore(home, uri)
