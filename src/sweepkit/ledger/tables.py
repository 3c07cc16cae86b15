"""The ledger's tables. Their prefix lets them share a database with MLflow's."""

import json
from typing import Any

import sqlalchemy as sa


class Json(sa.TypeDecorator[Any]):
    """JSON kept as text, because PostgreSQL's own type refuses the NaN of a diverged trial."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return json.loads(value)


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _optional(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in columns.items()]


def _parent(name: str, table: sa.Table, primary_key: bool) -> sa.Column[int]:
    key = sa.ForeignKey(table.c.id, ondelete="CASCADE")
    return sa.Column(name, sa.Integer, key, nullable=False, primary_key=primary_key)


metadata = sa.MetaData()

sweeps = sa.Table(
    "sweepkit_sweeps",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *_required(uid=sa.Text, owner=sa.Text, name=sa.Text, revision=sa.Integer, fingerprint=sa.Text),
    *_required(spec=Json, folder=sa.Text, objectives=Json, space=Json, state=sa.Text, facts=Json),
    *_required(test=Json, details=Json, created=sa.Double, seconds=sa.Double, version=sa.Integer),
    *_optional(planned=sa.Integer, best=sa.Integer, error=sa.Text, finished=sa.Double),
    sa.UniqueConstraint("owner", "name", "revision"),
    sqlite_autoincrement=True,
)

trials = sa.Table(
    "sweepkit_trials",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _parent("sweep_id", sweeps, primary_key=False),
    *_required(number=sa.Integer, key=sa.Text, point=sa.Text, params=Json, settings=Json, facts=Json),
    *_required(repeat=sa.Integer, confirms=sa.Boolean, state=sa.Text, covered=sa.Integer),
    *_required(generation=sa.Integer, attempts=sa.Integer, stack=sa.Integer, version=sa.Integer),
    *_optional(label=sa.Text, data_key=sa.Text, value=sa.Double, best_epoch=sa.Integer, reason=sa.Text),
    *_optional(started=sa.Double, finished=sa.Double),
    sa.UniqueConstraint("sweep_id", "number"),
    sa.Index("sweepkit_trials_changed", "sweep_id", "version"),
    sqlite_autoincrement=True,
)

epochs = sa.Table(
    "sweepkit_epochs",
    metadata,
    _parent("trial_id", trials, primary_key=True),
    sa.Column("epoch", sa.Integer, primary_key=True, autoincrement=False),
    *_required(time=sa.Double, scores=Json, steps=Json),
)

cursors = sa.Table(
    "sweepkit_cursors",
    metadata,
    _parent("sweep_id", sweeps, primary_key=True),
    sa.Column("mirror", sa.Text, primary_key=True),
    sa.Column("item", sa.Text, primary_key=True),
    *_required(place=Json),
)


def _named() -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("owner", "name")]


submissions = sa.Table(
    "sweepkit_submissions",
    metadata,
    *_named(),
    *_required(bundle=Json, priority=sa.Integer, ticket=sa.Text, state=sa.Text, fresh=sa.Boolean),
    *_required(since=sa.Double, done=sa.Integer),
    *_optional(cap=sa.Integer, sweep_id=sa.Integer, gpus=sa.Double, error=sa.Text),
    *_optional(planned=sa.Integer, finished=sa.Double),
)

schedules = sa.Table(
    "sweepkit_schedules",
    metadata,
    *_named(),
    *_required(
        bundle=Json, priority=sa.Integer, cron=sa.Text, zone=sa.Text, due=sa.Double, paused=sa.Boolean
    ),
    *_optional(cap=sa.Integer, fired=sa.Double),
)

tokens = sa.Table(
    "sweepkit_tokens",
    metadata,
    sa.Column("owner", sa.Text, primary_key=True),
    *_required(hash=sa.Text),
)
