"""A span is graded exactly as it was given."""

import csv

import pytest

from devtools.reference import read_rows
from proctor.generation.prompts import prompt_row
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import ADD, samples


def gap(before, span, after):
    prompt = ADD["prompt"] + before
    return ADD | {"prompt": prompt, "canonical_solution": span, "suffix": after}


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        yield local


def statuses(local, task, *spans, **options):
    report = local.evaluate(samples(*spans), problems=[task], **options)
    return [row["status"] for row in local.results(report.id)]


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_a_span_may_begin_and_end_in_mid_word(local, judge):
    task = gap("    ret", "urn a", " + b\n")
    spans = ("urn a", "urn a\n", " urn a", "urn -a", None)
    assert statuses(local, task, *spans, judge=judge) == [
        *("passed", "compile_error", "compile_error", "wrong_answer", "no_code")
    ]


def test_an_empty_or_blank_span_is_an_answer(local):
    assert statuses(local, gap("    return a", "", "+b\n"), "", "  ", "\n") == [
        *("passed", "passed", "runtime_error")
    ]


def test_a_reply_is_unwrapped_if_it_does_not_compile(local):
    task = gap("", "    c = a + b\n", "    return c\n")
    spans = ("Here:\n```python\n    c = a + b\n```", "    c = a + b\n<|endoftext|>def f")
    report = local.evaluate(samples(*spans), problems=[task])
    assert (report.statuses, report.provenance.extracted) == ({"passed": 1, "compile_error": 1}, 1)
    assert statuses(local, task, *spans, extract="none") == ["compile_error"] * 2
    assert statuses(local, task, *spans, extract="chat") == ["passed", "compile_error"]
    assert statuses(local, task, *spans, extract="base") == ["compile_error", "passed"]


def test_a_table_keeps_a_spans_blank_space(local, tmp_path):
    task = gap("", "    ", "return a + b\n")
    with (tmp_path / "spans.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("task_id", "completion"), ("Own/0", "    "), ("Own/0", "\n    ")]
        )
    assert local.evaluate(tmp_path / "spans.csv", problems=[task]).statuses == {"passed": 2}


def test_real_spans_get_their_published_verdicts(reference_data):
    rows = read_rows(reference_data / "samples" / "infilling" / "gpt-4o-mini-random-span.jsonl")
    rows = [row | {"published": row["passed"]} for row in rows if row["result"] != "timed out"]
    with Local(Settings.load(data=reference_data / "benchmarks", offline=True)) as local:
        report = local.evaluate(rows)
        assert (list(report.slices), report.tasks.total) == (["random-span"], 1640)
        assert [
            r["task_id"] for r in local.results(report.id) if r["passed"] != r["published"]
        ] == []

        light = local.whole_benchmark("humaneval-infilling:random-span-light")
        solved = [
            prompt_row(task, light.name) | {"completion": task.solution} for task in light.tasks
        ]
        assert all("suffix" in row and "test" not in row for row in solved)
        report = local.evaluate(solved)
        assert (report.samples.passed, report.complete) == (164, True)


def test_a_fenced_span_that_ends_in_mid_line_gains_no_line_break(local):
    task = gap("    return ", "a", " + b\n")
    assert statuses(local, task, "```python\na\n```", extract="chat") == ["passed"]


def test_a_joined_program_is_not_joined_again_unless_it_is_given_as_the_span(local):
    task = gap("    return (", "a", " + b)\n")
    joined = task["prompt"] + "a" + task["suffix"]
    rows = [
        {"doc": {"task_id": "Own/0"}, "filtered_resps": [[joined, "a"]]},
        {"task_id": "Own/0", "solution": joined},
        *samples(joined),
    ]
    report = local.evaluate(rows, problems=[task])
    assert [row["passed"] for row in local.results(report.id)] == [True, True, True, False]
