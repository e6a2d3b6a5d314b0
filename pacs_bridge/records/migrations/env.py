"""Alembic runs this on the connection that `Records` hands it."""

from alembic import context

from pacs_bridge.records.tables import Table

context.configure(context.config.attributes["connection"], target_metadata=Table.metadata, render_as_batch=True)
context.run_migrations()
