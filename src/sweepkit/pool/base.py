"""What every pool promises, wherever its workers run."""

from dataclasses import dataclass
from typing import Protocol

from sweepkit.jobs import Event, Job, Needs, Stop
from sweepkit.pool.devices import Hardware


@dataclass(frozen=True)
class Waiting:
    """The worker trains no further until it hears `GoOn`."""


@dataclass(frozen=True)
class Done:
    """The job is over and its slot is free."""

    worn: bool = False
    """The worker's memory has grown, so the pool replaces it."""


@dataclass(frozen=True)
class Lost:
    """The worker ended, or was killed, in the middle of the job. Its slot is free."""

    reason: str
    log: str = ""
    out_of_memory: bool = False


@dataclass(frozen=True)
class GoOn:
    pass


@dataclass(frozen=True)
class StopTrial:
    trial: int
    how: Stop


Notice = Event | Waiting | Done | Lost
Order = GoOn | StopTrial


@dataclass(frozen=True)
class Slot:
    """One worker, for display."""

    name: str
    device: str
    job: int | None


def lacking(needs: Needs, hardware: Hardware) -> str | None:
    """Why no node of a cluster could run such a job, even if it were idle."""
    if not hardware.elastic:
        return None
    if needs.gpus:
        return None if hardware.gpus else "no node has a GPU"
    if not hardware.cores:
        return "no node offers a core"
    return f"no node has {needs.cpus} cores" if needs.cpus > hardware.cores else None


class Pool(Protocol):
    """Used from one thread. No method waits for a worker, except `poll`."""

    @property
    def hardware(self) -> Hardware: ...

    def warm_up(self, needs: Needs) -> None:
        """A hint that such jobs are coming, so that a framework's import can overlap with other work."""

    def has_room(self, needs: Needs) -> bool:
        """Whether a job with these needs can be submitted now."""

    def submit(self, job: Job) -> None:
        """The job's notices then come in order, ending with exactly one `Done` or `Lost`."""

    def tell(self, job: int, order: Order) -> None:
        """Does nothing once the job is over."""

    def kill(self, job: int, reason: str) -> None:
        """End the job's worker. A `Lost` with this reason follows, unless the job was over already."""

    def poll(self, timeout: float) -> list[tuple[int, Notice]]:
        """All that has arrived, each with its job's id; waits this long at most for the first."""

    def slots(self) -> list[Slot]: ...

    def close(self) -> None:
        """End every worker."""
