"""What the API takes and gives."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from sweepkit.ledger.records import Sweep, Trial

ADMIN = "admin"
"""How the holder of the service's own token is shown. In the ledger, as for local sweeps, the owner is empty."""
ON_SERVER = "server:"
"""Starts a path within the service's data folder."""
HASH = r"^[0-9a-f]{32}$"

Hash = Annotated[str, Field(pattern=HASH)]
State = Literal["waiting", "preparing", "running", "pausing", "paused", "complete", "failed", "cancelled"]

# A diverged trial's scores are not finite, and must arrive as they are.
_EXACT = ConfigDict(ser_json_inf_nan="constants")
SWEEPS = TypeAdapter(list[Sweep], config=_EXACT)
TRIALS = TypeAdapter(list[Trial], config=_EXACT)


class Message(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, extra="forbid")


class Identity(Message):
    owner: str
    max_upload_bytes: int


class Submit(Message):
    document: dict[str, Any]
    """The spec."""
    files: dict[str, Hash] = {}
    """Uploaded files, by their relative paths."""
    base: str = "."
    """The spec's folder among them."""
    paths: dict[str, str] = {}
    """For each data path that the spec writes, the file or folder among them."""
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")] | None = None
    priority: Annotated[int, Field(ge=-1000, le=1000)] = 0
    cap: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    at: Annotated[float, Field(gt=0, lt=1e11)] | None = None
    """Seconds since 1970."""
    cron: Annotated[str, Field(max_length=200)] | None = None
    zone: Annotated[str, Field(max_length=100)] = "UTC"


class QueueEntry(Message):
    owner: str
    name: str
    state: State
    why: str | None
    """What it waits for, or its error."""
    priority: int
    cap: int | None
    running: int
    done: int
    planned: int | None
    sweep_id: int | None
    since: float

    @property
    def active(self) -> bool:
        return self.state not in ("complete", "failed", "cancelled")

    @property
    def progress(self) -> str:
        return f"{self.done:,} of {self.planned:,}" if self.planned else f"{self.done:,}" * bool(self.done)


class ScheduleEntry(Message):
    owner: str
    name: str
    cron: str
    zone: str
    next: str
    """In the schedule's own zone."""
    last: str | None
    priority: int


class Status(Message):
    """All that the service holds under one name."""

    run: QueueEntry | None
    schedule: ScheduleEntry | None


class WorkerEntry(Message):
    name: str
    device: str
    owner: str | None = None
    sweep: str | None = None
    trials: list[int] = []
    epoch: int | None = None
    """How many epochs its trials have finished."""


class Workers(Message):
    workers: list[WorkerEntry] = []
    gpus: int = 0
    gpus_busy: int = 0

    @property
    def summary(self) -> str:
        busy = sum(worker.sweep is not None for worker in self.workers)
        return f"{busy} at work" + (f"; {self.gpus_busy} of {self.gpus} GPUs in use" if self.gpus else "")


class Totals(Message):
    trials: dict[int, dict[str, int]]
    """For each sweep, how many trials are in each state."""
    best: dict[int, float | None]


class Token(Message):
    owner: str
    token: str


def shown_owner(owner: str) -> str:
    return owner or ADMIN


def stored_owner(owner: str) -> str:
    return "" if owner == ADMIN else owner
