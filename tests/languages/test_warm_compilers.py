"""A compiler that outlives a sample says what a new one would, whatever came before."""

from contextlib import closing, contextmanager

import pytest

from proctor.grading.grader import Grader
from proctor.languages import LANGUAGES
from proctor.languages.language import Script
from proctor.model import GradingConfig, Judge, Limits
from proctor.sandbox.jobs import Ending, decode_steps
from proctor.settings import Settings
from tests.languages.conftest import each, need_image, pool_for

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(900)]

NO_LANDLOCK, LANDLOCK_THAT_ALLOWS_SIGNALS = 0, 4
# A program that prints VALUE, and a declaration of `Helper.two` that may follow it.
PROGRAMS = {
    "java": ("class Main { public static void main(String[] a) { System.out.print(VALUE); } }", "class Helper { static int two = 2; }"),
    "typescript": ("setTimeout(() => process.stdout.write(String(VALUE)))", "const Helper = { two: 2 }"),
    "csharp": ("class P { static void Main() { System.Console.Write(VALUE); } }", "class Helper { public static int two = 2; }"),
    "kotlin": ("fun main() { print(VALUE) }", "object Helper { val two = 2 }"),
    "scala": ("object Main { def main(a: Array[String]): Unit = print(VALUE) }", "object Helper { val two = 2 }"),
}  # fmt: skip
OTHERS = """
import os, signal
others = [int(pid) for pid in os.listdir("/proc") if pid.isdecimal()]
others = [pid for pid in others if pid not in (1, os.getpid())]
"""


class OneSandbox:
    def __init__(self, pool, language):
        self._pool, self._name = pool, language

    def _steps(self, make_job, code, limits):
        config = GradingConfig(1, Judge.STANDARD, Limits(seconds=60, **limits), cache=False)
        job = make_job(Script(code, [""], 1000), config)
        return decode_steps(Grader(self._pool, config, self._name).runner.run([job], 0)[0].body)

    def printing(self, value, *, with_helper=False, **limits):
        """How its compiling and its run ended, and what each wrote."""
        program, helper = PROGRAMS[self._name]
        code = program.replace("VALUE", value) + "\n" + (helper if with_helper else "")
        steps = self._steps(LANGUAGES[self._name].job_for_script, code, limits)
        return [(step.ending, step.status, step.output, step.errors) for step in steps]

    def python(self, code):
        """What it prints. It is jailed as any sample is, and `others` are the other processes."""
        (step,) = self._steps(LANGUAGES[self._name].job_for_python_script, OTHERS + code, {})
        assert step.succeeded, step
        return step.output.decode().split()

    def other_processes(self):
        return self.python("print(*others)")

    def still_compiles(self):
        return self.printing("2")[-1] == (Ending.EXITED, 0, b"2", b"")


@contextmanager
def sandbox_of(language, landlock):
    need_image(language)
    settings = Settings.load(max_landlock_abi=landlock)
    with closing(pool_for(language, settings)) as pool:
        yield OneSandbox(pool, language)


@pytest.fixture(scope="module")
def typescript():
    with sandbox_of("typescript", LANDLOCK_THAT_ALLOWS_SIGNALS) as sandbox:
        yield sandbox


@pytest.mark.parametrize("name", each(PROGRAMS))
def test_one_compiler_serves_many_samples_and_says_what_a_new_one_would(name):
    with (
        sandbox_of(name, LANDLOCK_THAT_ALLOWS_SIGNALS) as warm,
        sandbox_of(name, NO_LANDLOCK) as plain,
    ):
        (compiler,) = warm.other_processes()
        assert warm.printing("Helper.two", with_helper=True)[-1] == (Ending.EXITED, 0, b"2", b"")
        # An earlier sample's name, the warm compiler's own, and bad syntax.
        for value in ("Helper.two", "new Warm()", '"é" ) ('):
            steps = warm.printing(value)
            assert steps[-1][1] != 0
            assert steps == plain.printing(value)
        assert warm.still_compiles()
        assert warm.other_processes() == [compiler]
        assert plain.other_processes() == []

        too_deep = "(" * 50_000 + "2" + ")" * 50_000
        ending, status, *_ = warm.printing(too_deep)[-1]
        assert warm.other_processes() == []
        assert (ending, status) == plain.printing(too_deep)[-1][:2]
        assert warm.still_compiles()


def test_csharp_that_is_not_plain_text_fares_as_with_a_new_compiler():
    with (
        sandbox_of("csharp", LANDLOCK_THAT_ALLOWS_SIGNALS) as warm,
        sandbox_of("csharp", NO_LANDLOCK) as plain,
    ):
        for value in ("2 /* \0\0 */", '"\ud800".Length'):
            assert warm.printing(value) == plain.printing(value)


def test_the_plain_compiler_takes_what_is_too_deep_for_the_warm_one(typescript):
    assert typescript.printing("(" * 300 + "2" + ")" * 300)[-1] == (Ending.EXITED, 0, b"2", b"")
    assert typescript.other_processes() == []


def test_compiling_keeps_its_limit(typescript):
    long_list = f"[{'1,' * 200_000}]"
    assert typescript.printing(long_list, compile_seconds=0.05)[0][0] is Ending.OUT_OF_TIME
    assert typescript.other_processes() == []


def test_a_sample_cannot_open_the_compilers_memory_or_streams(typescript):
    assert typescript.still_compiles()
    opens = """
for path in ("mem", "fd/0", "fd/2", "status"):
    try:
        open(f"/proc/{others[0]}/{path}").close()
        print(path)
    except PermissionError:
        pass
"""
    assert typescript.python(opens) == ["status"]


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGCONT", "SIGUSR1"])
def test_a_compiler_that_was_signalled_is_replaced(typescript, signal):
    assert typescript.still_compiles()
    (signalled,) = typescript.python(f"os.kill(others[0], signal.{signal}); print(*others)")
    assert typescript.still_compiles()
    (compiler,) = typescript.other_processes()
    assert compiler != signalled


def test_no_process_of_a_sample_is_spared_with_the_compiler(typescript):
    assert typescript.still_compiles()
    typescript.python("if not os.fork(): os.setsid(); signal.pause()")
    assert typescript.other_processes() == []


@pytest.mark.slow
def test_the_compiler_gives_up_its_memory_to_a_sample(typescript):
    assert typescript.still_compiles()
    takes_memory = """
held = []
while "zombie" not in open(f"/proc/{others[0]}/status").read():
    held.append(b"x" * (1 << 20))
"""
    # Each process has its own limit, so it takes two to meet the limit of the container.
    shares = """
ready, tell = os.pipe()
if not os.fork():
    held = b"x" * (700 << 20)
    os.write(tell, b".")
    signal.pause()
os.read(ready, 1)
"""
    typescript.python(shares + takes_memory)
    assert typescript.still_compiles()


def test_a_typescript_program_has_its_stderr_in_every_thread(typescript):
    worker = 'new (require("worker_threads").Worker)("console.error(2)", { eval: true })'
    steps = typescript.printing(f"({worker}, console.error(1), 3)")
    assert steps[-1] == (Ending.EXITED, 0, b"3", b"1\n2\n")
