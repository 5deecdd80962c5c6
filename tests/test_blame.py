"""A broken task spoils its own samples and no others, and a wrong sample never spoils its task."""

import pytest

import proctor
from proctor.grading.grader import Grader
from proctor.service.local import Local
from proctor.settings import Settings
from tests.languages.conftest import need_image
from tests.support import ADD, samples

RIGHT, WRONG, UNFINISHED = "def add(a, b): return a + b", "def add(a, b): return a * b", "def add("
SOUND = "assert add(2, 3) == 5"
SUMS = "def check(stdin, expected, output):\n    return sum(map(int, output.split())) == int(stdin)"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    with Local(Settings.load(home=tmp_path_factory.mktemp("home"))) as local:
        yield local


def graded(local, task, *programs, **options):
    """Beside a sound task, so that the run has a score."""
    tasks = [{"task_id": "t", **task}, {"task_id": "sound", "test": SOUND}]
    rows = [*samples(*programs, task_id="t"), *samples(RIGHT, task_id="sound")]
    report = local.evaluate(rows, problems=tasks, **options)
    *rows, sound = local.results(report.id)
    assert (report.state, sound["status"]) == ("completed", "passed")
    return report, [row["status"] for row in rows]


def in_a_suite(*bodies):
    return "".join(f"def test_{n}():\n    {body}\n" for n, body in enumerate(bodies))


CANNOT_RUN = {
    "asserts": ({"test": f"import absent\n{SOUND}"}, "No module named 'absent'"),
    "a late import": ({"test": f"{SOUND}\nimport absent"}, "No module named 'absent'"),
    "a suite": ({"test": f"import absent\n{in_a_suite(SOUND)}"}, "No module named 'absent'"),
    "a later test": ({"test": in_a_suite(SOUND, "import absent")}, "absent"),
    "a file": ({"test": in_a_suite("open('data.csv')", SOUND)}, "FileNotFoundError"),
    "one skipped": ({"test": in_a_suite("assert add(0, 0) == 0", f"pytest.importorskip('absent'); {SOUND}")}, "absent"),
    "a later fixture": ({"test": f"{in_a_suite(SOUND)}def test_z(mocker): pass"}, "no fixture"),
    "a plugin": ({"test": f"async def test_it(): {SOUND}"}, "async def"),
    "all skipped": ({"test": f"import pytest\npytest.importorskip('absent')\n{in_a_suite(SOUND)}"}, "no tests"),
    "with a canonical solution": ({"test": f"import absent\n{in_a_suite(SOUND)}", "canonical_solution": RIGHT}, "absent"),
    "only a canonical solution shows": ({"test": f"{SOUND}\n__import__('absent')", "canonical_solution": RIGHT}, "absent"),
    "a process": ({"test": f"import os\nos.fork()\n{SOUND}"}, "may not start a process"),
    "the prompt's import": (ADD | {"task_id": "t", "prompt": f"import absent\n{ADD['prompt']}"}, "absent"),
    "EvalPlus's form": ({"prompt": "", "entry_point": "add", "canonical_solution": "import absent", "base_input": [[1, 2]], "plus_input": []}, "absent"),
}  # fmt: skip


@pytest.mark.parametrize(("task", "cause"), CANNOT_RUN.values(), ids=CANNOT_RUN)
def test_tests_that_cannot_run_grade_no_sample(local, task, cause):
    report, statuses = graded(local, task, RIGHT, WRONG, UNFINISHED)
    assert statuses == ["ungraded"] * 3
    assert cause in report.broken_tasks["t"]


CANNOT_FAIL = [
    "print(add(1, 2))",
    "print(add(1, 2) + 1)",
    "add(1, 2)",
    "assert (add(2, 3) == 5, 'the sum')",
    "assert (abs(add(2, 3) - 5) < 1e-6, 'the sum')",
    f"try:\n    {SOUND}\nexcept AssertionError:\n    pass",
    f"def one():\n    {SOUND}\ntry:\n    one()\nexcept Exception as error:\n    print(error)",
    "assert add(2, 3) == 5 or 5",
    "assert Solution().add(2, 3) == 5 or 5",
    "def test_it():\n    return abs(add(2, 3) - 5) < 1e-6",
    "import contextlib\nwith contextlib.suppress(AssertionError):\n    assert len(str(add(2, 3) * 2)) == 3",
    "assert (n == 1 for n in range(add(2, 3)))",
    f"{RIGHT}\n{SOUND}",
    in_a_suite("add(1, 2) == 3"),
    "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): self.assertTrue((add(2, 3), 5))",
]


@pytest.mark.parametrize("test", CANNOT_FAIL)
def test_tests_that_cannot_fail_pass_no_sample(local, test):
    wrong = f"{WRONG}\nclass Solution:\n    add = staticmethod(add)"
    report, statuses = graded(local, {"test": test}, wrong, UNFINISHED, judge="strict")
    assert statuses == ["ungraded"] * 2
    assert "cannot fail" in report.broken_tasks["t"]


def test_a_check_that_cannot_fail_is_found_beside_its_prompts_helpers(local):
    prompt = f"def twice(n): return 2 * n\n{ADD['prompt']}"
    test = "def check(candidate):\n    assert candidate(1, 1) == twice(1) or twice(1) == 2"
    task = ADD | {"task_id": "t", "prompt": prompt, "test": test}
    assert graded(local, task, "    return 0")[1] == ["ungraded"]


THE_SAMPLES_FAULT = [
    (in_a_suite("assert load('math').pi"), "def load(name): return __import__(name)", "from importlib import import_module\nload = lambda name: import_module('absent')"),
    (in_a_suite("assert __import__(name()).pi"), "def name(): return 'math'", "def name(): return 'absent'"),
    (f"import json\n{SOUND}", RIGHT, f"{RIGHT}\nimport sys\nsys.modules['json'] = None"),
    ("assert len(f()) == 1", "def f(): return [0]", "def f(): pass"),
    ("f('out')\nassert open('out').read() == 'x'", "def f(path): open(path, 'w').write('x')", "def f(path): pass"),
    ("assert f.cache_info().hits == 0", "import functools\n@functools.cache\ndef f(): pass", "def f(): pass"),
    ("assert eval('f()') == 1", "def f(): return 1", "def g(): return 1"),
    ("assert open('out').read() == 'x'", "open('out', 'w').write('x')", "x = 1"),
    (in_a_suite("save('out')", "assert open('out').read()"), "def save(path): open(path, 'w').write('x')", "def save(path): pass"),
    ("from unittest.mock import patch\n@patch('solution._one')\ndef test_it(one): assert f() is one()", "def _one(): pass\ndef f(): return _one()", "def f(): pass"),
    ("assert hasattr(A, 'run')", "class A: run = 1", "class A: pass"),
    ("assert x is not None", "x = 3", "x = None"),
    ("assert len(f()) > 0", "def f(): return [1]", "def f(): return []"),
    ("for x in f(): assert x > 0", "def f(): return [1]", "def f(): return [0]"),
    ("assert f() is None", "def f(): pass", "def f(): return 1"),
    ("assert f() is not None", "def f(): return 1", "def f(): pass"),
    ("assert Find(1)", "def Find(n): return True", "def Find(n): return False"),
    (f"bad = 0\ntry:\n    {SOUND}\nexcept AssertionError:\n    bad += 1\nprint(bad)\nassert not bad", RIGHT, WRONG),
]  # fmt: skip


@pytest.mark.parametrize(("test", "right", "wrong"), THE_SAMPLES_FAULT)
def test_a_wrong_sample_cannot_blame_its_task(local, test, right, wrong):
    # Apart, since a sample that passes would vouch for the task.
    assert graded(local, {"test": test}, wrong)[1] in (["runtime_error"], ["wrong_answer"])
    assert graded(local, {"test": test}, right)[1] == ["passed"]


def test_a_prompts_helper_that_checks_is_not_stubbed(local):
    task = {"prompt": "def same(a, b):\n    assert a == b", "test": "same(add(1, 2), 3)"}
    assert graded(local, task, RIGHT)[1] == ["passed"]


def test_a_task_that_cannot_fail_is_found_whatever_its_samples_do(local):
    assert graded(local, {"test": "print(add(2, 2))"}, "def add(a, b): 1 / 0")[1] == ["ungraded"]


def test_a_sample_that_passes_shows_that_the_others_failed_by_themselves(local):
    task = {"test": "assert open('out').read() == x"}
    report, statuses = graded(local, task, "x = 'x'; open('out', 'w').write(x)", "x = 1")
    assert (statuses, report.broken_tasks) == (["passed", "runtime_error"], None)
    assert report.statuses == {"passed": 2, "runtime_error": 1}
    assert report.causes[0].cause == "FileNotFoundError"


def test_one_broken_task_among_many_leaves_the_rest_graded(local):
    tasks = [{"task_id": f"{n}", "test": f"assert add({n}, 1) == {n + 1}"} for n in range(200)]
    tasks.insert(100, {"task_id": "bad", "test": f"import absent\n{in_a_suite(SOUND)}"})
    rows = [row for task in tasks for row in samples(RIGHT, UNFINISHED, task_id=task["task_id"])]
    report = local.evaluate(rows, problems=tasks)
    assert report.statuses == {"passed": 200, "compile_error": 200, "ungraded": 2}
    assert (report.metrics["pass@1"].value, report.samples.graded) == (0.5, 400)
    assert (report.complete, report.tasks.attempted, report.tasks.total) == (False, 200, 201)
    assert "The score covers 200 of 201 tasks" in report.warnings[0]
    assert [row["task_id"] for row in local.results(report.id, status="ungraded")] == ["bad"] * 2


def test_a_run_of_only_broken_tasks_fails_and_advises_no_retry(local):
    tasks = [{"task_id": "t", "test": "print(add(1, 2))"}]
    report = local.evaluate(samples(RIGHT, UNFINISHED, task_id="t"), problems=tasks)
    assert (report.state, report.statuses) == ("failed", {"ungraded": 2})
    assert "t: Its tests cannot fail" in report.error
    assert not any("retry" in warning for warning in report.warnings)
    with pytest.raises(proctor.InputError, match="tasks are broken"):
        local.retry(report.id)


def test_a_private_task_keeps_the_cause_to_itself(local):
    tasks = [{"task_id": "t", "test": f"import a_secret\n{SOUND}"}, {"task_id": "u", "test": SOUND}]
    local.add_benchmark("private", tasks, private=True)
    rows = [*samples(RIGHT, task_id="t"), *samples(RIGHT, task_id="u")]
    report = local.evaluate(rows, benchmark="private")
    assert list(report.broken_tasks) == ["t"]
    assert "a_secret" not in report.to_json() + str(list(local.results(report.id)))


def test_a_control_runs_once_and_only_in_doubt(local, monkeypatch):
    controls, real = [], Grader._run_control

    def noted(self, prepared, task, stub, judge):
        controls.append((task.task_id, stub and stub.name))
        return real(self, prepared, task, stub, judge)

    monkeypatch.setattr(Grader, "_run_control", noted)
    tasks = [{"task_id": name, "test": f"{SOUND}  # once"} for name in ("passes", "fails")]
    for copy in range(3):
        rows = [
            *samples(f"{RIGHT}  # {copy}", task_id="passes"),
            *samples(WRONG, task_id="fails"),
        ]
        local.evaluate(rows, problems=tasks)
    assert controls == [("passes", "RETURNS_NONE")]


def checked(checker, expected="2 3", **fields):
    return {"cases": [{"stdin": "5", "stdout": expected}] * 2, "checker": checker, **fields}


def test_an_answer_that_breaks_the_checker_is_wrong(local):
    hangs_up = SUMS.replace(":\n", ":\n    'die' in output and __import__('os').abort()\n")
    programs = ["print('9' * 5000)", "print('two three')", "print('die')"]
    assert graded(local, checked(hangs_up), *programs)[1] == ["wrong_answer"] * 3


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (checked(SUMS, expected="five"), "fails on the expected output: ValueError"),
        (checked(SUMS, expected="4"), "refuses the expected output"),
        (checked("def check(a, b, c): pass"), "should return True or False, not None"),
        (checked("def check(a, b, c): return 'wrong'"), "should return True or False"),
        (checked("def check(a, b, c): exit(0)"), "exited with status 0"),
        (checked("def check(a, b, c): return b == b"), "cannot fail"),
    ],
)
def test_a_checker_that_cannot_judge_is_a_fault_of_the_task(local, task, cause):
    report, statuses = graded(local, task, "print('one')")
    assert statuses == ["ungraded"]
    assert cause in report.broken_tasks["t"]


def test_a_checker_needs_no_expected_output_if_a_sample_passes(local):
    statuses = graded(local, checked(SUMS, expected=""), "print(5)", "print('five')")[1]
    assert statuses == ["passed", "wrong_answer"]


def test_a_checker_has_memory_of_its_own(local):
    task = checked(f"room = bytearray(200 << 20)\n{SUMS}", memory=64)
    assert graded(local, task, "print(5)", "bytearray(200 << 20)")[1] == [
        "passed",
        "resource_limit",
    ]


@pytest.mark.parametrize(
    ("language", "right", "test", "cause"),
    [
        ("javascript", "const add = (a, b) => a + b;", "const { expect } = require('chai');\nexpect(add(1, 2)).to.equal(3);", "chai"),
        ("javascript", "const add = (a, b) => a + b;", "const assert = require('assert');\ntry { assert.equal(add(1, 2), 3); } catch (error) {}", "cannot fail"),
        ("cpp", "int add(int a, int b) { return a + b; }", "#include <gtest/gtest.h>\nint main() { EXPECT_EQ(add(1, 2), 3); }", "gtest"),
        ("cpp", "int add(int a, int b) { return a + b; }", "#include <cstdio>\nint main() { printf(\"%d\", add(1, 2)); }", "cannot fail"),
    ],
)  # fmt: skip
@pytest.mark.thorough
def test_tasks_in_other_languages_are_blamed_alike(local, language, right, test, cause):
    need_image(language)
    report, statuses = graded(local, {"language": language, "test": test}, right)
    assert statuses == ["ungraded"]
    assert cause in report.broken_tasks["t"]
