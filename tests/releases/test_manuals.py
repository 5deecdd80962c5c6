"""Examples as the released manuals print them. The tests of each feature cover the others."""

import json
import shlex
from pathlib import Path

import httpx
import pyarrow
import pyarrow.parquet
import pytest

import proctor
from devtools.reference import read_rows, write_rows
from tests.commands import run
from tests.support import ADD, RIGHT, WRONG, samples

pytestmark = pytest.mark.thorough

STRLEN = {"task_id": "HumanEval/23", "completion": "    return len(string)\n"}
OUT_OF_RANGE = STRLEN | {"completion": "    return [][0]\n"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, with_humaneval):
    monkeypatch.chdir(tmp_path)


def write(name, rows):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_rows(Path(name), rows)


def shell(line, status=0):
    done = run(*shlex.split(line)[1:])
    assert done.exit_code == status, done.output
    return done.stdout


def passed(line):
    return json.loads(shell(f"{line} --json"))["samples"]["passed"]


def test_tasks_and_questions_under_other_names():
    task = {"unit_tests" if name == "test" else name: value for name, value in ADD.items()}
    table = pyarrow.Table.from_pylist([task | {"canonical_solution": RIGHT}])
    pyarrow.parquet.write_table(table, "tasks.parquet")
    write("samples.jsonl", samples(RIGHT, WRONG))
    shell("proctor benchmarks add ours tasks.parquet --map test=unit_tests")
    shell("proctor benchmarks verify ours --fail-on-problems")
    assert passed("proctor eval samples.jsonl --benchmark ours") == 1

    write("quiz.jsonl", [{"options": ["a", "b"], "gold": n, "topic": f"t{n}"} for n in (0, 1)])
    write("predictions.jsonl", [{"row": n, "choice": 0} for n in (0, 1)])
    shell(
        "proctor benchmarks add quiz quiz.jsonl --map endings=options --map label=gold --map slices=topic"
    )
    report = json.loads(shell("proctor eval predictions.jsonl --benchmark quiz --json"))
    assert {name: one["samples"]["passed"] for name, one in report["slices"].items()} == {
        "t0": 1,
        "t1": 0,
    }


def test_cases_a_checker_and_a_suite():
    checker = """def check(stdin, expected, output):
    words = output.split()
    return all(word.isdecimal() for word in words) and sum(map(int, words)) == int(stdin)
"""
    tasks = [
        {"task_id": "sum", "cases": [{"stdin": "1 2\n", "stdout": "3\n"}], "compare": "tokens"},
        {"task_id": "mean", "entry_point": "Solution.mean", "cases": [{"args": [[1, 2]], "expected": 1.5}], "tolerance": 1e-6},
        {"task_id": "split", "cases": [{"stdin": "3\n", "stdout": "1 2\n"}], "checker": checker},
        {"task_id": "add", "test": "def test_sum():\n    assert add(2, 3) == 5"},
    ]  # fmt: skip
    programs = {
        "sum": "print(' ', {})",
        "mean": "class Solution:\n    def mean(self, xs): return {} / 2 + 1e-9",
        "split": "print(0, {})",
        "add": "def add(a, b): return a + {}",
    }
    rows = [
        {"task_id": task, "completion": code.format(n)}
        for task, code in programs.items()
        for n in (3, 4)
    ]
    write("tasks.jsonl", tasks)
    proctor.evaluate(rows, problems="tasks.jsonl", out="results.jsonl")
    statuses = [row["status"] for row in read_rows(Path("results.jsonl"))]
    assert statuses == ["passed", "wrong_answer"] * 4


def test_a_series_its_causes_and_a_gate():
    tasks = [f"HumanEval/{number}" for number in range(12)]
    write("samples.jsonl", [STRLEN, OUT_OF_RANGE])
    words = "proctor eval samples.jsonl --series my-model/humaneval --label step=400 --json"
    run_id = json.loads(shell(words))["id"]
    assert run_id in shell("proctor series show my-model/humaneval")
    found = shell(f'proctor runs results {run_id} --cause "IndexError: list index out of range"')
    assert json.loads(found)["completion"] == OUT_OF_RANGE["completion"]

    problems = [ADD | {"task_id": task} for task in tasks]
    base, new = (
        proctor.evaluate(
            [{"task_id": task, "completion": code} for task in tasks], problems=problems
        ).id
        for code in (RIGHT, WRONG)
    )
    gate = "--fail-on-regression --metric pass@1 --min-drop 0.02"
    shell(f"proctor compare {base} {new} {gate}", status=1)
    shell(f"proctor compare {new} {base} {gate}")


def test_a_night_of_checkpoints():
    Path("nightly.toml").write_text(
        '[[entry]]\nseries = "my-model/humaneval"\nfiles = "checkpoints/step-*/humaneval.jsonl"\n'
    )
    rows = [OUT_OF_RANGE | {"task_id": f"HumanEval/{number}"} for number in range(164)]
    write("checkpoints/step-400/humaneval.jsonl", rows)
    shell("proctor nightly nightly.toml")
    (report,) = json.loads(shell("proctor runs list --json"))
    assert (report["series"], report["samples"]["graded"]) == ("my-model/humaneval", 164)


def test_a_team_with_a_weight_and_a_quota():
    shell("proctor teams add vision --weight 2 --quota 500000")
    listed = [line.split()[:3] for line in shell("proctor teams list").splitlines()]
    assert ["vision", "2", "500000"] in listed


def test_calls_and_runs_on_a_server(stack, monkeypatch):
    stack.serve()
    call = [
        {"code": "def add(a, b): return a + b", "test": "assert add(2, 3) == 5"},
        {"code": "print(2 * int(input()))", "cases": [{"stdin": "4\n", "stdout": "8\n"}]},
    ]
    reply = httpx.post(f"{stack.url}/v1/grade", json={"samples": call}, timeout=60).json()
    assert [row["passed"] for row in reply["results"]] == [True, True]

    monkeypatch.setenv("PROCTOR_URL", stack.url)
    with proctor.Client() as client:
        # The first release's examples/reward.py does this.
        cases = [{"stdin": "2\n", "stdout": "4\n"}, {"stdin": "3\n", "stdout": "6\n"}]
        replies = [
            "Read it and double it:\n```python\nprint(2 * int(input()))\n```",
            "```python\nprint(int(input()) ** 2)\n```",
            "I can't solve this.",
        ]
        rows = client.grade(
            [{"code": one, "cases": cases} for one in replies], extract="chat", timeout=2
        )
        assert [row["tests_passed"] / row["tests_total"] for row in rows] == [1, 0.5, 0]

        report = client.evaluate(
            [STRLEN, STRLEN | {"completion": "    while True: pass\n"}], name="step 4000"
        )
        assert report.metrics["pass@1"].value == 0.5
        assert len(list(client.results(report.id, status="timeout"))) == 1
