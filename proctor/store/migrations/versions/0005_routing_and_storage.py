"""What each worker can hold and has installed, queues named for that, and a quota of bytes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("workers", sa.Column("memory_mb", sa.Integer(), nullable=True))
    op.add_column("workers", sa.Column("builds", sa.Text(), nullable=False, server_default="{}"))
    op.add_column("teams", sa.Column("storage_bytes", sa.BigInteger(), nullable=True))
    with op.batch_alter_table("chunks", table_kwargs={"sqlite_autoincrement": True}) as chunks:
        chunks.alter_column("language", type_=sa.String(64), existing_nullable=False)
