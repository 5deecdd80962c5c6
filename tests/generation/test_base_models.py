"""What a base model is asked, and where its answer ends."""

import json
from dataclasses import replace

import pytest

import proctor
from devtools.model_server import completion, model_server
from devtools.reference import write_rows
from proctor.benchmarks.selection import load_whole, select
from proctor.benchmarks.task_files import read_tasks
from proctor.extraction.extract import extract
from proctor.generation.prompts import Wording, answer_in, prompt_row
from proctor.generation.replies import Reply
from proctor.model import AnswerForm, Extraction, Sample
from proctor.settings import Settings
from tests.commands import run
from tests.languages.multipl_e_tasks import LAYOUTS
from tests.languages.solutions import WRITTEN
from tests.support import ADD, ADDING, RIGHT, lines, samples, source

RUNNING_ON = ["assert add(1, 1) == 3", "import nowhere", "from nowhere import x", "@cache", "```"]


@pytest.fixture
def generate(tmp_path):
    def generate(task, answer, *flags):
        problems = write_rows(tmp_path / "tasks.jsonl", [task])
        with model_server(answer) as url:
            given = ("--model", "m", "--base-url", url, "--out", tmp_path / "samples.jsonl")
            return run("generate", "--problems", problems, *given, *flags)

    return generate


def passed(done):
    return json.loads(done.stdout)["samples"]["passed"]


@pytest.mark.parametrize("end", ["\n", "\n\n", "\r\n", "\n    "])
def test_a_prompt_is_sent_without_its_line_end_and_the_reply_brings_one(generate, end):
    def answer(asked):  # As a real model does.
        return completion("\n" + RIGHT if asked.body["prompt"].endswith('"""') else "\ndef other(")

    task = ADD | {"prompt": ADD["prompt"].rstrip() + end}
    assert passed(generate(task, answer, "--grade", "--json")) == 1


def test_a_docstring_may_end_at_the_margin():
    task = replace(ADDING, prompt='def add(a, b):\n    """The sum.\n"""\n')
    assert prompt_row(task, "custom")["prompt"] == task.prompt.removesuffix("\n")


def test_a_reply_may_go_on_with_the_comment_that_ends_its_prompt(generate):
    task = ADD | {"prompt": "def add(a, b):\n    # The sum\n"}
    reply = completion(" of the two.\n" + RIGHT)
    assert passed(generate(task, lambda _: reply, "--grade", "--json")) == 1


def test_a_prompt_that_only_describes_the_function_is_not_stopped_at_def(generate):
    def answer(asked):
        assert asked.body["prompt"].endswith("\n")
        return completion(f"import math\n\ndef add(a, b):\n{RIGHT}")

    task = ADD | {"prompt": "# Write add(a, b).\n"}
    assert passed(generate(task, answer, "--grade", "--json")) == 1


@pytest.mark.parametrize("form", [AnswerForm.SPAN, AnswerForm.PROGRAM])
def test_a_prompt_before_a_gap_or_a_whole_program_keeps_its_line_end(form):
    assert prompt_row(replace(ADDING, form=form), "custom")["prompt"] == ADD["prompt"]


@pytest.mark.parametrize("more", RUNNING_ON)
def test_a_right_body_passes_whatever_the_model_goes_on_with(generate, more):
    text = f"\n{RIGHT}\n{more}\n("
    assert passed(generate(ADD, lambda _: completion(text), "--grade", "--json")) == 1
    assert proctor.evaluate(samples(text), problems=[ADD], extract="base").samples.passed == 1


@pytest.fixture
def translated(reference_data, monkeypatch):
    monkeypatch.setenv("PROCTOR_DATA", str(reference_data / "benchmarks"))
    return load_whole(select("multilingual-humaneval"), Settings.load(), print).tasks


def test_in_every_language_a_reply_that_brings_the_line_end_is_the_same_program(translated):
    for task in translated:
        row = prompt_row(task, "multilingual-humaneval")
        assert row["stop"]
        assert row["prompt"] == task.prompt.rstrip()
    for task in (one for one in translated if one.task_id.endswith("/13")):
        written = WRITTEN[task.language]
        body = f"        {written.gcd}{written.end}"
        for mode in Extraction:
            with_it, without = (
                extract(Sample(0, text, {}), task, mode)[0] for text in ("\n" + body, body)
            )
            assert with_it.source(task).split() == without.source(task).split()


def test_in_every_language_what_follows_the_function_is_cut(translated):
    for task in (one for one in translated if one.task_id.endswith("/13")):
        written = WRITTEN[task.language]
        reply = Reply(f"\n        {written.gcd}{written.end}\nassert (gcd(2, 4) ==", "length")
        answer = answer_in(reply, task, Wording().prompt_for(task, "b"))
        assert written.gcd in answer.text
        assert ("assert" in answer.text, answer.finish_reason) == (False, "stop")


@pytest.mark.parametrize("language", LAYOUTS)
@pytest.mark.parametrize("mode", Extraction)
def test_a_multipl_e_reply_that_brings_the_line_end_is_the_same_program(language, mode):
    [task] = read_tasks(source(lines([LAYOUTS[language].task]))).tasks
    assert prompt_row(task, "multipl-e")["prompt"] == task.prompt.removesuffix("\n")
    body = LAYOUTS[language].right
    with_it, without = (extract(Sample(0, text, {}), task, mode)[0] for text in ("\n" + body, body))
    assert with_it.source(task).split() == without.source(task).split()


def test_a_contest_program_ends_at_the_next_question(generate):
    cases = json.dumps([{"input": "2\n", "output": "4\n", "testtype": "stdin"}])
    task = {"question_id": "a", "question_content": "Double it.", "public_test_cases": cases}
    text = (
        "print(2 * int(input()))\n\n### Question\nHalve it.\n### Answer\n```python\nprint(1)\n```"
    )

    def answer(asked):
        assert asked.body["prompt"].endswith("### Answer\n```python\n")
        return completion(text)

    assert passed(generate(task, answer, "--grade", "--json")) == 1
    rows = [{"task_id": "a", "completion": text}]
    assert proctor.evaluate(rows, problems=[task], extract="base").samples.passed == 1
