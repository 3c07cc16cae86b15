"""Alembic's entry point. `ledger.database` passes the connection, already in a transaction."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
