"""Links that open straight on a sweep's top trials, train and validation on one chart."""

import re
from urllib.parse import quote, urlencode

from sweepkit.analysis.ranking import best_trials
from sweepkit.home import Home
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.ledger.store import Ledger
from sweepkit.tracking.mlflow.address import address, mirror_name
from sweepkit.tracking.names import trial_number
from sweepkit.tracking.tensorboard.folders import sweep_folder

TOP = 6


def mlflow_link(base: str, ledger: Ledger, sweep: Sweep, uri: str | None = None) -> str:
    """`base` is where a browser finds the store that `uri` names; by default, the sweep's own store."""
    mirror = mirror_name(address(ledger.home, sweep, uri))
    experiment = ledger.cursors(sweep.id, mirror).get("experiment")
    query = {"workflowType": "machine_learning"}
    if experiment is None:
        return f"{base.rstrip('/')}/#/experiments?{urlencode(query)}"
    query |= {"viewStateShareKey": sweep.uid, "compareRunsMode": "CHART"}
    return f"{base.rstrip('/')}/#/experiments/{experiment}/runs?{urlencode(query)}"


def tensorboard_link(base: str, home: Home, sweep: Sweep, trials: list[Trial]) -> str:
    """`base` serves all of `home.tensorboard`. Without `trials` to rank, the link shows the whole sweep."""
    numbers = "|".join(trial_number(trial) for trial in _top(sweep, trials)) or r"\d+"
    charts = dict.fromkeys(["loss", sweep.objective.removeprefix("val_"), "accuracy"])
    query = {
        "smoothing": "0",
        "runColorGroup": "regex:^(.*)/(?:train|validation)$",
        "runFilter": rf"^{re.escape(sweep_folder(home, sweep).name)}/({numbers})\b",
        "tagFilter": f"^({'|'.join(map(re.escape, charts))})$",
    }
    return f"{base.rstrip('/')}/?{urlencode(query, quote_via=quote)}#timeseries"


def _top(sweep: Sweep, trials: list[Trial]) -> list[Trial]:
    """Empty while the sweep runs, so that a link also shows the trials to come."""
    if sweep.state == "running" or len(trials) <= TOP:
        return []
    return best_trials(sweep, trials)[:TOP]
