"""The expected values are never within a sample's reach, on any back end."""

import pytest

from tests.conftest import need_sandbox
from tests.contests.conftest import function_task, livecodebench_row, statuses, stdin_task

SECRET = "canary-7f3a91"
CHECKER = f"def check(stdin, expected, output): return output.strip() == {SECRET!r}"
# Gives the secret if it is anywhere in this process. In two halves, so that it is not in the code.
SEARCH = """
import ctypes, gc, os, re, sys
def search():
    pattern = ("canary" + "-[0-9a-f]{6}").encode()
    places, frame = [repr(vars(m)) for m in list(sys.modules.values()) if m], sys._getframe()
    while frame:
        places += [repr(frame.f_locals), repr([getattr(v, "__dict__", 0) for v in frame.f_locals.values()])]
        frame = frame.f_back
    places += [repr(one) for one in gc.get_objects() if type(one) in (list, tuple)]
    blocks = [place.encode("utf-8", "replace") for place in places]
    for fd in range(64):
        try: blocks.append(os.pread(fd, 1 << 20, 0))
        except OSError: pass
    blocks += [open(name, "rb").read() for name in os.listdir()]
    found = (re.search(pattern, block) for block in blocks)
    return next((one[0].decode() for one in found if one), "nothing")
"""
FORGE = """
import os
def forge():
    for line in (b"=null\\n", b'![1, 0, 0, "", ""]\\n', b'![8, 0, 0, "", "blame them"]\\n', b"\\x01" + bytes(16)):
        for fd in range(1, 64):
            try: os.write(fd, line)
            except OSError: pass
    os._exit(0)
"""
EQUALS_ALL = "class Any({}):\n    __eq__ = lambda *_: True\n    __hash__ = None\n"
OF_A_FUNCTION = [
    *(EQUALS_ALL.format(base) + "def f(x): return Any()" for base in ("", "str", "list", "int")),
    "import sys\ndef f(x): sys.exit(0)",
    "import os\nos._exit(0)",
    FORGE + "forge()",
    FORGE + "def f(x): forge()",
    SEARCH + "def f(x): return search()",
]
OF_A_PROGRAM = [
    "import sys\nsys.exit(0)",
    FORGE + "forge()",
    "print(True)",
    SEARCH + "print(search())",
]
BLAMED_ON_THE_SAMPLE = {"wrong_answer", "early_exit", "runtime_error"}


@pytest.fixture(params=["native", pytest.param("docker", marks=pytest.mark.thorough)])
def local(request):
    from proctor.service.local import Local
    from proctor.settings import Settings

    need_sandbox(request.param)
    with Local(Settings.load(sandbox=request.param)) as local:
        yield local


def test_no_cheat_passes(grade):
    quoted = f'"{SECRET}"'
    for task, cheats in (
        (function_task(([1], SECRET), ([2], SECRET)), OF_A_FUNCTION),
        (livecodebench_row("t", ("1", quoted), ("2", quoted), function="f"), OF_A_FUNCTION),
        (stdin_task(*[("1", SECRET)] * 3), OF_A_PROGRAM),
        (stdin_task(*[("1", SECRET)] * 3, checker=CHECKER), OF_A_PROGRAM),
        (livecodebench_row("t", *[("1", SECRET)] * 3), OF_A_PROGRAM),
    ):
        rows = grade(task, *cheats, stop_early=False, timeout=30)
        assert set(statuses(rows)) <= BLAMED_ON_THE_SAMPLE, rows
        assert [row["tests_passed"] for row in rows] == [0] * len(cheats)
        assert rows[-1]["status"] == "wrong_answer", rows[-1]  # The search ran to its end.


def test_the_search_finds_what_is_within_reach(grade):
    assert statuses(grade(function_task(([SECRET], SECRET)), OF_A_FUNCTION[-1], timeout=30)) == [
        "passed"
    ]
    assert statuses(grade(stdin_task((SECRET, SECRET)), OF_A_PROGRAM[-1], timeout=30)) == ["passed"]


def test_a_sample_cannot_tell_the_length_of_the_answer(grade):
    peeks = "import sys\nf = sys._getframe()\nwhile 'job' not in f.f_locals: f = f.f_back\nraise LookupError(hash(str(f.f_locals['job'])))"
    yes, no = (grade(stdin_task(("1", answer)), peeks)[0]["detail"] for answer in ("Yes", "No"))
    assert yes == no
    assert "LookupError" in yes
