import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

import proctor
from devtools.stack import wait_until
from tests.service.conftest import body
from tests.support import ADD, ENDLESS, RIGHT, WRONG, cases, distinct, samples

ADDS = "def add(a, b):\n    return a + b\n"
CHEAT = "    class Any:\n        __eq__ = lambda *_: True\n    return Any()\n"
DOUBLING = [{"stdin": f"{n}\n", "stdout": f"{2 * n}\n"} for n in (0, 2, 3)]


@pytest.fixture
def client(server):
    with proctor.Client(server.url) as client:
        yield client


def has_billed(stack):
    return 'graded_total{team="default"} 0' not in httpx.get(f"{stack.url}/metrics").text


def told(rows, *names):
    return [tuple(row.get(name) for name in names) for row in rows]


def test_a_benchmarks_samples_are_answered_in_order_and_not_stored(http):
    before = http.get("/v1/runs").json()
    rows = samples("    return len(string)", "    return 0", "", task_id="HumanEval/23")
    reply = http.post("/v1/grade", json={"samples": [*rows, rows[0] | {"n": 4}]}).json()
    assert reply["judge"] == "strict"
    assert told(reply["results"], "status", "passed", "n") == [
        ("passed", True, None),
        ("wrong_answer", False, None),
        ("no_code", False, None),
        ("passed", True, 4),
    ]
    assert http.get("/v1/runs").json() == before


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_a_call_gives_the_verdicts_of_a_run(client, judge):
    rows = [
        {name: row[name] for name in ("task_id", "completion")} for row in cases("replies.jsonl")
    ]
    run = client.evaluate(rows, judge=judge)
    expected = told(client.results(run.id), "status", "graded_code")
    assert told(client.grade(rows, judge=judge), "status", "graded_code") == expected


def test_the_judge_is_strict_unless_asked(client):
    for options, expected in (({}, (False, "strict")), ({"judge": "standard"}, (True, "standard"))):
        rows = client.grade(samples(CHEAT), problems=[ADD], **options)
        assert told(rows, "passed", "judge") == [expected]


@pytest.mark.parametrize(
    ("test", "judge"),
    [
        ({"test": "assert add(1, 2) == 3"}, "strict"),
        ({"test": "import math\nfor n in range(3): assert math.isclose(add(n, 1), n + 1)"}, "strict"),
        ({"test": ADD["test"], "entry_point": "add"}, "strict"),
        ({"test": ADD["test"] + "check(add)"}, "strict"),
        ({"test": "def test_it():\n  assert add(1, 2) == 3\nif __name__ == '__main__':\n  test_it()"}, "strict"),
        ({"test": "assert math.isclose(add(1, 2), 3)"}, "strict"),
        ({"test": "assert Add(1, 2) == 3"}, "strict"),
        ({"test": "assert add(1, 2).bit_count() == 2"}, "strict"),
        ({"test": "got = add(1, 2)\nassert got.real == 3"}, "strict"),
        ({"test": "import datetime\nassert add(1, 2) == 3"}, "strict"),
        ({"test": ADD["test"], "entry_point": "Solution().add"}, "strict"),
        ({"test": "assert Solution().add(1, 2) == 3", "entry_point": "Solution"}, "strict"),
        ({"test": "assert add(1, 2) == 3 and add.__name__"}, "strict"),
        ({"test": "assert add(Z, 2) == 2"}, "strict"),
        ({"test": "import inspect\nassert add(1, 2) == 3"}, "standard"),
    ],
)  # fmt: skip
def test_own_tests_run_and_meet_the_strict_judge_where_they_can(client, test, judge):
    after = "Z, Add = 0, add\nclass Solution: add = staticmethod(add)\nif __name__ == '__main__': input()"
    codes = [f"def add(a, b):\n{rest}{after}" for rest in (RIGHT, WRONG)]
    rows = client.grade([{"code": code, **test} for code in codes])
    assert told(rows, "status", "judge", "test") == [
        ("passed", judge, None),
        ("wrong_answer", judge, None),
    ]


@pytest.mark.parametrize(
    ("code", "test", "passed"),
    [
        ("def f(a): return a * 2", "import numpy as np\nassert f(np.ones(3)).shape == (3,)", True),
        ("def f(a): return a + a", "import numpy as np\nassert len(f(np.ones(2))) == 4", False),
        ("class P: x = 1\ndef f(): return [P()]", "assert f()[0].x == 1", True),
        ("class P: x = 1\ndef f(): return P(), 2", "a, b = f()\nassert a.x == 1", True),
        ("def f(): return Node()", "class Node: pass\nassert type(f()) is Node", True),
        ("def f(): return is_bad(2)", "def is_bad(n): return n > 1\nassert f() is True", True),
        ("import random\ndef f(): return random.random()", "import random\nrandom.seed(1)\na = f()\nrandom.seed(1)\nassert a == f()", True),
        ("def pow(a, b): return 0\ndef f(): return 1", "assert f() == 1\nassert pow(2, 3) == 8", False),
        ("def f(): return 1", "assert sum([1, 2]) == 3 and f() == 1", True),
    ],
)  # fmt: skip
def test_the_choice_of_judge_changes_no_honest_verdict(client, code, test, passed):
    assert told(client.grade([{"code": code, "test": test}]), "passed") == [(passed,)]


@pytest.mark.parametrize("extract", ["auto", "chat"])
@pytest.mark.parametrize(
    ("blocks", "tests"),
    [
        (["class Solution:\n  def f(self): return 1", "print(Solution().f())"], {"test": "def check(f): assert f() == 1", "entry_point": "Solution().f"}),
        (["def f(): return 'a'", "print(f())"], {"test": "assert f().upper() == 'A'"}),
        (["def f(): return 1", "def g(): return 2", "print(f(), g())"], {"test": "assert f() < g()"}),
        (["print(1)"], {"cases": [{"stdout": "1"}]}),
    ],
)  # fmt: skip
def test_a_reply_gives_the_blocks_that_its_tests_need(client, blocks, tests, extract):
    reply = "<think>```python\nprint(0)\n```</think>"
    reply += "".join(f"Then:\n```py3\n{block}\n```\n" for block in blocks)
    rows = [{"code": code, **tests} for code in (reply, "I can't solve this.\nSorry about that!")]
    assert told(client.grade(rows, extract=extract), "status") == [
        ("passed",),
        ("no_code",),
    ]


def test_an_unfinished_line_cannot_swallow_the_tests(client):
    rows = [{"code": f"{ADDS}if 0: \\", "test": "assert add(1, 2) == 0"}]
    assert told(client.grade(rows, judge="standard"), "status") == [("compile_error",)]


def test_a_call_overtakes_a_long_one_of_its_own_team(stack):
    stack.serve("--workers", 1)
    long = [{"code": "import time; time.sleep(0.5)", "cases": [{"stdout": ""}] * 400}]
    with proctor.Client(stack.url) as client:

        async def race():
            first = asyncio.create_task(client.grade_async(long))
            await asyncio.to_thread(wait_until, lambda: has_billed(stack))
            rows = await client.grade_async(samples(RIGHT), problems=[ADD])
            return rows[0]["passed"], first.cancel()

        assert asyncio.run(race()) == (True, True)


def test_tests_that_the_strict_judge_turns_out_not_to_suit(client):
    rows = [
        {"code": "def name(m): return m.__name__", "test": "import os\nassert name(os) == 'os'"},
        {"code": f"def add(a, b):\n{CHEAT}", "test": "assert add(1, 2) == 3"},
    ]
    assert (
        told(client.grade(rows * 2), "passed", "judge")
        == [(True, "standard"), (False, "strict")] * 2
    )
    unsuited, cheat = client.grade(rows, judge="strict")
    assert (unsuited["passed"], cheat["passed"]) == (None, False)
    assert "cannot cross" in unsuited["detail"]


@pytest.mark.parametrize(
    ("code", "status", "passed"),
    [
        ("print(2 * int(input()))", "passed", 3),
        ("print(2 * int(open(0).read()), end=' \\r\\n\\n')", "passed", 3),
        ("print(2 * int(open('/dev/stdin').read()))", "passed", 3),
        ("import sys\nif __name__ == '__main__':\n sys.stdout.buffer.write(b'%d' % (2 * int(sys.stdin.buffer.read())))\n exit()", "passed", 3),
        ("import threading\nthreading.stack_size(1 << 27)\nthreading.Thread(target=lambda: print(2 * int(input()))).start()", "passed", 3),
        ("Here:\n```python\nprint(2 * int(input()))\n```\nIt's done.", "passed", 3),
        ("print(int(input()) ** 2)", "wrong_answer", 2),
        ("print(' ', 2 * int(input()))", "wrong_answer", 0),
        ("print(2 * int(input())); print(' ' * 10**6, 1)", "wrong_answer", 0),
        ("exit(0)", "wrong_answer", 0),
        ("n = int(input()); print(2 * n); exit(n)", "runtime_error", 1),
        ("n = int(input()); print(2 * n)\nwhile n == 3: pass", "timeout", 2),
        ("bytearray(1 << 31)", "resource_limit", 0),
        ("print(", "compile_error", 0),
        ("eval('(')", "runtime_error", 0),
        (None, "no_code", 0),
    ],
)  # fmt: skip
def test_cases_are_counted(client, code, status, passed):
    rows = client.grade([{"code": code, "cases": DOUBLING}], timeout=0.5)
    assert told(rows, "status", "tests_passed", "tests_total") == [(status, passed, 3)], rows


def test_a_case_leaves_nothing_for_the_next_and_holds_no_answer(client):
    pry = """
import gc, os
seen = repr([o for o in gc.get_objects() if isinstance(o, (list, dict))]) + str(os.environ)
print('hidden' + '-answer' in seen, os.path.exists('left'))
open('left', 'w')
"""
    probes = [{"stdout": "False False"}] * 3 + [{"stdout": "hidden-answer"}]
    (row,) = client.grade([{"code": pry, "cases": probes}])
    assert (row["tests_passed"], row["detail"]) == (
        3,
        "Case 4: Expected 'hidden-answer' on line 1, but the program printed 'False False'.",
    )


def test_a_large_answer_is_compared_whole(client):
    answer = "".join(f"{n}\n" for n in range(400_000))
    codes = [f"print(*range(399_999), {last}, sep='\\n')" for last in (399_999, 0)]
    rows = [{"code": code, "cases": [{"stdout": answer}]} for code in codes]
    assert told(client.grade(rows), "passed") == [(True,), (False,)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"test": " "}, "any code would pass"),
        ({"test": ADD["test"]}, "entry_point"),
        ({"test": "import unittest\nunittest.main()"}, "must run its checks itself"),
        (
            {"test": "import unittest\nclass Adding(unittest.TestCase): pass\nprint(1)"},
            "none would run",
        ),
        (
            {"test": "async def run_all():\n    assert False\nprint(1)"},
            "must run its checks itself",
        ),
        ({"test": "# To do."}, "must run its checks itself"),
        ({"test": "print(add(1, 2) == 3)"}, "never asserts"),
        ({"test": "def check(f): return f(1, 2) == 3", "entry_point": "add"}, "never asserts"),
        ({"test": "assert ("}, "does not parse"),
        ({"test": "x", "language": "go"}, "main function"),
        ({"cases": []}, "any code would pass"),
        ({"test": {"a": "assert 1"}}, "should be text"),
        ({"cases": "1"}, "1 to 10,000"),
        ({"cases": [{"input": "1", "stdout": "2"}]}, "case 1"),
        ({"input_output": '{"inputs": ['}, "input_output"),
        ({"input_output": {"inputs": ["1"], "outputs": []}}, "without an output for each input"),
    ],
)
def test_tests_that_could_not_be_trusted_grade_nothing(client, row, cause):
    sound, refused = client.grade(
        [{"code": ADDS, "test": "assert add(1, 2) == 3"}, {"code": ADDS, **row}]
    )
    assert (sound["passed"], refused["passed"], refused["status"]) == (True, None, "ungraded")
    assert cause in refused["detail"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"test": "assert 1", "cases": DOUBLING}, "either"),
        ({"test": "assert 1", "language": "cobol"}, "no language 'cobol'"),
        ({"cases": DOUBLING, "files": {"a.txt": "1"}}, '"files" cannot be used'),
    ],
)
def test_a_sample_that_is_not_understood_is_refused(http, row, cause):
    rows = [{"code": ADDS, "test": "assert 1"}, {"code": ADDS, **row}]
    response = http.post("/v1/grade", json={"samples": rows})
    assert response.status_code == 422
    assert "item 2" in response.json()["detail"]
    assert cause in response.json()["detail"]


def test_a_call_is_limited_and_the_client_splits(http, client):
    rows = samples(*distinct(RIGHT, 512), WRONG)
    assert http.post("/v1/grade", json=body(rows)).status_code == 413
    for results in (
        client.grade(rows, problems=[ADD]),
        asyncio.run(client.grade_async(rows, problems=[ADD])),
    ):
        assert told(results, "completion", "passed") == [
            (row["completion"], row is not rows[-1]) for row in rows
        ]


def test_the_example_reward_function(server):
    example = Path(__file__).parents[2] / "examples" / "reward.py"
    printed = subprocess.check_output([sys.executable, example], env=server.environment)
    assert json.loads(printed) == [1, 0.5, 0]


def test_a_call_does_not_wait_for_slots_that_a_run_holds(stack):
    stack.serve()
    client = proctor.Client(stack.url)
    run = client.submit(samples(*distinct(ENDLESS, 64)), problems=[ADD], timeout=300)
    with client:
        wait_until(lambda: client.report(run.id).state == "running")
        assert client.grade(samples(RIGHT), problems=[ADD])[0]["passed"]
        assert client.report(run.id).samples.graded == 0


@pytest.mark.thorough
def test_a_full_queue_says_so_at_once_and_empties_when_its_callers_leave(stack):
    stack.serve("--workers", 1)
    url = httpx.URL(stack.url)
    slow = {"code": "import time; time.sleep(1)", "cases": [{"stdout": ""}] * 1000}
    content = json.dumps({"samples": [slow, slow | {"code": slow["code"] + " "}]}).encode()

    def call():
        return httpx.post(f"{url}/v1/grade", json=body(samples(RIGHT)), timeout=60)

    with socket.create_connection((url.host, url.port)) as hog:
        head = f"POST /v1/grade HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}"
        hog.sendall(f"{head}\r\n\r\n".encode() + content)
        wait_until(lambda: has_billed(stack))
        refused = call()
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    wait_until(lambda: call().is_success, 30)


@pytest.mark.alone
def test_calls_outlast_a_workers_death_and_say_when_none_is_left(stack, redis_installed):
    stack.settings |= {"lease_seconds": 2, "sandbox": "native"}
    redis = stack.redis()
    stack.serve()

    def call(*codes):
        return httpx.post(f"{stack.url}/v1/grade", json=body(samples(*codes)), timeout=120)

    assert "No live worker grades python" in call(RIGHT).json()["detail"]
    workers = [stack.worker("--workers", 1) for _ in range(2)]
    codes = distinct(RIGHT + "import time; time.sleep(0.1)\n", 100)
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(call, *codes, WRONG)
        wait_until(lambda: has_billed(stack))
        workers[0].kill()
        assert told(pending.result().json()["results"], "passed") == [(True,)] * 100 + [(False,)]
    redis.kill()
    assert call(RIGHT).status_code == 503
    assert (
        httpx.post(f"{stack.url}/run_code", json={"code": "", "language": "python"}).status_code
        == 504
    )
    redis.start()
    assert call(RIGHT).json()["results"][0]["passed"]


@pytest.mark.parametrize(
    ("blocks", "test"),
    [
        (["total = 0\nfor n in range(3):\n    total += n"], "assert total == 3"),
        (["from math import gcd"], "assert gcd(4, 6) == 2"),
        (["add = lambda a, b: a + b", "print(add(1, 2))"], "assert add(1, 2) == 3"),
    ],
)
def test_a_reply_need_not_use_def(client, blocks, test):
    reply = "".join(f"Then:\n```python\n{block}\n```\n" for block in blocks)
    for extract in ("auto", "chat"):
        assert client.grade([{"code": reply, "test": test}], extract=extract)[0]["passed"]
