"""Sweeps, trials, epochs, the mirrors' cursors, and a service's queue and tokens."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sweepkit_sweeps",
        sa.Column("id", sa.Integer, primary_key=True),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("uid", "owner", "name", "fingerprint", "spec", "folder", "objectives", "space")
        ),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("state", "facts", "test", "details")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("revision", "version")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("created", "seconds")),
        sa.Column("planned", sa.Integer),
        sa.Column("best", sa.Integer),
        sa.Column("error", sa.Text),
        sa.Column("finished", sa.Double),
        sa.UniqueConstraint("owner", "name", "revision"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sweepkit_trials",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "sweep_id", sa.Integer, sa.ForeignKey("sweepkit_sweeps.id", ondelete="CASCADE"), nullable=False
        ),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("key", "point", "params", "settings", "facts", "state")
        ),
        *(
            sa.Column(name, sa.Integer, nullable=False)
            for name in ("number", "repeat", "covered", "generation", "attempts", "stack", "version")
        ),
        *(sa.Column(name, sa.Text) for name in ("label", "data_key", "reason")),
        *(sa.Column(name, sa.Double) for name in ("value", "started", "finished")),
        sa.Column("confirms", sa.Boolean, nullable=False),
        sa.Column("best_epoch", sa.Integer),
        sa.UniqueConstraint("sweep_id", "number"),
        sa.Index("sweepkit_trials_changed", "sweep_id", "version"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sweepkit_epochs",
        sa.Column(
            "trial_id", sa.Integer, sa.ForeignKey("sweepkit_trials.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("epoch", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("scores", sa.Text, nullable=False),
        sa.Column("steps", sa.Text, nullable=False),
    )
    op.create_table(
        "sweepkit_cursors",
        sa.Column(
            "sweep_id", sa.Integer, sa.ForeignKey("sweepkit_sweeps.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("mirror", sa.Text, primary_key=True),
        sa.Column("item", sa.Text, primary_key=True),
        sa.Column("place", sa.Text, nullable=False),
    )
    op.create_table(
        "sweepkit_submissions",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("owner", "name")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("bundle", "ticket", "state")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("priority", "done")),
        *(sa.Column(name, sa.Integer) for name in ("cap", "sweep_id", "planned")),
        *(sa.Column(name, sa.Double) for name in ("gpus", "finished")),
        sa.Column("fresh", sa.Boolean, nullable=False),
        sa.Column("since", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_table(
        "sweepkit_schedules",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("owner", "name")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("bundle", "cron", "zone")),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("cap", sa.Integer),
        sa.Column("fired", sa.Double),
    )
    op.create_table(
        "sweepkit_tokens",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
    )
