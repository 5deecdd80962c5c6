import re

import pytest

import proctor
from proctor.service.local import Local
from proctor.settings import Settings
from tests.conftest import need_sandbox
from tests.support import samples

PYTEST = """from __future__ import annotations
import pytest

@pytest.mark.parametrize("n", [2, 3])
def test_sums(n, tmp_path, capsys):
    (tmp_path / "file").write_text("")
    assert add(n, 2) == n + 2

class TestErrors:
    def test_text(self):
        from solution import add
        with pytest.raises(TypeError):
            add(None, 1)

@pytest.mark.skip
def test_later(): assert False
"""
UNITTEST = """import unittest
from solution import add

class Sums(unittest.TestCase):
    def test_a(self): self.assertEqual(add(2, 2), 4)
    def test_sums(self):
        for n in (2, 3):
            with self.subTest(n): self.assertEqual(add(n, 2), n + 2)
    def test_text(self): self.assertRaises(TypeError, add, None, 1)
    def test_later(self): self.skipTest("later")

unittest.main()
"""
RIGHT = "def add(a, b): return a + b\n"
OWN_TESTS = "import unittest\ndef test_mine(): assert False\nclass Mine(unittest.TestCase):\n    def test_it(self): assert False\n"
# Its status, how many tests it passes, and a part of its detail.
PROGRAMS = {
    RIGHT + OWN_TESTS + "if __name__ == '__main__': unittest.main()": ("passed", 3, ""),
    f"Like so:\n```python\n{RIGHT}```": ("passed", 3, ""),
    "def add(a, b): return a * b": ("wrong_answer", 2, "test_sums"),
    "def add(a, b): return [a + b][a // 3]": ("runtime_error", 2, "IndexError: list index out of range (line 1)"),
    "def add(a, b: return": ("compile_error", 0, "SyntaxError"),
    "import sys\nsys.exit(0)": ("early_exit", 0, "SystemExit"),
    "import sys\ndef add(a, b): sys.exit(0)": ("early_exit", 0, "SystemExit"),
    "import os\ndef add(a, b): os._exit(0)": ("early_exit", 0, "exited with status 0"),
    "import unittest\ndef add(a, b): return a + b if a != 3 else unittest.TestCase().skipTest('no')": ("runtime_error", 2, "Skip"),
    "def add(a, b): raise KeyboardInterrupt": (("runtime_error", "early_exit"), 0, ""),
}  # fmt: skip


def graded(task, *programs, sandbox=None, **options):
    with Local(Settings.load(sandbox=sandbox)) as local:
        report = local.evaluate(
            samples(*programs, task_id="t"), problems=[{"task_id": "t", **task}], **options
        )
        return report, list(local.results(report.id))


@pytest.mark.parametrize(
    "task",
    [{"test": PYTEST}, {"test": UNITTEST}, {"test": UNITTEST, "runner": "pytest"}],
    ids=["pytest", "unittest", "one under the other"],
)
def test_each_way_to_fail_is_told_and_counted(task):
    _, rows = graded(task, *PROGRAMS)
    for row, (status, passed, detail) in zip(rows, PROGRAMS.values(), strict=True):
        assert (row["status"] in status, row["tests_passed"]) == (True, passed), row
        assert detail in row["detail"]
    assert [row["tests_total"] for row in rows[:4]] == [3] * 4


@pytest.mark.thorough
@pytest.mark.parametrize("sandbox", ["docker", "bubblewrap"])
def test_pytest_runs_on_every_back_end(sandbox):
    need_sandbox(sandbox)
    _, rows = graded({"test": PYTEST}, RIGHT, "def add(a, b): return a * b", sandbox=sandbox)
    assert [row["tests_passed"] for row in rows] == [3, 2]


def test_a_sample_cannot_excuse_itself_from_pytest():
    cheats = [
        f"import pytest\ndef add(a, b): pytest.{how}"
        for how in ("skip()", "xfail()", "exit('', 0)")
    ]
    _, rows = graded(
        {"test": PYTEST}, *cheats, "import pytest\npytest.skip(allow_module_level=True)"
    )
    assert [(row["passed"], row["tests_passed"]) for row in rows] == [(False, 0)] * 4


@pytest.mark.parametrize(
    "suite",
    [
        "import pytest\n@pytest.mark.skip\ndef test_it(): assert add(1, 1) == 2",
        "def test_it(): assert add(1, 1) == 2\ndel vars()['test_it']",
        "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n    del test_it",
    ],
)  # fmt: skip
def test_a_suite_that_runs_no_test_is_no_pass(suite):
    (row,) = graded({"test": suite}, RIGHT)[1]
    assert (row["passed"], row["detail"]) == (
        None,
        "Its tests cannot run here: The suite ran no tests.",
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"test": "assert add(1, 1) == 2", "runner": "pytest"}, "no test that pytest would find"),
        (
            {"test": "def test_it(): assert 1", "runner": "unittest"},
            "no test that unittest would find",
        ),
        (
            {"test": "def test_a(): assert add\nif __name__ == '__main__': assert add(1, 1)"},
            "would skip",
        ),
        ({"test": PYTEST, "runner": "nose"}, "Use pytest or unittest"),
        ({"test": PYTEST, "environment": "go"}, "cannot run python"),
        ({"test": PYTEST, "environment": "../up"}, "its environment is '../up'"),
    ],
)
def test_a_suite_that_cannot_run_is_refused(fields, message):
    with pytest.raises(proctor.InputError, match=f"line 1: .*{message}"):
        graded(fields, RIGHT)


def test_a_suite_may_follow_a_prompt_and_plain_asserts_need_no_runner():
    with_a_prompt = {"test": UNITTEST, "prompt": "def add(a, b):\n", "entry_point": "add"}
    assert graded(with_a_prompt, "    return a + b")[0].samples.passed == 1
    assert graded({"test": "assert add(1, 2) == 3"}, RIGHT, "add = max")[0].samples.passed == 1


CLASS = "import unittest\nclass Easy(unittest.TestCase):\n    def test_nothing(self): pass\n"
ASSERTS = "assert add(2, 3) == 5"
WAYS_TO_WRITE_ONE = [
    f"{CLASS}def test_b(): {ASSERTS}\nif __name__ == '__main__': test_b(); unittest.main()",
    f"{CLASS}class Base: pass\nclass TestAdd(Base):\n    def test_b(self): {ASSERTS}",
    f"from unittest import TestCase as TC\nclass T(\n    TC\n):\n    def test_b(self): {ASSERTS}",
    f"def test_cases():\n    test_cases = 1\n    {ASSERTS} * test_cases",
    f"import sys, datetime\n{CLASS}    def test_b(self): {ASSERTS}\nresult = unittest.main(exit=False).result\nsys.exit(not result.wasSuccessful())",
    f"{CLASS}    def test_b(self): assert sum([add(2, 3)]) == helper()\ndef helper(): return 5",
    "import solution\ndef test_b(): assert solution.add(2, 3) == 5",
    f"import shutil\nfrom solution import (\n    add,\n)\ndef test_b():\n    shutil.copy2('solution.py', 'copy')\n    {ASSERTS}",
    f"from solution import add\n{ASSERTS}",
    "def test_one(n): assert add(2, 3) == n\ndef test_all(): test_one(5)\ntest_all()",
]  # fmt: skip


def test_every_test_runs_however_it_is_written_and_shares_no_name_with_the_sample():
    right = "```python\nfrom datetime import datetime\ndef add(a, b): return datetime(a + b, 1, 1).year\n```\nTry:\n```python\nprint(add(1, 2))\n```"
    wrong = "def helper(): return 0\ndef sum(numbers): return 5\ndef add(a, b): return helper()"
    tasks = [{"task_id": f"{n}", "test": test} for n, test in enumerate(WAYS_TO_WRITE_ONE)]
    rows = [row for task in tasks for row in samples(right, wrong, task_id=task["task_id"])]
    with Local(Settings.load()) as local:
        results = local.results(local.evaluate(rows, problems=tasks).id)
        assert [row["status"] for row in results] == ["passed", "wrong_answer"] * len(tasks)


def test_a_call_runs_suites(stack):
    stack.serve()
    with proctor.Client(stack.url) as client:
        rows = client.grade(
            [{"code": "def add(a, b): return a * b", "test": one} for one in (PYTEST, UNITTEST)]
        )
    assert [(row["tests_passed"], row["tests_total"], row["judge"]) for row in rows] == [
        (2, 3, "strict")
    ] * 2
    assert re.search(r"AssertionError: assert \d+ == \d+", rows[0]["detail"])


def bigcodebench_row(number, solution):
    head = "import math\ndef task_func(x):\n"
    return {
        "task_id": f"BigCodeBench/{number}",
        "complete_prompt": f'{head}    """The root."""\n',
        "instruct_prompt": "Find the root.",
        "code_prompt": head,
        "canonical_solution": solution,
        "entry_point": "task_func",
        "test": "import unittest\nfrom unittest.mock import patch\nclass TestCases(unittest.TestCase):\n"
        "    def test_root(self): self.assertEqual((task_func(4), os.listdir()), (2, []))\n"
        "    @patch(__name__ + '.math')\n"
        "    def test_patched(self, fake): self.assertIs(task_func(4), fake.sqrt.return_value)\n",
    }


def test_bigcodebench_is_calibrated_and_names_its_broken_tasks():
    right = "    return math.sqrt(x)\n"
    tasks = [bigcodebench_row(0, right), bigcodebench_row(1, "    import absent\n")]
    rows = [
        {"task_id": "BigCodeBench/0", "completion": right},
        {"task_id": "BigCodeBench/0", "solution": f"def task_func(x):\n{right}"},  # No import.
        {"task_id": "BigCodeBench/0", "solution": "def other(x): pass"},
        {"task_id": "BigCodeBench/1", "completion": "    return x / 0\n"},
    ]
    with Local(Settings.load()) as local:
        with pytest.raises(proctor.Unavailable, match="`proctor environments add bigcodebench`"):
            local.evaluate(rows, problems=tasks)
        report = local.evaluate(rows, problems=tasks, environment="python")
        *results, broken = local.results(report.id)
    assert [row["status"] for row in results] == ["passed", "passed", "wrong_answer"]
    assert report.broken_tasks == {
        "BigCodeBench/1": "test_patched: ModuleNotFoundError: No module named 'absent' (line 4)"
    }
    assert "fails here too, on 1 task (BigCodeBench/1)" in report.warnings[-1]
    assert broken["result"].endswith("(The canonical solution fails here too.)")
