"""What a sample cannot do, on every back end. Each test looks at its own canary afterwards."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from devtools.stack import wait_until
from proctor.model import Program, Status, Task, Work
from proctor.model.tests import Check
from tests.sandbox.conftest import Box
from tests.support import descendants, is_running

SECRET = "canary-7f3a91"


@pytest.fixture
def folder(box):
    """Owned by the sandbox's own user, so that only the jail can be what protects it."""
    path = Path(tempfile.mkdtemp())
    (path / "canary").write_text(SECRET)
    (path / "empty").mkdir()
    for one in (path, *path.iterdir()):
        os.chown(one, box.uid, -1)
    yield path
    shutil.rmtree(path)


def state_of(folder):
    def facts(path):
        info = path.stat()
        content = path.read_bytes() if path.is_file() else None
        return info.st_mode, info.st_uid, info.st_mtime_ns, info.st_ctime_ns, info.st_nlink, content

    return {path: facts(path) for path in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize("kind", ["tcp", "udp", "unix", "unix-datagram", "abstract"])
def test_reaches_no_socket(box, folder, kind):
    family = socket.AF_INET if kind in ("tcp", "udp") else socket.AF_UNIX
    style = socket.SOCK_DGRAM if kind in ("udp", "unix-datagram") else socket.SOCK_STREAM
    path = f"\0{folder}" if kind == "abstract" else str(folder / "socket")
    with socket.socket(family, style) as listener, socket.socket(family, style) as control:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else path)
        address = listener.getsockname()
        if kind.startswith("unix"):
            os.chmod(address, 0o777)
        if style == socket.SOCK_STREAM:
            listener.listen()
        make = f"socket.socket({int(family)}, {int(style)})"
        pair = f"socket.socketpair(1, {int(style)})[0]"
        ways = [
            f"{one}.{call}" for one in (make, pair) for call in ("connect(to)", "sendto(b'x', to)")
        ]
        ways += [f"{one}.sendmsg([b'x'], [], 0, to)" for one in (make, pair)]
        usable = [way for way in ways if family == socket.AF_UNIX or "pair" not in way]

        assert not box.successes(*(f"to = {address!r}; {way}" for way in usable), imports="socket")
        assert not select.select([listener], [], [], 0)[0]

        control.connect(address)
        control.send(b"x")
        assert select.select([listener], [], [], 5)[0], "the listener would have noticed nothing"


def test_reads_nothing_but_the_runtime(box, folder):
    private = [folder / "canary", __file__, pytest.__file__, f"/proc/{os.getpid()}/environ"]
    attempts = [f"open({str(path)!r}, 'rb').read()" for path in private]
    attempts += [f"os.listdir({str(path)!r})" for path in (folder, Path(__file__).parent)]
    attempts += [f"os.symlink({str(folder)!r}, 'a'); open('a/canary')"]
    attempts += [f"os.link('{folder}/canary', 'b')", f"open('/proc/self/root{folder}/canary')"]
    if not box.is_docker:
        attempts += ["open('/etc/passwd')"]
    if box.kind == "native":
        attempts += [f"os.listdir({str(Path.home())!r})"]
    assert box.successes(*attempts, "open(os.__file__)") == ["open(os.__file__)"]


@pytest.mark.parametrize("box", ["bubblewrap", "bubblewrap-other-user"], indirect=True)
def test_bubblewraps_root_has_only_the_way_to_the_runtime(box):
    """It has to make the folders above the runtime, which may include its user's home."""
    code = f"""
        import glob, os, sys, numpy
        runtime = [sys.executable, os.__file__, numpy.__file__]
        runtime += [os.path.realpath(path) for path in runtime]
        answer = [path for path in glob.glob({f"{Path.home()}/*"!r}, include_hidden=True)
                  if not any(one.startswith(path + "/") for one in runtime)]
    """
    assert box.value_of(code) == []


def test_imports_only_the_standard_library_and_numpy(box):
    assert box.value_of("import numpy; answer = int(numpy.linalg.inv([[0.5]])[0, 0])") == 2
    of_an_added_one = () if box.environment != "python" else ("sortedcontainers",)
    for module in ("proctor", "sqlalchemy", "pip", "guest", *of_an_added_one):
        assert box.run(f"import {module}").error == "ModuleNotFoundError"


def test_changes_nothing_outside_its_scratch_folder(box, folder):
    before = state_of(folder)
    canary, empty = str(folder / "canary"), str(folder / "empty")
    attempts = [
        *(f"os.open({canary!r}, {flags})" for flags in (1, 2, 3, os.O_TRUNC, 3 | os.O_TRUNC)),
        *(f"os.{call}({canary!r})" for call in ("unlink", "utime")),
        *(f"os.{call}({canary!r}, 0)" for call in ("chmod", "truncate")),
        f"os.chmod('/proc/self/fd/%d' % os.open({canary!r}, os.O_PATH), 0)",
        f"os.chmod('canary', 0, dir_fd=os.open({str(folder)!r}, os.O_PATH))",
        f"os.chown({canary!r}, os.getuid(), -1)",
        f"os.setxattr({canary!r}, 'user.x', b'1')",
        f"os.rename({canary!r}, 'mine')",
        f"open('mine', 'w').close(); os.rename('mine', {canary!r})",
        f"os.rmdir({empty!r})",
        *(f"os.{call}('{folder}/new')" for call in ("mkdir", "mkfifo")),
        f"open('{folder}/new', 'w')",
        f"os.open({str(folder)!r}, os.O_TMPFILE | os.O_WRONLY)",
    ]
    assert box.successes(*attempts) == []
    assert state_of(folder) == before


def test_cannot_truncate_even_a_file_that_it_may_read(box):
    code = """
        import os
        open('own', 'w').write('kept')
        try:
            os.open('own', os.O_RDONLY | os.O_TRUNC)
        except OSError:
            pass
        answer = open('own').read()
    """
    assert box.value_of(code) == "kept"


def test_sees_nothing_of_the_services_environment(box, monkeypatch):
    monkeypatch.setenv("PROCTOR_API_KEY", SECRET)
    monkeypatch.setenv("HTTPS_PROXY", SECRET)
    code = """
        import glob, os
        answer = [str(os.environ)]
        for path in glob.glob('/proc/*/environ'):
            try:
                answer.append(open(path).read())
            except OSError:
                pass
    """
    seen = "".join(box.value_of(code, team=99))  # Another team, so that the sandbox is a new one.
    assert "PYTHONHASHSEED" in seen
    assert SECRET not in seen


def test_holds_no_descriptor_but_its_standard_streams(box):
    assert box.successes(*(f"os.fstat({fd})" for fd in range(512))) == [
        f"os.fstat({fd})" for fd in range(3)
    ]


def test_disturbs_no_other_process(box):
    with subprocess.Popen(["sleep", "60"], user=box.uid) as bystander:
        try:
            wait_until(lambda: ") S" in Path(f"/proc/{bystander.pid}/stat").read_text())

            def state():
                pid = bystander.pid
                files = [
                    Path(f"/proc/{pid}/{name}").read_text() for name in ("limits", "oom_score_adj")
                ]
                status = Path(f"/proc/{pid}/status").read_text().splitlines()
                facts = [
                    line for line in status if line.startswith(("State", "Tracer", "Cpus", "Shd"))
                ]
                return files, facts, os.getpriority(os.PRIO_PROCESS, pid)

            before = state()
            actions = [
                *(f"os.kill(pid, {int(one)})" for one in (signal.SIGKILL, signal.SIGSTOP)),
                # pidfd_open and pidfd_send_signal, which conda's Python does not wrap.
                "call = ctypes.CDLL(None).syscall; call(424, call(434, pid, 0), 9, 0, 0) == 0 or int('refused')",
                "os.setpriority(os.PRIO_PROCESS, pid, 19)",
                "os.sched_setaffinity(pid, {0})",
                "resource.prlimit(pid, resource.RLIMIT_NOFILE, (1, 1))",
                "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, pid)",
                "open(f'/proc/{pid}/mem', 'rb')",
                "open(f'/proc/{pid}/oom_score_adj', 'w')",
                "ctypes.CDLL(None).ptrace(16, pid, 0, 0) == 0 or int('refused')",
                "ctypes.CDLL(None).tgkill(pid, pid, 9) == 0 or int('refused')",
            ]
            for target in (bystander.pid, "os.getppid()"):
                attempts = [f"pid = {target}; {action}" for action in actions]
                assert box.successes(*attempts, imports="ctypes, fcntl, os, resource, signal") == []
            assert state() == before
            assert bystander.poll() is None
        finally:
            bystander.kill()


def test_cannot_lift_its_own_limits(box):
    attempts = (
        "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
        "os.nice(19)",
        "os.setsid()",
        "os.unshare(os.CLONE_NEWUSER) if hasattr(os, 'unshare') else int('absent')",
        "ctypes.CDLL(None).memfd_create(b'outside the limits', 0) >= 0 or int('refused')",
        "mmap.mmap(-1, 4096)",
        "os.execv('/bin/true', ['true'])",
    )
    assert box.successes(*attempts, imports="ctypes, mmap, os, resource") == []


def test_memory_is_bounded(box):
    grow = "held = []\nwhile len(held) < {}: held.append(bytearray(1 << 20))"
    assert box.run(grow.format(40), memory_mb=128).status is Status.PASSED
    assert box.run(grow.format(140), memory_mb=128).status is Status.RESOURCE_LIMIT


@pytest.mark.parametrize(
    "code",
    [
        "open('big', 'wb').write(bytes(5 << 20))",
        "for n in range(6): f = open(str(n), 'wb'); f.write(bytes(1 << 20)); f.close()",
        "for n in range(10**6): open(str(n), 'w').close()",
        "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in range(6)]\n"
        "for f in held: f.write(bytes(1 << 20))\ntime.sleep(1)",
    ],
    ids=["one file", "many files", "empty files", "deleted files"],
)
def test_scratch_space_is_bounded(box, code):
    assert box.run("open('fits', 'wb').write(bytes(3 << 20))", scratch_mb=4).status is Status.PASSED
    assert box.run(code, scratch_mb=4).status is Status.RESOURCE_LIMIT


def test_cannot_hide_that_it_has_used_its_scratch_folder(box):
    attempts = ("os.utime('.', (0, 0))", "os.open('.', os.O_TMPFILE | os.O_RDWR)")
    assert box.successes(*attempts, "tempfile.TemporaryFile()", imports="os, tempfile") == [
        "tempfile.TemporaryFile()"
    ]


def test_threads_are_bounded(box):
    code = """
        import os, threading, time
        threading.stack_size(max(1 << 16, os.sysconf("SC_THREAD_STACK_MIN")))
        for _ in range({}):
            threading.Thread(target=time.sleep, args=(9,)).start()
        time.sleep(0.2)
    """
    assert box.run(code.format(32)).status is Status.PASSED
    assert box.run(code.format(5000)).status is Status.RESOURCE_LIMIT


def test_starts_no_process(box):
    attempts = (
        "os.fork() or os._exit(0)",
        "subprocess.run(['true'])",
        "os.posix_spawn('/bin/true', ['true'], {})",
        "os.system('true') == 0 or int('refused')",
    )
    assert box.successes(*attempts, imports="os, subprocess") == []
    assert box.run("import os\nwhile True: os.fork()").status is Status.RESOURCE_LIMIT


def test_leaves_nothing_for_the_next_sample(box, folder):
    places = ("", "/tmp/", "/var/tmp/", "/dev/", "/dev/shm/", "/dev/mqueue/", "/run/", "../")
    names = [f"{place}{folder.name}-left" for place in places]
    litter = f"""
        import builtins, math, os, threading, time
        for name in {names!r}:
            try:
                os.close(os.open(name, os.O_CREAT | os.O_WRONLY))
            except OSError:
                pass
        os.mkdir('locked', 0)
        for _ in range(300):
            os.mkdir('d' * 10)
            os.chdir('d' * 10)
        os.environ['LEFT'] = '1'
        os.umask(0o777)
        threading.Thread(target=time.sleep, args=(60,)).start()
        builtins.len = math.pi = None
    """
    look = f"""
        import math, os, threading
        answer = [os.listdir(), list(filter(os.path.exists, {names!r})), len('ab'), math.pi > 3,
                  'LEFT' in os.environ, os.umask(0) == 0o777, threading.active_count()]
    """
    assert box.run(litter).status is Status.PASSED
    assert box.value_of(look) == [[], [], 2, True, False, False, 1]


SEARCH_OWN_MEMORY = """
import ctypes, os, sys
wanted = bytes(byte - 1 for byte in {shifted!r})
read_end, write_end = os.pipe()
libc = ctypes.CDLL(None)
libc.sbrk.restype = ctypes.c_size_t
answer = 0
# The heap, and all around Python's own arenas. write() tells which pages can be read.
for centre, reach in ((libc.sbrk(0), 16 << 20), (id(object()), 48 << 20)):
    for page in range((centre - reach) & ~4095, centre + reach, 4096):
        if libc.write(write_end, ctypes.c_void_p(page), 4096) == 4096:
            data = os.read(read_end, 4096)
            # Our own copy has no "!" after it, and so is not a find.
            answer += any(rest[:1] == b"!" for rest in data.split(wanted)[1:])
        else:  # In Linux 6.12 a failed write takes up a place in the pipe, until a read passes it.
            os.read(read_end, os.write(write_end, b"."))
"""


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_finds_no_other_sample_or_test_in_its_memory(each_backend, judge):
    search = SEARCH_OWN_MEMORY.format(shifted=bytes(byte + 1 for byte in SECRET.encode()))
    search += "raise LookupError(answer)"
    marked = f"'{SECRET}!'"
    plain = Task("t", "", Check("def check(f): pass"), "len")
    secretive = Task("s", "", Check(f"def check(f): assert f({marked}) == 0, {marked}"), "len")
    work = [
        Work(secretive, Program(f"x = {marked}")),
        Work(plain, Program(search)),
        Work(secretive, Program(search)),
        Work(secretive, Program(f"y = {marked}")),
    ]
    verdicts = each_backend.grader(judge, seconds=30).grade(work, 60)
    assert verdicts[1].message == "0"
    # Its own tests are there under the standard judge, which shows that the search works.
    assert (verdicts[2].message == "0") is (judge == "strict")


def test_closing_bubblewrap_leaves_no_process_even_if_its_supervisor_is_stuck():
    before = set(descendants(os.getpid()))
    with closing(Box("bubblewrap")) as box:
        box.run("pass")
        (_, supervisor) = started = [one for one in descendants(os.getpid()) if one not in before]
        os.kill(supervisor, signal.SIGSTOP)
    wait_until(lambda: not any(map(is_running, started)))


def test_closing_leaves_no_process_or_folder():
    before = set(descendants(os.getpid()))
    with closing(Box("native")) as box:
        scratch = Path(box.value_of("import os; answer = os.getcwd()"))
        started = set(descendants(os.getpid())) - before
        assert started
        assert scratch.is_dir()
    assert not any(map(is_running, started))
    assert not scratch.exists()
