"""Further fields of a verdict's row, such as the tests that failed. Earlier verdicts have none."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for table in ("verdicts", "cache"):
        op.add_column(table, sa.Column("extras", sa.LargeBinary(), nullable=True))
