"""HumanEval without its names and examples, and the gap between its two languages."""

import ast
import re

import pytest

from proctor.benchmarks.loaders.hintless import PARTS
from proctor.benchmarks.selection import load_whole, select
from proctor.scoring.paired import difference_with_interval
from proctor.service.local import Local
from proctor.settings import Settings
from proctor_cli.display import print_report
from tests.test_browsing import pages_of

AN_EXAMPLE = re.compile(r">>|➞|=>|(?i:exam[pb]le|e\.g\.)|(?<!凡)例|たとえば|\bf\([-\d\[('\"]")
DEFINED_BY_FIRST_VALUES = {"46", "63", "130"}


@pytest.fixture
def local(reference_data):
    with Local(Settings.load(data=reference_data / "benchmarks", offline=True)) as local:
        yield local


def tasks_of(name, local):
    return load_whole(select(name), local.settings, print).tasks


def assert_no_hints(task, original):
    for one in ast.parse(original.prompt).body:
        if isinstance(one, ast.FunctionDef) and one.name != "f":
            # A name such as `median` may stay as a word of the description.
            is_a_word = one.name.isalpha() and one.name.islower() and task.prompt.isascii()
            assert not re.search(rf"\b{one.name}" + (r"\(" if is_a_word else r"\b"), task.prompt)
    for one in ast.parse(task.prompt).body:
        if isinstance(one, ast.FunctionDef):
            arguments = [argument.arg for argument in one.args.args]
            assert one.name in ("f", "g")
            assert arguments == [f"v{number}" for number in range(len(arguments))]
    if task.task_id.partition("/")[2] not in DEFINED_BY_FIRST_VALUES:
        assert not AN_EXAMPLE.search(task.prompt), task.prompt


def test_no_english_prompt_has_a_name_or_an_example(humaneval):
    for original in humaneval.tasks:
        assert_no_hints(PARTS["English"](original), original)


def test_no_japanese_prompt_has_a_name_or_an_example(local):
    tasks = tasks_of("hintless-humaneval:Japanese", local)
    for task, original in zip(tasks, tasks_of("jhumaneval", local), strict=True):
        assert_no_hints(task, original)


@pytest.mark.parametrize(
    ("number", "kept"),
    [
        (0, "list of numbers"),
        (13, "a greatest common divisor of two integers v0 and v1"),
        (38, "encoded with g function"),
        (46, "f(2) -> 2"),
        (65, "shift the digits right by v1"),
        (105, "If the array has any strange number ignore it."),
        (122, "1 <= v1 <= len(v0)"),
        (130, "return a list of the\n"),
    ],
)
def test_a_description_keeps_its_sense(humaneval, number, kept):
    assert kept in PARTS["English"](humaneval.tasks[number]).prompt


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["hintless-humaneval", "jhumaneval"])
def test_every_canonical_solution_passes(local, name):
    rows = [{"task_id": one.task_id, "completion": one.solution} for one in tasks_of(name, local)]
    report = local.evaluate(rows, timeout=30)
    assert (report.benchmark, report.complete) == (name, True)
    assert report.statuses == {"passed": len(rows)}


def test_the_gap_is_over_the_tasks_that_both_parts_have(local, capsys):
    tasks = tasks_of("hintless-humaneval:English", local)
    passes = {"English": [1, 1, 1, 0, 1, 1], "Japanese": [1, 0, 0, 0, 1]}
    rows = [
        {"task_id": f"HumanEval/{number}", "natural_language": language}
        | {"completion": tasks[number].solution if is_right else "    pass"}
        for language, each in passes.items()
        for number, is_right in enumerate(each)
    ]
    report = local.evaluate(rows, benchmark="hintless-humaneval")
    value, ci95 = difference_with_interval([0, 1, 1, 0, 0], step=1)
    assert report.to_dict()["gap"] == {
        "parts": ["English", "Japanese"],
        "tasks": 5,
        "metrics": {"pass@1": {"value": value, "ci95": list(ci95)}},
    }
    print_report(report)
    assert "+40.00 points, 95% interval" in capsys.readouterr().out
    page = pages_of(local).get(f"/ui/runs/{report.id}").text
    assert "English less Japanese" in page
    assert "pass@1 <b>+40.0</b> points" in page
    [note] = local.table([report.id]).notes
    assert "English 83.3, Japanese 40.0, gap 40.0 (" in note
    assert local.evaluate(rows[:6], benchmark="hintless-humaneval").gap is None
