"""Sandboxes together never may use more memory than there is."""

import secrets
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

import proctor
from devtools.stack import wait_until
from proctor.environments.backends import open_pool
from proctor.errors import Unavailable
from proctor.model import Limits
from proctor.sandbox import memory
from proctor.sandbox.docker import images
from proctor.service.local import Local
from proctor.settings import Settings
from tests.conftest import need_postgres
from tests.support import ADD, RIGHT, distinct, samples

USUAL_MB = 1184  # Of a Python sample with default limits.


@pytest.fixture(autouse=True)
def own_ledger(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "gettempdir", lambda: tmp_path)
    tempfile.gettempdir()  # It is settled at first use, and PostgreSQL's user cannot enter ours.
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.fixture
def pools():
    """Makes pools that leave their sandboxes that much, each as if in a process of its own."""
    with ExitStack() as stack:

        def make(count, capacity_mb):
            limit = capacity_mb + count * memory.PROCESS_MB
            settings = Settings.load(memory_mb=limit, sandbox="native")
            made = (
                open_pool(settings, ["python"], print, prefer_docker=False) for _ in range(count)
            )
            return [stack.enter_context(closing(pool)) for pool in made]

        yield make


def borrow(pool, memory_mb=1024):
    return pool.borrow(pool.spec_for(1, "python", Limits(memory_mb=memory_mb)), processes=1)


def claims(pool):
    with pool._lock:
        return len(pool._ledger.usage().claims)


@pytest.mark.parametrize(
    ("groups", "mount", "files", "expected"),
    [
        ("0::/", "/ {} rw - cgroup2 cgroup2 rw", {"memory.max": 200 << 20}, 200),
        ("0::/", "/ {} rw - cgroup2 cgroup2 rw", {"memory.max": "max"}, None),
        (
            "0::/job/step:0",
            "/ {} rw shared:9 - cgroup2 cgroup2 rw",
            {"job/memory.max": 100 << 20, "job/step:0/memory.max": 300 << 20},
            100,
        ),
        (
            "4:memory:/docker/a\n2:cpu:/b\n0::/",
            "/docker/a {} ro - cgroup cgroup rw,memory",
            {"memory.limit_in_bytes": 150 << 20},
            150,
        ),
        (
            "4:memory:/a",
            "/ {} rw - cgroup cgroup rw,memory",
            {"a/memory.limit_in_bytes": 9223372036854771712, "b/memory.limit_in_bytes": 1 << 20},
            None,
        ),
    ],
)
def test_the_limit_is_the_lowest_of_a_process_s_cgroups(tmp_path, groups, mount, files, expected):
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / "mountinfo").write_text("36 32 0:33 " + mount.format(tmp_path / "groups"))
    for name, content in files.items():
        (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "groups" / name).write_text(f"{content}\n")
    limit = memory.cgroup_limit(tmp_path)
    assert (limit and limit.mb) == expected


def test_processes_take_turns_at_the_memory_in_the_order_in_which_they_came(pools):
    first, second = pools(2, USUAL_MB + 600)
    order = []

    def use(pool, memory_mb):
        with borrow(pool, memory_mb):
            order.append(memory_mb)

    with ThreadPoolExecutor() as threads:
        with borrow(first):
            large = threads.submit(use, second, USUAL_MB + 600 - 160)  # No idle one may stay.
            wait_until(lambda: claims(first) == 2)
            small = threads.submit(use, first, 64)  # It would fit now.
            wait_until(lambda: claims(first) == 3)
            order.append("the first ends")
        large.result(60), small.result(60)
    assert order == ["the first ends", USUAL_MB + 440, 64]
    assert claims(first) == 0


def test_a_killed_process_s_memory_is_free_again(pools):
    (pool,) = pools(1, USUAL_MB)
    holding = (
        "from proctor.sandbox.memory import *; import sys\n"
        f"Ledger(Limit({USUAL_MB + memory.PROCESS_MB})).claim(500); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding], **pipes) as other:
        other.stdout.readline()
        assert (claims(pool), pool.capacity_mb) == (1, USUAL_MB - memory.PROCESS_MB)
        other.kill()
    with borrow(pool):
        assert (claims(pool), pool.capacity_mb) == (1, USUAL_MB)


def test_closing_a_pool_ends_the_wait_for_memory(pools):
    first, second = pools(2, USUAL_MB)
    with ThreadPoolExecutor() as threads, borrow(first):
        waiting = threads.submit(borrow(second).__enter__)
        wait_until(lambda: claims(first) == 2)
        second.close()
        with pytest.raises(Unavailable, match="stopping"):
            waiting.result(60)


def test_eval_runs_alone_what_may_not_fit_and_says_so():
    said = []
    with Local(Settings.load(memory_mb=1000), said.append) as local:
        report = local.evaluate(samples(*distinct(RIGHT, 6)), problems=[ADD])
    assert report.samples.passed == 6
    assert len([one for one in said if "1,184 MiB" in one and "one at a time" in one]) == 1


@pytest.mark.thorough
@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_work_goes_to_a_worker_that_can_hold_it_or_says_that_none_can(
    stack, redis_installed, store
):
    if store == "postgresql":
        need_postgres()
        stack.postgres()
    stack.redis()
    stack.serve()
    stack.worker("--sandbox", "native", memory_mb=2000)
    rows = samples(*distinct(RIGHT, 12))
    call = {"samples": rows, "problems": [ADD]}  # The strict judge has two processes.
    with proctor.Client(stack.url) as client, httpx.Client(base_url=stack.url, timeout=60) as http:
        run = client.wait(client.submit(rows, problems=[ADD], memory=2048).id)
        assert run.state == "failed"
        assert "may need 2,208 MiB, and the largest worker has 1,616 MiB" in run.error
        refused = http.post("/v1/grade", json=call)
        assert (refused.status_code, refused.json()["detail"]) == (503, run.error)

        stack.worker("--sandbox", "native", memory_mb=3000)
        listed = http.get("/v1/workers").json()["workers"]
        assert sorted(one["memory_mb"] for one in listed) == [1616, 2616]
        assert client.wait(client.retry(run.id).id).samples.passed == 12
        assert all(row["passed"] for row in http.post("/v1/grade", json=call).json()["results"])


@pytest.mark.thorough
def test_a_worker_in_a_container_never_meets_its_memory_limit(stack, redis_installed, docker):
    stack.redis()
    stack.serve()
    name = f"proctor-test-{secrets.token_hex(4)}"
    # This very Python and checkout, in any image.
    shown = {"/usr", "/etc", sys.prefix, sys.base_prefix, str(Path(proctor.__file__).parents[1])}
    container = [
        *("docker", "run", "--rm", "--name", name, "-m1400m", "--memory-swap=1400m"),
        *("--network=host", "--security-opt=seccomp=unconfined", "--user=0", "--entrypoint="),
        "--cpu-shares=8192",  # Or on a busy host all its processes would share one's turn.
        *(f"--volume={folder}:{folder}:ro" for folder in shown),
        f"--volume={stack.folder}:{stack.folder}",
        *(f"--env={variable}" for variable in stack.environment if "PROCTOR_" in variable),
        images.name_of("python", None),
    ]
    stack.worker("--sandbox", "native", "--workers", 4, "--processes", 2, before=container)
    hungry = "held = b'x' * (330 << 20)\n__import__('time').sleep(0.3)\n"
    rows = samples(*distinct(RIGHT + hungry, 4))
    with proctor.Client(stack.url) as client:
        run = client.submit(rows, problems=[ADD], memory=400, timeout=30)
        call = {"samples": rows, "problems": [ADD], "memory": 400, "judge": "standard"}
        answered = httpx.post(f"{stack.url}/v1/grade", json=call | {"timeout": 30}, timeout=120)
        passed = client.wait(run.id).samples.passed
    events = "cd /sys/fs/cgroup; cat memory.events memory/memory.oom_control"
    counts = subprocess.run(["docker", "exec", name, "sh", "-c", events], capture_output=True)
    assert b"\noom_kill 0\n" in counts.stdout
    assert [passed, sum(row["passed"] for row in answered.json()["results"])] == [4, 4]


def test_a_long_task_that_waits_for_memory_lets_short_samples_by(pools, monkeypatch):
    monkeypatch.setattr("proctor.sandbox.pool._SECONDS_IN_LINE", 0.05)
    monkeypatch.setattr("proctor.sandbox.pool._SECONDS_ASIDE", 0.05)
    (pool,) = pools(1, 3 * USUAL_MB + 500)
    spec, tries = pool.spec_for(1, "python", Limits()), []

    def second_long_task():
        with pool.room_for(spec.backend, 2 * USUAL_MB, lambda: tries.append(1)):
            pass

    with ThreadPoolExecutor() as threads, pool.room_for(spec.backend, 2 * USUAL_MB, lambda: None):
        waiting = threads.submit(second_long_task)
        wait_until(lambda: len(tries) > 1)
        with pool.borrow(spec, processes=1):
            assert not waiting.done()
    waiting.result()
