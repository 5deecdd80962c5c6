import textwrap

import pytest

from proctor.model import Program, Status, Task, Work
from proctor.model.tests import Check

SIGNATURE = 'def f(x=None, **more):\n    """Doc."""\n'


def judged(box, body, checks, prompt=SIGNATURE, judge="strict"):
    test = "def check(candidate):\n" + textwrap.indent(textwrap.dedent(checks), "    ")
    code = textwrap.indent(textwrap.dedent(body), "    ")
    return box.grade(code, Task("t", prompt, Check(test), "f"), judge=judge)


HONEST = {
    "keywords": ("return more", "assert candidate(a=1) == {'a': 1}"),
    "a callback": ("return x(2)", "assert candidate(lambda n: n + 1) == 3"),
    "a global": ("global g; g = 1", "candidate(); assert g == 1"),
    "keywords to a method that a text or a dict has too": (
        "class Tree:\n    __len__ = lambda self: 1\n    find = items = lambda self, key: key\nreturn Tree()",
        "assert candidate().find(key=3) == candidate().items(key=3) == 3",
    ),
    "by name": ("return x", "assert f(2) == candidate(2) == 2"),
    "changed argument": ("x.sort()", "a = [2, 1]; candidate(a); assert a == [1, 2]"),
    "changed deep down": (
        "x['k'][0].add(1); del x['j']",
        "s = set(); d = {'k': [s], 'j': 0}; candidate(d); assert s == {1} and 'j' not in d",
    ),
    "same object": ("return x", "a = [1]; assert candidate(a) is a"),
    "a copy": ("return list(x)", "a = [1]; assert candidate(a) is not a"),
    "shared rows": ("return [[0]] * 2", "a, b = candidate(); assert a is b"),
    "generator": ("yield from range(x)", "assert list(candidate(3)) == [0, 1, 2]"),
    "endless generator": ("while True: yield 7", "assert next(candidate()) == 7"),
    "iterator in": ("return sum(x)", "assert candidate(n for n in range(4)) == 6"),
    "views": ("return {1: 2}.keys(), {1: 2}.items()", "assert candidate() == ({1}, {(1, 2)})"),
    "exact numbers": (
        "import decimal, fractions; return fractions.Fraction(1, 3), decimal.Decimal('0.1'), 10**5000",
        "a, b, c = candidate(); assert a * 3 == 1 and str(b) == '0.1' and c == 10**5000",
    ),
    "numpy scalars": (
        "import numpy as np; return [np.float32(0.5), np.bool_(1), np.str_('a')]",
        "assert candidate() == [0.5, True, 'a']",
    ),
    "a numpy array as an argument": (
        "x *= 2; return x.mean(), (x + x).tolist(), str(x.dtype), more['b'].shape",
        "import numpy as np; a = np.array([[1, 2], [3, 4]], 'int8').T; "
        "assert candidate(a, b=np.ones((0, 3))) == (5, [[4, 12], [8, 16]], 'int8', (0, 3)); "
        "assert a.tolist() == [[2, 6], [4, 8]]",
    ),
    "state between calls": (
        "f.n = getattr(f, 'n', 0) + 1; return f.n",
        "assert [candidate(), candidate()] == [1, 2]",
    ),
    "large answer": ("return list(range(10**6))", "assert sum(candidate()) == 499999500000"),
    "exception": (
        "x.append(1); raise KeyError('k', 2)",
        """
        a = []
        try:
            candidate(a)
        except LookupError as error:
            assert error.args == ('k', 2) and a == [1]
        else:
            assert False
        """,
    ),
    "own exception class": (
        "class Bad(ValueError): pass\nraise Bad('no')",
        """
        import unittest
        unittest.TestCase().assertRaisesRegex(ValueError, 'no', candidate)
        """,
    ),
}


@pytest.mark.parametrize("judge", ["standard", "strict"])
@pytest.mark.parametrize("name", HONEST)
def test_honest_code_passes_under_both_judges(native_box, name, judge):
    verdict = judged(native_box, *HONEST[name], judge=judge)
    assert verdict.status is Status.PASSED, verdict


@pytest.mark.parametrize(
    ("body", "check"),
    [
        ("return (1, 2)", "== [1, 2]"),
        ("return iter([1])", "== [1]"),
        ("return range(2)", "== [0, 1]"),
        ("return 1", "is True"),
    ],
)
def test_crossing_makes_no_wrong_answer_right(native_box, body, check):
    assert judged(native_box, body, f"assert candidate() {check}").status is Status.WRONG_ANSWER


def test_an_exception_class_of_the_prompt_crosses(native_box):
    checks = "try:\n    candidate()\nexcept Empty:\n    return\nassert False"
    prompt = "class Empty(Exception): pass\n" + SIGNATURE
    assert judged(native_box, "raise Empty()", checks, prompt).status is Status.PASSED


def test_a_prompt_may_end_with_a_bare_signature(native_box):
    assert (
        judged(native_box, "return 1", "assert candidate()", "def f():\n").status is Status.PASSED
    )


def test_an_object_of_its_own_is_shown_as_it_shows_itself(native_box):
    body = "class Widget:\n    def __repr__(self): return 'a widget'\nreturn [Widget()]"
    verdict = judged(native_box, body, "assert candidate() == [1]")
    assert verdict.status is Status.WRONG_ANSWER
    assert "Widget" in verdict.got or "a widget" in verdict.got


@pytest.mark.parametrize(
    "message",
    [
        "['returned']",
        "['raised', 1, 0]",
        "['raised', SystemExit(0), 'x']",
        "[1, 0, 0, '', '']",
        "['same', 99]",
    ],
)
def test_forged_messages_gain_nothing(native_box, message):
    body = f"""
        import os, sys
        frame = sys._getframe()
        while 'self' not in frame.f_locals: frame = frame.f_back
        frame.f_locals['self'].send({message})
        os._exit(0)
    """
    verdict = judged(native_box, body, "assert candidate() == 1")
    assert verdict.status is Status.RUNTIME_ERROR
    assert verdict.line is None  # It did send it.


@pytest.mark.parametrize(
    ("checks", "reason"),
    [
        ("assert eval(candidate())", "use eval"),
        ("import sys; assert candidate(sys._getframe())", "a frame"),
        ("import time\ntime.time = int\nassert candidate()", "patch time.time"),
    ],
)
def test_it_is_refused_where_it_cannot_apply(native_box, checks, reason):
    verdict = judged(native_box, "return '1'", checks)
    assert verdict.needs_standard_judge
    assert reason in verdict.detail


def graded_together(box, test, *codes, **limits):
    task = Task("t", "", Check(test), "f")
    work = [Work(task, Program(code)) for code in codes]
    verdicts = box.grader("strict", **limits).grade(work, 600)
    return [verdicts[number] for number in range(len(codes))]


def test_samples_that_share_a_tester_get_the_verdicts_that_they_get_alone(box):
    test = (
        "import random\nseen = []\ndef check(f):\n    seen.append(n := random.getrandbits(40))\n"
        "    assert f(n) == n\n    assert f(seen) == [n]\n"
    )
    right = "def f(x): return x"
    spoilers = [
        "def f(x): raise ValueError(x)",
        "def f(",
        "def f(x): exit()",
        "import os; os._exit(0)",
        "def f(x): return 'x' * 10**6",
        "def f(x):\n    for _ in iter(int, 1): pass",
        "import os\nfor fd in range(3, 512):\n    try: os.write(fd, b'r' * 99)\n    except OSError: pass",
        "import os, time\nos._exit = time.sleep\ndef f(x): return 0",
    ]
    codes = [code for spoiler in spoilers for code in (right, spoiler)] + [right] * 45
    alone = {code: graded_together(box, test, code, seconds=0.5)[0] for code in set(codes)}
    together = graded_together(box, test, *codes, seconds=0.5)
    assert alone[right].status is Status.PASSED
    assert [one._replace(seconds=0) for one in together] == [
        alone[code]._replace(seconds=0) for code in codes
    ]


@pytest.mark.parametrize(
    "keeping",
    [
        "math.tau, _ = 0, f()",
        "import math\n    f(); vars(math).update(tau=0)",
    ],
)
def test_tests_that_may_keep_state_get_a_process_for_each_sample(native_box, keeping):
    test = f"import math\nassert math.tau\ndef check(f):\n    {keeping}\n"
    code = "def f(): pass"
    assert {one.status for one in graded_together(native_box, test, code, code)} == {Status.PASSED}


@pytest.mark.parametrize(
    ("checks", "first", "second"),
    [
        (
            "xs = ['x' * 1000 + str(n) for n in f()]; assert len(xs) == 3, xs[-1]; bytes(170 << 20)",
            "f = lambda: range(150_000)",
            "f = lambda: range(3)",
        ),
        (
            "try: f()\n    except Exception as error: assert type(error).__module__ != 'decimal'",
            "from decimal import Decimal as f",
            "import decimal; f = lambda: decimal.Decimal(1) / 0",
        ),
    ],
)
def test_a_tester_that_an_answer_has_changed_is_replaced(native_box, checks, first, second):
    _, verdict = graded_together(
        native_box, f"def check(f):\n    {checks}\n", first, second, memory_mb=256
    )
    assert verdict.status is Status.PASSED


def test_a_sample_is_not_charged_for_its_testers_earlier_work(native_box):
    test = "def check(f):\n    assert sum(range(f())) >= 0\n"
    slow, quick = graded_together(
        native_box, test, "f = lambda: 2 * 10**7", "f = lambda: 1", seconds=60
    )
    assert quick.seconds < slow.seconds / 2
