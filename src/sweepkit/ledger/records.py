"""What the ledger holds, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from sweepkit.errors import InputError
from sweepkit.home import Home

if TYPE_CHECKING:
    from sweepkit.jobs import Code

TrialState = Literal["queued", "running", "complete", "pruned", "diverged", "invalid", "failed", "cancelled"]
SweepState = Literal["queued", "running", "paused", "interrupted", "complete", "failed", "cancelled"]

UNFINISHED = ("queued", "running")


@dataclass
class Epoch:
    epoch: int
    """Counted from 1."""
    time: float
    """When it was recorded. Mirrors replay it, because MLflow tells points apart by their time."""
    scores: dict[str, float]
    """As `jobs.EpochDone` describes them; a script's are its own. May be NaN or infinite."""
    steps: list[tuple[int, dict[str, float]]] = field(default_factory=list)


@dataclass
class Trial:
    sweep_id: int
    number: int
    """Counted from 0 within the sweep."""
    key: str
    """Names the content: settings, seed, data and code."""
    point: str
    """The same without the seed, so that repeats of one setting share it."""
    params: dict[str, Any]
    """The searched values that affect this trial, by dotted path."""
    settings: dict[str, Any]
    """A `spec.settings.Settings`, dumped."""
    id: int = 0
    label: str | None = None
    """The name given under `search.points`."""
    repeat: int = 0
    confirms: bool = False
    """A retraining of a finalist on a fresh seed."""
    data_key: str | None = None
    state: TrialState = "queued"
    value: float | None = None
    """The first objective at the best epoch so far."""
    best_epoch: int | None = None
    covered: int = 0
    """This many epochs of `history` are final; the rest are provisional, and not to be mirrored."""
    generation: int = 0
    """Rises when final epochs are thrown away to start again, so that mirrors drop their copy."""
    attempts: int = 0
    stack: int = 1
    reason: str | None = None
    """The error, or why it stopped early."""
    facts: dict[str, Any] = field(default_factory=dict)
    """As `jobs.Started` describes them; `reused_from` names the sweep that trained it, if another did."""
    started: float | None = None
    finished: float | None = None
    version: int = 0
    """Rises with every save, across the trials of a sweep, so that readers can ask for what changed."""
    history: list[Epoch] = field(default_factory=list)
    stored: int = field(default=0, compare=False, repr=False)
    """How much of `history` the ledger has, so that a save writes only the rest."""

    def rewind(self, epochs: int) -> None:
        """Forget every epoch after the first `epochs`."""
        del self.history[epochs:]
        self.stored = min(self.stored, epochs)
        self.generation += epochs < self.covered
        self.covered = epochs

    @property
    def best(self) -> dict[str, float]:
        """The scores of the best epoch."""
        return next((epoch.scores for epoch in self.history if epoch.epoch == self.best_epoch), {})

    @property
    def error(self) -> str | None:
        return self.reason if self.state in ("failed", "invalid", "diverged") else None

    def measure(self, objective: str) -> float | None:
        """An objective's value: a score at the best epoch, the parameter count, or the seconds trained."""
        if objective == "seconds":
            return sum(epoch.scores.get("seconds", 0) for epoch in self.history)
        return self.best.get(objective, self.facts.get(objective))


@dataclass
class Sweep:
    uid: str
    name: str
    revision: int
    fingerprint: str
    """Names the spec, data and code. Another fingerprint is another revision."""
    spec: dict[str, Any]
    """The document, with overrides applied and credentials removed."""
    folder: str
    """What the spec's paths are relative to."""
    objectives: list[tuple[str, str]]
    """Each name with `minimize` or `maximize`. The first one ranks."""
    space: dict[str, dict[str, Any]]
    """Each parameter's {values}, or {min, max, log, step}."""
    id: int = 0
    owner: str = ""
    state: SweepState = "queued"
    planned: int | None = None
    """How many trials it should come to, where that is known."""
    facts: dict[str, Any] = field(default_factory=dict)
    """`data` (a `DataInfo`, dumped), `sampler`, `pruner`, `cpus`, `device`, `versions`, `code` ({fingerprint,
    base, commit}) and `tracking` ({mlflow, experiment, tags, keep}); a script has no `data`."""
    best: int | None = None
    """The winner's number, once it is named."""
    test: dict[str, float] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    """The winner's, as `jobs.Scored` describes them."""
    error: str | None = None
    created: float = 0
    finished: float | None = None
    seconds: float = 0
    """Time spent running, over all starts."""
    version: int = 0
    """Rises with every save."""

    @property
    def title(self) -> str:
        return self.name if self.revision == 1 else f"{self.name}@{self.revision}"

    @property
    def objective(self) -> str:
        return self.objectives[0][0]

    @property
    def direction(self) -> str:
        return self.objectives[0][1]

    def code(self, home: Home) -> "Code | None":
        """The copy of the user's source files that it ran."""
        from sweepkit.jobs import Code

        facts = self.facts.get("code")
        return Code(home.code_copy(facts["fingerprint"]), facts["base"], Path(self.folder)) if facts else None


def numbered(sweep: Sweep, trials: Sequence[Trial], number: int) -> Trial:
    """`trials` are in order of number."""
    for trial in trials:
        if trial.number == number:
            return trial
    known = f"Its trials go from 0 to {trials[-1].number}." if trials else "It has none yet."
    raise InputError(f"{sweep.title} has no trial {number}. {known}")
