import asyncio
import base64
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
import sandbox_fusion
from sandbox_fusion import RunCodeRequest

from devtools.stack import Stack
from tests.conftest import need_docker
from tests.service.conftest import add_team

pytestmark = [
    pytest.mark.thorough,
    pytest.mark.filterwarnings("ignore:The `dict` method is deprecated"),
]


@pytest.fixture(scope="module", params=["native", pytest.param("docker", marks=pytest.mark.slow)])
def fusion(request, redis_installed):
    if request.param == "docker":
        need_docker()
    with Stack(offline=True, sandbox=request.param) as stack:
        key = add_team(stack, "rl")
        stack.redis()
        stack.serve()
        stack.worker("--languages", "python", "--workers", 2)
        url = stack.url.replace("//", f"//user:{key}@")

        def run(code, **fields):
            asked = RunCodeRequest(code=code, language="python", **fields)
            return sandbox_fusion.run_code(asked, url, max_attempts=1)

        yield SimpleNamespace(stack=stack, url=url, run=run)


def encoded(content):
    return base64.b64encode(content).decode()


def test_basic_auth_opens_these_two_routes_and_no_other(fusion):
    assert httpx.get(f"{fusion.url}/v1/ping").json() == "pong"
    assert httpx.get(f"{fusion.url.replace('@', 'x@')}/v1/ping").status_code == 401
    assert httpx.get(f"{fusion.url}/v1/runs").status_code == 401


def test_the_real_client_runs_a_program(fusion):
    code = (
        "import sys\nif __name__ == '__main__':\n print(input()[::-1]); print('é', file=sys.stderr)"
    )
    asked = RunCodeRequest(code=code, language="python", stdin="aü\n")
    for reply in (
        fusion.run(code, stdin="aü\n"),
        asyncio.run(sandbox_fusion.run_code_async(asked, fusion.url, max_attempts=1)),
    ):
        assert (reply.status, reply.message, reply.compile_result) == ("Success", "", None)
        ran = reply.run_result
        assert (ran.status, ran.return_code, ran.stdout, ran.stderr) == (
            "Finished",
            0,
            "üa\n",
            "é\n",
        )


@pytest.mark.parametrize(
    ("code", "status", "return_code", "said"),
    [
        ("exit(3)", "Finished", 3, ""),
        ("1 / 0", "Finished", 1, 'main.py", line 1, in <module>\n    1 / 0'),
        ("print(", "Finished", 1, "SyntaxError"),
        ("import ctypes; ctypes.string_at(0)", "Finished", -11, ""),
        ("import socket; socket.socket()", "Finished", 1, "Error"),
        ("while True: print('x' * 1000)", "TimeLimitExceeded", None, ""),
    ],
)
def test_a_failed_program_is_a_reply_not_an_error(fusion, code, status, return_code, said):
    reply = fusion.run(code, run_timeout=0.5)
    ran = reply.run_result
    assert (reply.status, ran.status, ran.return_code) == ("Failed", status, return_code)
    assert said in ran.stderr


def test_the_whole_of_a_large_output_comes_back(fusion):
    text = "0123456789\n" * 500_000
    assert fusion.run("print(open(0).read(), end='')", stdin=text).run_result.stdout == text


def test_files_go_in_and_come_out_and_do_not_stay(fusion):
    files = {"lib/tool.py": encoded(b"VALUE = bytes([0, 255])"), "skipped": None}
    code = "from lib.tool import VALUE\nout = open('out.bin', 'wb'); out.write(VALUE)"
    reply = fusion.run(code, files=files, fetch_files=["out.bin", "absent", "lib"])
    assert (reply.status, reply.files) == ("Success", {"out.bin": encoded(b"\0\xff")})
    assert fusion.run("import os; print(os.listdir())").run_result.stdout == "['main.py']\n"


def test_file_names_cannot_leave_the_scratch_folder(fusion, tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("untouched")
    for name in (str(canary), f"{'../' * 7}{canary}", "a/../../b", "", ".", "a\0", "x" * 300):
        for fields in ({"files": {name: encoded(b"x")}}, {"fetch_files": [name]}):
            asked = {"code": "", "language": "python", **fields}
            assert httpx.post(f"{fusion.url}/run_code", json=asked).status_code == 422
    for link in (f"os.symlink({str(canary)!r}, 'canary')", f"os.symlink({str(tmp_path)!r}, 'in')"):
        assert fusion.run(f"import os; {link}", fetch_files=["canary", "in/canary"]).files == {}
    assert canary.read_text() == "untouched"


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"language": "cuda"}, 422, "no language 'cuda'"),
        ({"files": {"a": "not base64!"}}, 422, "not base64"),
        ({"files": {"main.py/a": ""}}, 422, "both a file and a folder"),
        ({"run_timeout": 0}, 422, "run_timeout"),
        ({"test": "assert x"}, 422, "use /v1/grade"),
        ({"environment": "data"}, 504, "proctor environments add data"),
        ({"language": "perl"}, 504, "proctor images build perl"),
    ],
)
def test_what_cannot_be_run_is_named(fusion, fields, status, cause):
    response = httpx.post(
        f"{fusion.url}/run_code", json={"code": "", "language": "python"} | fields
    )
    assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def as_verl_asks(http, code, stdin, seconds):
    """Three tries, and only a 504 is tried again. Anything else is scored as it comes."""
    asked = {"code": code, "stdin": stdin, "language": "python", "memory_limit_MB": 1024}
    asked |= {"compile_timeout": seconds, "run_timeout": seconds, "files": {}, "fetch_files": []}
    for attempt in (1, 2, 3):
        response = http.post("/run_code", json=asked, timeout=2 * seconds + 10)
        if response.status_code != 504:
            return response.raise_for_status().json()
        time.sleep(attempt)
    return None


@pytest.mark.alone
def test_256_calls_at_once_with_endless_ones_among_them_lose_no_right_answer(fusion):
    def call(number):
        code = "while True: pass" if number % 32 == 0 else "print(2 * int(input()))"
        reply = as_verl_asks(http, code, str(number), 2)
        return reply and (reply["run_result"]["stdout"] or reply["run_result"]["status"])

    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with httpx.Client(base_url=fusion.url, limits=limits) as http, ThreadPoolExecutor(256) as pool:
        for number, got in enumerate(pool.map(call, range(256))):
            assert got in ([f"{2 * number}\n"] if number % 32 else ["TimeLimitExceeded", None])


@pytest.mark.alone
def test_overload_is_a_504_before_verl_stops_waiting(stack):
    stack.serve("--workers", 1)
    asked = {"code": "import time; time.sleep(0.4); print(1)", "language": "python"}
    asked |= {"compile_timeout": 0.5, "run_timeout": 0.5}
    with httpx.Client(base_url=stack.url, timeout=11) as http, ThreadPoolExecutor(60) as pool:
        replies = list(pool.map(lambda _: http.post("/run_code", json=asked), range(60)))
    assert {reply.status_code for reply in replies} == {200, 504}
    assert {reply.json()["status"] for reply in replies} == {"Success", 504}
