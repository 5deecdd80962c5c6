"""Connections, transactions and the clock, on SQLite and PostgreSQL."""

import importlib
import re
import select
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import tenacity
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, ProgrammingError
from sqlalchemy.ext.compiler import compiles

from proctor import disks
from proctor.errors import InputError, Unavailable

IDLE_CONNECTIONS, _MOST_CONNECTIONS = 8, 16
_BUSY_SECONDS, _ROOM_SECONDS = 120, 30
_TRUSTED_SECONDS, _TURN_SECONDS = 2.0, 5.0
_DELETE_BATCH = 5000
# Any number that no other user of the database takes. With a run's id, it names that run's lock.
_LOCK = 0x70726F63


class _Now(sa.FunctionElement[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(_Now)
def _now_in(_: _Now, compiler: sa.Compiled, **__: object) -> str:
    if compiler.dialect.name == "sqlite":
        return "((julianday('now') - 2440587.5) * 86400.0)"
    return "CAST(extract(epoch FROM statement_timestamp()) AS double precision)"


NOW = _Now()  # The database's clock, since the hosts' own may disagree.


class StoreUnavailable(Unavailable):
    """This process cannot use the store just now. Another may be able to."""


class Database:
    now = NOW

    def __init__(self, url: str, idle_connections: int = IDLE_CONNECTIONS) -> None:
        self._engine = _engine(url, idle_connections)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        # Threads queue here, which is quicker and fairer than SQLite's sleep and retry.
        self._writer: AbstractContextManager[Any] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )
        self._turns = threading.Semaphore(max(1, idle_connections // 2))
        self._one_write: ContextVar[sa.Connection | None] = ContextVar("one_write", default=None)

    @property
    def name(self) -> str:
        return str(self._engine.url.database if self.is_sqlite else self._engine.url)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """With no transaction: each statement sees what had been committed when it began."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError):
            raise
        except DBAPIError as error:
            cause = self._cause_of(error)
            raise StoreUnavailable(f"The store at {self.name} cannot be used: {cause}.") from error
        except sa.exc.TimeoutError as error:
            raise StoreUnavailable(f"The store at {self.name} has no free connection.") from error

    @contextmanager
    def read_in_turn(self) -> Iterator[sa.Connection]:
        """For a slot's brief visits, of which a process makes only a few at a time.

        More would open and close a connection each, and hold their locks while they waited for
        Python's. A turn that is long in coming is not waited for: the store may be held up.
        """
        has_turn = not self.is_sqlite and self._turns.acquire(timeout=_TURN_SECONDS)
        try:
            with self.read() as connection:
                yield connection
        finally:
            if has_turn:
                self._turns.release()

    def rows(self, query: sa.Executable, **parameters: object) -> Sequence[Any]:
        with self.read() as connection:
            return connection.execute(query, parameters).all()

    def first(self, query: sa.Executable, **parameters: object) -> Any:
        """The first row, or None."""
        return next(iter(self.rows(query, **parameters)), None)

    def scalar(self, query: sa.Executable) -> Any:
        with self.read() as connection:
            return connection.scalar(query)

    def _cause_of(self, error: DBAPIError) -> str:
        # On a full disk SQLite may say only "disk I/O error" or "unable to open database file".
        if self.is_sqlite and disks.is_full(Path(self.name).parent):
            return "its disk is full"
        return str(error.orig).strip().partition("\n")[0]

    def write(self, *, may_be_lost: bool = False) -> AbstractContextManager[sa.Connection]:
        """A transaction. Keep it short: on SQLite every other writer waits.

        With `may_be_lost`, its commit does not wait for the disk, so a crash of PostgreSQL a
        moment later may undo all of it. That is only for what would simply be done again.
        """
        if joined := self._one_write.get():
            return nullcontext(joined)
        return self._transaction(may_be_lost=may_be_lost)

    def change(self, statement: sa.Executable) -> int:
        """A `write` of one statement. Returns how many rows it updated or deleted."""
        with self.write() as connection:
            return connection.execute(statement).rowcount

    def delete_in_batches(self, key: sa.Column[Any], condition: sa.ColumnElement[bool]) -> None:
        """So that other writers get their turns. No two rows that fit may have the same `key`."""
        batch = sa.select(key).where(condition).limit(_DELETE_BATCH)
        while self.change(key.table.delete().where(condition, key.in_(batch))) == _DELETE_BATCH:
            pass

    def schedule(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that begins or ends a run. No verdict waits for one of another run's.

        These take turns, on PostgreSQL as on SQLite. So what one reads of runs' states holds until
        it commits, and no two can deadlock.
        """
        assert not self._one_write.get()
        return self._transaction(f"pg_advisory_xact_lock({_LOCK})")

    def within_run(self, run: int) -> AbstractContextManager[sa.Connection]:
        """A transaction that moves a run's chunks along. Any number go on side by side.

        So that no two deadlock, each changes its chunks first, then the run, and then the team.
        It `may_be_lost`: the chunks are then sent or graded again.
        """
        assert not self._one_write.get()
        return self._transaction(f"pg_advisory_xact_lock_shared({_lock_of(run)})", may_be_lost=True)

    def hold_run(self, connection: sa.Connection, run: int) -> None:
        """Waits for each transaction `within_run`, and keeps others out until this one ends."""
        if not self.is_sqlite:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_lock_of(run)})")

    @contextmanager
    def one_write(self) -> Iterator[None]:
        """Each `write` of this thread inside it is part of one transaction, with one commit."""
        with self.write() as connection:
            token = self._one_write.set(connection)
            try:
                yield
            finally:
                self._one_write.reset(token)

    @contextmanager
    def _transaction(self, lock: str = "", *, may_be_lost: bool = False) -> Iterator[sa.Connection]:
        # Neither driver is left to begin a transaction, but both commit it and roll it back.
        opening = ["BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN"]
        if may_be_lost and not self.is_sqlite:
            opening.append("SET LOCAL synchronous_commit = off")
        if lock and not self.is_sqlite:
            opening.append(f"SELECT {lock}")
        connected = self.read_in_turn if may_be_lost else self.read
        with self._writer, connected() as connection, connection.begin():
            connection.exec_driver_sql("; ".join(opening))
            yield connection

    def insert(self, table: sa.Table) -> Any:
        """An insert that has the `on_conflict_do_*` methods."""
        dialect = importlib.import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}")
        return dialect.insert(table)

    def insert_many(
        self,
        connection: sa.Connection,
        table: sa.Table,
        rows: Sequence[tuple[Any, ...]],
    ) -> None:
        """Rows in the table's column order, with UserText already as bytes.

        Straight to the driver: SQLAlchemy's handling of each value would take most of the time.
        """
        columns = ", ".join(column.name for column in table.columns)
        if rows and self.is_sqlite:
            places = ", ".join("?" * len(table.columns))
            statement = f"INSERT INTO {table.name} ({columns}) VALUES ({places})"
            connection.exec_driver_sql(statement, list(rows))
        elif rows:
            _copy(
                connection, table, f"COPY {table.name} ({columns}) FROM STDIN (FORMAT BINARY)", rows
            )

    def close(self) -> None:
        self._engine.dispose()


def _lock_of(run: int) -> str:
    return f"{_LOCK}, {run % 2**31}"


class _ArrayText(sa.TypeDecorator[Sequence[Any]]):
    """Numbers or bytes, as the text of an array. psycopg takes several times as long to make it."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[Any] | None, dialect: sa.Dialect) -> str:
        if value and isinstance(value[0], bytes):
            return r"{\\x" + r",\\x".join(map(bytes.hex, value)) + "}"
        return "{" + ",".join(map(str, value or ())) + "}"


def among(column: sa.Column[Any], parameter: str, dialect: str) -> sa.ColumnElement[bool]:
    """`IN` for a long list. On PostgreSQL it is one statement for any length, prepared once."""
    if dialect == "sqlite":
        return column.in_(sa.bindparam(parameter, expanding=True))
    given = sa.cast(sa.bindparam(parameter, type_=_ArrayText()), sa.ARRAY(column.type))
    return column == sa.any_(sa.select(given).scalar_subquery().cast(sa.ARRAY(column.type)))


def as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _copy(
    connection: sa.Connection, table: sa.Table, statement: str, rows: Sequence[tuple[Any, ...]]
) -> None:
    import psycopg

    cursor: Any = connection.connection.cursor()
    try:
        with cursor, cursor.copy(statement) as copy:
            copy.set_types(_types_of(table, connection.dialect))
            for row in rows:
                copy.write_row(row)
    except psycopg.IntegrityError as error:
        raise IntegrityError(statement, None, error) from error
    except psycopg.OperationalError as error:
        connection.invalidate()
        raise DBAPIError(statement, None, error) from error


@lru_cache(maxsize=64)
def _types_of(table: sa.Table, dialect: sa.Dialect) -> list[str]:
    return [column.type.compile(dialect).partition("(")[0].lower() for column in table.columns]


def _engine(url: str, idle_connections: int) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (ArgumentError, ValueError):
        parsed = None
    kind = parsed.get_backend_name() if parsed else None
    if parsed and kind == "sqlite" and parsed.database not in (None, "", ":memory:"):
        connect = {"timeout": _BUSY_SECONDS, "isolation_level": None}
        engine = sa.create_engine(
            parsed, connect_args=connect, pool_size=8, max_overflow=-1, hide_parameters=True
        )
        sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine
    if parsed and kind in ("postgres", "postgresql"):
        return _postgresql(parsed, idle_connections)
    raise InputError(
        "PROCTOR_DATABASE_URL should be like postgresql://user:password@host/name "
        "or sqlite:////path/to/store.db."
    )


def _postgresql(url: sa.URL, idle_connections: int) -> sa.Engine:
    try:
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={
                # Else a read takes three round trips, and the rollback that ends it makes psycopg
                # forget its prepared statements.
                "autocommit": True,
                "prepare_threshold": 2,
                "connect_timeout": 10,
                "tcp_user_timeout": 30_000,
                "keepalives_idle": 20,
            },
            hide_parameters=True,  # They hold samples, which must stay out of the log.
            pool_size=idle_connections,
            pool_use_lifo=True,  # The last one used already has its statements prepared.
            max_overflow=_MOST_CONNECTIONS - idle_connections,
        )
    except ImportError:
        raise Unavailable("PostgreSQL needs psycopg: install proctor's `postgres` extra.") from None
    sa.event.listen(engine, "do_connect", _connect_when_there_is_room)
    sa.event.listen(engine, "connect", _prepare_postgresql)
    sa.event.listen(engine, "checkout", _refresh)
    return engine


def _retried_on(error_text: str, seconds: float, pause: float) -> tenacity.Retrying:
    """An error in connecting has no code, only its text."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: bool(re.search(error_text, str(error)))),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(pause),
        reraise=True,
    )


def _connect_when_there_is_room(dialect: Any, _: object, args: Any, keywords: Any) -> Any:
    retried = _retried_on("too many clients|connection slots", _ROOM_SECONDS, pause=0.2)
    return retried(dialect.connect, *args, **keywords)


def _prepare_postgresql(connection: Any, _: object) -> None:
    # A process that freezes in mid-transaction must not hold up all the others.
    connection.execute("SET idle_in_transaction_session_timeout = '15s'")
    # Every query is written for an index, however small its table was when last analysed.
    connection.execute("SET enable_seqscan = off; SET jit = off")


def _refresh(connection: Any, pooled: Any, _: object) -> None:
    """Replaces a dead connection. SQLAlchemy's `pool_pre_ping` would cost a round trip each time.

    A server that ends a connection says so, which makes its socket readable. One that has vanished
    says nothing, so a connection that has not been tried lately is tried first.

    It is tried by dropping its query plans. Planning anew at each use would be half of the server's
    work, and a plan that was made for a small run must not be kept for a large one.
    """
    import psycopg

    now = time.monotonic()
    is_stale = now - pooled.info.setdefault("tried_at", now) > _TRUSTED_SECONDS
    try:
        poll = select.poll()
        poll.register(connection.fileno(), select.POLLIN)
        if is_stale or poll.poll(0):
            connection.execute("DISCARD PLANS", prepare=False)
            pooled.info["tried_at"] = now
    except psycopg.Error as error:
        raise sa.exc.InvalidatePoolError(str(error)) from error


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # The switch to WAL does not wait for other processes by itself.
    _retried_on("locked", _BUSY_SECONDS, pause=0.02)(
        connection.execute, "PRAGMA journal_mode = WAL"
    )
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA journal_size_limit = 67108864")
