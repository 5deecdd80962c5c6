"""Sets whose tasks are too many to hold in memory."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

import proctor
from proctor.benchmarks import task_lists
from proctor.benchmarks.task_lists import TasksApart
from proctor.files import json_cursor, large_json
from proctor.files.source import plain
from proctor.service.local import Local
from proctor.settings import Settings
from tests.contests.conftest import stdin_task
from tests.support import samples


def rows(count, chars):
    return (stdin_task((f"{n} " + " " * chars, f"{n}"), task_id=f"t{n}") for n in range(count))


def test_a_set_that_is_stored_apart_grades_and_compares_as_a_small_one(monkeypatch):
    answers = [
        row for n in (0, 150, 299) for row in samples("print(int(input()) % 299)", task_id=f"t{n}")
    ]
    with Local(Settings.load()) as local:
        small = local.evaluate(answers, problems=rows(300, 1000))
        monkeypatch.setattr(task_lists, "_MOST_CHARS_IN_MEMORY", 50_000)
        local.add_benchmark("large", rows(300, 1000))
        local.add_benchmark("secret", rows(300, 1000), private=True)
        tasks = local.whole_benchmark("large").tasks
        assert isinstance(tasks, TasksApart)
        assert [task.task_id for task in tasks] == [f"t{n}" for n in range(300)]
        assert all(task.is_private for task in local.whole_benchmark("secret").tasks)
        for large in (
            local.evaluate(answers, benchmark="large"),
            local.evaluate(answers, problems=rows(300, 1000)),
        ):
            assert [row["passed"] for row in local.results(large.id)] == [True, True, False]
            assert large.provenance.benchmark_sha256 == small.provenance.benchmark_sha256
        local.remove_benchmark("large")
        assert len(list(local.results(large.id))) == 3
        with pytest.raises(proctor.InputError, match="there twice"):
            local.add_benchmark("twice", [*rows(300, 1000), *rows(1, 5)])


@pytest.mark.thorough
def test_72000_tasks_with_small_cases_are_registered_in_bounded_memory():
    with Local(Settings.load()) as local:
        tracemalloc.start()
        try:
            added = local.add_benchmark("many", rows(72_000, 1900))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert added["about"].startswith("72,000 tasks")
        assert local.whole_benchmark("many").tasks[-1].task_id == "t71999"
    assert peak < 72_000 * 1900 * 0.6


VALUES = st.recursive(
    st.integers() | st.text(alphabet='a,"[]{} \\', max_size=6) | st.none(),
    lambda inner: (
        st.lists(inner, max_size=8) | st.dictionaries(st.text("a,]", max_size=2), inner, max_size=3)
    ),
    max_leaves=60,
)


@given(st.lists(VALUES, min_size=1, max_size=12), st.sampled_from([None, 1]), st.booleans())
def test_a_long_list_is_read_rightly_many_items_at_a_time(values, indent, is_compact):
    case = [{"args": values * 4}, *values]
    text = json.dumps(case, indent=indent, separators=(",", ":") if is_compact else None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_json, "_RUN_CHARS", 40)
        patch.setattr(large_json, "_LONG_TEXT_CHARS", 20)
        patch.setattr(json_cursor, "MAX_ROW_BYTES", len(text) - 1)
        assert plain(large_json.parse(iter([text]), "it")) == case
