import json
import time
from types import SimpleNamespace

import pytest

from proctor.calls import scheduler
from proctor.calls.messages import Answer, Batch, BatchConfig, Item, LocalCallQueues
from proctor.model import GradingConfig, Judge, Limits, Program, Task, Work
from proctor.model.tests import RunToEnd


@pytest.mark.parametrize("slots_serve", ["it", "another process", None])
def test_a_call_waits_behind_slow_samples_but_not_for_dead_slots(monkeypatch, slots_serve):
    worker = scheduler.workers.WorkerInfo("one", 2, ["python"], "native")
    monkeypatch.setattr(scheduler.workers, "alive", lambda _: [worker])
    monkeypatch.setattr(scheduler.teams, "all_teams", lambda _: [])
    monkeypatch.setattr(scheduler.chunks, "charge_calls", lambda *_: None)
    queues = LocalCallQueues()
    monkeypatch.setattr(queues, "has_beaten", lambda _: slots_serve == "another process")
    calls = scheduler.CallScheduler(None, queues)
    config = BatchConfig("python", GradingConfig(1, Judge.STRICT, Limits(), cache=False))
    item = Item(config, Work(Task("t", "", RunToEnd("assert f()"), "f"), Program("f = 1")), 10)
    futures = [calls.submit([item]) for _ in range(3)]
    in_hand = [Batch.from_json(queues.take(["python"])) for _ in range(2)]

    later = time.monotonic() + 60
    monkeypatch.setattr(scheduler, "time", SimpleNamespace(monotonic=lambda: later))
    for batch in in_hand * (slots_serve == "it"):
        queues.answer(batch.scheduler, json.dumps(Answer(batch.id)))
        calls._hear_one()
    calls.tend()
    assert [future.done() for future in futures] == [not slots_serve] * 3


def test_a_call_that_was_sent_to_a_build_ends_once_no_worker_has_that(monkeypatch):
    build = scheduler.workers.Build("mine", "a", "", 0)
    alive = [scheduler.workers.WorkerInfo("one", 2, ["mine"], "native", None, {"mine": build})]
    monkeypatch.setattr(scheduler.workers, "alive", lambda _: alive)
    monkeypatch.setattr(scheduler.teams, "all_teams", lambda _: [])
    calls = scheduler.CallScheduler(None, LocalCallQueues())
    config = BatchConfig(build.queue, GradingConfig(1, Judge.STRICT, Limits(), cache=False))
    work = Work(Task("t", "", RunToEnd("assert f()"), "f"), Program("f = 1"))
    future = calls.submit([Item(config, work, 10)])
    alive[0] = alive[0]._replace(slots=0)  # It is stopping, and may yet answer.
    calls.tend()
    assert not future.done()
    alive.clear()
    calls.tend()
    assert "this build of mine have gone" in str(future.exception(0))


def test_in_a_crowd_a_call_is_cut_only_for_the_slots_that_it_can_expect(monkeypatch):
    worker = scheduler.workers.WorkerInfo("one", 64, ["python"], "native")
    monkeypatch.setattr(scheduler.workers, "alive", lambda _: [worker])
    monkeypatch.setattr(scheduler.teams, "all_teams", lambda _: [])
    queues = LocalCallQueues()
    calls = scheduler.CallScheduler(None, queues)
    config = BatchConfig("python", GradingConfig(1, Judge.STRICT, Limits(), cache=False))
    item = Item(config, Work(Task("t", "", RunToEnd("assert f()"), "f"), Program("f = 1")), 10)
    for _ in range(20):
        calls.submit([item] * 64)
    sizes = []
    for _ in range(120):
        batch = Batch.from_json(queues.take(["python"]))
        sizes.append(len(batch.to_grade))
        queues.answer(batch.scheduler, json.dumps(Answer(batch.id, [])))
        calls._hear_one()
    assert (sizes[0], max(sizes)) == (1, 16)
