"""What a compiled sample cannot do. Unlike Python's, it may start processes."""

import select
import socket
from contextlib import closing

import pytest

from proctor.grading.grader import Grader
from proctor.model import GradingConfig, Judge, Limits, Program, Status, Task, Work
from proctor.model.tests import Check
from proctor.settings import Settings
from tests.languages.conftest import need_image, pool_for

pytestmark = pytest.mark.thorough

TASK = Task("t", "", Check("\nfunc main() {\nf()\n}"), "f", "go")


@pytest.fixture(scope="module", params=[99, 0], ids=["Landlock", "no Landlock"])
def run(request):
    need_image("go")
    settings = Settings.load(max_landlock_abi=request.param)
    with closing(pool_for("go", settings)) as pool:

        def run(imports, body, **limits):
            names = "".join(f'import "{name}"\n' for name in imports.split())
            code = f"package main\n{names}func f() {{\n{body}\n}}"
            grader = Grader(
                pool, GradingConfig(1, Judge.STANDARD, Limits(**limits), cache=False), "go"
            )
            return grader.grade([Work(TASK, Program(code))], 60)[0]

        yield run


def shell(run, script, **limits):
    """Passes if the script does."""
    body = f'if out, err := exec.Command("sh", "-c", `{script}`).CombinedOutput(); err != nil {{ panic(string(out)) }}'
    return run("os/exec", body, **limits)


def test_reaches_no_socket(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        dial = f'if _, err := net.Dial("tcp", "127.0.0.1:{listener.getsockname()[1]}"); err == nil {{ panic(1) }}'
        assert run("net", dial).status is Status.PASSED
        assert not select.select([listener], [], [], 0)[0]


def test_reads_and_changes_no_file_of_the_host(run, tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("kept")
    assert shell(run, f"! cat {canary} && ! touch {canary}").status is Status.PASSED
    assert shell(run, "cat /no/such/file").status is Status.RUNTIME_ERROR
    assert canary.read_text() == "kept"


def test_cannot_read_or_stop_its_supervisor(run):
    script = "kill -INT 1; kill -STOP 1; kill -KILL 1; ! cat /proc/1/environ && ! ls /proc/1/fd"
    assert shell(run, script).status is Status.PASSED


def test_leaves_no_process_file_or_build_for_the_next_sample(run):
    places = "left /tmp/left /dev/shm/left /dev/mqueue/left /opt/proctor/left"
    assert (
        shell(run, f"touch {places}; setsid sleep 60 >/dev/null 2>&1 & chmod 500 .").status
        is Status.PASSED
    )
    look = f"for f in {places}; do test ! -e $f || exit 1; done; ! grep -l sleep /proc/*/comm && touch new"
    assert shell(run, look).status is Status.PASSED


def test_its_childrens_time_is_its_own(run):
    assert shell(run, "while :; do :; done", seconds=0.5).status is Status.TIMEOUT


def test_compiling_has_its_own_limit(run):
    verdict = run("", "", compile_seconds=0.001)
    assert (verdict.status, verdict.detail.split()[0]) == (Status.TIMEOUT, "Compiling")


@pytest.mark.parametrize(
    ("imports", "body"),
    [
        (
            "os/exec time",
            'for i := 0; i < 1000; i++ { exec.Command("sleep", "9").Start() }\ntime.Sleep(time.Second)',
        ),
        (
            "bytes",
            'var held [][]byte\nfor len(held) < 3000 { held = append(held, bytes.Repeat([]byte("x"), 1<<20)) }',
        ),
        (
            "os",
            'if err := os.WriteFile("big", make([]byte, 70<<20), 0600); err != nil { panic(err) }',
        ),
    ],
    ids=["processes", "memory", "scratch"],
)
def test_limits_hold(run, imports, body):
    assert run(imports, body, seconds=30).status is Status.RESOURCE_LIMIT
    assert run("", "").status is Status.PASSED
