import proctor
from tests.contests.conftest import function_task, statuses, stdin_task

SUMS_TO = "def check(stdin, expected, output):\n    print('noise')\n    return sum(map(int, output.split())) == int(stdin) == int(expected)"


def test_a_checker_takes_any_right_answer(grade):
    task = stdin_task(*((f"{n}\r\n", f"{n}") for n in range(2, 8)), checker=SUMS_TO)
    programs = [
        "print(1, int(input()) - 1)",
        "print(1, 2)",
        "n = int(input())\nprint(n, 0 // (n - 4))",
    ]
    rows = grade(task, *programs, stop_early=False)
    assert [(row["status"], row["tests_passed"]) for row in rows] == [
        ("passed", 6),
        ("wrong_answer", 1),
        ("runtime_error", 5),
    ]


def test_a_functions_checker_is_given_json(grade):
    checker = "import json\ndef check(args, expected, output): return sorted(json.loads(output)) == json.loads(expected) == json.loads(args)"
    task = function_task(([1, 2], [1, 2]), checker=checker)
    rows = grade(task, "def f(a, b): return b, a", "def f(a, b): return a, a")
    assert statuses(rows) == ["passed", "wrong_answer"]


def test_a_checker_is_jailed(tmp_path):
    canary = tmp_path / "canary"
    checker = f"def check(a, b, c): return bool(open({str(canary)!r}, 'w'))"
    report = proctor.evaluate(
        [{"task_id": "t", "completion": "print(1)"}],
        problems=[stdin_task(("", ""), checker=checker)],
    )
    assert "PermissionError" in report.error
    assert not canary.exists()
