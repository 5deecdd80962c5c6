"""The tables. A change here needs a migration. A column with a `key` goes by that in code."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
# SQLite numbers rows by itself only in a column that is exactly INTEGER.
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class UserText(sa.TypeDecorator[str]):
    """Text as bytes, since PostgreSQL refuses NUL and both databases refuse a lone surrogate."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else value.encode("utf-8", "surrogatepass")

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else bytes(value).decode("utf-8", "surrogatepass")


def _column(name: str, kind: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=nullable, **options)


def _key(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _verdict_columns() -> list[sa.Column[Any]]:
    return [
        _column("status", sa.String(20)),
        _column("detail", UserText),
        _column("seconds", sa.Double),
        _column("error", UserText),
        _column("message", UserText),
        _column("used_fallback", sa.Boolean),
        _column("passed_base", sa.Boolean),
        _column("tests_passed", sa.Integer, nullable=True),
        _column("tests_total", sa.Integer, nullable=True),
        *(_column(name, UserText, nullable=True) for name in ("cause", "input", "expected", "got")),
        _column("line", sa.Integer, nullable=True),
        _column("extras", UserText, nullable=True),
    ]


teams = sa.Table(
    "teams",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _column("name", sa.String(64), unique=True),
    _column("weight", sa.Double),
    _column("quota", sa.BigInteger, nullable=True),
    # Slot-seconds over weight. Only differences between teams that have work mean anything.
    _column("served", sa.Double),
    # Totals that only grow, for monitoring.
    _column("graded", sa.BigInteger, server_default="0"),
    _column("faults", sa.BigInteger, server_default="0"),
    # Its quota of stored tests. NULL is the default one, and 0 is none.
    _column("storage_bytes", sa.BigInteger, nullable=True),
    sqlite_autoincrement=True,
)

keys = sa.Table(
    "keys",
    metadata,
    _key("id", sa.String(16)),
    _column("team_id", Id),
    _column("digest", sa.String(64), unique=True),
    _column("admin", sa.Boolean),
    _column("created_at", sa.Double),
    _column("revoked_at", sa.Double, nullable=True),
)

tasks = sa.Table(
    "tasks",
    metadata,
    _key("digest", sa.String(64)),
    _column("content", sa.Text),
    _column("used_at", sa.Double),
)

# Large tests, stored once whatever tasks have them. `proctor.model.cases` has their form.
packs = sa.Table(
    "packs",
    metadata,
    _key("digest", sa.String(64)),
    _column("content", sa.LargeBinary),
)

# Who needs a pack. Apart from it, since SQLite writes a whole row anew to change any of it.
pack_uses = sa.Table(
    "pack_uses",
    metadata,
    _key("digest", sa.String(64)),
    # A task's digest or a registered benchmark's sha256; or none, while its file is being read.
    _key("owner", sa.String(64)),
    _column("used_at", sa.Double),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _column("public_id", sa.String(32), unique=True),
    _column("team_id", Id),
    # A State, or "hidden" while it is being written or deleted.
    _column("state", sa.String(20)),
    # Graded by the process that made it, and by no other.
    _column("embedded", sa.Boolean),
    # When a hidden or embedded run counts as abandoned by its process.
    _column("expires_at", sa.Double),
    _column("request_key", sa.String(64), nullable=True),
    _column("request_digest", sa.String(64), nullable=True),
    _column("series", UserText, nullable=True),
    # It is its series' baseline, and so is kept whatever its age.
    _column("pinned", sa.Boolean),
    # It has ended, and its webhooks have not been queued.
    _column("to_announce", sa.Boolean),
    _column("plan", sa.Text),
    _column("total", sa.Integer),
    _column("graded", sa.Integer),
    _column("progress", sa.Text),
    _column("served", sa.Double),
    # Since when there have been only faults of ours. With every verdict in: when its report began.
    _column("stuck_since", sa.Double, nullable=True),
    _column("fault", UserText, nullable=True),
    _column("summary", sa.Text, nullable=True),
    _column("created_at", sa.Double),
    _column("ended_at", sa.Double, nullable=True),
    sa.UniqueConstraint("team_id", "request_key", name="one_run_per_request"),
    sa.Index("runs_by_state", "state"),
    sa.Index("runs_to_announce", "to_announce"),
    sa.Index("runs_by_team", "team_id", "id"),
    sa.Index("runs_by_series", "team_id", "series"),
    sqlite_autoincrement=True,
)

run_tasks = sa.Table(
    "run_tasks",
    metadata,
    _key("run_id", Id),
    _key("number", sa.Integer),
    _column("task_id", UserText),
    _column("part", sa.String(64)),
    _column("digest", sa.String(64)),
    sa.Index("run_tasks_by_digest", "digest"),
)

samples = sa.Table(
    "samples",
    metadata,
    _key("run_id", Id),
    _key("number", sa.Integer),
    _column("task", sa.Integer),
    _column("program", sa.Integer),
    _column("fields", sa.Text),
)

programs = sa.Table(
    "programs",
    metadata,
    _key("run_id", Id),
    _key("number", sa.Integer),
    _column("task", sa.Integer),
    _column("copies", sa.Integer),
    _column("signs", sa.Integer),
    _column("follows_prompt", sa.Boolean),
    _column("extracted", sa.Boolean),
    _column("code", UserText),
    _column("fallback", UserText, nullable=True),
)

verdicts = sa.Table(
    "verdicts",
    metadata,
    _key("run_id", Id),
    _key("number", sa.Integer),  # The program's.
    *_verdict_columns(),
    _column("cached", sa.Boolean),
    # The program's too, repeated so that no join is needed: see results.py.
    _column("task", sa.Integer),
    _column("copies", sa.Integer),
    _column("signs", sa.Integer),
    _column("extracted", sa.Boolean),
)

# What a completed run has for each task, in one piece: a multiple-choice row, or counts of samples.
# A run of code has a second row, with its tallies.
details = sa.Table(
    "details", metadata, _key("run_id", Id), _key("number", sa.Integer), _column("content", sa.Text)
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    _key("id", sa.String(16)),
    _column("team_id", Id),
    _column("url", sa.Text),
    _column("secret", sa.String(64)),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    _key("id", sa.String(32)),
    _column("webhook_id", sa.String(16)),
    _column("body", sa.Text),
    _column("attempts", sa.Integer),
    _column("due_at", sa.Double),
)

benchmarks = sa.Table(
    "benchmarks",
    metadata,
    _key("team_id", Id),
    _key("name", sa.String(64)),
    _column("kind", sa.String(20)),
    _column("size", sa.Integer),
    _column("sha256", sa.String(64)),
    _column("content", sa.Text),
)

# Only work that is still to do: a chunk that is done is deleted.
chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _column("run_id", Id),
    _column("language", sa.String(64), key="environment"),
    _column("state", sa.String(20)),
    _column("epoch", sa.Integer),
    # When a waiting chunk may go, or a sent or leased one is given up on.
    _column("due_at", sa.Double),
    _column("programs", sa.Text),
    sa.Index("chunks_by_run", "run_id", "state", "environment", "id"),
    sa.Index("chunks_by_state", "state", "due_at"),
    sqlite_autoincrement=True,
)

cache = sa.Table(
    "cache",
    metadata,
    _key("key", sa.LargeBinary),
    *_verdict_columns(),
    _column("created_at", sa.Double),
    sa.Index("cache_by_age", "created_at"),
)

workers = sa.Table(
    "workers",
    metadata,
    _key("name", sa.String(200)),
    _column("slots", sa.Integer),
    _column("languages", sa.Text, key="environments"),
    _column("sandbox", sa.String(20)),
    _column("expires_at", sa.Double),
    _column("memory_mb", sa.Integer, nullable=True),
    _column("builds", sa.Text, server_default="{}"),
)
