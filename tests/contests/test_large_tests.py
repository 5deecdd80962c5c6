import json
import threading

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

import proctor
from proctor.benchmarks.loaders import packing
from proctor.errors import TooLarge
from proctor.files import json_cursor, large_json
from proctor.files.source import plain
from proctor.grading.spreading import side_by_side
from proctor.model import Status, Verdict
from proctor.service.local import Local
from proctor.settings import Settings
from proctor.store import tables
from tests.contests.conftest import livecodebench_row, statuses, stdin_task
from tests.store.conftest import database_url, postgres_server  # noqa: F401
from tests.support import samples

COUNTS = "import sys\nprint(len(sys.stdin.read()))"
LARGE = [(text, str(len(text))) for text in ('é\n"' * 1_500_000, "1 " * 1_200_000, "x")]
TEXT = st.text(st.sampled_from('a\\"\n\u00e9\U0001f600u'), max_size=300)
VALUES = st.recursive(TEXT | st.integers(), lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.sampled_from("abc"), inner), max_leaves=9)  # fmt: skip


@given(VALUES, st.booleans())
def test_a_value_is_the_same_however_it_is_cut(value, ensure_ascii):
    text = json.dumps(value, ensure_ascii=ensure_ascii)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_cursor, "MAX_ROW_BYTES", 100)
        patch.setattr(large_json, "_PIECE_CHARS", 23)
        patch.setattr(large_json, "_MOST_LARGE_DEPTH", 50)
        found = large_json.parse(iter(text), "it")
    assert json.loads(json.dumps(found, default=plain)) == value


@pytest.mark.parametrize(
    "task",
    [
        stdin_task(*LARGE),
        {"task_id": "t", "input_output": json.dumps(dict(zip(("inputs", "outputs"), zip(*LARGE, strict=True), strict=True)))},
        livecodebench_row("t", *LARGE[::-1]),
    ],
    ids=["own", "apps", "livecodebench"],
)  # fmt: skip
def test_a_row_may_be_larger_than_a_samples(grade, task):
    right, wrong = grade(task, COUNTS, f"{COUNTS[:-1]} % 2_400_000)", stop_early=False)
    assert (right["tests_passed"], wrong["tests_passed"], wrong["tests_total"]) == (3, 1, 3)


def test_only_cases_may_be_large(grade):
    with pytest.raises(TooLarge, match="line 1: its prompt has more than 4 MiB"):
        grade(stdin_task(("", ""), prompt="x" * 5_000_000), "pass")


@pytest.mark.parametrize("limit", ["MAX_TASK_BYTES", "MAX_INPUT_BYTES", "_MOST_STORED_BYTES"])
def test_reading_stops_at_the_first_row_past_a_limit(local, monkeypatch, limit):
    monkeypatch.setattr(packing, limit, 1000)
    with pytest.raises(TooLarge, match=r"^problems, line 1: [^\n]*$"):
        local.add_benchmark("large", [stdin_task(("x" * 1001, "")), {"not": "read"}])


def test_cases_are_stored_once_and_kept_while_needed(database_url):  # noqa: F811
    def stored():
        with local.db.read() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(tables.packs))

    task, rows = stdin_task(("\0\ud83d" + "x" * 5000, "5004")), samples(COUNTS, task_id="t")
    with Local(Settings.load(database_url=database_url)) as local:
        local.add_benchmark("one", [task, task | {"task_id": "same cases"}])
        assert stored() == 1
        run = local.evaluate(rows, benchmark="one")
        assert statuses(local.results(run.id)) == ["passed"]
        local.add_benchmark("one", [stdin_task(("", ""))], replace=True)
        assert stored() == 1
        local.delete(run.id)
        assert stored() == 0
        with pytest.raises(proctor.InputError):
            local.evaluate(samples("pass", task_id="no such task"), problems=[task])
        assert stored() == 0


def test_idle_slots_share_a_samples_parts_and_the_first_failure_stands():
    both_at_work = threading.Barrier(2, timeout=60)

    def grade(part):
        if part in (2, 3):
            both_at_work.wait()
        return Verdict(Status.PASSED if part < 2 else Status.WRONG_ANSWER, str(part))

    verdicts = side_by_side(range(50), grade, lambda: 2, stop_early=True)
    assert [verdict.detail for verdict in verdicts] == ["0", "1", "2"]
