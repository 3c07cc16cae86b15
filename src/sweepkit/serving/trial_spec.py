"""A spec that trains one trial again."""

from typing import Any

from sweepkit.ledger.records import Sweep, Trial
from sweepkit.spec.settings import Builder, Layer, Layers, Settings


def trial_spec(sweep: Sweep, trial: Trial, builder: str | None = None) -> dict[str, Any]:
    """`builder` replaces the trial's own `file.py:function`."""
    settings = Settings.model_validate(trial.settings)
    assert settings.data and settings.model
    model = {"type": settings.model.type, **settings.model.model_dump(mode="json", exclude_none=True)}
    if isinstance(settings.model, Builder):
        model |= {"builder": builder or settings.model.builder, "params": _fixed(settings.model.params)}
    if isinstance(settings.model, Layers):
        model["layers"] = [_layer(layer) for layer in settings.model.layers]
    train = settings.train.model_dump(mode="json", exclude_none=True)
    return {
        # Under the sweep's own name it would become that sweep's newest revision.
        "name": f"{sweep.name[:80]}_trial{trial.number}",
        "seed": settings.split_seed,
        "trial_seed": settings.seed,
        "data": settings.data.model_dump(mode="json", exclude_defaults=True),
        "model": model,
        "train": train | _fixed({"class_weight": train["class_weight"]} if "class_weight" in train else {}),
        "search": {"objective": settings.objective, "direction": settings.direction},
        # Sums come out differently in the last bits with another number of threads.
        "resources": {"cpus": sweep.facts.get("cpus")},
    }


def _layer(layer: Layer) -> dict[str, Any]:
    body = {"layers": [_layer(inner) for inner in layer.layers]} if layer.layers else {"type": layer.type}
    return body | ({"repeat": layer.repeat} if layer.repeat != 1 else {}) | _fixed(layer.model_extra or {})


def _fixed(values: dict[str, Any]) -> dict[str, Any]:
    """Written plainly, a list would read as a choice and a mapping perhaps as a range."""
    return {key: {"value": one} if isinstance(one, list | dict) else one for key, one in values.items()}
