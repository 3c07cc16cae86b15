"""Finding the sweep that a spec continues, or starting a revision that inherits from the earlier ones."""

import importlib.metadata
import json
import os
import platform
import time
import uuid
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from sweepkit.analysis.ranking import rank
from sweepkit.code.copies import git_commit
from sweepkit.credentials import redact_all
from sweepkit.files import digest
from sweepkit.ledger.records import Sweep, Trial
from sweepkit.ledger.store import Ledger
from sweepkit.scheduler.named_files import named_files, unchanged
from sweepkit.scheduler.plan import Plan
from sweepkit.scheduler.resources import Allotment
from sweepkit.spec.overrides import flattened
from sweepkit.spec.space import Point
from sweepkit.spec.spec import Spec

HEAD_START = 3
"""How many of the best settings of `start_with` are tried first."""

_PACKAGES = ("sweepkit", "keras", "tensorflow", "jax", "optuna", "numpy")


def open_sweep(
    ledger: Ledger,
    plan: Plan,
    allotment: Allotment,
    owner: str = "",
    fresh: bool = False,
    retry: bool = False,
) -> Sweep:
    """The caller holds the sweep's lock. `fresh` continues and reuses nothing; `retry` reopens failed trials."""
    spec = plan.spec
    latest = next(reversed(ledger.sweeps(owner, spec.name)), None)
    if latest and latest.fingerprint == plan.fingerprint and _inputs_stand(latest, spec) and not fresh:
        sweep = latest
        other_resources = sweep.spec.get("resources") != spec.document.get("resources")
        if (retry or other_resources) and ledger.tally()[sweep.id]["failed"]:
            sweep.state = "failed"
    else:
        sweep = Sweep(
            uid=uuid.uuid4().hex,
            name=spec.name,
            revision=latest.revision + 1 if latest else 1,
            fingerprint=plan.fingerprint,
            spec={},
            folder="",
            objectives=list(spec.objectives),
            space=spec.describe_space(),
            owner=owner,
            planned=spec.planned,
            facts={**_facts(plan), "cpus": allotment.cpus, "fresh": fresh},
            created=time.time(),
        )
        sweep.facts["start_with"] = spec.search.start_with and ledger.find(spec.search.start_with, owner).id
        sweep.facts["changes"] = _changes(latest, sweep, spec) if latest else []
    sweep.spec, sweep.folder = redact_all(spec.document), str(spec.folder)
    sweep.facts["device"] = allotment.device
    sweep.facts["cpus"] = spec.resources.cpus or sweep.facts["cpus"]
    sweep.facts["tracking"] = redact_all({**spec.tracking.model_dump(), "mlflow": mlflow_uri(spec)})
    ledger.save(sweep)
    return sweep


def mlflow_uri(spec: Spec) -> str | None:
    return spec.tracking.mlflow or os.environ.get("MLFLOW_TRACKING_URI") or None


def _inputs_stand(sweep: Sweep, spec: Spec) -> bool:
    files = sweep.facts.get("named_files", {})
    return bool(unchanged(files, spec.folder) == files)


def _facts(plan: Plan) -> dict[str, Any]:
    spec, code = plan.spec, plan.code
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    facts: dict[str, Any] = {"sampler": spec.sampler, "pruner": spec.pruner, "versions": versions}
    facts |= {"sources": plan.sources, "searched": digest(spec.space.describe())}
    if files := named_files(spec):
        facts["named_files"] = files
    if plan.data:
        facts["data"] = asdict(plan.data[0])
    if code:
        facts["code"] = {"fingerprint": code.root.name, "base": code.base, "commit": git_commit(spec.folder)}
    return facts


def _changes(before: Sweep, after: Sweep, spec: Spec) -> list[str]:
    def show(values: dict[str, Any], name: str) -> str:
        return json.dumps(values[name], ensure_ascii=False) if name in values else "unset"

    old, new = flattened(before.spec), flattened(redact_all(spec.document))
    names = [name for name in {**old, **new} if show(old, name) != show(new, name)]
    changes = [f"{name}: {show(old, name)} -> {show(new, name)}" for name in names]
    if before.facts.get("sources") != after.facts.get("sources"):
        changes.append("the data has changed")
    files = before.facts.get("named_files", {})
    changes += [f"{name} has changed" for name in files.keys() - unchanged(files, spec.folder).keys()]
    if before.facts.get("code", {}).get("fingerprint") != after.facts.get("code", {}).get("fingerprint"):
        changes.append("the code has changed")
    return changes


class Inheritance:
    """What earlier revisions, and the sweep that `start_with` names, offer this one."""

    def __init__(self, ledger: Ledger, sweep: Sweep, spec: Spec) -> None:
        self._spec = spec
        self._sweep = sweep
        others = [] if sweep.facts["fresh"] else ledger.sweeps(sweep.owner, sweep.name)
        earlier = [one for one in others if one.revision < sweep.revision and _inputs_stand(one, spec)]
        self._earlier = [(one, ledger.trials(one.id)) for one in earlier]
        self._model: tuple[Sweep, list[Trial]] | None = None
        if model := sweep.facts["start_with"] and ledger.sweep(sweep.facts["start_with"]):
            self._model = model, ledger.trials(model.id)
        self._identical = {
            trial.key: (source, trial)
            for source, trials in self._earlier
            for trial in trials
            if trial.state == "complete" or (trial.state == "pruned" and self._goes_on_from(source))
        }

    def identical(self, key: str) -> tuple[Sweep, Trial] | None:
        """A trial that need not be trained again."""
        return self._identical.get(key)

    def located(self) -> list[tuple[Point, Trial, bool]]:
        """Earlier results whose values lie in this space, each with whether this search is theirs, made longer."""
        found = {}
        for source, trials in (
            [*filter(None, [self._model]), *self._earlier] if self._spec.sampler != "grid" else []
        ):
            for trial in trials:
                if trial.state in ("complete", "pruned", "diverged") and not trial.repeat:
                    point = self._spec.space.locate(trial.params, trial.settings)
                    found[trial.point] = (
                        point,
                        trial,
                        source.name == self._sweep.name and self._goes_on_from(source),
                    )
        return [(point, trial, same) for point, trial, same in found.values() if point]

    def head_start(self) -> list[Point]:
        bests = [standing.trials[0] for standing in rank(*self._model)] if self._model else []
        points = (self._spec.space.locate(trial.params, trial.settings) for trial in bests)
        return [point for point in points if point and self._spec.allows(point)][:HEAD_START]

    def _goes_on_from(self, source: Sweep) -> bool:
        return all(
            source.facts[name] == self._sweep.facts[name] for name in ("sampler", "pruner", "searched")
        )
