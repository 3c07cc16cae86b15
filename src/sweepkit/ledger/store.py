"""Reading and writing the ledger. Each sweep has one writer; anyone may read."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from sweepkit.errors import InputError
from sweepkit.home import Home
from sweepkit.ledger.database import Database
from sweepkit.ledger.records import Epoch, Sweep, Trial
from sweepkit.ledger.tables import cursors, epochs, sweeps, trials


class Ledger:
    """Every method raises `SweepError` if the database fails, and then has changed nothing."""

    remote = False
    """Whether it stands for a service's ledger, whose data and mirrors are not here."""

    def __init__(self, home: Home) -> None:
        self.home = home.create()
        self.database = Database(home)

    def close(self) -> None:
        self.database.engine.dispose()

    def sweeps(self, owner: str | None = None, name: str | None = None) -> list[Sweep]:
        """Oldest first."""
        query = sa.select(sweeps).order_by(sweeps.c.id)
        if owner is not None:
            query = query.where(sweeps.c.owner == owner)
        if name is not None:
            query = query.where(sweeps.c.name == name)
        return self._sweeps(query)

    def sweep(self, sweep_id: int) -> Sweep | None:
        """None once it has been deleted."""
        return next(iter(self._sweeps(sa.select(sweeps).where(sweeps.c.id == sweep_id))), None)

    def find(self, title: str, owner: str = "") -> Sweep:
        """The sweep called `name@revision`; `name` or its spec's file name means the newest revision."""
        name, _, revision = title.partition("@")
        name = name.rpartition("/")[2].removesuffix(".yaml").removesuffix(".yml")
        found = [sweep for sweep in self.sweeps(owner, name) if revision in ("", str(sweep.revision))]
        if found:
            return found[-1]
        titles = [sweep.title for sweep in self.sweeps(owner)]
        close = difflib.get_close_matches(title, titles, n=1)
        advice = f"Did you mean {close[0]}?" if close else "`sweep list` shows the sweeps."
        raise InputError(f"There is no sweep called {title}. {advice}")

    def trials(self, sweep_id: int, since: int = 0) -> list[Trial]:
        """With their histories, by number. With `since`, only those whose `version` is above it."""
        chosen = (trials.c.sweep_id == sweep_id) & (trials.c.version > since)
        with self.database.transaction() as connection:
            rows = connection.execute(sa.select(trials).where(chosen).order_by(trials.c.number))
            found = {row["id"]: Trial(**row) for row in rows.mappings()}
            query = sa.select(epochs).join(trials).where(chosen).order_by(epochs.c.trial_id, epochs.c.epoch)
            for trial_id, epoch, time, scores, steps in connection.execute(query):
                found[trial_id].history.append(Epoch(epoch, time, scores, [tuple(step) for step in steps]))
                found[trial_id].stored += 1
        return list(found.values())

    def tally(self) -> Mapping[int, Counter[str]]:
        """How many trials each sweep has in each state."""
        group = (trials.c.sweep_id, trials.c.state)
        counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
        with self.database.transaction() as connection:
            for sweep_id, state, count in connection.execute(
                sa.select(*group, sa.func.count()).group_by(*group)
            ):
                counts[sweep_id][state] = count
        return counts

    def winning_values(self) -> dict[int, float | None]:
        """The winner's score for each sweep that has named one."""
        winner = (trials.c.sweep_id == sweeps.c.id) & (trials.c.number == sweeps.c.best)
        with self.database.transaction() as connection:
            rows = connection.execute(sa.select(sweeps.c.id, trials.c.value).join(trials, winner))
            return {row.id: row.value for row in rows}

    def save(self, sweep: Sweep, changed: Collection[Trial] = ()) -> None:
        """Write the sweep and these of its trials as one step, giving ids to whatever is new."""
        sweep.version += 1
        with self.database.transaction(write=True) as connection:
            _put(connection, sweeps, [sweep])
            for trial in changed:
                trial.sweep_id, trial.version = sweep.id, sweep.version
            _put(connection, trials, changed)
            _put_epochs(connection, changed)
        for trial in changed:
            trial.stored = len(trial.history)

    def delete(self, sweep: Sweep) -> None:
        """With its trials, epochs and cursors."""
        with self.database.transaction(write=True) as connection:
            connection.execute(sa.delete(sweeps).where(sweeps.c.id == sweep.id))

    def cursors(self, sweep_id: int, mirror: str) -> dict[str, Any]:
        """How far a mirror has copied each item of a sweep. The mirror chooses the names and the JSON."""
        query = sa.select(cursors).where(cursors.c.sweep_id == sweep_id, cursors.c.mirror == mirror)
        with self.database.transaction() as connection:
            return {row.item: row.place for row in connection.execute(query)}

    def move_cursors(self, sweep_id: int, mirror: str, places: Mapping[str, Any]) -> None:
        """Set these items' cursors; None removes one."""
        if not places:
            return
        ours = {"sweep_id": sweep_id, "mirror": mirror}
        rows = [{**ours, "item": item, "place": place} for item, place in places.items() if place is not None]
        stale = sa.delete(cursors).filter_by(**ours).where(cursors.c.item == sa.bindparam("stale"))
        with self.database.transaction(write=True) as connection:
            connection.execute(stale, [{"stale": item} for item in places])
            if rows:
                connection.execute(sa.insert(cursors), rows)

    def _sweeps(self, query: sa.Select[Any]) -> list[Sweep]:
        with self.database.transaction() as connection:
            rows = connection.execute(query).mappings().all()
        return [Sweep(**{**row, "objectives": [tuple(pair) for pair in row["objectives"]]}) for row in rows]


def _put(connection: sa.Connection, table: sa.Table, records: Collection[Sweep] | Collection[Trial]) -> None:
    names = [name for name in table.c.keys() if name != "id"]  # noqa: SIM118
    updates = []
    for record in records:
        row = {name: getattr(record, name) for name in names}
        if record.id:
            updates.append({**row, "record": record.id})
        else:
            record.id = connection.execute(sa.insert(table).returning(table.c.id), row).scalar_one()
    if updates:
        connection.execute(sa.update(table).where(table.c.id == sa.bindparam("record")), updates)


_DROP_LATER = sa.delete(epochs).where(
    epochs.c.trial_id == sa.bindparam("trial"), epochs.c.epoch > sa.bindparam("last")
)


def _put_epochs(connection: sa.Connection, changed: Collection[Trial]) -> None:
    ends = [
        {"trial": trial.id, "last": trial.history[trial.stored - 1].epoch if trial.stored else 0}
        for trial in changed
    ]
    rows = [
        {"trial_id": trial.id, **vars(epoch)} for trial in changed for epoch in trial.history[trial.stored :]
    ]
    if ends:
        connection.execute(_DROP_LATER, ends)
    if rows:
        connection.execute(sa.insert(epochs), rows)
