"""Several trials' models as one predictor, and how that scores beside the winner."""

from dataclasses import dataclass

import numpy as np

from sweepkit.data.cache import preparation_key, prepare
from sweepkit.data.prepared import Array, DataInfo, Prepared
from sweepkit.errors import InputError
from sweepkit.home import Home
from sweepkit.serving.kept import Kept
from sweepkit.serving.predictor import Predictor
from sweepkit.spec.scores import metric_of
from sweepkit.spec.settings import Settings
from sweepkit.training import scores


@dataclass(frozen=True)
class Comparison:
    name: str
    """The objective, or where only a model can work that out, accuracy or MAE."""
    ensemble: float
    winner: float


def combine(home: Home, chosen: list[Kept]) -> tuple[Predictor, Comparison | None]:
    """There is no comparison for one model, or once the validation rows are gone."""
    members = [kept.member() for kept in chosen]
    thresholds = [member.trained.threshold for member in members]
    if len(members) == 1:
        return Predictor(members, thresholds[0]), None
    info = members[0].encoder.info
    if any(member.encoder.info.classes != info.classes for member in members):
        raise InputError(
            "These trials were trained on different labels, so their answers cannot be averaged."
        )
    try:
        prepared = [_prepared(home, kept) for kept in chosen]
    except InputError as error:
        if thresholds[0] is not None:
            raise InputError(f"An ensemble's threshold is chosen on the validation rows. {error}") from error
        return Predictor(members, None), None
    targets = np.asarray(prepared[0].y("validation"))
    outputs = [one.trained.predict(data.x("validation")) for one, data in zip(members, prepared, strict=True)]
    mean, settings = np.mean(outputs, axis=0), chosen[0].settings
    threshold = scores.choose_threshold(scores.metric_names(settings, info), mean, targets)
    name = _score_name(settings, info, members[0].trained.learner.precompiled)
    together = _score(name, info, mean, targets, threshold)
    alone = _score(name, info, outputs[0], targets, thresholds[0])
    return Predictor(members, threshold), Comparison(f"val_{name}", together, alone)


def _prepared(home: Home, kept: Kept) -> Prepared:
    cached = home.data / str(kept.trial.data_key)
    if cached.is_dir():
        return Prepared(cached)
    if preparation_key(kept.settings) != kept.trial.data_key:
        raise InputError("The data has changed since the sweep ran. Run the sweep again.")
    return prepare(kept.settings, home.data)


def _score_name(settings: Settings, info: DataInfo, compiled_by_builder: bool) -> str:
    names = scores.metric_names(settings, info)
    objective = metric_of(settings.objective)
    usual_loss = objective == "loss" and not settings.train.loss and not compiled_by_builder
    return objective if objective in names or usual_loss else names[0]


def _score(name: str, info: DataInfo, outputs: Array, targets: Array, threshold: float | None) -> float:
    if name == "loss" and info.task == "classification":
        return scores.cross_entropy(outputs, targets)
    name = "mse" if name == "loss" else name
    return scores.measure([name], outputs, targets, threshold)[name]
