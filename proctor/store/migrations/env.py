"""Alembic's entry point. `opening.migrate` has begun the transaction and holds the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
