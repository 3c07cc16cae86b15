"""The saved view that shows a sweep's top trials, train against validation. Its format is MLflow's own."""

import json

from sweepkit.ledger.records import Sweep
from sweepkit.tracking.mlflow.runs import key
from sweepkit.tracking.names import text


def view_tags(sweep: Sweep, parent: str, paired: list[str]) -> dict[str, str]:
    """Tags for the experiment. `paired` names the scores that have a `val_` twin."""
    charts = [
        {
            "uuid": f"curves-{index}",
            "type": "LINE",
            "metricSectionId": "curves",
            "metricKey": keys[0],
            "selectedMetricKeys": keys,
            "xAxisKey": "step",
            "scaleType": "linear",
            "lineSmoothness": 0,
            "isGenerated": False,
            "deleted": False,
            "runsCountToCompare": 10,
        }
        for index, keys in enumerate([key(name), key(f"val_{name}")] for name in paired)
    ]
    section = {
        "uuid": "curves",
        "name": "Train (solid) and validation (dashed), by epoch",
        "display": True,
        "isReordered": False,
        "columns": min(2, len(charts)),
        "cardHeight": 500,
    }
    state = {
        # One diverged curve would flatten all the others.
        "searchFilter": f"tags.mlflow.parentRunId = '{parent}' and tags.state != 'diverged'",
        "orderByKey": f"metrics.`{key('best/' + sweep.objective)}`",
        "orderByAsc": sweep.direction == "minimize",
        "runsHiddenMode": "FIRST_10_RUNS",
        # Without this, MLflow's own sections come first.
        "isAccordionReordered": True,
        "compareRunSections": [section],
        "compareRunCharts": charts,
    }
    view = {
        "name": text(sweep.title, 200),
        "createdAt": int(sweep.created * 1000),
        "state": json.dumps(state),
    }
    return {
        f"mlflow.sharedViewState.{sweep.uid}": json.dumps(view),
        "mlflow.experimentKind": "custom_model_development",
    }
