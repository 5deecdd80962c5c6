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
    worker = SimpleNamespace(environments=["python"], slots=2)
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
