"""Which scores can be objectives, and whether less or more of each is better."""

import re

from sweepkit.phrases import suggestion
from sweepkit.spec.problems import Problems
from sweepkit.spec.scores import METRICS, Direction
from sweepkit.spec.sections import Search

COSTS = ("parameters", "seconds")
_BUILT_IN = [prefix + name for prefix in ("val_", "train_", "") for name in ("loss", *METRICS)]
_LESS = {"loss", "error", "err", "mae", "mse", "rmse", "mape", "perplexity", "crossentropy", *COSTS}
_MORE = {"accuracy", "acc", "auc", "f1", "precision", "recall", "r2", "iou", "dice", "reward"}


def read_objectives(search: Search, own_scores: bool, problems: Problems) -> list[tuple[str, Direction]]:
    """`own_scores` says that the user's code may report scores of any name."""
    place = ("search", "objective")
    if search.objective[0] in COSTS:
        problems.add(
            place, f"the first objective picks the best epoch: put a score before {search.objective[0]}."
        )
    if search.sampler == "cmaes" and len(search.objective) > 1:
        problems.add(
            ("search", "sampler"), "`cmaes` follows one objective. For several, use `tpe` or `nsga2`."
        )
    given = search.direction or []
    if given and len(given) != len(search.objective):
        problems.add(("search", "direction"), f"give one for each of the {len(search.objective)} objectives.")
    objectives: list[tuple[str, Direction]] = []
    for index, name in enumerate(search.objective):
        words = set(re.split(r"[^a-z0-9]+", name.lower()))
        if not own_scores and name not in (*_BUILT_IN, *COSTS):
            problems.add(place, f"{name!r} is not a score that trials record. {suggestion(name, _BUILT_IN)}")
        elif not given and not words & (_LESS | _MORE):
            problems.add(place, f"is more or less {name!r} better? Add `direction: maximize` or `minimize`.")
        inferred: Direction = "minimize" if words & _LESS else "maximize"
        objectives.append((name, given[index] if index < len(given) else inferred))
    return objectives
