"""What is checked of a user's Python tests, and what that costs."""

import tracemalloc

import pytest

import proctor
from proctor.benchmarks.task_files import read_tasks
from proctor.languages.language import BadTests
from proctor.languages.python.own_tests import prepared
from tests.support import ADD, lines, source

CHECK = "assert candidate(1, 2) == 3"


def read(test):
    return read_tasks(source(lines([ADD | {"test": test}])))


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("# check the sum\nassert add(1, 2) == 3", "should define check"),
        (f"def check_all(candidate):\n    {CHECK}", "should define check"),
        (f"class T:\n    def check(self, candidate):\n        {CHECK}", "should define check"),
        ("def check():\n    assert add(1, 2) == 3", "should define check"),
        (f"def check(candidate, cases):\n    {CHECK}", "should define check"),
        (f"def check(candidate):\n{CHECK}", r"does not parse.*line 2"),
        (f"async def check(candidate):\n    {CHECK}", "would check nothing"),
        (f"def check(candidate):\n    yield\n    {CHECK}", "would check nothing"),
        ("def check(candidate):\n    return candidate(1, 2) == 3", "never asserts"),
    ],
)
def test_a_task_that_would_give_every_sample_one_verdict_is_refused(test, cause):
    with pytest.raises(proctor.InputError, match=cause):
        read(test)


@pytest.mark.parametrize(
    "test",
    [
        f"def check(candidate, tolerance=0):\r\n\t{CHECK}",
        f"if True:\n    def check(candidate):\n        {CHECK}",
        f"def run(candidate):\n    {CHECK}\ncheck = run",
        f"def check(candidate):\n    def cases():\n        yield 1\n    {CHECK}",
    ],
)
def test_any_way_of_defining_check_is_taken(test):
    assert read(test).tasks[0].tests.source == test


def each(line, count=6000):
    return "".join(line.format(n) for n in range(count))


LARGE = {
    "lines": each("assert add({0}, -1.5) == {0} - 1.5, 'case {0}'  # it's {0}\n"),
    "function": "def check(f):\n"
    + each("    assert f([{0}, 'a)'], {{'k': (None, {0})}}) == {0}\n"),
    "table": f"for a, b in [\n{each('(({0}, {0}), [{0}, {0}, {0}]), ')}(float('inf'), 1)]:\n"
    "    assert add(*a) == b\n",
    "many functions": each("def test_{0}():\n    assert add({0}, 1)\ntest_{0}()\n", 4000),
}


@pytest.mark.parametrize("shape", LARGE)
@pytest.mark.thorough
def test_a_large_test_is_inspected_in_little_memory(shape):
    tracemalloc.start()
    try:
        found = prepared(LARGE[shape], "add")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found.code.startswith(LARGE[shape])
    assert (found.needs, found.is_separable) == (("add",), True)
    assert peak < 12 << 20


def test_one_odd_line_in_a_large_test_is_still_seen():
    def with_line(line):
        return prepared(f"{LARGE['lines']}{line}\n{LARGE['lines']}", "")

    assert not with_line("assert add(1, 2).real == 3 and add.__name__").is_separable
    assert with_line("assert f'{other(1)}' == '1'").needs == ("add", "other")
    with pytest.raises(BadTests, match=r"does not parse.*line 6,001"):
        with_line("assert add(1, 2) = 3")
    with pytest.raises(BadTests, match="must run its checks itself"):
        with_line("def test_more():\n    assert add(1, 1) == 2")


def test_a_statement_with_too_much_code_is_refused():
    with pytest.raises(BadTests, match="more than 512 KiB of code"):
        prepared(
            "def check(f):\n" + each("    assert f(a_long_name_{0}) == other_{0}\n", 15000), "f"
        )
