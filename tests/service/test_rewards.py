import itertools
import json
import pickle

import pytest

import proctor
from devtools.stack import free_port
from proctor import rewards
from proctor.rewards import Reward, compute_score
from tests.contests.conftest import function_task, livecodebench_row, statuses, stdin_task
from tests.languages.conftest import need_image
from tests.support import DOUBLE, cases

pytestmark = [pytest.mark.thorough, pytest.mark.filterwarnings("ignore:A task's replies get no")]

REPLIES = ["```python\nprint(2 * int(input()))\n```", "print(int(input()) ** 2)", "I give up."]
LISTS = {"inputs": ["0", "2", "3"], "outputs": ["0", "4", "6"]}
CRASHES = "def check(stdin, expected, output): return int(output) == int(expected)"


def test_the_public_names_are_pinned():
    assert rewards.__all__ == [
        "AsyncReward",
        "Reward",
        "compute_score",
        "reward_func",
        "slime_reward",
    ]


def test_trl_gets_a_share_or_all_or_nothing(server):
    columns = {"cases": [DOUBLE["cases"]] * 3, "prompts": ["p"] * 3, "trainer_state": object()}
    chats = [[{"role": "assistant", "content": reply}] for reply in REPLIES]
    chats[0][0]["content"] = [{"type": "text", "text": REPLIES[0]}]
    assert pickle.loads(pickle.dumps(Reward(server.url)))(completions=chats, **columns) == [
        1,
        2 / 3,
        0,
    ]
    assert Reward(server.url, all_or_nothing=True)(completions=REPLIES, **columns) == [1, 0, 0]
    row = livecodebench_row("q", *zip(*LISTS.values(), strict=True))
    assert Reward(server.url)(REPLIES[1:2], **{name: [row[name]] for name in row}) == [2 / 3]


def test_a_registered_set_needs_only_ids(server):
    with proctor.Client(server.url) as client:
        client.add_benchmark("padded", [stdin_task(("2" + " " * 5000, "4"), ("3", "6"))])
    assert Reward(server.url, benchmark="padded")(REPLIES, task_id=["t"] * 3) == [1, 0.5, 0]
    assert compute_score("any", REPLIES[1], "t", url=server.url, benchmark="padded")["score"] == 0.5


@pytest.mark.parametrize(
    "truth", [LISTS, json.dumps(LISTS), DOUBLE["cases"], json.dumps(DOUBLE), [{"input": i, "output": o} for i, o in zip(*LISTS.values(), strict=True)]]
)  # fmt: skip
def test_verl_gives_its_tests_as_the_ground_truth(server, truth):
    asked = {"data_source": "taco", "ground_truth": truth, "extra_info": {}, "url": server.url}
    scored = compute_score(solution_str=REPLIES[1], reward_router_address=None, **asked)
    assert scored == {"score": 2 / 3, "has_reward": 1}
    assert compute_score(solution_str=REPLIES[1], all_or_nothing=True, **asked)["score"] == 0


REWARDED = cases("rewards.jsonl")


def reward_of(server, case):
    row = case["row"]
    (reward,) = Reward(server.url)([case["reply"]], **{name: [row[name]] for name in row})
    return "none" if reward is None else f"{reward:g}"


def is_python(case):
    return '"language"' not in json.dumps(case["row"])


@pytest.mark.parametrize("case", list(filter(is_python, REWARDED)), ids=lambda case: case["name"])
def test_each_case_gets_its_reward(server, case):
    assert reward_of(server, case) in str(case["reward"]).split(" or ")


def test_each_case_in_another_language_gets_its_reward(stack):
    need_image("javascript")
    need_image("cpp")
    stack.serve()
    for case in itertools.filterfalse(is_python, REWARDED):
        assert reward_of(stack, case) in str(case["reward"]).split(" or "), case["name"]


def test_a_broken_task_costs_the_batch_nothing(server):
    tests = [
        "assert f() == 1",
        "import absent\nassert f()",
        "print(f())",
        "assert f(",
        "f() == 1",
        None,
    ]
    replies = ["def f(): return 1", "def f(): return 2", "def f(: return"]
    columns = {"test": [test for test in tests for _ in replies]}
    with pytest.warns(UserWarning, match="no reward") as said:
        assert Reward(server.url)(replies * len(tests), **columns) == [1, 0, 0] + [None] * 15
    assert sum("absent" in str(one.message) for one in said) == 1


def test_tests_that_a_reply_could_tamper_with_give_no_reward_unless_asked(server):
    tests = "import inspect\nassert inspect.isfunction(f) and f() == 1"
    replies, reward = ["def f(): return 1", "def f(): return 2", ""], Reward(server.url)
    with pytest.warns(UserWarning, match='use inspect.*judge="standard"') as said:
        assert [reward([one], test=[tests]) for one in replies] == [[None]] * 3
    assert [one.category for one in said].count(UserWarning) == 1
    assert Reward(server.url, judge="standard")(replies, test=[tests] * 3) == [1, 0, 0]
    for_verl = [compute_score("", reply, tests, url=server.url) for reply in replies]
    assert for_verl == [{"score": 0, "has_reward": 0}] * 3


def test_a_set_whose_tasks_are_mostly_broken_raises(server):
    reward = Reward(server.url)
    assert reward(["x = 1"] * 60, test=["assert x("] * 60) == [None] * 60
    with pytest.raises(proctor.InputError, match=r"50 of 50 tasks.*does not parse"):
        reward(["x = 1"] * 49, test=[f"assert x({n}" for n in range(49)])


def test_trls_prompt_is_part_of_the_program_only_if_it_is_code(server):
    prompts = ["def twice(n):\n", "Write\ndef twice(n):\nso that it doubles.", [{"content": "Hi"}]]
    replies = ["    return 2 * n", *["def twice(n): return 2 * n"] * 2]
    assert (
        Reward(server.url)(replies, prompts=prompts, test=["assert twice(2) == 4"] * 3) == [1] * 3
    )


def test_a_column_that_says_how_to_grade_is_used_or_refused(server):
    reward, row = Reward(server.url), {"test": ["assert x"]}
    with pytest.raises(proctor.InputError, match='"tolerance" cannot be used'):
        reward(["x = 0"], **row, tolerance=[0.1])
    with pytest.raises(proctor.InputError, match="environment go cannot run python"):
        reward(["x = 0"], **row, proctor_environment=["go"])


def test_a_fault_is_never_a_reward(server):
    with pytest.raises(proctor.InputError, match="own tests"):
        Reward(server.url)(REPLIES[:1], answer=["4"])
    with pytest.raises(proctor.InputError, match="a benchmark that you name"):
        Reward(server.url)(REPLIES[:1], task_id=[11], input_output=[None])
    nameless = [{"input": "1", "output": "2", "testtype": "functional"}]
    with pytest.warns(UserWarning, match="func_name"):
        assert not compute_score("", REPLIES[0], nameless, url=server.url)["has_reward"]
    nowhere = Reward()
    nowhere._client = proctor.Client(f"http://127.0.0.1:{free_port()}", patience=0)
    with pytest.raises(proctor.Unavailable):
        nowhere(REPLIES[:1], cases=[DOUBLE["cases"]])


def test_a_call_takes_every_field_that_a_task_does(server):
    samples = [
        function_task(([1], 0.1), ([2], 0.3), tolerance=1e-9) | {"code": "f = lambda n: n * 0.1"},
        stdin_task(("", "1 2"), compare="tokens", prelude="contest") | {"code": "print(1, gcd(2, 4), sep='\\n')"},
        stdin_task(("", "one"), checker=CRASHES) | {"code": "print('x')"},
        stdin_task(("", "1"), timeout=0.2) | {"code": "while True: pass"},
        stdin_task(*[("x" * 3_000_000, "3000000")] * 3) | {"code": "print(len(input()))"},
        stdin_task(*((f"{n}", "3") for n in range(3, 9)), ("3", "3")) | {"code": "print(input())"},
    ]  # fmt: skip
    with proctor.Client(server.url) as client:
        rows, stopped = client.grade(samples), client.grade(samples[-1:], stop_early=True)
    assert statuses(rows) == [
        "wrong_answer",
        "passed",
        "ungraded",
        "timeout",
        "passed",
        "wrong_answer",
    ]
    assert [row["tests_passed"] for row in rows + stopped] == [1, 1, 0, 0, 3, 2, 1]
    assert rows[2]["passed"] is None


@pytest.mark.parametrize("stop_early", [False, True])
def test_slow_cases_take_several_rounds_and_each_counts_once(server, stop_early):
    slow = "import time\nn = int(input())\ntime.sleep(0.3 * (n % 10 == 1))\nprint(n + (n == 25))"
    task = stdin_task(*((f"{n}" + " " * 100, f"{n}") for n in range(40)))
    with proctor.Client(server.url) as client:
        client.add_benchmark("slow", [task], replace=True)
        others = [{"task_id": "t", "completion": f"print({n})"} for n in range(1, 16)]
        samples = [{"task_id": "t", "completion": slow}, *others]
        row, *_ = client.grade(samples, benchmark="slow", stop_early=stop_early, cache=True)
    assert (row["tests_passed"], row["tests_total"]) == (25 if stop_early else 39, 40)
    assert row["detail"].startswith("Case 26: Expected '25'")
