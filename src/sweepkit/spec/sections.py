"""The parts of a spec that describe the sweep as a whole."""

import re
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from sweepkit.spec.scores import Direction
from sweepkit.spec.types import AnyCase, Count, Off, OneOrMore, OrOff, Seconds, Section

Sampler = Literal["grid", "random", "tpe", "qmc", "cmaes", "nsga2"]
Pruner = Literal["none", "asha", "median", "hyperband"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]

NAME_PATTERN = r"^\w[\w .+-]{0,99}$"


def as_name(text: str) -> str:
    return re.sub(r"^\W|[^\w .+-]", "_", text)[:100]


def _spelled_out(direction: object) -> object:
    word = str(direction).lower()
    return next(
        (whole for whole in get_args(Direction) if word in (whole[:3], whole[:6] + "se", whole)), direction
    )


class Heading(Section):
    name: Annotated[str, Field(pattern=NAME_PATTERN)] | None = None
    """Letters, digits, spaces and `_.+-`. Default: the file's stem."""
    seed: Seed = 0
    """Seeds the split, the search and the trials."""
    trial_seed: Seed | None = None
    """Seeds the trials alone, to retrain one repeat on the same split. Default: `seed`."""


class Search(Section):
    sampler: AnyCase[Sampler] | None = None
    """Default: `grid` if every parameter is a list and `trials` is left out, else `tpe`."""
    trials: Count | None = None
    """How many settings to try. Default: the whole grid; for other samplers 20, or no limit under `timeout`."""
    timeout: OrOff[Seconds] = None
    """Start no trial after this long: seconds, or such as `10m` or `2h`."""
    target: OrOff[float] = None
    """Start no trial once the objective has reached this value."""
    objective: Annotated[OneOrMore[str], Field(min_length=1)] = ["val_loss"]
    """The score that ranks trials. A list gives a Pareto front; after the first, `parameters` and `seconds` work."""
    direction: OneOrMore[Annotated[Direction, BeforeValidator(_spelled_out)]] | None = None
    """One for each objective. Default: from its name."""
    pruner: Annotated[AnyCase[Pruner] | None, Off("none")] = None
    """Default: `none` for a grid or with `repeats`, so that curves are whole; else `asha`."""
    repeats: Annotated[int, Field(ge=1, le=1000)] = 1
    """Train each setting on this many seeds."""
    confirm: Annotated[int, Field(ge=0), Off(0)] = 0
    """Retrain this many of the best settings on fresh seeds before naming the winner."""
    constraints: OneOrMore[str] = []
    """Conditions that a trial must meet, such as `parameters < 1e6`."""
    points: list[dict[str, Any]] | dict[str, dict[str, Any]] = []
    """Explicit settings by dotted path, each with an optional `name`. They run first."""
    start_with: str | None = None
    """An earlier sweep whose best settings are tried first."""


class Resources(Section):
    cpus: Count | None = None
    """Threads for each trial. Default: 1, unless there are fewer trials than cores."""
    gpus: Annotated[Annotated[float, Field(ge=0, le=1)] | None, Off(0.0)] = None
    """The share of a card for each trial; 0 keeps to the CPU. Default: a card if there is one."""
    stack: Annotated[Count | None, Off(1)] = None
    """How many trials train as one computation, under `backend: jax`. Default: many on a GPU, else 1."""


class Tracking(Section):
    mlflow: Annotated[str, Field(pattern=r"^(\w[\w+]*://.+|databricks)$")] | None = None
    """A tracking URI. Default: `MLFLOW_TRACKING_URI`, else a database in `SWEEP_HOME`."""
    experiment: Annotated[str, Field(min_length=1, max_length=250)] | None = None
    """The MLflow experiment. Default: the sweep's name."""
    tags: dict[Annotated[str, Field(pattern=r"^\w[\w .-]{0,199}$")], str | bool] = {}
    """Tags for every MLflow run."""
    keep: Count = 3
    """How many of the best models stay on disk."""
