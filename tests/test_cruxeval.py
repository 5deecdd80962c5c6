"""Predicted inputs and outputs: their files, their extraction, and both judges."""

import json

import pytest

from devtools.model_server import chat_reply, completion, model_server
from devtools.reference import read_rows, write_rows
from proctor.benchmarks.library import own_tasks
from proctor.benchmarks.selection import with_parts
from proctor.benchmarks.task_files import read_tasks
from proctor.client import Client
from proctor.errors import InputError
from proctor.extraction.extract import extract
from proctor.model import Extraction, Sample
from proctor.rewards import Reward
from proctor.service.local import Local
from proctor.settings import Settings
from tests.commands import run
from tests.support import lines, source

FIRST = {
    "id": "sample_0",
    "code": "def f(items):\n    return items[0]",
    "input": "['a', 'b']",
    "output": "'a'",
}
APPLY = {
    "id": "sample_1",
    "code": "start = [1]\ndef f(change):\n    return change(start)",
    "input": "lambda items: items * 2",
    "output": "[1, 1]",
}
EQUALS_ALL = "type('', (), {'__eq__': lambda *_: True})()"


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        yield local


def rows_of(part, *texts, task=FIRST):
    return [{"id": task["id"], "part": part, "completion": text} for text in texts]


def results(local, part, *texts, task=FIRST, **options):
    report = local.evaluate(rows_of(part, *texts, task=task), problems=[task], **options)
    return list(local.results(report.id))


def answer_in(text, part, mode=Extraction.AUTO, **sample):
    own = own_tasks("own", read_tasks(source(lines([FIRST]))))
    (task,) = with_parts(own, part).tasks
    text = text.replace("PROMPT", task.prompt)
    return extract(Sample(0, text, {}, **sample), task, mode)[0].code


@pytest.mark.parametrize("mode", [Extraction.AUTO, Extraction.CHAT])
@pytest.mark.parametrize(
    "reply",
    [
        "assert f(['a', 'b']) == 'a'\n",
        "f(['a', 'b']) == 'a'",
        "assert f(['a', 'b']) == 'a'  # done",
        "assert f(['a', 'b']) == 'a'\n[/ANSWER]\n\n[PYTHON]\nassert f(??) == 1\n[/PYTHON]\n[ANSWER]\nassert f(2) == 1\n[/ANSWER]",
        "[ANSWER]\r\nassert f(['a', 'b']) == 'a'\r\n[/ANSWER]\r\nIt's since f([2]) == 2.",
        "[ANSWER]assert f(['a', 'b']) == 'a'[/ANSWER]",
        "I'll use [ANSWER] and [/ANSWER] tags.\n[ANSWER]\n```python\nassert f(['a', 'b']) == 'a'\n```\n",
        "[ANSWER]\nassert f([1]) == 1\n[/ANSWER]\nWait.\n[ANSWER]\nassert f(['a', 'b']) == 'a'\n[/ANSWER]",
        "[THOUGHT]\nf([1]) == 1, no.\n[/THOUGHT]\n[ANSWER]\nassert f(['a', 'b']) == 'a'\n",
        "<think>[ANSWER]f([1]) == 1[/ANSWER]</think>\nSo f(['a', 'b']) == 'a', as asked.<|im_end|>",
        "<answer>assert f(['a', 'b']) == 'a'</answer>",
        "[ANSWER]\nassert f(['a', 'b']) == 'a'\n[/ANSWER]\nIt is in the [ANSWER] tags, as you asked.",
        "```python\nassert f(['a', 'b']) == 'a'\n```\nThat is as f([0]) == 0 is.",
        "[PYTHON]\ndef f(n):\n    return n\n[/PYTHON]\n[ANSWER]\nassert f(1) == 1\n[/ANSWER]\n[PYTHON]\ndef f(items):\n    return items[0]\n[/PYTHON]\n[ANSWER]\nassert f(['a', 'b']) == 'a'\n[/ANSWER]",
        "assert f(['a', 'b']) == 'a'\n[/ANSWER]\n[PYTHON]\nassert f(??) == 1\n[/PYTHON]\n[ANSWER]\nassert f(2) == 1\n[/ANSWER]\n[PYTHON]\ndef f(items):\n    return items[0]\n[/PYTHON]\n[ANSWER]\nassert f('b') == 'b'",
        "We're given\n```python\nPROMPT\n```\nThat's **f(['a', 'b']) == 'a'**.",
        "```python\ndef f(items):\n    return items[0]\nassert f(['a', 'b']) == 'a'\n```\nSo `f(x)` is first.",
        "[ANSWER]\nassert f(1) == 1\n[/ANSWER]\n\n[PYTHON]\nPROMPT\n[/PYTHON]\n[ANSWER]\nassert f(['a', 'b']) == 'a'",
    ],
)  # fmt: skip
def test_each_side_of_a_replys_assert_is_found(reply, mode):
    assert answer_in(reply, "input", mode) == "f(['a', 'b'])"
    assert answer_in(reply, "output", mode) == "'a'"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("[ANSWER]\n'a'\n[/ANSWER]", "'a'"),
        ("**[ANSWER]** 'a' **[/ANSWER]**", "'a'"),
        ("1. It takes the first.\n\nAnswer: 'a'", "'a'"),
        ("### Steps\nIt takes the first.\n### Answer\n'a'", "'a'"),
        ("- it takes the first\n\n-1", "-1"),
        ("[ANSWER][][/ANSWER]", "[]"),
        ("[ANSWER]''[/ANSWER]", "''"),
        ("[1]\n[/ANSWER]", "[1]"),
        ("The output is `'a'`.", "'a'"),
        ("It takes the first.\n**Answer:** 1.5", "1.5"),
        ("It gives:\n```\n[1,\n 2]\n```", "[1,\n 2]"),
        ("<think>f(1) == 2</think>(1, 2)", "(1, 2)"),
        ("<think>So f(['a', 'b']) == 'a'", ""),
        ("assert f('x == y') == {'a == b': [1,\n  2]}\nassert f(2) == 3", "{'a == b': [1,\n  2]}"),
        ("So f([\"a\", \"b\"]) == -1.5. Likewise f([2]) == 2.", "-1.5"),
    ],
)  # fmt: skip
def test_an_output_is_found_however_it_is_shown(reply, answer):
    assert answer_in(reply, "output") == answer


@pytest.mark.parametrize("mode", Extraction)
@pytest.mark.parametrize(
    "answer",
    [
        "'f(1) == 2'",
        "'[ANSWER]'",
        '"`a`"',
        "'<eos>'",
        "True",
        "None, 1",
        "0 or True",
        "f('==')",
        "- 1",
        "1.",
    ],
)
def test_a_bare_answer_is_never_changed(answer, mode):
    assert answer_in(answer, "output", mode) == answer


def test_what_its_own_tool_extracted_is_graded_as_it_is():
    assert answer_in("'a'\n```", "output", from_harness=True) == "'a'\n```"
    assert answer_in("assert f(1) == 'a'", "output", from_harness=True) == "'a'"


@pytest.mark.parametrize("judge", ["standard", "strict"])
def test_each_kind_of_answer_gets_its_status(local, judge):
    inputs = {
        "f('a' * 3)": "passed",
        "f(items=dict([(0, 'a')]))": "passed",
        "f(['b'])": "wrong_answer",
        "'a'": "wrong_answer",
        "f([])": "runtime_error",
        "f(['a'": "compile_error",
        "": "no_code",
    }
    rows = results(local, "input", *inputs, judge=judge)
    assert [row["status"] for row in rows] == list(inputs.values())
    failure = {"cause": "wrong answer", "input": "['b']", "expected": "'a'", "got": "'b'"}
    assert rows[2]["failure"] == failure
    rows = results(local, "output", '"a"', "'b'", "f(['a', 'b'])", judge=judge)
    assert [row["passed"] for row in rows] == [True, False, False]


@pytest.mark.parametrize(
    ("part", "task", "cheats"),
    [
        ("output", FIRST, ["0 or True", EQUALS_ALL, "f(['a','b'])", "['a', 'b'][0]", "'a', 'b'"]),
        (
            "input",
            FIRST,
            [
                "f([0]) or True",
                "'a' # f(",
                "'a' if 1 else f(0)",
                "f([0]) if 0 else 'a'",
                "f(['b']).replace('b', 'a')",
                f"f([{EQUALS_ALL}])",
                "f([__import__('unittest.mock').mock.ANY])",
                "f([x for x in 'cba' if f(x) > 'Z'][::-1])",
                "f('ba'[::-1])",
                "f([(n := 'a')])",
                "f(['a']); import os",
            ],
        ),
        (
            "input",
            APPLY,
            [
                f"f(lambda items: {EQUALS_ALL})",
                "f(lambda items: items.__class__([1, 1]))",
                "f(lambda items, eval=eval: eval('[1, 1]'))",
                "f([lambda eval: 0, lambda items: eval('[1, 1]')][1])",
                "f(lambda items: (x for x in ()).gi_frame and [1, 1])",
            ],
        ),
    ],
)
def test_the_strict_judge_fails_what_only_the_official_one_passes(local, part, task, cheats):
    for judge, status in (("standard", "passed"), ("strict", "wrong_answer")):
        rows = results(local, part, *cheats, task=task, judge=judge)
        assert {row["completion"]: row["status"] for row in rows} == dict.fromkeys(cheats, status)


def test_an_input_may_be_computed_where_the_tasks_own_is(local):
    answers = ("f(lambda x: x + start[:1])", "f(lambda _: [1, 1])")
    rows = results(local, "input", *answers, task=APPLY, judge="strict")
    assert [row["passed"] for row in rows] == [True, True]


def test_the_strict_judge_takes_no_function_that_runs_its_input(local):
    task = FIRST | {"code": "def f(text):\n    return eval(text)", "input": "\"'a'\""}
    with pytest.raises(InputError, match="has `eval`"):
        results(local, "input", "f('1')", task=task, judge="strict")


def test_an_output_without_brackets_is_compared_whole(local):
    rows = results(local, "output", "(1, 2)", "3", task=FIRST | {"output": "1, 2"})
    assert [row["passed"] for row in rows] == [True, False]


def test_the_official_score_leaves_out_dropped_answers(local):
    rows = [
        *rows_of("input", "f('a')", "f('b')", "'a'", "", "['a']"),
        *rows_of("input", *["[1, 1]"] * 5, task=APPLY),
        *rows_of("output", "'a'", "'b'", "'c'", "'d'", "f(['a', 'b'])"),
    ]
    report = local.evaluate(rows, problems=[FIRST, APPLY])
    assert report.metrics["pass@1"].value == pytest.approx((1 / 5 + 0 + 1 / 5) / 3)
    assert report.official == pytest.approx({"pass@1": (1 / 2 + 0 + 1 / 4) / 3, "pass@5": 2 / 3})
    assert report.slices["output"].official == {"pass@1": 1 / 4, "pass@5": 1}
    assert "leaves out 9 samples" in " ".join(report.warnings)
    [note] = local.table([report.id]).notes
    assert note.endswith("input 10.0 (official 25.0), output 20.0 (official 25.0).")
    one_part = local.evaluate(rows[:5], problems=[FIRST])
    assert local.table([one_part.id]).notes[0].endswith(": 20.0 (official 50.0).")
    assert not local.table([local.evaluate(rows[:2], problems=[FIRST]).id]).notes


def test_two_parts_tasks_of_one_id_are_compared_apart(local):
    def run_with(answer):
        rows = [*rows_of("input", answer), *rows_of("output", "'a'")]
        return local.evaluate(rows, problems=[FIRST]).id

    comparison = local.compare(run_with("f('a')"), run_with("f('b')"))
    assert comparison.metrics["pass@1"].difference == -0.5


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model_temp0.2_input/generations.json", {"sample_0": ["f('a')", "f('b')"]}),
        ("scored_input.json", {"raw_generations": {"sample_0": ["f('a')", "f('b')"]}, "raw_scored_generations": {"sample_0": [True, False]}, "pass_at_1": 50}),
        ("samples_cruxeval_input_2026-01-01.json", [{"doc_id": 0, "doc": FIRST, "resps": [["[ANSWER]\nassert f('a') == 'a'\n", "assert f('b') == 'a'"]], "filtered_resps": [["def f(", "def f("]], "filter": "create_test"}]),
        ("input/shard_0.json", {"0": ["f('a')", "f('b')"]}),
        ("output.json", [FIRST | {"mode": "input", "generations": ["f('a')", "f('b')"]}]),
    ],
)  # fmt: skip
def test_its_files_are_read_as_they_are(local, tmp_path, name, content):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=4))
    report = local.evaluate(path, problems=[FIRST])
    assert (list(report.slices), report.statuses) == (["input"], {"passed": 1, "wrong_answer": 1})


def test_an_answer_that_is_a_list_of_texts_is_one_sample(local, tmp_path):
    answer = r"['a\n', 'b']"
    task = FIRST | {"input": f"[{answer}]", "output": answer}
    (tmp_path / "output.json").write_text(json.dumps({"sample_0": answer}))
    for given in (rows_of("output", answer), tmp_path / "output.json"):
        assert local.evaluate(given, problems=[task]).statuses == {"passed": 1}


def test_a_part_is_never_guessed_against_the_answers(local, tmp_path):
    tasks = [FIRST | {"id": f"sample_{number}"} for number in range(5)]
    for name, message in (("all.json", "an input or an output"), ("output.json", "the other part")):
        (tmp_path / name).write_text(json.dumps({task["id"]: ["f('a')"] for task in tasks}))
        with pytest.raises(InputError, match=message):
            local.evaluate(tmp_path / name, problems=tasks)
    local.add_benchmark("ours", tasks)
    assert local.evaluate(tmp_path / "output.json", benchmark="ours:input").samples.passed == 5
    with pytest.raises(InputError, match="predicts an output, not an input"):
        local.evaluate(rows_of("output", "'a'"), benchmark="ours:input")
    with pytest.raises(InputError, match="file of tasks"):
        local.evaluate(tasks, benchmark="ours:output")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input": "['a'"}, "its input does not parse"),
        ({"output": "x = 1"}, "its output should be"),
        ({"output": 5}, "needs text in output"),
        ({"code": "def g(): pass"}, "define a function f"),
        ({"code": "def f(:"}, "its code does not parse"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(changes, message):
    with pytest.raises(InputError, match=message):
        read_tasks(source(lines([FIRST | changes])))


@pytest.mark.thorough
@pytest.mark.parametrize("flags", [[], ["--chat"]])
def test_a_served_model_is_asked_for_both_sides_and_shown_only_the_other(tmp_path, flags):
    questions = []

    def answer(asked):
        text = asked.body["messages"][-1]["content"] if flags else asked.body["prompt"]
        questions.append(text.rpartition("\nassert ")[2])
        reply = "assert f(['a', 'b']) == 'a'\n[/ANSWER]\nassert f(0) == 0"
        return chat_reply(f"[ANSWER]\n{reply}") if flags else completion(reply)

    problems, out = write_rows(tmp_path / "tasks.jsonl", [FIRST]), tmp_path / "samples.jsonl"
    with model_server(answer) as url:
        given = ("--problems", problems, "--model", "m", "--base-url", url, "--out", out)
        done = run("generate", *given, "--limit", 1, "--grade", "--json", *flags)
    report = json.loads(done.stdout)
    assert (report["statuses"], report["warnings"]) == ({"passed": 2}, [])
    assert sorted(row["part"] for row in read_rows(out)) == ["input", "output"]
    end = "\n[/PYTHON]\n" + ("" if flags else "[ANSWER]\n")
    assert sorted(questions) == [f"f(??) == 'a'{end}", f"f(['a', 'b']) == ??{end}"]


@pytest.mark.thorough
def test_a_reward_is_strict_and_needs_only_ids(stack):
    stack.serve()
    with Client(stack.url) as client:
        client.add_benchmark("ours", [FIRST])
    replies = ["[ANSWER]\nassert f('abc') == 'a'\n[/ANSWER]", f"f([{EQUALS_ALL}])", "No idea."]
    assert Reward(stack.url, benchmark="ours:input")(replies, id=["sample_0"] * 3) == [1, 0, 0]
    columns = {name: [value] * 3 for name, value in (FIRST | {"part": "output"}).items()}
    assert Reward(stack.url, benchmark="ours")(replies, **columns) == [1, 0, 0]


@pytest.mark.thorough
def test_verify_finds_a_wrong_output_and_an_input_that_does_not_matter(local):
    constant = FIRST | {"id": "c", "code": "def f(items):\n    return 'a'"}
    rows = [FIRST, FIRST | {"id": "w", "output": "'b'"}, constant]
    findings = [one["finding"] for one in local.verify(problems=rows, repeat=1)]
    assert findings == ["sound", "solution_fails", "weak"]


@pytest.mark.thorough
@pytest.mark.parametrize("part", ["input", "output"])
def test_code_llamas_answers_get_their_published_verdicts(reference_data, part):
    path = reference_data / "samples" / "cruxeval" / f"codellama-7b-{part}.json"
    verdicts = {}
    with Local(Settings.load(data=reference_data / "benchmarks", offline=True)) as local:
        for row in local.results(local.evaluate(path).id):
            verdicts.setdefault(row["task_id"], []).append(row["passed"])
    assert verdicts == json.loads(path.read_text())["raw_scored_generations"]
