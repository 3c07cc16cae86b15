"""Keeping a sweep's runs equal to the ledger.

Each run carries its own cursor, in a tag that is stored after what it vouches for. So a write that was cut
off is simply repeated, and a store that was deleted, restored or never seen before needs no special case.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from sweepkit.analysis.report import render
from sweepkit.credentials import redact_all
from sweepkit.files import digest
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.ledger.store import Ledger
from sweepkit.tracking.mlflow.runs import Metric, Run, curves, sweep_run, trial_run
from sweepkit.tracking.mlflow.store import SWEEP_TAG, Held, Store
from sweepkit.tracking.mlflow.view import view_tags
from sweepkit.tracking.names import text

_TRIAL_TAG = "sweepkit.trial"
_CURSOR_TAG = "sweepkit.cursor"
_PARENT_TAG = "mlflow.parentRunId"
_PARENT = "parent"
_BATCH = 200


@dataclass
class Cursor:
    version: int = 0
    generation: int = 0
    epochs: int = 0
    results: str = ""
    """Names the values that were logged when the work ended."""
    edition: int = 0
    """How many times a sweep's results were replaced."""


def find_experiment(store: Store, sweep: Sweep) -> tuple[str, str | None]:
    """The name of a sweep's experiment, and its id if it exists. A deleted one is left deleted."""
    default = f"{sweep.name} by {sweep.owner}" if sweep.owner else sweep.name
    wanted = name = text(sweep.facts.get("tracking", {}).get("experiment") or default, 240)
    count = 1
    while (found := store.find_experiment(name)) and not found[1]:
        count += 1
        name = f"{wanted} ({count})"
    return name, found[0] if found else None


class MlflowCopy:
    def __init__(self, ledger: Ledger, sweep: Sweep, store: Store, mirror: str) -> None:
        self._ledger, self._store, self._uid = ledger, store, sweep.uid
        self._held: dict[str, Held] = {}
        self._viewed: list[str] = []
        with store.batch():
            name, experiment = find_experiment(store, sweep)
            self._experiment = experiment or store.create_experiment(name)
            self._survey()
            self._parent = self._held.get(_PARENT) or self._create(_PARENT, sweep_run(sweep, None), {})
            if _CURSOR_TAG not in self._parent.tags:
                store.attach(self._parent.id, "spec.yaml", _spec(sweep))
        if ledger.cursors(sweep.id, mirror).get("experiment") != self._experiment:
            ledger.move_cursors(sweep.id, mirror, {"experiment": self._experiment})

    def intact(self) -> bool:
        with self._store.batch():
            return self._store.has(self._parent.id)

    def write(self, sweep: Sweep, trials: list[Trial]) -> Iterator[None]:
        for first in range(0, len(trials), _BATCH):
            with self._store.batch():
                for trial in trials[first : first + _BATCH]:
                    self._write_trial(sweep, trial)
                    yield
        self._write_view(sweep, trials)
        self._write_sweep(sweep)

    def _survey(self) -> None:
        """A request that timed out may yet have made its run, so keep the furthest one of each trial."""
        for held in sorted(self._store.runs(self._experiment, self._uid), key=lambda h: -_cursor(h).version):
            if self._held.setdefault(held.tags.get(_TRIAL_TAG, _PARENT), held) is not held:
                self._store.delete(held.id)

    def _write_trial(self, sweep: Sweep, trial: Trial) -> None:
        item, run = str(trial.number), trial_run(sweep, trial)
        wanted = Cursor(trial.version, trial.generation, trial.covered, _name(run.results))
        held = self._held.get(item)
        if held and not self._can_grow(held, wanted):
            self._store.delete(held.id)
            held = None
        held = held or self._create(item, run, {_TRIAL_TAG: item, _PARENT_TAG: self._parent.id})
        cursor = _cursor(held)
        points = curves(trial.history[cursor.epochs : trial.covered])
        self._update(held, run, points if cursor.results else points + run.results, wanted)

    def _can_grow(self, held: Held, wanted: Cursor) -> bool:
        """MLflow cannot take a point back, so a run that holds an outdated one is replaced."""
        cursor = _cursor(held)
        return (
            held.tags.get(_PARENT_TAG) == self._parent.id
            and cursor.generation == wanted.generation
            and cursor.results in ("", wanted.results)
        )

    def _write_view(self, sweep: Sweep, trials: list[Trial]) -> None:
        scores = next((trial.history[-1].scores for trial in trials if trial.history), {})
        paired = _paired(sweep, scores)
        if len(paired) > len(self._viewed):
            with self._store.batch():
                self._store.tag_experiment(self._experiment, view_tags(sweep, self._parent.id, paired))
            self._viewed = paired

    def _write_sweep(self, sweep: Sweep) -> None:
        cursor = _cursor(self._parent)
        winner = report = None
        if sweep.state == "complete":
            trials = self._ledger.trials(sweep.id)
            winner = next((trial for trial in trials if trial.number == sweep.best), None)
            report = render(sweep, trials) if cursor.version != sweep.version else None
        run = sweep_run(sweep, winner)
        points = []
        if run.results and cursor.results != _name(run.results):
            # A sweep that went on may have a new winner. MLflow shows the value with the highest step.
            cursor.edition += bool(cursor.results)
            cursor.results = _name(run.results)
            points = [point._replace(step=cursor.edition) for point in run.results]
        cursor.version = sweep.version
        with self._store.batch():
            if report:
                self._store.attach(self._parent.id, "report.html", report)
            self._update(self._parent, run, points, cursor)

    def _create(self, item: str, run: Run, tags: dict[str, str]) -> Held:
        tags = {SWEEP_TAG: self._uid, **tags}
        run_id = self._store.create(self._experiment, run.name, run.start, tags)
        self._held[item] = Held(run_id, "RUNNING", tags)
        return self._held[item]

    def _update(self, held: Held, run: Run, points: list[Metric], cursor: Cursor) -> None:
        # What a run was once told and no longer applies is blanked: one request, where deleting takes more.
        blanks = {name: "" for name in ("reason", "verdict", "winner", "winner.params") if name in held.tags}
        tags = {**blanks, **run.tags, _CURSOR_TAG: json.dumps(asdict(cursor))}
        if changed := {name: value for name, value in tags.items() if held.tags.get(name) != value}:
            self._store.log(held.id, {} if _CURSOR_TAG in held.tags else run.params, points, changed)
            held.tags |= changed
        if held.status != run.status:
            self._store.set_status(held.id, run)
            held.status = run.status


def _cursor(held: Held) -> Cursor:
    return Cursor(**json.loads(held.tags.get(_CURSOR_TAG, "{}")))


def _name(results: list[Metric]) -> str:
    return digest(results)[:12] if results else ""


def _paired(sweep: Sweep, scores: dict[str, float]) -> list[str]:
    """The scores to chart: the loss, the objective and the accuracy, of those that the trials report."""
    objective = sweep.objective.removeprefix("val_")
    names = dict.fromkeys(["loss", objective, "accuracy"])
    return [name for name in names if name in scores or f"val_{name}" in scores][:2]


def _spec(sweep: Sweep) -> str:
    from ruamel.yaml import YAML

    yaml, stream = YAML(), io.StringIO()
    yaml.dump(redact_all(sweep.spec), stream)
    return stream.getvalue()
