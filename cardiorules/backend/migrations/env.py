"""The script that Alembic runs to migrate. `database.migrate` hands it a connection."""

from alembic import context

from cardiorules.backend.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
