"""Every kind of task, with samples, for a release to store. Add sets here, and change none."""

import json
from typing import NamedTuple

from tests.support import ADD, DOUBLE, RIGHT, WRONG, samples


class TaskSet(NamedTuple):
    tasks: list
    samples: list  # The first is right.
    options: dict | None = None


BODIES = samples(RIGHT, WRONG, f"Here:\n```python\n{RIGHT}```", "")
FUNCTIONS = samples(f"def add(a, b):\n{RIGHT}", f"def add(a, b):\n{WRONG}", "def add(")
METHODS = samples(*(f"class Solution:\n  def add(self, a, b):\n{body}" for body in (RIGHT, WRONG)))
DOUBLERS = samples("print(2 * int(input()))", "print(0)")
UNITTEST = """import unittest
class TestCases(unittest.TestCase):
    def test_sum(self): self.assertEqual(add(1, 2), 3)
    def test_zero(self): self.assertEqual(add(0, 0), 0)
"""
OWN = {"task_id": "Own/0"}


def _livecodebench(kind, function, *pairs):
    cases = [{"input": given, "output": output, "testtype": kind} for given, output in pairs]
    return {
        "question_id": "Own/0",
        "question_content": "Compute it.",
        "platform": "leetcode" if function else "atcoder",
        "difficulty": "easy",
        "contest_date": "2024-08-01T00:00:00",
        "starter_code": f"class Solution:\n    def {function}(self, a, b):\n" if function else "",
        "public_test_cases": json.dumps(cases[:1]),
        "private_test_cases": json.dumps(cases[1:]),
        "metadata": json.dumps({"func_name": function} if function else {}),
    }


TASK_SETS = {
    "check": TaskSet([ADD | {"canonical_solution": RIGHT}], BODIES),
    "inputs": TaskSet(
        [
            ADD | {"canonical_solution": RIGHT, "atol": 0}
            | {"base_input": [[1, 0]], "plus_input": [[1, 2], [0.1, 0.2]]}
        ],
        BODIES,
    ),
    "two-languages": TaskSet(
        [
            ADD,
            {"task_id": "Own/1", "language": "js", "entry_point": "add"}
            | {"prompt": "function add(a, b) { // é\n", "test": "\nconsole.assert(add(1, 2) == 3)"},
        ],
        BODIES,
    ),
    "strictly": TaskSet([ADD], BODIES, {"judge": "strict", "timeout": 20, "k": [1, 2]}),
    "span": TaskSet([ADD | {"suffix": " + b\n"}], samples("    return a", "    return -a")),
    "asserts": TaskSet([OWN | {"test": "assert add(1, 2) == 3", "timeout": 20, "memory": 512}], FUNCTIONS),
    "list-of-asserts": TaskSet(
        [OWN | {"text": "Add.", "code": f"def add(a, b):\n{RIGHT}", "test_list": ["assert add(1, 2) == 3"]}],
        FUNCTIONS,
    ),
    "pytest-suite": TaskSet([OWN | {"test": "def test_sum():\n    assert add(2, 3) == 5"}], FUNCTIONS),
    "unittest-suite": TaskSet([OWN | {"test": UNITTEST}], FUNCTIONS),
    "printed-cases": TaskSet([DOUBLE | OWN | {"compare": "tokens"}], DOUBLERS, {"stop_early": False}),
    "returned-cases": TaskSet(
        [OWN | {"entry_point": "Solution.add", "tolerance": 1e-6, "prelude": "contest"}
         | {"cases": [{"args": [0.1, 0.2], "expected": 0.3}]}],
        METHODS,
    ),
    # The padding puts its cases in a pack.
    "packed-with-a-checker": TaskSet(
        [OWN | {"cases": [{"stdin": f"{n}{' ' * 1000}\n", "stdout": f"{n} {n}\n"} for n in (0, 2, 3)]}
         | {"checker": "def check(stdin, expected, output):\n    return sum(map(int, output.split())) == 2 * int(stdin)"}],
        DOUBLERS,
    ),
    "apps-rows": TaskSet(
        [OWN | {"question": "Double it.", "input_output": json.dumps({"inputs": ["2\n"], "outputs": ["4\n"]})}],
        DOUBLERS,
    ),
    "codecontests-rows": TaskSet(
        [OWN | {"description": "Double it.", "public_tests": {"input": ["0\n"], "output": ["0\n"]}}
         | {"private_tests": {"input": ["2\n"], "output": ["4\n"]}}],
        DOUBLERS,
    ),
    # `global` does not reach the program's own names under that judge, and `reduce` is imported.
    "livecodebench-programs": TaskSet(
        [_livecodebench("stdin", None, ("0\n", "0\n"), ("2\n", "4\n"))],
        samples("print(reduce(mul, [2, int(input())]))", "print(0)", "n = 2\ndef f():\n    global n\n    return n\nprint(f() * int(input()))"),
        {"since": "2024-01-01"},
    ),
    "livecodebench-methods": TaskSet([_livecodebench("functional", "add", ("0\n0", "0"), ("1\n2", "3"))], METHODS),
    # Its code_prompt supplies the import that the first sample lacks.
    "bigcodebench-rows": TaskSet(
        [OWN | {"complete_prompt": f"import operator\n{ADD['prompt']}", "instruct_prompt": "Add."}
         | {"code_prompt": "import operator\ndef add(a, b):\n", "canonical_solution": RIGHT}
         | {"entry_point": "add", "test": UNITTEST}],
        samples("def add(a, b):\n    return operator.add(a, b)\n", WRONG),
        {"environment": "python"},
    ),
    # Only Python's task has samples, so that no image is needed.
    "multipl-e-rows": TaskSet(
        [
            ADD,
            {"name": "HumanEval_900_add", "language": "js", "prompt": "function add(a, b){\n"}
            | {"tests": "const assert = require('node:assert');\nassert.equal(add(1, 2), 3);"}
            | {"stop_tokens": ["\nfunction ", "\n/*", "\n//", "\nconsole.log"]},
        ],
        BODIES,
    ),
    "cruxeval-rows": TaskSet(
        [{"id": "Own/0", "code": "def f(n):\n    return 2 * n", "input": "2", "output": "4"}],
        [row | {"part": "input"} for row in samples("[ANSWER]assert f(2) == 4[/ANSWER]", "f(3)", "2")],
    ),
    "quiz": TaskSet(
        [{"context": "It is", "endings": ["red", "a blue one", "green"], "label": n % 3} for n in range(3)],
        [{"row": 0, "choice": 0}, {"row": 1, "choice": 0}, {"row": 2, "choice": 2}],
    ),
}  # fmt: skip
