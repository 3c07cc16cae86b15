"""What a scheduler and a worker say to each other. Plain values only: a worker may be on another machine."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from sweepkit.spec.settings import Backend, Settings

Scores = dict[str, float]


@dataclass(frozen=True)
class Needs:
    """What a worker must be set up with before its framework starts. Scripts have no backend."""

    backend: Backend | None
    cpus: int = 1
    gpus: float = 0


@dataclass(frozen=True)
class Code:
    """The user's source files as they were when the sweep began."""

    root: Path
    """The copy. Its name is the fingerprint of the files."""
    base: str
    """Where the spec's folder lies within `root`; a builder may sit beside or above it."""
    origin: Path
    """The spec's real folder, where a script finds its data."""

    @property
    def folder(self) -> Path:
        return self.root / self.base

    @property
    def top(self) -> Path:
        """The real folder that `root` is a copy from."""
        return (self.origin, *self.origin.parents)[len(Path(self.base).parts)]


@dataclass(frozen=True)
class Task:
    """One trial's part in a job."""

    trial: int
    settings: Settings
    state: bytes | None = None
    """The checkpoint to go on from or, in a `score` job, the weights to score."""


@dataclass(frozen=True)
class Job:
    """Tasks of one `Settings.shape_key` and one position, trained together. Every attempt has a new id."""

    id: int
    tasks: tuple[Task, ...]
    needs: Needs
    data: Path | None = None
    """A folder of prepared data."""
    code: Code | None = None
    kind: Literal["train", "score"] = "train"
    supervised: bool = False
    """Wait for the scheduler's decision after each epoch, as a pruner requires."""
    constraints: tuple[str, ...] = ()
    """Those on `parameters`, which only a built model can answer."""


@dataclass(frozen=True)
class Started:
    """The model is built. Sent once, before the first epoch; not on going on from a checkpoint."""

    trial: int
    facts: dict[str, Any]
    """`parameters` (a count), `layers` ([{name, type, inputs, shape}]), `rows` ({train, validation, sample}),
    and the validation scores `untrained` and `baseline` ({loss, accuracy, ...})."""


@dataclass(frozen=True)
class Progress:
    """A sign of life, sent at least every few seconds while work goes on."""

    trial: int
    share: float = 0
    """How much of the current epoch is done."""


@dataclass(frozen=True)
class EpochDone:
    trial: int
    epoch: int
    scores: Scores
    """`loss` and metrics as running means, as Keras gives them; `val_*`; `train_*` for a fixed sample of
    training rows in inference mode; `val_loss_sem`; `seconds`; `examples_per_second`."""
    steps: list[tuple[int, Scores]] = field(default_factory=list)
    """With `log_every`: the trial's step count, and the training scores since the entry before."""


@dataclass(frozen=True)
class Checkpoint:
    trial: int
    epochs: int
    """The whole epochs that it covers. Their `EpochDone` events come first."""
    state: bytes


@dataclass(frozen=True)
class Output:
    trial: int
    text: str


@dataclass(frozen=True)
class Ended:
    """A task's last event. `paused` follows a `Checkpoint` of the place where it stopped."""

    trial: int
    state: Literal["complete", "pruned", "diverged", "invalid", "failed", "paused"]
    reason: str | None = None
    """One line: the error, or why it stopped early."""
    weights: bytes | None = None
    """Those of the best epoch."""
    out_of_memory: bool = False


@dataclass(frozen=True)
class Scored:
    """The answer to a `score` job, followed by `Ended`."""

    trial: int
    test: Scores | None
    """None where the data has no test rows."""
    details: dict[str, Any]
    """`rows` ("test", else "validation"), and `confusion` ({labels, counts[true][predicted]}) or a sample of
    `residuals` ({actual, predicted})."""


Event = Started | Progress | EpochDone | Checkpoint | Output | Ended | Scored

Stop = Literal["prune", "pause"]


class Link(Protocol):
    """A worker's line to its scheduler, for the length of one job."""

    def send(self, event: Event) -> None:
        """Events arrive in the order sent."""

    def stops(self, wait: bool = False) -> dict[int, Stop]:
        """Every stop ordered so far, by trial. With `wait`, after the scheduler has seen all events sent."""
