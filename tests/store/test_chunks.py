"""Leases, turns and recovery, on both databases."""

import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from proctor.errors import Conflict, NotFound, OverQuota, TooLarge
from proctor.model import Runtime, State, Status, Verdict
from proctor.runs import completing
from proctor.runs.browsing import result_rows
from proctor.runs.completing import complete_graded_runs
from proctor.runs.reporting import report_of
from proctor.scheduling.upkeep import tidy_store
from proctor.service.admin import Admin
from proctor.settings import Settings
from proctor.store import cache, chunks, lifecycle, stored_runs, tables, task_contents, teams
from proctor.store.chunks import Graded
from proctor.store.lifecycle import RequestKey
from tests.store.conftest import store_run
from tests.support import samples

PASS = Verdict(Status.PASSED)


def lease(db, seconds=60, depth=1):
    sent = list(chunks.send(db, {"python": depth}, 60))
    return chunks.claim(db, sent[0][0], seconds) if sent else None


def finish(db, held, verdict=PASS, only=None, seconds=0.1):
    verdicts = [(one, verdict) for one in chunks.assigned(db, held)[:only]]
    return chunks.finish(db, held, Graded(verdicts, [], seconds), 60)


def report(db, run):
    complete_graded_runs(db)
    return report_of(db, stored_runs.find(db, None, run.public_id))


def let_the_clock_tick():
    """SQLite's counts whole milliseconds, and several statements fit in one."""
    time.sleep(0.005)


def drain(db):
    while held := lease(db):
        finish(db, held)


def rows_in(db, *names):
    with db.read() as connection:
        count = sa.select(sa.func.count())
        return sum(connection.scalar(count.select_from(getattr(tables, name))) for name in names)


def new_team(db, name, **share):
    Admin(db).add_team(name, **share)
    return teams.team_named(db, name).id


def test_environments_are_stored_under_the_keys_that_earlier_releases_read(db):
    run, runtime = store_run(db), Runtime("python", "native", "Python 3", None, "digest")
    chunks.finish(db, lease(db), Graded([], [runtime], 0.1), 60)
    plan, progress = map(json.loads, db.first(sa.text("SELECT plan, progress FROM runs")))
    assert plan["languages"] == [progress["runtimes"][0]["language"]] == ["python"]
    found = stored_runs.find(db, None, run.public_id)
    assert (found.plan.environments, found.progress.runtimes) == (["python"], [runtime])


def test_a_message_delivered_many_times_is_claimed_once(db):
    store_run(db)
    ((chunk, _),) = chunks.send(db, {"python": 1}, 60)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: chunks.claim(db, chunk, 60), range(8)))
    assert sum(claim is not None for claim in claims) == 1


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_finding_a_runs_next_chunk_passes_over_no_other_runs(db):
    for _ in range(4):
        chunks.add(db, store_run(db).id, "python", [range(128)] * 2000)
    with db.read() as connection:
        connection.exec_driver_sql("ANALYZE")
        query = chunks._next_turn("python")
        text = query.compile(connection, compile_kwargs={"literal_binds": True})
        plan = "\n".join(connection.exec_driver_sql(f"EXPLAIN ANALYZE {text}").scalars())
    assert sum(map(int, re.findall(r"Rows Removed by Filter: (\d+)", plan))) < 10, plan


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_verdict_does_not_wait_while_another_run_is_being_ended(db):
    run, other = store_run(db), store_run(db, embedded=True)
    with ThreadPoolExecutor(1) as pool, db.schedule() as connection:
        lifecycle.end(db, connection, other.id, State.CANCELLED)
        pool.submit(drain, db).result(timeout=10)
    assert report(db, run).statuses == {"passed": 24}


def test_slots_that_race_each_other_and_cancelling_record_each_verdict_once(db):
    teams_ = [1, new_team(db, "other")]
    runs = [store_run(db, team=team, count=60) for team in teams_]

    def work(_):
        while not all(stored_runs.find(db, None, run.public_id).graded == 60 for run in runs):
            for chunk, _ in chunks.send(db, {"python": 6}, 60):
                if held := chunks.claim(db, chunk, 60):
                    chunks.renew(db, [held], 60)
                    finish(db, held, only=2)

    with ThreadPoolExecutor(4) as pool:
        working = pool.map(work, range(4))
        for run in runs * 5:
            lifecycle.cancel(db, run.id)
            lifecycle.reopen(db, run.id, embedded=False)
        list(working)
    assert [report(db, run).statuses for run in runs] == [{"passed": 60}] * 2
    assert (rows_in(db, "verdicts"), rows_in(db, "chunks")) == (120, 0)
    assert [team.graded for team in teams.all_teams(db)] == [60, 60]


def test_a_large_room_is_filled_exactly_and_shared_between_teams(db):
    other = new_team(db, "other")
    runs = [store_run(db, team=team, count=60) for team in (1, other)]
    for run in runs:
        chunks.add(db, run.id, "python", [[0]] * 100)
    db.change(tables.teams.update().values(served=0))  # Without the newcomer's head start.
    sent = [chunk for chunk, _ in chunks.send(db, {"python": 80}, 60)]
    assert len(set(sent)) == len(sent) == 80
    assert list(chunks.send(db, {"python": 80}, 60)) == []
    owners = db.rows(sa.select(tables.chunks.c.run_id).where(tables.chunks.c.id.in_(sent)))
    assert 35 <= owners.count((runs[0].id,)) <= 45


def test_sending_ends_though_the_slots_keep_making_room(db):
    run = store_run(db, count=60)
    for chunk, _ in chunks.send(db, {"python": 2}, 60):
        finish(db, chunks.claim(db, chunk, 60))
    assert 0 < stored_runs.find(db, None, run.public_id).graded < 60


def test_a_verdict_that_is_cached_already_keeps_no_other_out(db):
    cache.remember(db, {b"b": PASS})
    cache.remember(db, dict.fromkeys([b"a", b"b", b"c"], PASS))
    assert cache.look_up(db, [b"a", b"b", b"c", b"d"]).keys() == {b"a", b"b", b"c"}


def test_a_large_runs_report_is_left_to_the_process_that_began_it_for_a_while(db, monkeypatch):
    monkeypatch.setattr(completing, "_LARGE_RUN", 24)
    run = store_run(db)
    drain(db)
    assert lifecycle.claim_report(db, run.id)
    assert report(db, run).state == "running"
    monkeypatch.setattr(lifecycle, "_REPORT_SECONDS", -1)
    assert report(db, run).state == "completed"


def test_a_worker_that_wakes_late_changes_nothing(db):
    run = store_run(db)
    late = lease(db, seconds=-1)
    assert chunks.release_expired(db) == 1
    current = lease(db)
    assert (current.chunk, current.epoch) == (late.chunk, late.epoch + 1)
    assert finish(db, late, Verdict(Status.WRONG_ANSWER)) is None
    assert finish(db, current) is False
    assert finish(db, current) is None
    drain(db)
    assert report(db, run).statuses == {"passed": 24}


def test_a_renewed_lease_holds_and_a_lost_message_comes_back(db):
    store_run(db)
    held = lease(db, seconds=-1)
    chunks.renew(db, [held], 60)
    ((lost, _),) = chunks.send(db, {"python": 2}, -1)
    assert chunks.release_expired(db) == 1
    assert list(chunks.send(db, {"python": 2}, 60)) == [(lost, "python")]


def test_what_is_handed_back_is_graded_once(db):
    run = store_run(db, count=120)
    while held := lease(db):
        finish(db, held, only=3)
    assert report(db, run).statuses == {"passed": 120}
    assert rows_in(db, "chunks") == 0


def test_cancelling_drops_late_verdicts_and_a_retry_resumes(db):
    run = store_run(db)
    finish(db, lease(db))
    held = lease(db)
    lifecycle.cancel(db, run.id)
    assert (finish(db, held), lease(db)) == (None, None)
    assert report(db, run).statuses == {"passed": 2, "ungraded": 22}
    lifecycle.reopen(db, run.id, embedded=False)
    assert finish(db, held) is None
    drain(db)
    assert report(db, run).metrics["pass@1"].value == 1
    with pytest.raises(Conflict):
        lifecycle.reopen(db, run.id, embedded=False)


def test_faults_fail_a_run_only_when_nothing_else_moves(db):
    run = store_run(db)
    fault = Graded([], [], 0, "The engine is down.")
    assert chunks.finish(db, lease(db), fault, patience=60) is False
    assert "The engine is down." in report(db, run).warnings[0]
    finish(db, lease(db))
    assert chunks.finish(db, lease(db), fault, patience=1e-4) is False
    let_the_clock_tick()
    assert chunks.finish(db, lease(db), fault, patience=1e-4) is True
    assert (report(db, run).state, report(db, run).error) == ("failed", "The engine is down.")


def test_one_slots_faults_do_not_fail_a_run_while_another_has_a_long_task(db):
    store_run(db)
    fault = Graded([], [], 0, "The disk is full.", others_may_take=1800)
    long_task = lease(db)
    for _ in range(2):
        assert chunks.finish(db, lease(db, depth=2), fault, patience=1e-4) is False
        let_the_clock_tick()
    assert chunks.finish(db, long_task, fault, patience=1e-4) is True


def test_an_embedded_run_is_nobody_elses(db):
    run = store_run(db, embedded=True)
    other = store_run(db, embedded=True)
    assert lease(db) is None
    taken = iter(lambda: chunks.take(db, run.id, ["python"], 60), None)
    assert {held.run for held in taken} == {run.id}
    assert report(db, other).state == "queued"


def test_teams_share_time_by_weight(db):
    heavy, light, slow = (
        new_team(db, "heavy", weight=3),
        new_team(db, "light"),
        new_team(db, "slow"),
    )
    for team in (heavy, light, light, light, slow):
        store_run(db, team=team, count=240)
    time = Counter()
    for _ in range(90):
        held = lease(db)
        seconds = 3 if held.team == slow else 1
        finish(db, held, only=1, seconds=seconds)
        time[held.team] += seconds
    assert time[heavy] / time[light] == pytest.approx(3, rel=0.15)
    assert time[slow] / time[light] == pytest.approx(1, rel=0.2)


@pytest.mark.parametrize("same_team", [True, False])
def test_a_small_run_overtakes_a_large_one(db, same_team):
    store_run(db, count=2400)
    for _ in range(5):
        finish(db, lease(db), seconds=100)
    small = store_run(db, team=1 if same_team else new_team(db, "other"), count=12)
    for _ in range(14):
        held = lease(db)
        finish(db, held, seconds=0.01 if held.run == small.id else 1)
    assert report(db, small).state == "completed"


def test_a_newcomer_does_not_wait_for_what_is_queued(db):
    store_run(db, count=240)
    ((queued, _),) = chunks.send(db, {"python": 1}, 60)
    small = store_run(db, team=new_team(db, "other"))
    assert chunks.claim(db, queued, 60).run == small.id
    assert chunks.claim(db, queued, 60) is None


def test_a_quota_counts_waiting_samples(db):
    team = new_team(db, "small", quota=30)
    store_run(db, team=team)
    with pytest.raises(OverQuota):
        store_run(db, team=team)
    with pytest.raises(TooLarge):
        store_run(db, team=team, count=31)
    drain(db)
    store_run(db, team=team)
    assert rows_in(db, "runs") == 2


def test_one_request_makes_one_run_however_it_races(db):
    request = RequestKey("key", "digest")
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: store_run(db, request=request).id, range(4)))
    assert (len(set(made)), rows_in(db, "runs"), rows_in(db, "samples")) == (1, 1, 24)
    with pytest.raises(Conflict):
        store_run(db, request=RequestKey("key", "another digest"))


def test_users_text_comes_back_unchanged(db):
    odd = "nul \0, lone \ud83d, tab \t, slash \\N, '; --"
    run = store_run(db, [samples(odd)[0] | {odd: [odd]}], name=odd, series=odd, labels={odd: odd})
    held = lease(db)
    assert chunks.assigned(db, held)[0].program.code == odd
    verdict = Verdict(Status.RUNTIME_ERROR, odd, 0, odd, odd)
    finish(db, held, verdict)
    cache.remember(db, {b"key": verdict})
    assert cache.look_up(db, [b"key"]) == {b"key": verdict._replace(cached=True)}
    (row,) = result_rows(db, stored_runs.find(db, 1, run.public_id))
    assert (row["completion"], row[odd], row["detail"]) == (odd, [odd], odd)
    assert (report(db, run).name, report(db, run).to_dict()["labels"]) == (odd, {odd: odd})


def test_deleting_leaves_no_row_and_no_id_is_used_again(db):
    run = store_run(db)
    finish(db, lease(db))
    held = lease(db)
    lifecycle.delete(db, run.id)
    assert finish(db, held) is None
    assert rows_in(db, "runs", "samples", "programs", "verdicts", "chunks", "run_tasks") == 0
    assert store_run(db).id > run.id
    assert lease(db).chunk > held.chunk + 10


def test_tidying_clears_what_is_abandoned_or_old(db, monkeypatch):
    old = store_run(db)
    drain(db)
    complete_graded_runs(db)
    active = store_run(db)
    cache.remember(db, {b"key": PASS})
    monkeypatch.setattr(lifecycle, "ABANDONED_AFTER", -1)
    unattended = store_run(db, embedded=True)
    lifecycle.begin(db, 1, active.plan, 5, embedded=False)

    tidy_store(db, Settings.load())
    assert [run.state for run in stored_runs.newest(db, 1)] == ["cancelled", "queued", "completed"]
    assert (rows_in(db, "runs"), rows_in(db, "cache")) == (3, 1)

    let_the_clock_tick()
    tidy_store(db, Settings.load(keep_runs_days=1e-9, keep_cache_days=1e-9))
    assert ([run.id for run in stored_runs.newest(db, 1)], rows_in(db, "cache")) == ([active.id], 0)
    for gone in (old, unattended):
        with pytest.raises(NotFound):
            stored_runs.find(db, 1, gone.public_id)
    task_contents.forget_unused_tasks(db, age_seconds=-1)
    assert rows_in(db, "tasks") == 1
