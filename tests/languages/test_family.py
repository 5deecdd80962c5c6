"""HumanEval's descendants, on their published data."""

import csv

import pytest

import proctor
from devtools.reference import read_rows
from proctor.benchmarks.selection import load_whole, select
from proctor.settings import Settings
from tests.support import ADD, RIGHT, samples

PLUS = ADD | {
    "canonical_solution": RIGHT,
    "base_input": [[1, 2]],
    "plus_input": [[5, 5], [0.1, 0.2]],
    "atol": 0,
}


def test_evalplus_tasks_have_base_and_extra_inputs(tmp_path):
    codes = {
        RIGHT: ("passed", True),
        "    return round(a + b, 9)\n": ("passed", True),
        "    return float(a + b)\n": ("passed", True),
        "    return 3\n": ("wrong_answer", True),
        "    return 0\n": ("wrong_answer", False),
        "    while a == 5: pass\n" + RIGHT: ("timeout", True),
    }
    report = proctor.evaluate(samples(*codes), problems=[PLUS], out=tmp_path / "out")
    rows = read_rows(tmp_path / "out")
    assert [(row["status"], row["passed_base"]) for row in rows] == list(codes.values())
    assert rows[3]["detail"] == "add(5, 5) gave 3, not 10"
    assert (report.samples.passed, report.slices["base"].samples.passed) == (3, 5)


@pytest.mark.parametrize("every", [8, pytest.param(1, marks=pytest.mark.slow)])
def test_humaneval_plus_agrees_with_evalplus_task_by_task(
    reference_data, with_humaneval, tmp_path, every
):
    rows = read_rows(reference_data / "samples" / "starcoder2-instruct.jsonl")[::every]
    proctor.evaluate(rows, benchmark="humaneval-plus", extract="none", out=tmp_path / "out")
    with (reference_data / "expected" / "starcoder2-instruct-evalplus.csv").open() as file:
        expected = {
            r["task_id"]: (r["base"] == "pass", r["base"] == r["plus"] == "pass")
            for r in csv.DictReader(file)
        }
    found = {
        row["task_id"]: (row["passed_base"], row["passed"]) for row in read_rows(tmp_path / "out")
    }
    assert found == {task: expected[task] for task in found}


def test_all_of_humaneval_xl_loads(reference_data, data_folder):
    benchmark = load_whole(select("humaneval-xl"), Settings.load(data=data_folder), print)
    assert len({(task.part, task.task_id) for task in benchmark.tasks}) == 22080


def test_real_xl_samples_need_their_language_named(reference_data, with_humaneval):
    rows = read_rows(reference_data / "samples" / "humaneval-xl-python-chinese.jsonl")
    assert proctor.evaluate(rows, benchmark="humaneval-xl:python:Chinese").samples.passed == 16
    with pytest.raises(proctor.InputError, match="natural_language"):
        proctor.evaluate(rows, benchmark="humaneval-xl")
