"""Published training sets, in files, in calls and for reward functions alike."""

import asyncio
import base64
import json
import pickle
import zlib
from types import SimpleNamespace

import pytest

import proctor
from devtools.reference import read_rows
from proctor import rewards
from proctor.benchmarks.task_files import read_tasks
from proctor.rewards import AsyncReward, Reward
from tests.support import lines, source

pytestmark = [pytest.mark.thorough, pytest.mark.filterwarnings("ignore:A task's replies get no")]

ADD, HALF_ADD = "def add(a, b):\n    return a + b\n", "def add(a, b):\n    return 0\n"
TWICE, HALF_TWICE = "print(2 * int(input()))\n", "print(0)\n"
ASSERTS = ["assert add(2, 3) == 5", "assert add(0, 0) == 0"]
SUITE = "from solution import add\ndef test_a(): assert add(2, 3) == 5\ndef test_b(): assert not add(0, 0)"
PAIRS = [{"input": "4\r\n", "output": "8\r\n"}, {"input": "0\r\n", "output": "0\r\n"}]
FENCED = "Here it is:\n```python\n{}```\n".format
OF_ACECODE = [{"completion": HALF_ADD, "pass_rate": 0.5}, {"completion": ADD, "pass_rate": 1.0}]

# Each row, and whether it holds a solution.
FUNCTIONS = {
    "AceCode": ({"id": "oss_1", "question": "Add.", "test_cases": ASSERTS, "inferences": OF_ACECODE}, True),
    "OpenCodeInstruct": ({"id": "a", "input": "Add.", "output": FENCED(ADD), "unit_tests": json.dumps([f"\n{one}\n" for one in ASSERTS])}, True),
    "MBPP": ({"task_id": 3, "text": "Add.", "code": ADD, "test_list": ASSERTS, "test_setup_code": ""}, True),
    "MBPP, with no id": ({"text": "Add.", "code": ADD, "test_list": ["assert add(math.floor(2.5), 3) == 5", ASSERTS[1]], "test_imports": ["import math"]}, True),
    "KodCode": ({"question_id": "A_1_I", "question": "Add.", "solution": ADD, "test": SUITE, "style": "instruct"}, True),
    "KodCode's pipeline": ({"question_id": "A_1_I", "question": "Add.", "solution": ADD, "test_code": SUITE}, True),
    "rStar-Coder": ({"question_id": "seed_1", "question": "Add.", "inputs": json.dumps(["[2, 3]", "[0, 0]"]), "outputs": json.dumps(["5", "0"]), "func_name": "add", "class_name": ""}, False),
    "PrimeIntellect": ({"problem_id": "v1", "prompt": "Add.", "gold_standard_solution": FENCED(ADD), "verification_info": str({"test_cases": [{"type": "function_call", "fn_name": "add", "input": [a, b], "output": [a + b]} for a, b in ((2, 3), (0, 0))], "language": "python"})}, True),
    "verl's assert_case": ({"prompt": [{"content": "Add."}], "reward_model": {"ground_truth": json.dumps({"inputs": ["", ""], "outputs": [None, None], "assert_case": ASSERTS})}}, False),
    "verl's pytest": ({"prompt": [{"content": "Add."}], "reward_model": {"ground_truth": json.dumps({"pytest": SUITE})}}, False),
    "rllm's KodCode": ({"question": "Add.", "ground_truth": json.dumps(SUITE)}, False),
    "a list as test": ({"task_id": "t", "prompt": "Add.", "test": ASSERTS}, False),
    "a list in a cell": ({"task_id": "t", "prompt": "Add.", "test": str(ASSERTS)}, False),
}  # fmt: skip
PROGRAMS = {
    "KodCode's stdin": ({"question_id": "T_1_OJ", "question": "Add.", "solution": TWICE, "test": str({"stdin": ["4", "0"], "stdout": ["8", "0"]})}, True),
    "rStar-Coder's stdin": ({"question_id": "s", "question": "Add.", "inputs": json.dumps(["4", "0"]), "outputs": json.dumps(["8", "0"]), "func_name": ""}, False),
    "Codeforces": ({"id": "1/A", "description": "Add.", "official_tests": PAIRS, "examples": PAIRS[:1], "generated_tests": 0, "generated_checker": None, "time_limit": 2.0, "memory_limit": 256.0, "input_mode": "stdio", "interaction_format": None}, False),
}  # fmt: skip
SHAPES = {name: (*shape, [ADD, HALF_ADD]) for name, shape in FUNCTIONS.items()}
SHAPES |= {name: (*shape, [TWICE, HALF_TWICE]) for name, shape in PROGRAMS.items()}


def rewards_for(server, replies, row, **options):
    columns = {name: [value] * len(replies) for name, value in row.items()}
    return Reward(server.url, **options)(replies, **columns)


@pytest.mark.parametrize("name", SHAPES)
def test_a_set_gives_the_same_shares_as_columns_and_as_a_file(server, name):
    row, has_solution, replies = SHAPES[name]
    (task,) = read_tasks(source(lines([row]))).tasks
    assert "Add." in task.prompt
    assert task.solution.strip() == (replies[0].strip() if has_solution else "")
    assert rewards_for(server, replies, row) == [1, 0.5]
    with proctor.Client(server.url) as client:
        client.add_benchmark("shape", [row], replace=True)
    assert rewards_for(server, replies, {"task_id": task.task_id}, benchmark="shape") == [1, 0.5]


def test_a_set_whose_asserts_come_to_be_counted_gives_shares_and_stays_comparable(server):
    replies, digests = [ADD, HALF_ADD], set()
    with proctor.Client(server.url) as client:
        for test, shares in ("\n".join(ASSERTS), [1, 0]), (ASSERTS, [1, 0.5]):
            client.add_benchmark("counted", [{"task_id": "t", "test": test}])
            assert rewards_for(server, replies, {"task_id": "t"}, benchmark="counted") == shares
            run = client.evaluate([{"task_id": "t", "completion": ADD}], benchmark="counted")
            digests.add(run.provenance.benchmark_sha256)
    assert len(digests) == 1


def test_acecodes_replies_get_their_recorded_pass_rates(server, reference_data):
    (row,) = read_rows(reference_data / "tasks/training/acecode-1.jsonl")
    replies = [one["completion"] for one in row["inferences"]]
    assert rewards_for(server, replies, row) == [one["pass_rate"] for one in row["inferences"]]


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_each_assert_counts_whatever_became_of_the_others(server, judge):
    tests = ["import math", "four = math.isqrt(16)"]
    tests += [f"assert f({n}) == {n}" for n in range(4)] + ["for n in (four, 5):\n    assert f(n) == n"]  # fmt: skip
    replies = {
        "return n": 5,
        "return n + (n in (0, 2))": 3,
        "return 1 // (n - 1) * 0 + n": 4,
        "\n    while n == 1: pass\n    return n": 4,
        "\n    for _ in iter(lambda: n in (1, 4), False): pass\n    return n": 3,
        "return n if n != 2 else __import__('os')._exit(0)": 4,
        "return n\n1 / 0": 0,
        "return (": 0,
    }
    with proctor.Client(server.url) as client:
        samples = [{"code": f"def f(n): {body}", "test": tests} for body in replies]
        rows = client.grade(samples, timeout=0.6, judge=judge)
        (stopped,) = client.grade(samples[2:3], stop_early=True, judge=judge)
    assert [row["tests_passed"] for row in rows] == list(replies.values())
    assert {row["tests_total"] for row in rows} == {5}
    assert rows[1]["failure"] == {
        "cause": "wrong answer",
        "input": "0",
        "expected": "0",
        "got": "1",
    }
    assert (stopped["tests_passed"], stopped["status"]) == (1, "runtime_error")


def test_asserts_that_pass_only_one_by_one_do_not_pass(server):
    ends_at_its_second_call = (
        "calls = []\ndef f(): return calls and __import__('os')._exit(0) or not calls.append(1)"
    )
    assert rewards_for(server, [ends_at_its_second_call], {"test": ["assert f()"] * 2}) == [0.5]


def test_a_published_row_with_faulty_tests_is_left_out_and_named():
    rows = [
        {"id": "good", "test_cases": ASSERTS},
        {"id": "bad", "test_cases": ["assert add(2, == 5"]},
    ]
    found = read_tasks(source(lines(rows)))
    assert [task.task_id for task in found.tasks] == ["good"]
    assert "does not parse" in found.omitted["bad"]


FAULTY = [
    {"id": "b", "test_cases": None},
    {"id": "b", "test_cases": []},
    {"id": "b", "unit_tests": '["assert add('},
    {"question_id": "b", "question": "?", "test": None},
    {"question_id": "b", "question": "?", "test": "{'stdin': ['1'], 'std"},
    {"problem_id": "b", "verification_info": {"language": "python", "test_cases": None}},
    {"id": "1/B", "official_tests": None},
    {"id": "b", "reward_model": {"ground_truth": None}},
]


@pytest.mark.parametrize("faulty", FAULTY)
def test_a_row_with_no_usable_tests_costs_the_others_nothing(server, faulty):
    good = {
        "id": "good",
        "test_cases": ASSERTS,
        "cases": float("nan"),
        "official_tests": float("nan"),
    }
    found = read_tasks(source(lines([good, faulty])))
    assert ([task.task_id for task in found.tasks], len(found.omitted)) == (["good"], 1)
    columns = {name: [good.get(name), faulty.get(name)] for name in good | faulty}
    assert Reward(server.url)([ADD, ADD], **columns) == [1, None]


def test_a_piece_that_checks_nothing_earns_nothing(server):
    assert rewards_for(server, ["x = 1"], {"test": [*ASSERTS, "print('All tests passed')"]}) == [0]


def test_functional_tests_of_leetcode_have_its_imports_and_nodes(server):
    tests = "def check(candidate):\n    assert is_same_list(candidate(tree_node([1, None, 2, 3])), list_node([1, 2, 3]))\ncheck(Solution().walk)"
    right = """
class Solution:
    def walk(self, root: Optional[TreeNode], rest=None) -> Optional[ListNode]:
        return ListNode(root.val, self.walk(root.left, self.walk(root.right, rest))) if root else rest
"""
    row = {"ground_truth": json.dumps({"functional": tests})}
    assert rewards_for(server, [right, right.replace("root.left", "None")], row) == [1, 0]


def test_codeforces_has_its_own_checker_and_takes_yes_in_any_case(server):
    script = "import sys\ngiven, _, got = (open(p).read() for p in sys.argv[1:])\nprint(100 * (sum(map(int, got.split())) == int(given)))"
    row = {"official_tests": [{"input": "5\r\n", "output": "2 3\r\n"}], "generated_checker": script}
    assert rewards_for(server, ["print(1, 4)", "print(1, 1)", "print('x')"], row) == [1, 0, 0]
    row = {"official_tests": [{"input": "", "output": "YES ab"}]}
    assert rewards_for(server, ["print('Yes\\nab')", "print('YES AB')"], row) == [1, 0]
    assert rewards_for(server, ["print('YES ab')"], row | {"interaction_format": "Ask."}) == [None]


EXERCISE = {
    "module": "word_count",
    "files": {
        "word_count.py": "def count(path): pass\n",
        "texts/poem.txt": "a b a\n",
        "checking.py": "import word_count\ndef twice(path): return word_count.count(path) * 2\n",
        "absent.txt": None,
    },
}
COUNTS = "def count(path): return len(open(path).read().split())"
EXERCISES_TESTS = {
    "unittest": "import unittest\nfrom word_count import (\n    count,\n)\nclass T(unittest.TestCase):\n    def test_it(self): self.assertEqual(count('texts/poem.txt'), 3)",
    "pytest": "import os, word_count\nfrom checking import twice\ndef test_it(): assert word_count.count('texts/poem.txt') == 3 == twice('texts/poem.txt') / 2",
    "plain": "from word_count import count\nfrom pathlib import Path\nassert count('texts/poem.txt') == len(Path('texts/poem.txt').read_text().split())",
    "a list": ["import word_count as w", "assert w.count('texts/poem.txt') == 3"],
}  # fmt: skip


@pytest.mark.parametrize("judge", ["standard", "strict"])
@pytest.mark.parametrize("kind", EXERCISES_TESTS)
def test_a_task_has_a_module_and_files_of_its_own(server, kind, judge):
    row = EXERCISE | {"test": EXERCISES_TESTS[kind]}
    assert rewards_for(server, [COUNTS, "def count(path): return 2"], row, judge=judge) == [1, 0]


def test_a_reply_gains_nothing_by_changing_the_tasks_files(server):
    empties = "open('texts/poem.txt', 'w').close()\ndef count(path): return 0"
    row = EXERCISE | {"test": EXERCISES_TESTS["plain"]}
    assert rewards_for(server, [empties], row, judge="standard") == [1]
    assert rewards_for(server, [empties], row) == [None]
    assert rewards_for(server, [empties, COUNTS], row) == [0, 1]
    listing = EXERCISE | {
        "test": "import glob\nfor one in glob.glob('texts/*'): assert count(one) == 3"
    }
    assert rewards_for(server, ["import shutil\nshutil.rmtree('texts')"], listing) == [None]
    rewrites = "open('checking.py', 'w').write('twice = lambda _: 6')\ndef count(path): return 0"
    row = EXERCISE | {"test": "from checking import twice\nassert twice('texts/poem.txt') == 6"}
    assert rewards_for(server, [rewrites, COUNTS], row) == [0, 1]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"files": {"../x": ""}}, "relative path"),
        ({"files": {"conftest.py": "x"}}, "conftest.py"),
        ({"files": {"a": "", "a/b": ""}}, "both a file and a folder"),
        ({"files": {"a": 1}}, "the text of"),
        ({"module": "two-fer"}, "a name to import"),
    ],
)
def test_a_module_or_files_that_cannot_be_used_are_refused(fields, said):
    with pytest.raises(proctor.InputError, match=said):
        read_tasks(source(lines([{"task_id": "t", "test": "assert f()"} | fields])))


def livecodebench_row(megabytes, letter):
    cases = [{"input": letter * (1 << 20), "output": str(1 << 20), "testtype": "stdin"}] * megabytes
    packed = base64.b64encode(zlib.compress(pickle.dumps(json.dumps(cases)))).decode()
    return {"public_test_cases": "[]", "private_test_cases": packed, "metadata": "{}"}


def test_large_rows_are_sent_once_for_their_replies_and_in_calls_that_fit(server):
    rows = [livecodebench_row(45, letter) for letter in "abc" for _ in range(8)]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    replies = ["print(len(input()))", *["print(0)"] * 7] * 3
    assert Reward(server.url, all_or_nothing=True)(replies, **columns) == [1, *[0] * 7] * 3


def test_each_reply_of_a_group_gets_a_row_of_its_own(server):
    with proctor.Client(server.url) as client:
        tests = [*ASSERTS, "#" * 2000]
        rows = client.grade([{"code": code, "test": tests, "n": 1} for code in (HALF_ADD, ADD, "")])
    assert [(row["code"], row["n"], row["tests_passed"]) for row in rows] == [
        (HALF_ADD, 1, 1),
        (ADD, 1, 2),
        ("", 1, 0),
    ]


def test_slime_openrlhf_and_asyncio_get_their_rewards(server, monkeypatch):
    label, replies = json.dumps(ASSERTS), [FENCED(ADD), FENCED(HALF_ADD)]
    waited = AsyncReward(server.url)(replies, test=[ASSERTS] * 2)
    assert asyncio.run(waited) == [1, 0.5]

    args = SimpleNamespace(proctor={"url": server.url, "all_or_nothing": True})
    samples = [SimpleNamespace(response=reply, label=label) for reply in replies]
    assert asyncio.run(rewards.slime_reward(args, samples[0])) == 1
    assert asyncio.run(rewards.slime_reward(args, samples)) == [1, 0]

    monkeypatch.setenv("PROCTOR_URL", server.url)
    prompt = f"<|user|>Mend this:\n```python\n{ADD}```<|assistant|>"
    for query in (prompt, f"<s> {prompt.replace('    ', ' ')}"):
        assert rewards.reward_func([query + replies[1]], [prompt], [label]) == {
            "rewards": 0.5,
            "scores": 0.5,
            "extra_logs": {"has_reward": 1},
        }
        assert rewards.reward_func([f"{query}I cannot."], [prompt], [label])["rewards"] == 0
    assert rewards.reward_func([prompt], [prompt], ["assert ("])["extra_logs"] == {"has_reward": 0}


def test_run_code_runs_pytest_and_the_client_passes_files(server):
    suite = "from helper import two\ndef test_a(): assert two == 2\ndef test_b(): assert two == {}"
    with proctor.Client(server.url) as client:
        right, wrong = (
            client.run_code(suite.format(n), "pytest", files={"helper.py": "two = 2"})
            for n in (2, 3)
        )
        copied = client.run_code("open('b', 'w').write(input())", stdin="é", fetch_files=["b"])
    assert (right["status"], wrong["status"]) == ("Success", "Failed")
    assert "1 failed, 1 passed" in wrong["run_result"]["stdout"]
    assert copied["files"] == {"b": "é".encode()}
