"""A loop is called endless only on a proof. Everything runs in a sandbox."""

import ast
import random
import textwrap
from collections import Counter
from contextlib import closing

import pytest

from proctor.harnesses.in_sandbox import source_of_prover
from proctor.model import Status, Task
from proctor.model.tests import Check
from proctor.sandbox.jobs import DriverJob, Ending, Finding, StandardJob
from tests.sandbox.conftest import Box

TASK = Task("t", "", Check("def check(f):\n    assert f([3, 1, 2]) == 1\n"), "f")


@pytest.fixture(scope="module")
def box():
    with closing(Box("native")) as box:
        yield box


def as_function(body):
    return "def f(xs):\n" + textwrap.indent(body, "    ") + "\n    return 1\n"


# It tells a proof from giving up, and both from any other exception, which the real one does not.
DRIVER = """
def main(program, tests, prelude, prompt, entry_point):
    try:
        _run(program, tests, prompt, entry_point)
    except Proved as proof:
        return str(proof.line)
    except BaseException as error:
        return type(error).__name__
    return "ended"
"""


def end_of_proof(box, code, judge="standard", tests=f"{TASK.tests.source}check(f)", prompt=""):
    """The prover alone, with ample time, so that the answer does not depend on the machine."""
    options = {"prompt": prompt, "entry_point": "f" if judge == "strict" else ""}
    job = DriverJob(60, 0, source_of_prover() + DRIVER, code, tests, options=options)
    (outcome,) = box.grader().runner.run([job], 60)
    assert outcome.finding is Finding.PRODUCED, outcome
    return int(outcome.body) if outcome.body.isdigit() else outcome.body.decode()


def own_end(box, code):
    """Of the sample's own run, in those words."""
    return box.grade(code, TASK, seconds=100).error or "ended"


def is_proved(*args, **keywords):
    return isinstance(end_of_proof(*args, **keywords), int)


ENDLESS = {
    "while True: pass": 2,
    "n, odd = -7, 0\nwhile n:\n    odd += n % 2\n    n //= 10": 3,
    "while xs != [9]:\n    xs.insert(0, xs.pop())": 2,
    "import math\ndef half(n): return math.ceil(n / 2)\nn = 999\nwhile n: n = half(n)": 5,
    "for x in xs:\n    seen = {x: f'{x}'}\n    while len(set(seen)): seen = dict(seen)": 4,
    "grid = [xs, xs]\nwhile grid: grid = [row[:] for row in grid]": 3,
    "seen = {1: 2}\nfor k, v in seen.items(): v %= k\nwhile 1 in seen.keys() and sorted(seen.keys()): v -= v": 4,
    # These count as they go.
    "n = 1\nwhile n % 2 or n < 0: n += 2": 3,
    "low, high = 0, 1\nwhile low < high and 2 * low // 4 >= 0:\n    low, high = low + 1, high + 1": 3,
    "i = 0\nwhile sum(xs[i : i + 2]) < 9:\n    xs[i:] = sorted(xs[i:])\n    i += 1": 3,
    "def less(n): return n - 1\nn = 0\nwhile n != 1:\n    for k in range(abs(n), 2): pass\n    n = less(n)": 4,
}


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_an_endless_loop_is_proved_with_its_line(box, judge):
    assert {body: end_of_proof(box, as_function(body), judge) for body in ENDLESS} == ENDLESS


@pytest.mark.parametrize("judge", ["standard", "strict"])
@pytest.mark.parametrize("sandbox", ["native", "docker", "bubblewrap"])
def test_it_is_a_timeout_with_its_cause_and_line(sandbox, judge):
    with closing(Box(sandbox)) as box:
        verdict = box.grade(as_function("while xs: pass"), TASK, judge=judge, seconds=100)
    assert (verdict.status, verdict.result) == (Status.TIMEOUT, "timed out")
    assert verdict.failure == {"cause": "endless loop", "line": 2}


def test_the_prover_can_leave_nothing_for_the_sample(box):
    """Even if a program broke out of `check_safe`, as this prover stands for."""
    prover = """
import os
def endless_line(*_):
    attempts = (lambda: open("note", "w"), lambda: os.mkdir("note"), lambda: bytes(100 << 20))
    refused = 0
    for attempt in attempts:
        try:
            attempt()
        except (PermissionError, MemoryError):
            refused += 1
    return 10 + refused
"""
    job = StandardJob(100, 0, "while True: pass", "", prover=prover)
    (outcome,) = box.grader().runner.run([job], 60)
    assert (outcome.ending, outcome.status) == (Ending.ENDLESS, 13)


def test_a_slow_loop_that_ends_gets_its_whole_time(box):
    slow = as_function("n = 0\nwhile n < 3_000_000: n += 1")
    assert box.grade(slow, TASK, seconds=60).status is Status.PASSED


# Each hides a count from a careless prover: its set-up, a step, and when the loop goes on.
HIDDEN_COUNTS = [
    ("a = b = []", "a.append(0)", "len(b) < {n}"),
    ("a = b = []", "a += [0]", "len(b) < {n}"),
    ("a = [[]] * 2", "a[0] += [0]", "len(a[1]) < {n}"),
    ("a = ([],)", "a[0].append(0)", "len(a[0]) < {n}"),
    ("n = 0\ndef more(): return n < {n}", "n += 1", "more()"),
    ("n = 0\nmore = [lambda: n < {n}]", "n += 1", "more[0]()"),
    ("n = 0\ndef step():\n    nonlocal n\n    n += 1\n    return n", "pass", "step() < {n}"),
    ("global n\nn = 0\ndef more(): return n < {n}", "n += 1", "more()"),
    ("def step(seen=[]):\n    seen.append(0)\n    return len(seen)", "pass", "step() < {n}"),
    ("def step(*, seen=[]):\n    seen.append(0)\n    return len(seen)", "pass", "step() < {n}"),
    ("def step():\n    step.n = getattr(step, 'n', 0) + 1\n    return step.n", "pass", "step() < {n}"),
    ("it = iter([1] * {n})", "pass", "next(it, 0)"),
    ("it = (1 for _ in range({n}))", "pass", "next(it, 0)"),
    ("pop = ([0] + [1] * {n}).pop", "pass", "pop()"),
    ("left = set(range({n}))", "left.pop()", "left"),
    ("left = dict.fromkeys(range({n}))", "left.popitem()", "left"),
    ("class Count:\n    n = 0\n    def __iadd__(self, k):\n        Count.n += k\n        assert Count.n < {n}\n        return self\nn = Count()", "n += 1", "True"),
    ("len = lambda _, seen=[]: seen.append(0) or seen.count(0) < {n}", "pass", "len(xs)"),
    ("import builtins, itertools\nbuiltins.abs = lambda _, c=itertools.count(): next(c) < {n}", "pass", "abs(1)"),
    ("import math, itertools\nmath.floor = lambda _, c=itertools.count(): next(c) < {n}", "pass", "math.floor(1)"),
    ("text = ''", "text += 'x' * (2**31 // {n})", "True"),
    ("import time\nend = time.monotonic() + 0.01", "pass", "time.monotonic() < end"),
    ("import random", "pass", "random.random() > 1 / {n}"),
    ("import threading\ngo = [1]\nthreading.Timer(0.01, go.clear).start()", "pass", "go"),
    ("import signal\nsignal.signal(14, lambda *_: 1 / 0)\nsignal.setitimer(0, 0.01)", "pass", "True"),
    ("n = 0", "n += 1", "locals()['n'] < {n}"),
    ("n = 0", "n += 1", "[n for _ in 'a'][0] < {n}"),
    ("n = 0", "n += 1; assert f'{{n}}' != '{n}'", "True"),
    ("def ones():\n    while True: yield 1\nit, n = ones(), 0", "n += next(it)", "n < {n}"),
    ("def count():\n    for _ in range(70):\n        k = 0\n        while k < 70: k += 1", "count(); break", "True"),
    ("def twice(n):\n    while n:\n        if n < 2: return\n        twice(1); n -= 1", "twice({n}); break", "True"),
]  # fmt: skip
LOOPS = [
    "{setup}\nwhile {test}:\n    {step}",
    "{setup}\nturns = 0\nwhile True:\n    turns += 1\n    {step}\n    if not ({test}): break",
    "{setup}\nfor _ in xs:\n    flip = 0\n    while {test}:\n        flip = 1 - flip\n        {step}",
    "{setup}\ntry:\n    while True:\n        {step}\n        1 / bool({test})\nexcept Exception: pass",
]


def test_no_loop_that_ends_is_called_endless(box):
    generator = random.Random(0)
    for parts in HIDDEN_COUNTS:
        for loop in (LOOPS[0], generator.choice(LOOPS[1:])):
            setup, step, test = (part.format(n=generator.randrange(100, 400)) for part in parts)
            code = as_function(loop.format(setup=setup, step=step, test=test))
            compile(code, "ours", "exec")
            end = end_of_proof(box, code, generator.choice(["standard", "strict"]))
            assert end in ("GiveUp", own_end(box, code)), code


# Each ends when `n`, which counts up from 0, comes to about {n}.
LATE_ENDINGS = [
    "n < {n}", "n != {n}", "n - {n}", "-n > -{n}", "{n} - n", "n // {n} == 0", "(n + 1) % {n}",
    "n * n < {n}**2", "n / {n} < 1", "n + 0.5 < {n}", "abs(n - {n})", "n < {n} + 0.5", "3 * n < 2 * n + {n}",
    "min(n, {n}) == n", "n not in [{n}]", "n not in {{{n}}}", "n not in range({n}, {n} + 1)", "(n,) < ({n},)",
    "sorted([n, {n}])[0] != {n}", "str(n) != '{n}'", "f'{{n}}' != '{n}'", "'%d' % n != '{n}'", "not n & {n} == {n}",
    "not isinstance(n, int) or n < {n}", "range({n})[n:]",
    "('x' * {n})[n : n + 1]", "('x' * {n})[-n - 1 : -n or None]", "'xx'[: {n} - n]", "not 'xx'[{n} - n :]",
    "first_of(n, {n})", "not first_of({n}, n)", "{{{n}: 0}}.get(n, 1)",
]  # fmt: skip
FIRST_OF = "def first_of(start, stop):\n    for _ in range(start, stop): return True\n"
COUNTING = [
    "n = 0\nwhile {test}: n += 1",
    "n = turns = 0\nwhile True:\n    turns += n\n    if not ({test}): break\n    n = n + 1",
    "n = 0\ndef more(): return {test}\nwhile more(): n += 1",
    "global n\nn = 0\nwhile {test}:\n    n, odd = n + 1, n % 2",
]


def test_no_loop_that_counts_to_its_end_is_called_endless(box):
    generator = random.Random(0)
    for test in LATE_ENDINGS:
        # Far past the turn at which the prover tries counters.
        loop = generator.choice(COUNTING).format(
            test=test.format(n=generator.randrange(20_000, 40_000))
        )
        code = FIRST_OF + as_function(loop)
        assert box.grade(code, TASK, seconds=100).status is Status.PASSED, code
        end = end_of_proof(box, code, generator.choice(["standard", "strict"]))
        # `%d` refuses a counter that stands for many numbers, which is as good as giving up.
        assert end in ("ended", "TypeError" if "%d" in code else "GiveUp"), code


@pytest.mark.parametrize(
    "body",
    [
        # Its step is not what it was in the round before.
        "n = k = 1\nwhile n < 10**9:\n    k += 1\n    n += k",
        "n, box = 0, [0]\nwhile box[0] < 30_000:\n    n += 1\n    box[0] = n",
        # It fills its memory, or outgrows a float or an index.
        "n = 1\nwhile n:\n    n += 1\n    xs.append(n)",
        "n, total = 1, 0.0\nwhile n:\n    n += 10**303\n    total += n",
        "n = 9\nwhile n:\n    n += 10**14\n    xs.insert(n, 0)\n    xs.pop()",
    ],
)
def test_counting_hides_no_other_end(box, body):
    # `insert` refuses a counter that stands for many numbers, which is as good as giving up.
    assert end_of_proof(box, as_function(body)) == ("TypeError" if "insert" in body else "GiveUp")


def test_the_provers_modules_share_no_name():
    statements = ast.parse(source_of_prover()).body
    names = [getattr(one, "name", None) for one in statements]
    names += [ast.unparse(one.targets[0]) for one in statements if isinstance(one, ast.Assign)]
    assert max(Counter(filter(None, names)).values()) == 1


SPIN = "\n    while True: pass"
# Under the strict judge each ends before its loop: the program, its tests, and the prompt.
ONLY_IN_ONE_PROCESS = [
    ("kept = []\ndef f(xs):\n    kept.append(xs)\n    while len(kept) > 1 and kept[0]: pass", "xs = []\nf(xs)\nxs.append(1)\nf([])", ""),
    ("def f(xs):\n    if xs: return xs.pop().append(len)" + SPIN, "f([[]])\nf([])", ""),
    ("def f(xs):\n    if xs: return ['x' * 900] * 30_000" + SPIN, "f([1])\nf([])", ""),
    ("def f(xs):\n    if xs:\n        for _ in range(160): xs = [xs]\n        return xs" + SPIN, "f([1])\nf([])", ""),
    ("kept = []\ndef f(xs):\n    if not kept:\n        kept.append(xs)\n        next(iter([]))\n    while kept[0]: pass", "a = []\nlist(map(f, [a]))\na.append(1)\nf([])", ""),
    ("def f(n):\n    while n == 3: pass", "d, n = dict.fromkeys(range(4)), 0\nd.pop(0)\nfor k in d:\n    f(d)\n    n += 1\nf(n)", ""),
    ("def f(d):\n    d.pop(0)" + SPIN, "f({0: 0})", ""),
    ("def f(xs):\n    if xs:\n        d = {0: 0, 1: 1}\n        d.pop(0)\n        return d" + SPIN, "f(1)\nf(0)", ""),
    ("def f(xs):\n    if xs: return" + SPIN, "from collections import Counter as C\nc = C('ab')\nc -= C('a')\nf(dict.copy(c))\nf(0)", ""),
    ("big = 1 << 800_000\ndef f(xs):\n    if xs: return big" + SPIN, "kept = [f(1) for _ in range(20_000)]\nf(0)", ""),
    ("def f(xs):" + SPIN, "assert abs(1)\nf([])", "def abs(x): return 0"),
]  # fmt: skip


@pytest.mark.parametrize(("code", "tests", "prompt"), ONLY_IN_ONE_PROCESS)
def test_a_loop_that_the_strict_judge_never_reaches_is_not_proved(box, code, tests, prompt):
    assert is_proved(box, code, "standard", tests)
    end = end_of_proof(box, code, "strict", tests, prompt)
    assert end == ("AssertionError" if prompt else "GiveUp")


@pytest.mark.parametrize(
    "body",
    [
        # Its garbage may fill its memory.
        "while True:\n    ring = [0]\n    ring[0] = ring\n    ring = None",
        "ring = [0]\nring[0] = ring\nring = None\nk = 0\nwhile k < 99: k += 1" + SPIN,
        *(
            f"c, r = 0, []\n{held}\nwhile True:\n    if c < 64: c += 1\n    else:\n{textwrap.indent(turn, ' ' * 8)}"
            for held, turn in (
                ("root = r", "r += [r]\nr = []"),
                ("r = [[] for _ in range(9)]\nroot = r[:]", "r[0] += [r[0]]\nr = r[1:] + [[]]"),
                ("", "r = []\nr.append(r)\ndef keep(a=r): pass\nr = None"),
                ("", "r = [0]\nr.append(await x for x in r)\nr = None"),
                ("", "r = [0]\nr.append(y for x in r async for y in x)\nr = None"),
                ("", "r = [0]\nr.append(x for x in r)\nnext(r[1])\nr = None"),
            )
        ),
        # A chain grows behind it, from a root that it never names.
        "root = node = []\nwhile True:\n    node.append([])\n    node = node[0]",
        "root = node = {}\nwhile xs: node = node.setdefault(xs[0], {})",
        "root = node = []\nn = 1\nwhile n:\n    n += 1\n    node.append(([],))\n    node = node[0][0]",
        "queue = [[] for _ in range(99)]\nroot = queue[-1]\nwhile True:\n    queue.append([])\n    queue.pop(0).append(queue[-1])",
        # It would pass one entry into a loop off as another.
        "global __entry_0" + SPIN,
        # A decorator makes `def` an assignment, so `n` is not only added to.
        "n = c = 0\nwhile True:\n    n += 0.5\n    @(lambda g: 10**400 if c == 64 else 0)\n    def n(): pass\n    c = min(c + 1, 64)",
        # The rest depend on addresses, or on how the compiler treats constants.
        "if str(f)[-2] == '0': return" + SPIN,
        "texts = ['%s']\ntexts[0] %= f" + SPIN,
        "sets = [set()]\nsets[0] |= {f: 0}.keys()" + SPIN,
        "text = '%s'\ntext %= f" + SPIN,
        "order = list({f: 0, 1: 0}.keys() - [f])" + SPIN,
        "def less(view):\n    view -= [(f, 0)]\nless({f: 0, 1: 0}.items())" + SPIN,
        "sets = [set()]\nsets[0].add(f)" + SPIN,
        "for first in {8, 16, 0}: break" + SPIN,
        "nan = 1e999 - 1e999\nxs = [nan]" + SPIN,
        "def g(): return xs is (yield)" + SPIN,
    ],
)
def test_it_gives_up_on_what_may_go_otherwise_in_the_samples_own_run(box, body):
    end = end_of_proof(box, as_function(body.replace(SPIN, "\nwhile True: pass")))
    assert end == ("OverflowError" if "10**400" in body else "GiveUp")


@pytest.mark.parametrize(
    "tests",
    [
        "f(list({'pear', 'plum'}))",
        "f('7' in str(f))",
        "from typing import List, Union\nf(str(List[Union[float, int]]))",
        "import random\nrandom.seed()\nf(random.random())",
    ],
)
def test_it_gives_up_where_the_tests_may_go_otherwise(box, tests):
    assert is_proved(box, "def f(xs):" + SPIN, tests="import random\nf([str(random.random())])")
    assert end_of_proof(box, "def f(xs):" + SPIN, tests=tests) == "GiveUp"


def test_the_strict_tests_see_the_samples_name_here_too(box):
    code, is_named = "def f(xs):\n    while xs: pass", "f'{f!r:.11}' == '<function f'"
    assert is_proved(box, code, "strict", f"f({is_named})")
    assert end_of_proof(box, code, "strict", f"f(not {is_named})") == "ended"
