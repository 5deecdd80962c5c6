"""A task is graded by its own fields and limits, and right code passes however it is written."""

import json

import pytest

import proctor
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import ADD, DOUBLE, samples

RIGHT = "def add(a, b): return a + b\n"
ASSERTS = "assert add(2, 3) == 5"
PYTEST = f"from solution import *\ndef test_it(): {ASSERTS}\n"
UNITTEST = f"import unittest\nclass T(unittest.TestCase):\n    def test_it(self): {ASSERTS}\n"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Local(Settings.load(home=tmp_path_factory.mktemp("home"))) as local:
        yield local


def rows_of(local, task, *programs, **options):
    tasks = [task | {"task_id": "t"}]
    report = local.evaluate(samples(*programs, task_id="t"), problems=tasks, **options)
    return list(local.results(report.id))


def statuses(local, task, *programs, **options):
    return [row["status"] for row in rows_of(local, task, *programs, **options)]


def test_no_task_gets_anothers_limits(local):
    contest = {"question_id": "c", "public_test_cases": '[{"input": "", "output": "1"}]'}
    tasks = [{"task_id": "a", "test": ASSERTS}, {"task_id": "s", "test": PYTEST}, contest]
    rows = [
        *samples(f"{RIGHT}import time; time.sleep(4)", f"{RIGHT}bytes(2 << 30)", task_id="a"),
        *samples(f"{RIGHT}import time; time.sleep(4)", task_id="s"),
        *samples("bytes(2 << 30); print(1)", task_id="c"),
    ]
    report = local.evaluate(rows, problems=tasks)
    found = [row["status"] for row in local.results(report.id)]
    assert found == ["timeout", "resource_limit", "passed", "passed"]
    assert report.provenance.seconds_per == {"case": (6, 6), "sample": (3, 15)}


@pytest.mark.parametrize("test", [ASSERTS, PYTEST, UNITTEST])
def test_tests_may_name_their_file(local, test):
    names_it = f"import os\nassert os.path.basename(__file__) == 'test_solution.py'\n{test}"
    reply = f"Here:\n```python\n{RIGHT}```\nUse it so:\n```python\nprint(add(1, 2))\n```"
    assert statuses(local, {"test": names_it}, reply) == ["passed"]


USES_OF_STREAMS = [
    "input = sys.stdin.buffer.readline",
    "sys.stdout.buffer.write(b'x'); sys.stderr.buffer.flush()",
    "sys.stdout.reconfigure(encoding='utf-8'); sys.stdin.reconfigure(encoding='utf-8')",
    "sys.stdout = io.TextIOWrapper(sys.stdout.buffer); gc.collect(); print('x', flush=True)",
    "os.write(sys.stdout.fileno(), b'x'); os.fstat(sys.stdin.fileno()); print('\\ud800')",
]


@pytest.mark.parametrize(
    ("test", "judge"), [(ASSERTS, "standard"), (ASSERTS, "strict"), (PYTEST, "standard")]
)
def test_a_program_has_whole_streams_and_no_input(local, test, judge):
    programs = [f"import gc, io, os, sys\n{use}\n{RIGHT}" for use in (*USES_OF_STREAMS, "input()")]
    found = statuses(local, {"test": test}, *programs, judge=judge)
    assert found == ["passed"] * len(USES_OF_STREAMS) + ["runtime_error"]


ORDERS_TO_A_RUNNER = [
    "pytestmark = pytest.mark.xfail",
    "pytestmark = pytest.mark.skip\n__all__ = ['add', 'pytestmark']",
    "@pytest.fixture(autouse=True)\ndef mine(request): request.applymarker(pytest.mark.xfail)",
    "def pytest_generate_tests(metafunc): metafunc.definition.parent.add_marker(pytest.mark.xfail)",
    "def setup_function(): raise OSError",
    "def setUpModule(): raise OSError",
]


@pytest.mark.parametrize("suite", [PYTEST, f"from solution import *\n{UNITTEST}    "])
def test_a_sample_gives_the_runner_no_orders(local, suite):
    test = f"{suite}def test_more({'self' * ('class' in suite)}): assert add(1, 1) == 2"
    programs = [f"import pytest\ndef add(a, b): return 5\n{one}" for one in ORDERS_TO_A_RUNNER]
    rows = rows_of(local, {"test": test}, *programs)
    assert {(row["status"], row["tests_passed"], row["tests_total"]) for row in rows} == {
        ("wrong_answer", 1, 2)
    }


def test_a_unittest_suite_is_set_up_by_its_own_hook(local):
    test = f"known = []\ndef setUpModule(): known.append(1)\n{UNITTEST.rstrip()} and known"
    assert statuses(local, {"test": test}, RIGHT) == ["passed"]


@pytest.mark.parametrize(
    ("task", "judge"),
    [
        ({"test": ASSERTS}, "standard"),
        ({"test": ASSERTS}, "strict"),
        ({"test": PYTEST}, "standard"),
        ({"test": UNITTEST}, "standard"),
        (ADD | {"prompt": ""}, "strict"),
    ],
)
def test_a_prelude_goes_before_any_program(local, task, judge):
    right = "def add(a: List, b): return int(np.sum(list(deque([a, b]))))"
    wrong = "from __future__ import annotations\ndef add(a, b): return 1 / 0"
    passed, failed = rows_of(local, task | {"prelude": "contest"}, right, wrong, judge=judge)
    assert (passed["status"], failed["failure"]["line"]) == ("passed", 2)


@pytest.mark.parametrize(
    "tests",
    [
        {"test": "assert Solution().total([1, 2]) == twice(1) + 1"},
        {"test": "def test_it(): assert Solution().total([1, 2]) == twice(1) + 1"},
        {"cases": [{"args": [[1, 2]], "expected": 3}], "entry_point": "Solution.total"},
    ],
)
@pytest.mark.parametrize(
    "ending",
    ["", "class Solution:\n    def total(self, xs: List[int]):\n"],
    ids=["helpers", "begun"],
)
def test_a_prompt_that_is_code_is_part_of_the_program(local, tests, ending):
    prompt = f"from typing import List\ndef twice(n): return 2 * n\n{ending}"
    whole = "class Solution:\n    def total(self, xs: List[int]):\n        return sum(xs)\n"
    programs = [
        whole,
        f"Here:\n```python\n{whole}```",
        f"from __future__ import annotations\n{whole}",
    ]
    programs += ["        return sum(xs)\n"] * bool(ending)
    assert set(statuses(local, tests | {"prompt": prompt}, *programs)) == {"passed"}


@pytest.mark.parametrize("prompt", ["import math", 'def add(a: Number, b):\n    """The sum."""'])
def test_a_whole_program_owes_nothing_to_how_its_prompt_ends(local, prompt):
    whole = f"from numbers import Number\nhere = __file__\n{RIGHT}"
    task = {"prompt": prompt, "test": ASSERTS}
    assert statuses(local, task, whole, f"```python\n{whole}```") == ["passed"] * 2


@pytest.mark.parametrize(
    ("task", "field"),
    [
        (DOUBLE | {"files": {"data.txt": "1"}}, "files"),
        (DOUBLE | {"module": "adding"}, "module"),
        ({"test": ASSERTS, "tolerance": 0.1}, "tolerance"),
        ({"test": ASSERTS, "time_limit": 2}, "time_limit"),
        ({"test": ASSERTS, "test_setup_code": "x = 1"}, "test_setup_code"),
        ({"test": ASSERTS, "judge": "strict"}, "judge"),
        ({"test": ASSERTS, "cases": DOUBLE["cases"]}, "cases"),
        ({"test": ASSERTS, "input_output": {"inputs": ["1"], "outputs": ["1"]}}, "test"),
        (ADD | {"checker": "def check(a, b, c): return True"}, "checker"),
        ({"test": ASSERTS, "test_cases": ["assert add(1, 1) == 2"]}, "test_cases"),
        (DOUBLE | {"input_output": {"inputs": ["1"], "outputs": ["1"]}}, "input_output"),
        (DOUBLE | {"runner": "pytest"}, "runner"),
        (DOUBLE | {"checker": "def check(a, b, c): return b == c", "compare": "tokens"}, "compare"),
        ({"test_list": [ASSERTS], "language": "go"}, "language"),
        ({"language": "go", "test": "func main() { panic(1) }", "prelude": "contest"}, "prelude"),
        ({"input_output": {"inputs": ["1"], "outputs": [""], "assert_case": [ASSERTS]}}, "assert_case"),
    ],
)  # fmt: skip
def test_a_field_that_would_be_ignored_is_refused(local, task, field):
    with pytest.raises(proctor.InputError, match=f'line 1: .*"{field}"'):
        statuses(local, task, RIGHT)


def test_empty_cells_of_such_fields_are_no_matter(local):
    task = {"test": ASSERTS, "files": {}, "module": "solution", "checker": None, "runner": ""}
    assert statuses(local, task, RIGHT) == ["passed"]


@pytest.mark.parametrize("blank", ["", None])
def test_verls_asserts_are_the_tests(local, blank):
    truth = {"inputs": [blank] * 2, "outputs": [blank] * 2, "assert_case": ["assert add", ASSERTS]}
    task = {"reward_model": {"ground_truth": json.dumps(truth)}}
    found = statuses(local, task, RIGHT, "x = 1", "add = max")
    assert found == ["passed", "runtime_error", "wrong_answer"]


def test_the_report_names_a_task_that_the_strict_judge_cannot_take(local):
    tests = {"a": ASSERTS, "s": PYTEST, "e": "import inspect\nassert add(1, 2) == 3"}
    tasks = [{"task_id": name, "test": test} for name, test in tests.items()]
    rows = [row for name in tests for row in samples(RIGHT, task_id=name)]
    report = local.evaluate(rows, problems=tasks, judge="strict")
    assert [row["passed"] for row in local.results(report.id)] == [True, True, None]
    assert "cannot take it: its tests use inspect" in report.broken_tasks["e"]
    with pytest.raises(proctor.InputError, match="The strict judge can take no task"):
        local.evaluate(rows[2:], problems=tasks, judge="strict")


def test_apps_takes_a_returned_number_as_it_takes_a_printed_one(local):
    tests = {"fn_name": "f", "inputs": [[0]], "outputs": [[0.3, {"k": 1000000}]]}
    answers = [
        "0.1 + 0.2, {'k': 1e6}",
        "0.31, {'k': 10**6}",
        "0.3, {'k': 10**6 + 1}",
        "0.3, {'k': 1e6 + 1}",
    ]
    found = statuses(
        local, {"input_output": tests}, *(f"def f(n): return {one}" for one in answers)
    )
    assert found == ["passed"] + ["wrong_answer"] * 3
