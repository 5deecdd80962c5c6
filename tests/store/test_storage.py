"""What is removed or refused takes no space, and a team stores no more than its quota."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from threading import current_thread, main_thread

import pytest
import sqlalchemy as sa

import proctor
from devtools.reference import write_rows
from proctor.errors import Conflict, InputError, NotFound, Refused, TooLarge
from proctor.files.inputs import problems_of, sources_of
from proctor.model.options import RunOptions
from proctor.runs.intake import check_run
from proctor.service.admin import Admin
from proctor.service.local import Local
from proctor.service.workspace import Workspace
from proctor.settings import Settings
from proctor.store import packs, tables
from tests.service.conftest import add_team
from tests.store.conftest import store_run
from tests.store.test_formats import STORED
from tests.support import ADD, RIGHT, samples

COUNTS = samples("import sys\nprint(len(sys.stdin.read()))", task_id="t")
MIB = 1 << 20


def task_of(size, seed=0):
    text = random.Random(seed).randbytes(size // 2).hex()
    return {"task_id": "t", "cases": [{"stdin": text, "stdout": str(len(text))}]}


def count(db, table):
    return db.scalar(sa.select(sa.func.count()).select_from(table))


def queue(workspace, rows, tasks=None, **options):
    with ExitStack() as stack:
        sources, problems = sources_of(rows, "samples", stack), problems_of(tasks, stack)
        return workspace.queue(sources, problems, RunOptions.parse(options))


def register(workspace, name, tasks):
    with ExitStack() as stack:
        workspace.register_benchmark(name, problems_of(tasks, stack), {}, replace=False)


@pytest.fixture
def local(database_url):
    with Local(Settings.load(database_url=database_url)) as local:
        yield local


@pytest.fixture
def team(local):
    return Workspace(local.db, local.settings, 1)


def test_the_runs_of_a_removed_benchmark_open_whole_and_can_be_retried(local, team):
    local.add_benchmark("ours", [task_of(9000)])
    done = local.evaluate(COUNTS, benchmark="ours")
    rows = list(local.results(done.id))
    stopped = local.cancel(queue(team, COUNTS, benchmark="ours", cache=False).id)

    local.remove_benchmark("Ours")
    assert "ours" not in [one["name"] for one in local.benchmarks()]
    with pytest.raises(InputError, match="There is no benchmark"):
        local.evaluate(COUNTS, benchmark="ours")
    assert (local.report(done.id), list(local.results(done.id))) == (done, rows)
    assert local.retry(stopped.id).samples.passed == 1
    assert local.compare(done.id, stopped.id).new.id == stopped.id

    local.delete(done.id)
    assert count(local.db, tables.packs) == 1
    local.delete(stopped.id)
    assert (count(local.db, tables.packs), count(local.db, tables.pack_uses)) == (0, 0)


def test_a_team_removes_only_its_own(local, team):
    Admin(local.db).add_team("other")
    other = Workspace(local.db, local.settings, Admin(local.db).team_id("other"))
    local.add_benchmark("shared", [ADD])
    for owner in (team, other):
        register(owner, "ours", [task_of(9000)])
    team.remove_benchmark("ours")
    assert (other.whole_benchmark("ours").name, count(local.db, tables.packs)) == ("ours", 1)
    for name, error in (("ours", NotFound), ("shared", Refused), ("humaneval", Conflict)):
        with pytest.raises(error):
            team.remove_benchmark(name)


def test_a_run_is_refused_if_its_benchmark_goes_while_it_is_read(local):
    local.add_benchmark("ours", [task_of(9000)])
    with ExitStack() as stack:
        sources, options = sources_of(COUNTS, "samples", stack), RunOptions(benchmark="ours")
        intake = check_run(local.db, 1, sources, None, options, local.settings)
        local.remove_benchmark("ours")
        with closing(intake), pytest.raises(Conflict, match="was removed"):
            intake.store(local.db, 1)
    assert list(local.runs()) == []


def test_nothing_stays_of_a_refused_upload(local, team):
    register(team, "taken", [task_of(9000)])
    for refused in (
        lambda: queue(team, samples("pass", task_id="no such task"), [task_of(9000, seed=1)]),
        lambda: queue(team, samples("pass", task_id="no such task"), [task_of(9000)]),
        lambda: register(team, "half", [task_of(9 * MIB), {"task_id": "has no tests"}]),
        lambda: register(team, "taken", [task_of(9000, seed=2)]),
    ):
        with pytest.raises(InputError):
            refused()
        assert (count(local.db, tables.packs), count(local.db, tables.pack_uses)) == (1, 1)


def test_an_upload_s_packs_outlast_tidying_until_its_process_has_been_silent_for_long(db):
    packs.Upload(db).store({"a" * 64: b"cases"})
    packs.forget_unused(db)
    assert count(db, tables.packs) == 1
    packs.forget_unused(db, upload_seconds=-1)
    assert count(db, tables.packs) == 0


def test_a_refused_upload_takes_no_pack_from_one_that_is_read_beside_it(db):
    def upload_often(_):
        for _ in range(15):
            with packs.Upload(db) as upload:
                upload.store({"a" * 64: b"one", "b" * 64: b"two"})
                assert count(db, tables.packs) == 2

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(upload_often, range(3)))
    assert count(db, tables.packs) == 0


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_pack_that_another_upload_brought_a_moment_before_outlasts_that_upload(db):
    pack, other, steps = {"a" * 64: b"cases"}, packs.Upload(db), []

    def around_our_insert(event, step):
        @sa.event.listens_for(db._engine, event)
        def take_step(connection, cursor, statement, *_):
            if statement.startswith("INSERT INTO packs ") and current_thread() is main_thread():
                steps.append(thread.submit(step).result())

    with ThreadPoolExecutor(1) as thread, packs.Upload(db) as upload:
        around_our_insert("before_cursor_execute", lambda: other.store(pack))
        around_our_insert("after_cursor_execute", other.__exit__)
        upload.store(pack)
        assert (len(steps), count(db, tables.packs)) == (2, 1)
    assert count(db, tables.packs) == 0


def test_a_team_stores_no_more_than_its_quota(local, team):
    admin, large = Admin(local.db), [task_of(200_000)]
    local.add_benchmark("shared", [task_of(200_000, seed=1)])
    queue(team, COUNTS, benchmark="shared")
    assert admin.stored_bytes(1) == 0

    register(team, "ours", large)
    one = admin.stored_bytes(1)
    admin.change_team("default", None, None, storage=1.5 * one / 2**30)
    run = queue(team, COUNTS, large)  # The same tests count once.
    team.remove_benchmark("ours")
    for too_much in (
        lambda: queue(team, COUNTS, [task_of(200_000, seed=2)]),
        lambda: register(team, "more", [task_of(200_000, seed=2)]),
        lambda: register(team, "more", [ADD | {"prompt": "#" * 200_000 + "\n" + ADD["prompt"]}]),
    ):
        with pytest.raises(TooLarge, match="storage quota"):
            too_much()
        assert count(local.db, tables.packs) == 2
    team.delete(run.id)
    register(team, "more", [task_of(200_000, seed=2)])


@pytest.mark.parametrize("made_by", ["this release", "0001", "0004"])
def test_a_sqlite_store_shrinks(home, made_by):
    if made_by != "this release":
        home.mkdir()
        with closing(sqlite3.connect(home / "store.db")) as connection:
            connection.executescript((STORED / f"{made_by}.sql").read_text())
    with Local(Settings.load()) as local:
        file, before = Path(local.db.name), list(local.runs())
        for seed in range(2):  # An older store is written anew only the first time.
            local.add_benchmark("large", [task_of(6 * MIB, seed)])
            local.db.rows(sa.text("PRAGMA wal_checkpoint"))
            assert file.stat().st_size > 3 * MIB
            local.remove_benchmark("large")
            assert file.stat().st_size < MIB
            assert list(local.runs()) == before
            before.insert(0, local.report(store_run(local.db).public_id))


@pytest.mark.thorough
def test_a_benchmark_is_removed_through_a_server(stack, tmp_path):
    stack.settings["api_key"] = key = add_team(stack, "vision", "--storage", "0.001")
    stack.serve()
    with proctor.Client(stack.url, key) as client:
        with pytest.raises(TooLarge, match="storage quota of 1 MiB"):
            client.add_benchmark("ours", write_rows(tmp_path / "large.jsonl", [task_of(3 * MIB)]))
        client.add_benchmark("ours", [ADD])
        run = client.evaluate(samples(RIGHT), benchmark="ours")
        stack.proctor("benchmarks", "remove", "ours", check=True)
        assert client.report(run.id) == run
        with pytest.raises(NotFound, match="No benchmark 'ours' has been added"):
            client.remove_benchmark("ours")
