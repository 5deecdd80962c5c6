"""What makes a small run cheap, and what must still hold, on both databases."""

import time
from contextlib import closing
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa

from proctor.scheduling.dispatch import Dispatcher
from proctor.settings import Settings
from proctor.store import chunks, database, lifecycle, tables, task_contents, workers
from proctor.store.opening import open_store
from tests.store.conftest import store_run
from tests.store.test_chunks import drain, report, rows_in


@pytest.mark.parametrize(
    ("count", "slots", "expected"), [(24, 2, 2), (164, 2, 6), (24, 8, 8), (24, 64, 12), (24, 0, 12)]
)
def test_a_small_run_has_a_chunk_for_each_slot_and_few_more(count, slots, expected):
    with closing(open_store(Settings.load())) as db:
        store_run(db, count=count, slots=slots)
        assert rows_in(db, "chunks") == expected


def test_a_new_run_shares_the_live_slots_with_the_runs_that_have_not_ended(db):
    workers.announce(db, workers.WorkerInfo("gone", 8, ["python"], "native"), -1)
    assert workers.slots_for_a_new_run(db) == 0
    workers.announce(db, workers.WorkerInfo("live", 3, ["python"], "native"), 600)
    store_run(db, embedded=True)
    shares = []
    for _ in range(4):
        shares.append(workers.slots_for_a_new_run(db))
        store_run(db, count=1)
    assert shares == [3, 2, 1, 1]


def test_a_small_run_is_stored_with_two_commits(db):
    commits = []
    sa.event.listen(db._engine, "commit", commits.append)
    store_run(db)
    assert len(commits) == 2


@pytest.mark.parametrize("count", [3, 2001])
def test_a_run_that_cannot_be_written_leaves_nothing(db, monkeypatch, count):
    def fail(*_):
        raise OSError("no room")

    monkeypatch.setattr(chunks, "add", fail)
    with pytest.raises(OSError, match="no room"):
        store_run(db, count=count)
    assert rows_in(db, "runs", "run_tasks", "samples", "programs") == 0


def test_a_task_that_is_nearly_due_for_clearing_is_kept_when_a_run_uses_it(db):
    lifecycle.delete(db, store_run(db).id)
    with db.write() as connection:
        connection.execute(tables.tasks.update().values(used_at=db.now - 3000))
    lifecycle.delete(db, store_run(db).id)
    task_contents.forget_unused_tasks(db, age_seconds=2000)
    assert rows_in(db, "tasks") == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_connection_that_the_server_has_ended_is_replaced_unnoticed(db, database_url):
    run = store_run(db)
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    with psycopg.connect(database_url, autocommit=True) as admin:
        assert admin.execute(f"SELECT pg_terminate_backend(pid, 30000) {others}").fetchall()
    drain(db)
    assert report(db, run).state == "completed"


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_only_a_write_that_may_be_lost_does_not_wait_for_the_disk(db):
    def setting_in(transaction):
        with transaction as connection:
            return connection.exec_driver_sql("SHOW synchronous_commit").scalar()

    assert setting_in(db.write(may_be_lost=True)) == setting_in(db.within_run(1)) == "off"
    assert setting_in(db.write()) == setting_in(db.schedule()) == "on"


def test_with_no_chunk_waiting_the_dispatcher_writes_nothing(db):
    commits, published = [], []
    publisher = SimpleNamespace(publish=lambda chunk, _: published.append(chunk))
    dispatcher = Dispatcher(db, Settings.load(), publisher)
    workers.announce(db, workers.WorkerInfo("one", 2, ["python"], "native"), 60)
    store_run(db, slots=2)
    sa.event.listen(db._engine, "commit", commits.append)
    for _ in range(3):
        dispatcher.top_up()
    assert (len(published), len(commits)) == (2, 2)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_connection_in_constant_use_drops_its_plans_now_and_then(db, database_url, monkeypatch):
    clock = SimpleNamespace(now=time.monotonic() + 60)
    monkeypatch.setattr(database, "time", SimpleNamespace(monotonic=lambda: clock.now))
    dropped = []
    with psycopg.connect(database_url, autocommit=True) as admin:
        for _ in range(5):
            with db.read() as connection:
                last = admin.execute(
                    "SELECT query FROM pg_stat_activity WHERE datname = current_database()"
                )
                dropped.append(("DISCARD PLANS",) in last.fetchall())
                connection.exec_driver_sql("SELECT 1")
            clock.now += 1.5
    assert dropped == [True, False, True, False, True]
