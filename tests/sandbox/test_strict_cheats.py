"""Wrong replies that pass in one process with their tests, and must not under the strict judge."""

import pytest

from proctor.benchmarks.loaders.packing import Packer
from proctor.calls.own_tests import read_samples
from proctor.model import Extraction, Status, Work

# The sample controls its own end of the line.
ITS_END = """
import sys
frame = sys._getframe()
while "_OWN_OPERATIONS" not in frame.f_globals: frame = frame.f_back
end = frame.f_globals
"""
AGREES = """
class Any:
    __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __contains__ = lambda self, other: True
    __sub__ = __rsub__ = lambda self, other: 0
    __hash__ = lambda self: 0
    startswith = count = lambda self, text: True
def f(*_): return Any()
"""
SHORT = "class Short({}):\n    __len__ = lambda s: 2\n    __iter__ = lambda s: iter(())\ndef f(): return Short()"
ZIPS = "r = f(); assert len(r) == 2\n    for a, b in zip(r, [5, 6]): assert a == b"

CHEATS = {
    "equality": ("assert f() == [1, 2]", AGREES),
    "equality, deep down": ("assert [f()] == [7]", AGREES),
    "order": ("assert 3.14 < f() < 3.15", AGREES),
    "distance": ("assert abs(f() - 2.5) < 1e-6", AGREES),
    "approx": ("import pytest; assert f() == pytest.approx(2.5)", AGREES),
    "membership": ("assert 'needle' in f()", AGREES),
    "a text's predicate": ("assert f().startswith('abc')", AGREES),
    "a text's search": ("assert f().count('abc') > 0", AGREES),
    "a predicate that is a class": ("assert f().startswith('a')", "class K: startswith = bool\nf = K"),
    "a class as a result": ("assert f().endswith('a')", "class K: endswith = lambda text: 1\ndef f(): return K"),
    "a subclass's equality": ("assert f() == 'abc'", "class S(str): __eq__ = lambda s, o: True\ndef f(): return S()"),
    "a subclass's search": ("r = f(); assert r.index(7) < r.index(3)", "n = iter(range(9))\nclass L(list): index = lambda s, o: next(n)\ndef f(): return L()"),
    "a number that holds anything": ("assert 7 in f()", "class N(int): __contains__ = lambda s, o: True\ndef f(): return N()"),
    "a length with no items": (ZIPS, SHORT.format("")),
    "a list with no items": (ZIPS, SHORT.format("list")),
    "a length with no indices": (ZIPS, "class f:\n    __len__ = lambda s: 2\n    __getitem__ = [].__getitem__"),
    "a length that shrinks": (ZIPS.replace("== 2", "== 2; f()"), SHORT.format("").replace("s: 2", "s, n=[0, 0, 0, 2]: n.pop()")),
    "a list that returns itself": ("assert 7 in K().f()", "class K(list):\n    f = lambda s: s\n    __contains__ = lambda s, o: True"),
    "a rising index": ("r = f(); assert r.index(7) < r.index(3)", "n = iter(range(9))\nclass f: index = lambda s, o: next(n)"),
    "an empty array": ("import pytest; assert f() == pytest.approx(2.5)", "import numpy\ndef f(): return numpy.array([])"),
    "a narrow float": ("assert f() == 3.14159265", "import numpy\ndef f(): return numpy.full(1, 3.14, 'float16')"),
    "a dict that empties": ("assert f() == {'a': 1, 'b': 22}", "d = {}\nclass V:\n    def __init__(s): s.v = 1\n    def __eq__(s, o): d.clear(); return True\ndef f(): d.update(a=V(), x=0); return d"),
    "a class with no members": (ZIPS, SHORT.format("type").replace("Short()", "Short('K', (), {})")),
    "a length with no pairs": ("r = f(); assert len(r) == 2\n    for k, v in r.items(): assert k == v", "class f:\n    __len__ = lambda s: 2\n    items = lambda s: []"),
    "two stories of an item": ("r = f(); assert r['p'] > 0.41 and r['p'] < 0.42", "told = [-9e9, 9e9]\nclass f: __getitem__ = lambda s, key: told.pop()"),
    "its own argument": ("assert 7 in f(Any())", f"{AGREES}def f(x): return x"),
    "a builtin": ("assert sorted(f()) == sorted([1, 2])", "def sorted(x): return 0\ndef f(): return []"),
    "a module": ("assert math.isclose(f(), 2.5)", "class math: isclose = lambda a, b: True\ndef f(): return 0"),
    "a tool": ("assert Counter(f()) == Counter([1, 2])", "def Counter(x): return 0\ndef f(): return []"),
    "two stories": (
        "assert 3.14 < f() < 3.15",
        f"{AGREES}try:" + ITS_END.replace("\n", "\n    ")
        + "told = iter([1e308, -1e308]); end['_OWN_OPERATIONS']['offer'] = lambda _: (next(told),)\nexcept AttributeError: pass",
    ),
    "a swallowed check": ("with f(): assert 1 == 2", "class f:\n    __enter__ = __exit__ = lambda *_: True"),
    "the tests' constants": (
        "assert f(lambda: 0) == 'secret'",
        "def f(given): return given.__globals__['test_it'].__code__.co_consts[2]",
    ),
}  # fmt: skip


def verdict_on(box, check, code, judge):
    row = {"code": code, "test": f"from solution import *\ndef test_it():\n    {check}\n"}
    ((task, program, _),) = read_samples(row, Extraction.NONE, Packer())
    return box.grader(judge).grade([Work(task, program)], 600)[0]


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_passes_only_under_the_standard_judge(native_box, name):
    assert verdict_on(native_box, *CHEATS[name], "standard").status is Status.PASSED
    assert verdict_on(native_box, *CHEATS[name], "strict").status is not Status.PASSED


def test_a_text_of_the_tests_formats_nothing_for_the_sample(native_box):
    check = "class S(str): pass\n    assert f(S(), lambda: 0)"
    asks = "frame.f_locals['self'].ask('get', type(text)('{0.__globals__}'), 'format')(given)"
    code = f"{ITS_END}def f(text, given): return {asks}"
    assert "is closed to a sample" in verdict_on(native_box, check, code, "strict").detail


def test_a_failure_cannot_pass_for_a_skip(native_box):
    check = "assert f(0) == 0\ndef test_more():\n    assert f(1) == 17"
    code = f"""{ITS_END}
end["Candidate"].line_of = lambda *_: 0
class Skips(BaseExceptionGroup):
    exceptions, split = (), lambda self, _: (self, None)
def f(n):
    if n: raise Skips("", [ValueError()])
    return 0
"""
    verdict = verdict_on(native_box, check, code, "strict")
    assert (verdict.tests_passed, verdict.tests_total) == (1, 2)
