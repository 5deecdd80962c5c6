"""Added environments. All need a package index, and so are left to the thorough run."""

import json
import select
import shutil
import socket
import zipfile
from contextlib import closing

import pytest

import proctor
from devtools.reference import write_rows
from devtools.stack import wait_until
from proctor.environments import added, building
from proctor.environments.recipes import RECIPES
from proctor.errors import Unavailable
from proctor.model import Status
from proctor.settings import Settings
from tests.sandbox.conftest import Box
from tests.support import ADD, RIGHT, samples

pytestmark = pytest.mark.thorough

TASK = {"task_id": "t", "test": "def test_it():\n    assert version() == 1"}
ON_ARM = {"ApiVersion": "1.41", "Arch": "arm64"}
USES_IT = "import tiny\ndef version(): return tiny.VERSION"


def requirements(folder, version, code=""):
    wheel, record = folder / f"tiny-{version}-py3-none-any.whl", f"tiny-{version}.dist-info"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", f"VERSION = {version}\n{code}")
        archive.writestr(
            f"{record}/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n"
        )
        archive.writestr(
            f"{record}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"{record}/RECORD", "")
    (folder / "requirements.txt").write_text(f"{wheel}\n")
    return folder / "requirements.txt"


@pytest.mark.slow
def test_an_environment_from_its_adding_to_its_removal(stack, tmp_path):
    stack.settings["sandbox"] = "native"
    problems = write_rows(tmp_path / "tasks.jsonl", [TASK])
    file = write_rows(tmp_path / "samples.jsonl", samples(USES_IT, task_id="t"))

    def evaluate():
        return stack.proctor(
            "eval", file, "--problems", problems, "--environment", "mine", "--json"
        )

    def add(*given, flags=()):
        words = ("environments", "add", "mine", requirements(tmp_path, *given), "--preload", "tiny")
        return stack.proctor(*words, *flags)

    assert "Run `proctor environments add mine REQUIREMENTS.txt`" in evaluate().stderr
    assert add(1).returncode == 0
    report = json.loads(evaluate().stdout)
    assert report["samples"]["passed"] == 1
    assert "tiny==1" in report["provenance"]["packages"]["mine"]
    assert "Add --replace" in add(2).stderr

    with_a_thread = "import threading, time\nthreading.Thread(target=time.sleep, args=(9,), daemon=True).start()"
    assert "starts a thread" in add(3, with_a_thread, flags=["--replace"]).stderr
    assert json.loads(evaluate().stdout)["provenance"]["cached"] == 1, "the old one was lost"

    stack.serve()
    sample = TASK | {"code": USES_IT, "environment": "mine"}
    with proctor.Client(stack.url, patience=0) as client:
        assert [
            row["status"] for row in client.grade([sample, sample | {"environment": None}])
        ] == [
            "passed",
            "runtime_error",
        ]
        with pytest.raises(proctor.Unavailable, match="No live worker grades other"):
            client.grade([sample | {"environment": "other"}])
        waiting = client.submit(samples(RIGHT), problems=[ADD], environment="other")
        assert "`proctor environments add other" in client.report(waiting.id).warnings[-1]

        assert add(2, flags=["--replace"]).returncode == 0
    with proctor.Client(stack.url) as patient:
        assert patient.grade([sample])[0]["status"] == "wrong_answer"
    report = json.loads(evaluate().stdout)
    assert (report["samples"]["passed"], report["provenance"]["cached"]) == (0, 0)
    assert "mine" in stack.proctor("environments", "list").stdout
    stack.proctor("environments", "remove", "mine", check=True)
    assert list((stack.folder / "home" / "environments").iterdir()) == []


def test_a_worker_serves_those_that_its_host_has(
    stack, redis_installed, small_environment, environments_home
):
    name = small_environment("native").name
    shutil.copytree(
        environments_home / "environments" / name, stack.folder / "home" / "environments" / name
    )
    stack.settings["sandbox"] = "native"
    stack.redis()
    stack.serve()
    assert f"for python, {name}" in stack.worker().log.read_text()
    code = "    import sortedcontainers\n" + RIGHT
    with proctor.Client(stack.url) as client:
        run = client.submit(samples(code), problems=[ADD | {"environment": name}])
        wait_until(lambda: client.report(run.id).state.ended)
        assert client.report(run.id).samples.passed == 1


def test_preloading_changes_no_verdict(small_environment):
    """Each program is run with and without the import that sends it to the loaded sandbox."""
    environment = small_environment("native")
    programs = [
        "import numpy\nanswer = numpy.random.random()",
        "import numpy.random, random\nanswer = random.random()",
        "import numpy\nanswer = hasattr(numpy, 'left'); numpy.left = 1",
        "import xml, numpy\ntry: answer = bool(xml.dom)\nexcept AttributeError: answer = False",
        "import xml as x, numpy\ntry: answer = bool(x.dom)\nexcept AttributeError: answer = False",
        "import threading, numpy\nanswer = threading.active_count()",
    ]
    is_loaded = "import sys, numpy\nanswer = 'sortedcontainers' in sys.modules"
    plain = added.Environment(
        environment.name, packages=added.Packages(environment.packages.folder)
    )
    with closing(Box("native", environment)) as loaded, closing(Box("native", plain)) as fresh:
        assert (loaded.value_of(is_loaded), fresh.value_of(is_loaded)) == (True, False)
        for program in programs * 2:
            assert loaded.value_of(program) == fresh.value_of(program), program


def test_only_docker_may_allow_processes(stack, tmp_path):
    words = ("environments", "add", "mine", requirements(tmp_path, 1), "--allow-processes")
    assert "needs Docker" in stack.proctor(*words, "--sandbox", "native").stderr
    assert added.names(Settings.load(home=stack.folder / "home")) == []


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_python_3_13_is_one_command_away(docker, stack, tmp_path):
    task = {"task_id": "t", "test": "assert pairs == [(1, 2), (3,)]"}
    code = "import itertools\npairs = list(itertools.batched([1, 2, 3], 2))"
    problems = write_rows(tmp_path / "tasks.jsonl", [task])
    file = write_rows(tmp_path / "samples.jsonl", samples(code, task_id="t"))
    stack.proctor("environments", "add", "python3.13", check=True)
    done = stack.proctor("eval", file, "--problems", problems, "--environment=python3.13", "--json")
    stack.proctor("environments", "remove", "python3.13", check=True)
    assert json.loads(done.stdout)["samples"]["passed"] == 1


def test_bigcodebench_is_refused_on_arm64_before_any_build(docker, monkeypatch):
    monkeypatch.setattr("docker.APIClient.version", lambda *_, **__: ON_ARM)
    monkeypatch.delattr("proctor.sandbox.docker.images.build_from")
    with pytest.raises(Unavailable, match="no wheels for arm64"):
        building.add("bigcodebench", RECIPES["bigcodebench"], Settings.load(), print)
    assert added.names(Settings.load()) == []


@pytest.fixture(scope="module")
def with_processes(small_environment):
    with closing(Box("docker", small_environment("processes"))) as box:
        yield box


def test_processes_and_loopback_work_where_they_are_allowed(with_processes):
    code = """
        import multiprocessing, socket, subprocess
        with socket.create_server(("localhost", 8123), reuse_port=False) as server:
            client = socket.create_connection(("127.0.0.1", 8123))
            server.accept()[0].close()
        with multiprocessing.Pool(2) as pool:
            answer = [pool.map(abs, [-1]), subprocess.check_output("echo a >/tmp/a; cat /tmp/a", shell=True)]
        socket.socket().bind(("127.0.0.1", 8124))
    """
    assert [with_processes.value_of(code, seconds=30) for _ in range(2)] == [[[1], b"a\n"]] * 2


def test_a_process_that_a_sample_starts_has_the_packages_and_their_commands(with_processes):
    code = """
        import subprocess
        commands = ["python -c 'import sortedcontainers'", "pytest --version"]
        answer = [subprocess.call(command, shell=True) for command in commands]
    """
    assert with_processes.value_of(code, seconds=60) == [0, 0]


def test_they_still_reach_nothing_outside(with_processes, tmp_path):
    (tmp_path / "canary").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        attempts = [
            f"socket.create_connection({listener.getsockname()}, 5)",
            f"open({str(tmp_path / 'canary')!r})",
            "open('/opt/packages/left', 'w')",
            "open('/proc/1/mem', 'rb')",
            "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)",
            "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
        ]
        assert with_processes.successes(*attempts, imports="resource, socket") == []
        assert not select.select([listener], [], [], 0)[0]


def test_they_leave_nothing_for_the_next_sample(with_processes):
    litter = """
        import os, subprocess
        subprocess.Popen("setsid sleep 600 &", shell=True).wait()
        for name in ("left", "/dev/shm/left"):
            open(name, "w").close()
        os.mkfifo("pipe")
        for folder in (".", "/dev/shm"):
            os.utime(folder, (0, 0))
            os.chmod(folder, 0)
    """
    look = "import os\nanswer = [os.listdir(), os.listdir('/dev/shm'), sum(map(str.isdecimal, os.listdir('/proc')))]"
    assert with_processes.run(litter, seconds=30).status is Status.PASSED
    assert with_processes.value_of(look, seconds=30) == [[], [], 2]


def test_their_time_and_number_are_bounded(with_processes):
    busy_child = "import subprocess\nsubprocess.run('while :; do :; done', shell=True)"
    assert with_processes.run(busy_child, seconds=0.5).status is Status.TIMEOUT
    many = "import os, time\nwhile os.fork(): pass\ntime.sleep(60)"
    assert with_processes.run(many, seconds=30).status is Status.RESOURCE_LIMIT


def test_a_whole_program_may_start_none_even_there(with_processes):
    assert b"BlockingIOError" in with_processes.script("import os\nos.fork()").errors
