"""A service's records: what was submitted, what is scheduled and who may ask."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import sqlalchemy as sa

from sweepkit.ledger.database import Database
from sweepkit.ledger.tables import schedules, submissions, tokens

Key = tuple[str, str]
"""An owner, and the name of one of their sweeps."""
SubmissionState = Literal["queued", "paused", "complete", "failed", "cancelled"]


@dataclass(frozen=True, kw_only=True)
class Request:
    owner: str
    name: str
    bundle: dict[str, Any]
    """A `service.bundles.Bundle`, dumped."""
    priority: int = 0
    cap: int | None = None
    """The most jobs that it may run at once."""

    @property
    def key(self) -> Key:
        return self.owner, self.name


@dataclass(frozen=True, kw_only=True)
class Submission(Request):
    """The latest request to run a sweep."""

    ticket: str
    """Tells it from earlier submissions of the same name."""
    since: float
    """It starts no sooner than this."""
    state: SubmissionState = "queued"
    """`queued` for as long as it should run."""
    fresh: bool = False
    """It is to start a revision that reuses nothing."""
    sweep_id: int | None = None
    gpus: float | None = None
    """Its share of a card, kept so that a restart before the GPU nodes are back does not move it to the CPU."""
    done: int = 0
    planned: int | None = None
    error: str | None = None
    finished: float | None = None

    @property
    def active(self) -> bool:
        return self.state in ("queued", "paused")


@dataclass(frozen=True, kw_only=True)
class Schedule(Request):
    cron: str
    zone: str
    due: float
    paused: bool = False
    fired: float | None = None


class QueueStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submissions(self) -> list[Submission]:
        return [Submission(**row) for row in self._rows(sa.select(submissions).order_by(submissions.c.since))]

    def schedules(self) -> list[Schedule]:
        return [Schedule(**row) for row in self._rows(sa.select(schedules))]

    def save(self, *records: Submission | Schedule) -> None:
        """As one step, each in place of any of its kind and key."""
        with self._database.transaction(write=True) as connection:
            for record in records:
                table = schedules if isinstance(record, Schedule) else submissions
                connection.execute(sa.delete(table).filter_by(owner=record.owner, name=record.name))
                connection.execute(sa.insert(table), asdict(record))

    def unschedule(self, key: Key) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(sa.delete(schedules).filter_by(owner=key[0], name=key[1]))

    def owners(self) -> dict[str, str]:
        """By the hashes of their tokens."""
        return {row["hash"]: row["owner"] for row in self._rows(sa.select(tokens))}

    def set_token(self, owner: str, hashed: str | None) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(sa.delete(tokens).filter_by(owner=owner))
            if hashed:
                connection.execute(sa.insert(tokens), {"owner": owner, "hash": hashed})

    def _rows(self, query: sa.Select[Any]) -> list[dict[str, Any]]:
        with self._database.transaction() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]
