"""Compiling a batch together changes no verdict."""

from contextlib import closing

import pytest

from proctor.model import Program, Status, Work
from proctor.sandbox.sandbox import Sandbox
from tests.sandbox.conftest import Box
from tests.support import ADDING, RIGHT

WRONG, UNCLOSED = "    return 3\n", "    return (a +\n"
ODD_PROGRAMS = [
    RIGHT,
    WRONG,
    UNCLOSED,
    "  return a\n    return b\n",
    "    return a + b\nreturn 1\n",
    "    return a + b\0\n",
    "    return '\ud83d\ude00'\n",
    "    return a + b \\",
    RIGHT + "@(lambda check: check)",
    RIGHT + "text = '''",
    "    raise ValueError([n for n in {8, 16, 0}])\n",
    "    raise ValueError(1000 is 1000, 'a b' is 'a b', (1.5, 2) is (1.5, 2), '\\d', 1e999 - 1e999)\n",
    "    \u212b = '\\N{BULLET}'\n    raise ValueError(locals())\n",
    "    import sys\n    raise ValueError(sys._getframe().f_code.co_filename, add.__doc__)\n",
    *(f"    return {'-' * depth}a + b\n" for depth in (400, 1600, 2900, 3000, 5900)),
    "    return " + "(" * 300 + "a" + ")" * 300,
    RIGHT + "#" * 40_000,
]  # fmt: skip


@pytest.fixture
def sent(monkeypatch):
    """The jobs that go to sandboxes."""
    jobs, send = [], Sandbox._send

    def noting(self, batch, budget):
        jobs.extend(job for job in batch if hasattr(job, "program"))
        return send(self, batch, budget)

    monkeypatch.setattr(Sandbox, "_send", noting)
    return jobs


def together(box, programs, task=ADDING, **config):
    verdicts = box.grader(**config).grade([Work(task, Program(code)) for code in programs], 600)
    return [verdicts[n]._replace(seconds=0) for n in range(len(programs))]


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_a_program_gets_the_verdict_that_it_gets_alone(each_backend, judge):
    config = {"judge": judge, "seconds": 100}
    alone = [together(each_backend, [code], **config)[0] for code in ODD_PROGRAMS]
    assert together(each_backend, ODD_PROGRAMS, **config) == alone
    assert len({verdict.status for verdict in alone}) >= 4


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_programs_run_from_bytecode_and_syntax_errors_take_no_process(sent, judge):
    with closing(Box("native")) as box:
        verdicts = together(box, [UNCLOSED, RIGHT, WRONG, UNCLOSED], judge=judge, seconds=100)
    statuses = [verdict.status.value for verdict in verdicts]
    assert statuses == ["compile_error", "passed", "wrong_answer", "compile_error"]
    ran = [job for job in sent if job.program.startswith(ADDING.prompt)]
    assert [bool(job.bytecode and job.tests_bytecode) for job in ran] == [True, True]


def test_a_program_that_ends_the_compiler_leaves_the_others_their_verdicts(sent, monkeypatch):
    monkeypatch.setattr("proctor.sandbox.precompiling._SECONDS_TOGETHER", 1e-9)
    with closing(Box("native")) as box:
        statuses = [verdict.status for verdict in together(box, [RIGHT, UNCLOSED, WRONG])]
    assert statuses == [Status.PASSED, Status.COMPILE_ERROR, Status.WRONG_ANSWER]
    assert not any(job.bytecode for job in sent if job.program)


def test_a_sample_is_not_spared_compiling_that_counts_against_its_time(sent):
    with closing(Box("native")) as box:
        together(box, [RIGHT + "x = [a + b]\n" * 400] * 3, seconds=0.001)
    assert [job.bytecode for job in sent if job.program.startswith(ADDING.prompt)] == [b""] * 3
