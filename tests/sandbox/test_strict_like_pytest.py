"""Generated programs and suites get from the strict judge what they get from plain pytest.

A topic draws a program and true claims about it. A claim is an expression, after any statements
that it needs. One suite asserts each claim and another denies each, so that a test that wrongly
passes cannot hide in the count behind one that wrongly fails.
"""

import random
import textwrap

import pytest

from proctor.model import Status, Task
from proctor.model.tests import Suite

SEEDS = range(1)  # Widen it for a longer search.
IMPORTS = """import copy, enum, pytest
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
"""
ATOMS = (
    "{n}", "-{n}.5", "{n} ** 40", "'é{n}'", "b'{n}'", "None", "True", "{n}j", "range({n})",
    "date(2020, 1, {n})", "timedelta({n})", "Decimal('{n}.10')", "Fraction({n}, 11)",
)  # fmt: skip
OF_ATOMS = ("{{{0}, {1}}}", "frozenset([{0}, {1}])", "Counter([{0}, {1}, {0}])")
OF_ANYTHING = (
    "[{0}, {1}]", "({0}, {1})", "{{'a': {0}, 2: {1}}}", "deque([{0}, {1}], 5)",
    "OrderedDict(b={0}, a={1})", "defaultdict(list, a={0}, b={1})",
)  # fmt: skip
# Each is made by `Thing(x, y)`, and has those two attributes.
INIT = "    def __init__(self, x, y):\n        self.x, self.y = x, y\n"
CLASSES = {
    "plain": "class Thing:\n" + INIT,
    "slots": "class Thing:\n    __slots__ = ('x', 'y')\n" + INIT,
    "dataclass": "@dataclass(order=True)\nclass Thing:\n    x: int\n    y: int\n",
    "namedtuple": "class Thing(namedtuple('Thing', 'x y')):\n",
    "list": f"class Thing(list):\n{INIT}        self.extend([x, y])\n",
    "dict": f"class Thing(dict):\n{INIT}        self.update(x=x, y=y)\n",
    "exception": "class Thing(ValueError):\n" + INIT,
}
# A member, and claims about `a` and `b`, which are Thing(x, y) and Thing(x + 1, y).
MEMBERS = {
    "def __eq__(self, other): return isinstance(other, Thing) and self.x == other.x": (
        "a == Thing(x, y)", "a != b", "not a == None", "[b, a].index(Thing(x, y)) == 1",
    ),
    "def __len__(self): return self.x": ("len(a) == x", "bool(a)", "not Thing(0, 0)"),
    "def __iter__(self): return iter([self.y, self.x, 0])": (
        "[one for one in a] == [y, x, 0]", "sum(a) == x + y", "p, q, r = a\nq == x",
    ),
    "def __call__(self, by=1): return self.x * by": ("callable(a)", "a(by=y) == x * y"),
    "def __str__(self): return f'<{self.x}>'": ("str(a) == f'<{x}>'", "f'{b}' != f'{a}'"),
    "def __add__(self, other): return Thing(self.x + other.x, 0)": ("(a + b).x == 2 * x + 1",),
    "def __mul__(self, by): return Thing(self.x * by, 0)": ("(a * 3).x == 3 * x",),
    "def __enter__(self): return self\ndef __exit__(self, *error): print('left')": (
        "with a as entered: pass\nentered is a and capsys.readouterr().out == 'left\\n'",
        "with pytest.raises(KeyError) as caught, a: raise KeyError(y)\ncaught.value.args == (y,)",
    ),
    "@property\ndef total(self): return self.x + self.y": (
        "a.total == x + y", "with pytest.raises(AttributeError): a.total = 0\na.total > 0",
    ),
    "@classmethod\ndef square(cls, n): return cls(n, n)": ("type(Thing.square(x)) is Thing",),
}  # fmt: skip
ORDER = "def __lt__(self, other): return self.x < other.x"


def value(rng, depth=3):
    """As source."""
    if depth == 0:
        return rng.choice(ATOMS).format(n=rng.randint(2, 9))
    form = rng.choice(OF_ATOMS + OF_ANYTHING * 2)
    return form.format(*(value(rng, 0 if form in OF_ATOMS else rng.randrange(depth)) for _ in "ab"))


def a_class(rng, kind):
    members = rng.sample(sorted(MEMBERS), 6)
    order = [] if kind == "dataclass" else [ORDER]  # A dataclass has its own.
    program = CLASSES[kind] + textwrap.indent("\n".join(members + order), "    ")
    claims = [claim for member in members for claim in MEMBERS[member]]
    claims += ["(a.x, a.y) == (x, y)", "isinstance(a, Thing)", "not hasattr(a, 'z')"]
    claims += ["a < b", "sorted([b, a])[0] is a", "type(a).__name__ == 'Thing'"]
    if kind != "namedtuple":
        claims += [
            f"a.y = held = {value(rng)}\na.y == held",
            "a.y = []\na.y.append(b)\na.y[0] is b",
        ]
    x, y = rng.randint(1, 9), rng.randint(1, 9)
    start = f"x, y = {x}, {y}\na, b = Thing(x, y), Thing(x + 1, y)\n"
    return program, [start + claim for claim in claims]


def enums(rng):
    base, n = rng.choice(["Enum", "IntEnum", "Flag"]), rng.choice([2, 4, 8])
    program = (
        f"class Level(enum.{base}):\n    LOW = 1\n    HIGH = {n}\ndef top(): return Level.HIGH"
    )
    return program, [
        "top() is Level.HIGH",
        "top() != Level.LOW",
        f"Level({n}) is Level['HIGH']",
        f"(top().name, top().value) == ('HIGH', {n})",
        f"(top() == {n}) is {base == 'IntEnum'}",
        "list(Level) == [Level.LOW, Level.HIGH]",
        "top() in Level",
        "{Level.HIGH: 1}[top()] == 1",
    ]


def values(rng):
    drawn = [value(rng) for _ in range(8)]
    program = f"def make(n): return [{', '.join(drawn)}][n]\ndef show(it): return type(it).__name__"
    claims = [f"make({n}) == {one}" for n, one in enumerate(drawn)]
    claims += [f"type(make({n})) is type({one})" for n, one in enumerate(drawn)]
    claims += [f"make({n}) != [{one}]" for n, one in enumerate(drawn)]
    return program, claims + [f"it = {one}\nshow(it) == type(it).__name__" for one in drawn]


def identity(rng):
    program = "def same(it): return it\ndef twice(it): return [it, it]\n"
    program += "def clone(it): return copy.deepcopy(it)\ndef are_one(a, b): return a is b"
    claims = ["same(it) is it", "twice(it)[1] is it", "are_one(it, it)"]
    claims += ["clone(it) == it", "clone(it) is not it", "it.append(it)\nsame(it)[1] is it"]
    claims = [f"it = [{value(rng)}]\n{claim}" for claim in claims]
    return program, claims + [f"it = {value(rng)}\nsame(it) is it" for _ in range(4)]


def changes_to_arguments(rng):
    changes = {
        "[3, 1, 2]": ("it.sort()", "it.append(new)", "it[1:] = [new]", "del it[0]"),
        "{'a': [1], 'b': 2}": ("it['a'].append(new)", "it.pop('b')", "it['c'] = new"),
        "{1, 2}": ("it.add(7)", "it.clear()"),
        "deque([1, 2, 3], 3)": ("it.rotate()", "it.appendleft(new)"),
        "OrderedDict(a=1, b=2)": ("it.move_to_end('a')",),
        "Counter('aab')": ("it.subtract('abc')",),
        "([], bytearray(b'a'))": ("it[0].append(new)", "it[1].append(0)"),
    }
    program, claims = "", []
    for n, (start, choices) in enumerate(changes.items()):
        change, new = rng.choice(choices), value(rng)
        program += f"def change{n}(it, new): {change}\n"
        here = f"new, it, given = {new}, {start}, {start}\n{change}"
        claims.append(f"{here}\nchange{n}(given, new)\ngiven == it != {start}")
    return program, claims


def callbacks(rng):
    program = "def apply(f, *args, **more): return f(*args, **more)\n"
    program += "def twice(f): return lambda it: f(f(it))"
    one = value(rng)
    return program, [
        f"apply(lambda it: [it], {one}) == [{one}]",
        f"seen = []\napply(seen.append, {one})\nseen == [{one}]",
        f"apply(dict, key={one}) == {{'key': {one}}}",
        f"apply(apply, lambda: {one}) == {one}",
        f"twice(lambda it: (it,))({one}) == (({one},),)",
        "class Own:\n    method = twice(lambda it: [it])\nown = Own()\nown.method() == [[own]]",
        "with pytest.raises(ZeroDivisionError) as caught: apply(lambda: 1 / 0)\ncaught.match('zero')",
    ]


def exceptions(rng):
    base, one = rng.choice(["ValueError", "KeyError", "OSError", "Exception"]), value(rng)
    program = f"class Refused({base}): pass\ndef fail():\n    error = Refused('no', 2)\n"
    program += f"    error.held = {one}\n    raise error from IndexError(3)"
    claims = ["caught.type is Refused", "caught.value.args == ('no', 2)", "caught.match('no')"]
    claims += [f"caught.value.held == {one}", "type(caught.value.__cause__) is IndexError"]
    catch = "with pytest.raises({}) as caught: fail()\n{}"
    return program, [catch.format(rng.choice([base, "Refused"]), claim) for claim in claims]


def output_and_files(rng):
    text = "".join(rng.choices("ab é\n", k=8))
    program = "import sys\ndef say(it, to='stdout'): print(it, end='', file=getattr(sys, to))\n"
    program += "def save(path, text):\n    with open(path, 'w') as file: file.write(text)\n"
    program += "def load(path): return path.read_text()"
    return program, [
        f"say({text!r})\ncapsys.readouterr() == ({text!r}, '')",
        f"say({text!r}, 'stderr')\ncapsys.readouterr() == ('', {text!r})",
        "say(1)\nprint(2)\nsay(3)\ncapsys.readouterr().out == '12\\n3'",
        f"save(str(tmp_path / 'f'), {text!r})\n(tmp_path / 'f').read_text() == {text!r}",
        f"(tmp_path / 'f').write_text({text!r})\nload(tmp_path / 'f') == {text!r}",
    ]


def iteration(rng):
    items = f"[{', '.join(value(rng, 1) for _ in range(rng.randint(2, 4)))}]"
    body = rng.choice(["yield from items", "return iter(items)", "return map(lambda x: x, items)"])
    claims = ["list(each(items)) == items", "list(each(one for one in items)) == items"]
    claims += ["next(each(items)) == items[0]", "items[-1] in each(items)", "each(items) != items"]
    claims += ["it = each(items)\nlist(it)\nnext(it, 'end') == 'end'"]
    claims += ["list(each(map(repr, items))) == [repr(one) for one in items]"]
    claims += ["source = iter(items)\nnext(each(source))\nlist(source) == items[1:]"]
    return f"def each(items): {body}", [f"items = {items}\n{claim}" for claim in claims]


OTHERS = (enums, values, identity, changes_to_arguments, callbacks, exceptions)
TOPICS = {
    **{f"{kind} class": lambda rng, kind=kind: a_class(rng, kind) for kind in CLASSES},
    **{topic.__name__: topic for topic in (*OTHERS, output_and_files, iteration)},
}


def suite_of(claims, are_denied):
    suite = IMPORTS + "from solution import *\n"
    for number, claim in enumerate(claims):
        *steps, last = claim.split("\n")
        body = "\n".join([*steps, f"assert not ({last})" if are_denied else f"assert {last}"])
        fixtures = ", ".join(name for name in ("capsys", "tmp_path") if name in claim)
        suite += f"def test_{number}({fixtures}):\n{textwrap.indent(body, '    ')}\n"
    return suite


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("topic", TOPICS)
def test_the_strict_judge_counts_as_plain_pytest_does(native_box, topic, seed):
    program, claims = TOPICS[topic](random.Random(f"{topic} {seed}"))
    total = len(claims)
    for are_denied, expected in (
        (False, (Status.PASSED, total, total)),
        (True, (Status.WRONG_ANSWER, 0, total)),
    ):
        suite = suite_of(claims, are_denied)
        for judge in ("standard", "strict"):
            task = Task("t", "", Suite(suite, "pytest"), "")
            verdict = native_box.grade(IMPORTS + program, task, judge=judge)
            counted = verdict.status, verdict.tests_passed, verdict.tests_total
            assert counted == expected, f"{judge}: {verdict.detail}\n{program}\n{suite}"
