"""Which MLflow a sweep goes to. `None` is the store embedded in the home."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from sweepkit.credentials import redact
from sweepkit.files import digest
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
"""Set before MLflow is imported, these keep it from contacting anyone but its store."""


def sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(str(path))}"


def embedded_uri(home: Home) -> str:
    return sqlite_uri(home.mlflow_database)


def address(home: Home, sweep: Sweep, uri: str | None = None) -> str | None:
    """`uri` if there is one, else where the sweep was sent when it ran.

    The ledger holds no credentials, so those of a recorded URI must come from MLflow's own variables.
    """
    uri = uri or sweep.facts.get("tracking", {}).get("mlflow")
    if uri is None or uri == embedded_uri(home):
        return None
    ambient = os.environ.get("MLFLOW_TRACKING_URI", "")
    return ambient if "***" in uri and redact(ambient) == uri else uri.replace("://***@", "://")


def public(uri: str) -> str:
    """Without a user, and without anything secret."""
    return redact(uri).replace("://***@", "://").rstrip("/")


def is_web(uri: str) -> bool:
    return re.match("https?://", uri) is not None


def mirror_name(uri: str | None) -> str:
    """Names the cursors and locks of one store, whoever logs in to it."""
    return "mlflow" if uri is None else f"mlflow-{digest(public(uri))[:12]}"
