import json

import pytest

import proctor
from proctor.service.local import Local
from proctor.settings import Settings
from tests.contests.conftest import function_task, livecodebench_row, stdin_task
from tests.languages.conftest import need_image
from tests.support import ADD, RIGHT, WRONG, lines, samples

pytestmark = pytest.mark.thorough

CODE = """def share(n):
    return 6 // n

def f(n):
    print("given", n)
    return share(n)
"""
TRACEBACK = """Traceback (most recent call last):
  File "solution.py", line 6, in f
    return share(n)
  File "solution.py", line 2, in share
    return 6 // n
ZeroDivisionError: """
PAIRS = ((1, 6), (0, 0), (2, 99), (3, 2))
TESTS = {
    "asserts": {"test": [f"assert f({n}) == {m}" for n, m in PAIRS]},
    "pytest": {"test": "".join(f"def test_{n}(): assert f({n}) == {m}\n" for n, m in PAIRS)},
    "unittest": {"test": "import unittest\nclass T(unittest.TestCase):\n" + "".join(f"    def test_{place}(self): self.assertEqual(f({n}), {m})\n" for place, (n, m) in enumerate(PAIRS))},
    "function cases": function_task(*(([n], m) for n, m in PAIRS)),
}  # fmt: skip


@pytest.fixture
def client(server):
    with proctor.Client(server.url) as client:
        yield client


@pytest.mark.parametrize("judge", ["standard", "strict"])
@pytest.mark.parametrize("kind", TESTS)
def test_a_row_has_each_test_the_traceback_and_the_output(client, kind, judge):
    given = [{"code": code, **TESTS[kind]} for code in (CODE, "def f(:\n")]
    row, broken = client.grade(given, feedback=True, judge=judge)
    assert [test["passed"] for test in row["tests"]] == [True, False, False, True]
    assert len({test["name"] for test in row["tests"]}) == 4
    assert "ZeroDivisionError" in row["tests"][1]["message"]
    assert all(number in row["tests"][2]["message"] for number in ("99", "3"))
    assert row["traceback"].startswith(TRACEBACK)
    assert row["output"].startswith("given 1\ngiven 0\n")
    assert "def f(:\nSyntaxError" in broken["traceback"]
    plain = client.grade(given, judge=judge)
    for without, one in zip(plain, (row, broken), strict=True):
        assert without.keys() == one.keys() - {"tests", "traceback", "output"}
        assert (without["detail"], without["tests_passed"]) == (one["detail"], one["tests_passed"])


def test_a_program_of_standard_input_has_them_for_its_first_failure(client):
    task = stdin_task(*((f"{n}", f"given {n}\n{m}") for n, m in PAIRS))
    (row,) = client.grade([task | {"code": f"{CODE}print(f(int(input())))"}], feedback=True)
    assert [test["passed"] for test in row["tests"]] == [True, False, False, True]
    assert "return 6 // n" in row["traceback"]
    assert row["output"] == "given 0\n"


def test_it_is_bounded_and_outlasts_a_timeout(client):
    tests = [f"assert f() == {n}" for n in range(60)]
    shouts = "def f():\n    print('x' * 10_000_000)\n    raise KeyError('y' * 100_000)"
    endless = "print('begun')\nfor _ in iter(int, 1): pass"
    given = [{"code": shouts, "test": tests[:3]}, {"code": "def f(): pass", "test": tests}]
    given += [{"code": code, "test": "assert f()"} for code in (endless, "")]
    loud, many, stopped, empty = client.grade(given, feedback=True, timeout=1)
    assert loud["output"] == "x" * 4000
    assert len(json.dumps([loud["tests"], loud["traceback"]])) < 6000
    assert [bool(test["message"]) for test in many["tests"]] == [True] * 50 + [False] * 10
    assert (stopped["status"], stopped["output"]) == ("timeout", "begun\n")
    assert (empty["tests"][0]["passed"], empty["traceback"], empty["output"]) == (False, "", "")


def test_a_compilers_errors_are_the_traceback(stack):
    need_image("cpp")
    stack.serve()
    code = "int main() { first_unknown(); second_unknown(); }"
    given = [stdin_task(("", "")), {"test": "#include <cassert>\nint main() { assert(f()); }"}]
    given = [given[0] | {"code": code}, given[1] | {"code": code.replace("main", "f")}]
    with proctor.Client(stack.url) as client:
        rows = client.grade([one | {"language": "cpp"} for one in given], feedback=True)
    assert all("second_unknown" in row["traceback"] for row in rows)


def test_private_tests_stay_private():
    tells = "def f(n):\n    print(n)\n    raise KeyError(n)"
    reads_ahead = """
class Solution:
    def f(self, n):
        unread = sys._getframe(1).f_locals["calls"].peek(99)
        print(unread)
        raise ValueError(unread)
"""
    with Local(Settings.load()) as local:

        def row_for(code, **where):
            report = local.evaluate(samples(code, task_id="t"), feedback=True, **where)
            (row,) = local.results(report.id)
            assert "31337" not in json.dumps(row | {"seconds": 0})
            return row

        for test in (
            ["assert f(31337)"] * 2,
            "def test_31337(): assert f(31337)\ndef test_b(): assert f(1)",
        ):
            local.add_benchmark("s", [{"task_id": "t", "test": test}], private=True, replace=True)
            hidden = row_for(tells, benchmark="s")["tests"]
            assert hidden == [{"name": f"Test {n}", "passed": False, "message": ""} for n in (1, 2)]
        pairs = (("1", "1"), ("31337", "2"))
        echoed = row_for(
            "n = input()\nprint(n)\nassert n == '1', n", problems=[livecodebench_row("t", *pairs)]
        )
        assert [test["passed"] for test in echoed["tests"]] == [True, False]
        peeked = row_for(reads_ahead, problems=[livecodebench_row("t", *pairs, function="f")])
        assert peeked["traceback"].endswith("ValueError: b''")


def test_results_by_task_have_the_pass_rate_and_one_passing_sample(server, client, tmp_path):
    chat = f"Here:\n```python\ndef add(a, b):\n{RIGHT}```"
    tasks = [ADD | {"task_id": name} for name in "abc"]
    tasks[2]["test"] = "import absent\n" + ADD["test"]
    rows = samples(WRONG, chat, RIGHT, WRONG, task_id="a") + samples(WRONG, task_id="b")
    run = client.evaluate(rows + samples(RIGHT, task_id="c"), problems=tasks)
    a, b, c = client.results_by_task(run.id)
    assert (a["task_id"], a["samples"], a["pass_rate"], a["completion"]) == ("a", 4, 0.5, chat)
    assert f"def add(a, b):\n{RIGHT}" in a["code"]
    assert "```" not in a["code"]
    assert (b["pass_rate"], b["completion"], c["pass_rate"], c["graded"]) == (0, None, None, 0)
    printed = server.proctor("runs", "results", run.id, "--by-task", check=True).stdout
    assert printed == lines([a, b, c])
