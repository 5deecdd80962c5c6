"""What a model is asked, and what is recorded of it."""

import json

import pytest

import proctor
from devtools.model_server import chat_reply, completion, model_server, refusal
from devtools.reference import read_rows, write_rows
from proctor.errors import Conflict, InputError
from tests.commands import run
from tests.support import ADD, RIGHT

CASES = json.dumps([{"input": "2\n", "output": "4\n", "testtype": "stdin"}])
DOUBLING = {"question_id": "a", "question_content": "Double it.", "public_test_cases": CASES}
STARTER = "class Solution:\n    def double(self, n: int) -> int:\n        "
METHOD = DOUBLING | {"starter_code": STARTER, "metadata": '{"func_name": "double"}'}
NEUTRAL = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "samples.jsonl"


@pytest.fixture
def ask(tmp_path, out):
    """Gives the bodies of the requests."""

    def ask(tasks, *flags, answer=lambda _: completion(RIGHT), template=None):
        problems, asked = write_rows(tmp_path / "tasks.jsonl", tasks), []
        if template is not None:
            (tmp_path / "template").write_bytes(template)
            flags += ("--template", tmp_path / "template")
        with model_server(lambda one: asked.append(one.body) or answer(one)) as url:
            given = ("--problems", problems, "--model", "m", "--base-url", url, "--out", out)
            assert run("generate", *given, *flags).exit_code == 0
        return asked

    return ask


def recorded(out):
    return read_rows(out)[0]["generation_settings"]


@pytest.mark.parametrize("task", [DOUBLING, METHOD])
def test_a_contest_in_a_chat_has_a_system_message_and_one_instruction(ask, task):
    [body] = ask([task], "--chat")
    system, user = body["messages"]
    assert system["role"] == "system"
    assert user["content"].startswith("### Question\nDouble it.\n\n### Format\n")
    assert user["content"].count("code block") == 1
    assert (STARTER in user["content"]) is (task is METHOD)
    assert ("standard input" in user["content"]) is (task is DOUBLING)


@pytest.mark.parametrize(
    ("task", "test"),
    [
        (DOUBLING, {"input": "4 10\n5 8 1 3\n", "output": "3\n"}),
        (
            METHOD | {"metadata": '{"func_name": "countPeaks"}'},
            {"input": "[3,1,4,4,6]", "output": "3"},
        ),
    ],
)
def test_a_base_model_sees_a_right_example_of_the_same_kind(ask, task, test):
    [body] = ask([task])
    _, example, question = body["prompt"].split("### Question\n")
    assert question.startswith("Double it.")
    assert "code block" not in question
    assert (body["max_tokens"], body["stop"]) == (2000, ["\n###", "\n```"])
    solution = {"task_id": "a", "completion": example.partition("### Answer\n")[2]}
    its_task = task | {"public_test_cases": json.dumps([test])}
    assert proctor.evaluate([solution], problems=[its_task]).samples.passed == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("field", ["{{ prompt }}", "{prompt}"])
def test_a_template_and_a_system_message_are_sent_and_recorded(ask, out, encoding, field):
    text = f"Löse {{x: 1}}:\n{field}Go."
    saved = (text + "\n").replace("\n", "\r\n").encode(encoding)
    [body] = ask([ADD], "--chat", "--system", "Be brief.", template=saved)
    sent = [one["content"] for one in body["messages"]]
    assert sent == ["Be brief.", f"Löse {{x: 1}}:\n{ADD['prompt']}Go."]
    assert recorded(out).items() >= {"system": "Be brief.", "template": text}.items()
    with pytest.raises(Conflict, match="system was"):
        ask([ADD], "--chat", template=saved)


def test_a_model_with_no_system_role_is_asked_without_the_benchmarks_message(ask, out):
    def as_gemma(asked):
        has_system = asked.body["messages"][0]["role"] == "system"
        return refusal(400, "System role not supported") if has_system else chat_reply("pass")

    tasks = [DOUBLING, DOUBLING | {"question_id": "b"}]
    ask(tasks, "--chat", "--limit", 1, answer=as_gemma)
    assert len(ask(tasks, "--chat", answer=as_gemma)) == 1
    assert (len(read_rows(out)), "system" in recorded(out)) == (2, False)


def test_a_template_can_give_a_contests_parts_and_leave_out_the_system_message(ask):
    template = b"Q: {{ question }}{% if starter_code %} S: {{ starter_code }}{% endif %}"
    tasks = [DOUBLING, METHOD | {"question_id": "b"}]
    bodies = ask(tasks, "--chat", "--system", "", "--concurrency", 1, template=template)
    assert [[one["content"] for one in body["messages"]] for body in bodies] == [
        ["Q: Double it."],
        [f"Q: Double it. S: {STARTER}"],
    ]


def test_a_tasks_text_is_not_read_as_a_template(ask):
    task = ADD | {"prompt": "# {{ 1 + 1 }} {prompt} {% x\n" + ADD["prompt"]}
    assert ask([task], template=b"{prompt}")[0]["prompt"] == task["prompt"].rstrip()


def test_a_base_model_may_be_asked_for_a_whole_function_with_other_stop_words(ask, out, tmp_path):
    whole = f"\ndef add(a, b):\n{RIGHT}"
    flags = {
        "template": b"{{ prompt }}\n[BEGIN]",
        "answer": lambda _: completion(whole + "\nEND ("),
    }
    assert ask([ADD], "--stop", r"\nEND", **flags)[0]["stop"] == ["\nEND"]
    assert proctor.evaluate(out, problems=[ADD]).samples.passed == 1


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (b"", "does not show the task"),
        (b"Solve $prompt in {{ language }}", "does not show the task"),
        (b"Solve {task_id}", "does not show the task"),
        (b"Solve:{% if benchmark == 'mbpp' %}{{ prompt }}{% endif %}", "does not show the task"),
        (b"{{ promt }}", "'promt' is undefined. That task has the fields prompt"),
        (b"a\n{{ prompt }", "line 2"),
        (b"{{ prompt.__class__.__name__ }}", "unsafe"),
        (b"\xe9 {{ prompt }}", "not UTF-8"),
        (b"{{ prompt }}" * 2000, "too long"),
    ],
)
def test_a_bad_template_is_refused_before_any_file_is_made(ask, out, template, cause):
    with pytest.raises(InputError, match=cause):
        ask([ADD], template=template)
    assert not out.exists()


def test_nothing_is_left_for_the_server_to_fill_in_from_the_models_file(ask, out):
    [body] = ask([ADD], "--top-p", 0.9, "--extra-body", '{"top_k": 20}')
    assert body.items() >= (NEUTRAL | {"top_p": 0.9, "top_k": 20}).items()
    settings = recorded(out)
    assert (settings["top_p"], settings["min_p"], "top_k" in settings) == (0.9, 0, False)
    assert (settings["extra_body"], settings["template"]) == ({"top_k": 20}, "{{ prompt }}")


@pytest.mark.parametrize(
    ("refused", "error", "kept"),
    [
        ("top_k", refusal(400, "Unrecognized request argument supplied: top_k"), {"top_p"}),
        ("min_p", refusal(422, "Bad request"), {"top_p"}),
        ("top_k", refusal(500, "`top_k` has to be positive"), {"top_p"}),
        (
            "top_p",
            refusal(400, "`temperature` and `top_p` cannot both be given"),
            {*NEUTRAL} - {"top_p"},
        ),
        ("top_p", refusal(400, "Bad request"), set()),
    ],
)
def test_defaults_that_a_server_refuses_are_neither_sent_nor_recorded(
    ask, out, refused, error, kept
):
    def answer(asked):
        return error if refused in asked.body else chat_reply("pass")

    tasks = [ADD | {"task_id": f"Own/{n}"} for n in range(5)]
    ask(tasks, "--chat", "--limit", 4, "--retries", 0, answer=answer)
    [resumed] = ask(tasks, "--chat", answer=answer)
    assert recorded(out).keys() & NEUTRAL == resumed.keys() & NEUTRAL == kept
    assert (len(read_rows(out)), resumed["temperature"]) == (5, 0)


def test_a_report_gives_the_tokens_and_the_share_that_was_cut_off(ask, out, tmp_path):
    def answer(asked):
        status, body = completion(RIGHT, "length" if "# 0" in asked.body["prompt"] else "stop")
        return status, body | {"usage": {"prompt_tokens": 1000, "completion_tokens": 7}}

    ask(
        [ADD | {"task_id": f"Own/{n}", "prompt": f"# {n}\n{ADD['prompt']}"} for n in range(4)],
        answer=answer,
    )
    words = ("eval", out, "--problems", tmp_path / "tasks.jsonl")
    report = json.loads(run(*words, "--json").stdout)
    assert report["tokens"] == {"prompt": 4000, "completion": 28, "samples": 4}
    assert report["cut_off"] == {"samples": 1, "share": 0.25}
    assert (report["benchmark"], report["labels"]) == ("custom:tasks", {"model": "m"})
    shown = run(*words, "--label", "model=mine").stdout
    assert "read 4,000 tokens and wrote 28. 25.0% of the replies were cut off." in shown
    rows = json.loads(run("table", "--json").stdout)["rows"]
    assert [row["names"] for row in rows] == [["m"], ["mine"]]


def test_a_comparison_says_that_the_models_were_asked_differently(ask, out):
    ids = []
    for template in (b"{prompt}", b"# Python\n{prompt}"):
        out.unlink(missing_ok=True)
        ask([ADD], template=template)
        ids.append(proctor.evaluate(out, problems=[ADD]).id)
    warnings = json.loads(run("compare", *ids, "--json").stdout)["warnings"]
    assert any("asked differently" in one and "template" in one for one in warnings)
