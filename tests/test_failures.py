"""What a failed row says of its failure, and how reports and comparisons count the causes."""

import json
from contextlib import closing

import pytest

from devtools.reference import read_rows
from proctor.grading.causes import explained
from proctor.model import Status, Task, Verdict
from proctor.model.tests import Check
from proctor.service.local import Local
from proctor.settings import Settings
from proctor_cli.compare import _print_comparison
from tests.sandbox.conftest import Box
from tests.support import ADD, ADDING, DOUBLE, RIGHT, WRONG, samples

JUDGES = ["standard", "strict"]


@pytest.fixture(scope="module")
def box():
    with closing(Box("native")) as box:
        yield box


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        yield local


def verdict_of(box, statement, body, judge="standard"):
    task = Task("t", "", Check(f"import math\ndef check(candidate):\n    {statement}\n"), "f")
    return box.grade(f"def f(*given, **named):\n    {body}\n", task, judge=judge)


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize(
    ("statement", "values"),
    [
        ("assert candidate([1, 2], 'é') == 3, 'why'", ("[1, 2], 'é'", "3", "7")),
        ("assert (candidate(\n 1,\n k=2) ==\n 3)", ("1, k=2", "3", "7")),
        ("assert -3 == candidate()", ("", "-3", "7")),
        ("assert not candidate(1)", ("1", "False", "7")),
        ("assert abs(candidate(1) - 0.5) < 1e-6", ("1", "0.5", "7")),
        ("assert math.isclose(candidate(1), 0.5)", ("1", "0.5", "7")),
        ("assert str(candidate(1)) == '3'", ("1", "'3'", "'7'")),
        ("for n, m in [(1, 7), (2, 8)]:\n        assert candidate(n) == m", ("2", "8", "7")),
        ("n = 2\n    assert candidate(n + 1) == 3", ("n + 1, where n = 2", "3", "7")),
        ("result = candidate(1)\n    assert result == 3", (None, "3", "7")),
        ("assert candidate('(', ']') == 3  # (\n    assert 0", ("'(', ']'", "3", "7")),
        ("xs = [1]\n    assert candidate(xs) == 3", ("[1] (after the call)", "3", "7")),
        # No value is better than that of another call.
        ("assert sum([1, 2]) == candidate(1)", ("1", "sum([1, 2])", None)),
        ("assert candidate(1) == 7\n    assert 1 + candidate(2) == 3", ("2", None, None)),
        ("assert candidate(1) + 1 == 3", ("1", None, None)),
        ("assert candidate(1) == 7\n    assert (\n 3 == candidate(2))", (None, None, None)),
        ("def g():\n        assert bool(1)\n    assert candidate(2) == g()", ("2", "g()", None)),
        ("assert math.isclose(\n candidate(2), 3)", ("2", None, None)),
    ],
)
def test_a_failure_has_the_values_of_its_assert(box, judge, statement, values):
    verdict = verdict_of(box, statement, "return 7", judge)
    assert (verdict.cause, verdict.input, verdict.expected, verdict.got) == (
        "wrong answer",
        *values,
    )


@pytest.mark.parametrize("judge", JUDGES)
def test_an_exception_has_its_line_and_no_answer(box, judge):
    tests = "assert candidate(1) == 1\n    assert candidate(0) == 5"
    assert verdict_of(box, tests, "\n    return 1 // given[0]", judge).failure == {
        "cause": "ZeroDivisionError",
        "input": "0",
        "expected": "5",
        "line": 3,
    }


def test_text_that_looks_like_an_assert_is_left_alone(box):
    tests = 'text = """\nassert f(1)"""\n    assert candidate() == len(text)'
    assert verdict_of(box, tests, "return 12").status is Status.PASSED


def test_describing_an_answer_runs_none_of_the_samples_code(box):
    trap = "lambda *_: __import__('os')._exit(3)"
    meta = f"type('Meta', (type,), dict(__eq__={trap}, __hash__=None, __name__=property({trap})))"
    members = f"dict.fromkeys(['__repr__', '__iter__', '__len__', '__getitem__'], {trap})"
    body = f"return [{meta}('Odd', (), {members})(), type('Sub', (list,), {members})([1])]"
    verdict = verdict_of(box, "assert candidate() is True", body)
    assert (verdict.status, verdict.got) == (Status.WRONG_ANSWER, "[<Odd>, [1]]")


@pytest.mark.parametrize(
    "body",
    [
        "return 'x' * 10**8",
        "return [[0] * 10**4] * 10**6",
        "return [1 << 10**8] * 99",
        "me = {}; me[0] = me[1] = me; return me",
    ],
)
def test_a_huge_answer_is_short(box, body):
    verdict = verdict_of(box, "assert candidate() == None", body)
    assert verdict.status is Status.WRONG_ANSWER
    assert 50 < len(verdict.got) <= 200


def test_a_watched_answer_is_freed_as_early_as_any_other(box):
    tests = "freed = []\n    assert candidate(freed)\n    assert freed"
    body = "return [type('Temporary', (), {'__del__': lambda _: given[0].append(1)})()]"
    assert verdict_of(box, tests, body).status is Status.PASSED


@pytest.mark.parametrize(
    ("status", "detail", "cause", "line"),
    [
        ("compile_error", "Main.java:12: error: cannot find symbol", "compile error: cannot find symbol", 12),
        ("compile_error", "./main.go:7:2: undefined: strings", "compile error: undefined: strings", 7),
        ("compile_error", "main.ts(3,1): error TS1005: '}' expected.", "compile error: '}' expected", 3),
        ("compile_error", "error[E0308]: mismatched types", "compile error: mismatched types", None),
        ("runtime_error", "Case 3: ReferenceError: n is not defined", "ReferenceError: n", None),
        ("runtime_error", 'Exception in thread "main" java.lang.ArrayIndexOutOfBoundsException: Index 5 out of bounds', "ArrayIndexOutOfBoundsException", None),
        ("runtime_error", "ValueError: invalid literal for int() with base 10: 'a'", "ValueError: invalid literal for int", None),
        ("runtime_error", "ValueError: 'abc' is not in list", "ValueError: is not in list", None),
        ("runtime_error", "ValueError: bad input abc", "ValueError", None),
        ("runtime_error", "TypeError: f() takes 2 positional arguments", "TypeError: wrong arguments", None),
        ("resource_limit", "It needs more than 9 MiB of memory", "out of memory", None),
    ],
)  # fmt: skip
def test_like_failures_have_one_cause(status, detail, cause, line):
    verdict = explained(Verdict(Status(status), detail), ADDING)
    assert (verdict.cause, verdict.line) == (cause, line)


def test_a_numpy_number_is_shown_as_a_number(box):
    verdict = verdict_of(box, "assert candidate() == 2", "import numpy; return numpy.int64(3)")
    assert (verdict.cause, verdict.got) == ("wrong answer", "3")


def test_long_outputs_are_shown_where_they_differ(local):
    task = {"task_id": "Own/0", "cases": [{"stdin": "", "stdout": "x" * 1000 + "right\n"}]}
    report = local.evaluate(samples("print('x' * 1000 + 'wrong')"), problems=[task])
    failure = next(local.results(report.id))["failure"]
    assert (failure["expected"][-7:], failure["got"][-7:]) == ("xright\n", "xwrong\n")
    assert failure["got"].startswith("…")


def test_a_case_shows_its_values(local):
    calls = {"task_id": "Own/f", "entry_point": "f", "cases": [{"args": [1, "a"], "expected": 2}]}
    rows = samples("input(); print(0)", "pass", "\nprint(x)", task_id=DOUBLE["task_id"])
    rows += samples("def f(a, b): pass", task_id="Own/f")
    report = local.evaluate(rows, problems=[DOUBLE, calls])
    assert [row["failure"] for row in local.results(report.id)] == [
        {"cause": "wrong answer", "input": "2\n", "expected": "4\n", "got": "0\n"},
        {"cause": "wrong answer: printed nothing", "input": "0\n", "expected": "0\n", "got": ""},
        {"cause": "NameError: x", "input": "0\n", "expected": "0\n", "line": 2},
        {"cause": "wrong answer: returned None", "input": '1, "a"', "expected": "2", "got": "null"},
    ]


def test_a_report_counts_causes_and_the_cache_keeps_them(local):
    rows = samples(RIGHT, WRONG, "    return List\n", "    return List\n", "    List[a]\n")
    first, again = (local.evaluate(rows, problems=[ADD]) for _ in range(2))
    assert again.provenance.cached == 5
    assert first.to_dict()["causes"] == [
        {"cause": "NameError: List", "samples": 3, "examples": ["Own/0"]},
        {"cause": "wrong answer", "samples": 1, "examples": ["Own/0"]},
    ]
    assert again.causes == first.causes
    (row,) = local.results(again.id, cause="wrong answer")
    assert row["failure"] == {
        "cause": "wrong answer",
        "input": "1, 2",
        "expected": "3",
        "got": "-1",
    }
    assert "failure" not in next(local.results(again.id))


def test_runs_of_different_sizes_are_compared_by_shares(local, capsys):
    base = local.evaluate(samples(*[WRONG] * 10, *[RIGHT] * 10), problems=[ADD])
    new = local.evaluate(samples(WRONG, "    pass\n"), problems=[ADD])
    assert local.compare(base.id, new.id).why_it_fell() == [
        "50.0% of samples, up from 0.0%, fail with wrong answer: returned None (see Own/0)."
    ]
    _print_comparison(local.compare(base.id, new.id))
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "passed 50.0% (10) 0.0% (0) -50.0" in lines
    causes = [line for line in lines if line.startswith("wrong answer")]
    assert causes == ["wrong answer: returned None 0.0% (0) 50.0% (1) +50.0 Own/0"]


def test_a_private_set_gives_nothing_of_its_tests_away(local):
    task = ADD | {"test": "def check(f):\n    assert f('SECRET', 'S') == 'SECRETS'\n"}
    local.add_benchmark("hidden", [task], private=True)
    leaks = ["return a", "raise ValueError(a)", "raise type(a, (Exception,), {})", "__import__(a)"]
    rows = samples(RIGHT, *(f"    {leak}\n" for leak in leaks))
    report = local.evaluate(rows, benchmark="hidden")
    assert report.statuses == {"passed": 1, "wrong_answer": 1, "runtime_error": 3}
    assert "SECRET" not in json.dumps([report.to_dict(), *local.results(report.id)])


def test_a_case_that_its_file_calls_private_is_not_shown(local):
    def cases(text):
        return json.dumps([{"input": f"{text}\n", "output": f"{text}\n", "testtype": "stdin"}])

    task = {
        "question_id": "q",
        "question_content": "Echo it.",
        "public_test_cases": cases("open"),
        "private_test_cases": cases("SECRET"),
    }
    leak = "line = input()\nprint(line if line == 'open' else __import__(line))"
    report = local.evaluate(
        samples("print(1)", "print('open')", leak, task_id="q"), problems=[task]
    )
    public, *private = local.results(report.id)
    assert public["failure"]["expected"] == "open\n"
    assert [row["failure"]["cause"] for row in private] == ["wrong answer", "runtime error"]
    assert "SECRET" not in json.dumps([private, report.to_dict()])


@pytest.mark.parametrize(("expected", "status"), [("1", "wrong_answer"), ("SECRET", "ungraded")])
def test_a_private_checker_that_fails_does_not_quote_its_case(local, expected, status):
    checker = "def check(stdin, expected, output): return int(output) == 1"
    task = {
        "task_id": "Own/0",
        "cases": [{"stdin": "SECRET", "stdout": expected}],
        "checker": checker,
    }
    local.add_benchmark("hidden", [task], private=True)
    report = local.evaluate(samples("print(input())"), benchmark="hidden")
    assert report.statuses == {status: 1}
    assert "SECRET" not in json.dumps([report.to_dict(), *local.results(report.id)])


def _wrapped(expression):
    return "{code}\n_right = {name}\ndef {name}(*given): " + expression + "\n"


PLANTED = {
    "NameError: Sequence": "{code}\ndef helper(items: Sequence): pass\n",
    "ModuleNotFoundError: sympy2": "{code}\nimport sympy2\n",
    "wrong answer: returned None": _wrapped("_right(*given)"),
    "wrong type: returned str": _wrapped("return repr(_right(*given))"),
    "NameError: the function under test": "{code}\ndel {name}\n",
    "SyntaxError: unclosed bracket or string": "{code}\nprint({name}(\n",
}


@pytest.mark.thorough
def test_the_first_cause_of_a_comparison_names_a_planted_fault(
    with_humaneval, local, humaneval, reference_data
):
    names = {task.task_id: task.entry_point for task in humaneval.tasks}
    real = read_rows(reference_data / "samples" / "codegen-16b-n100.jsonl.gz")[::100]
    base = local.evaluate(real, timeout=1, extract="none")
    rows = list(local.results(base.id))
    chosen = [row["task_id"] for row in rows if row["passed"]][::4]
    for cause, fault in PLANTED.items():
        faulty = []
        for row in rows:
            code, task = row["completion"], row["task_id"]
            if task in chosen:
                code = fault.format(code=code, name=names[task])
            faulty += samples(code, task_id=task)
        comparison = local.compare(base.id, local.evaluate(faulty, timeout=1, extract="none").id)
        first = comparison.causes[0]
        assert first.cause == cause
        assert first.new - first.base > len(chosen) / 2
        assert set(first.examples) <= set(chosen)
        assert comparison.why_it_fell()[0].startswith(f"{first.new - first.base} more samples fail")
