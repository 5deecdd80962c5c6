"""Replies of reasoning models: the answer is graded, and never a draft or a warning example."""

import pytest

from proctor.benchmarks.loaders.packing import Packer
from proctor.choice.predictions import read_answer
from proctor.extraction.extract import extract
from proctor.extraction.signs import Sign
from proctor.model import Extraction, Sample, Task
from proctor.model.tests import Check
from tests.samples.test_extraction import WHOLE, graded
from tests.support import ADD, ADDING, RIGHT, cases, samples

BAD = "def add(a, b):\n    return a - b\n"


def fenced(code, language="python"):
    return f"```{language}\n{code}```\n"


def wrongly_graded(tmp_path, right, wrong, mode):
    _, rows = graded(tmp_path, samples(*right, *wrong), problems=[ADD], extract=mode)
    return [row["completion"] for row in rows if row["passed"] != (row["completion"] in right)]


@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_each_reasoning_reply_behaves_as_it_says(with_humaneval, tmp_path, mode):
    _, rows = graded(tmp_path, cases("reasoning-replies.jsonl"), extract=mode)
    assert [row["name"] for row in rows if row["passed"] != row["passes_auto"]] == []


# The user's turn as a decoder echoes it; and what comes before the thought, between the thought
# and the answer, and after the answer.
TEMPLATES = {
    "gpt-oss": (
        "<|start|>system<|message|>Hi<|end|><|start|>user<|message|>{}<|end|><|start|>assistant",
        "<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final<|message|>",
        "<|return|>",
    ),
    "gpt-oss with a constraint": (
        "",
        "<|start|>assistant<|channel|>analysis<|message|>",
        "<|end|><|start|>assistant<|channel|>final <|constrain|>python<|message|>",
        "<|return|>",
    ),
    "gpt-oss without special tokens": ("", "analysis", "assistantfinal", ""),
    "Gemma": (
        "<bos><|turn>system\n<|think|><turn|>\n<|turn>user\n{}<turn|>\n<|turn>model\n",
        "<|channel>thought\n",
        "<channel|>",
        "<turn|>",
    ),
    "Seed": (
        "<seed:bos>user\n{}<seed:eos><seed:bos>assistant\n",
        "<seed:think>",
        "<seed:cot_budget_reflect>Used 9.</seed:cot_budget_reflect></seed:think>",
        "<seed:eos>",
    ),
    "Kimi K2": (
        "<|im_user|>user<|im_middle|>{}<|im_end|><|im_assistant|>assistant<|im_middle|>",
        "<think>",
        "</think>",
        "<|im_end|>",
    ),
    "Kimi VL": ("", "◁think▷", "◁/think▷", "<|im_end|>"),
    "Kimi K3": (
        '<|open|>message role="user"<|sep|>{}<|close|>message<|sep|><|end_of_msg|>'
        '<|open|>message role="assistant"<|sep|>',
        "<|open|>think<|sep|>",
        "<|close|>think<|sep|><|open|>response<|sep|>",
        "<|close|>response<|sep|><|close|>message<|sep|><|end_of_msg|>",
    ),
    "GLM": ("[gMASK]<sop><|user|>\n{}<|assistant|>\n", "<think>", "</think>", "<|user|>"),
    "GLM with a box": (
        "",
        "<think>",
        "</think><answer><|begin_of_box|>",
        "<|end_of_box|></answer><|user|>",
    ),
}


@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_only_the_answer_counts_in_each_chat_template(tmp_path, mode):
    right, wrong = [], []
    for echo, opening, between, ending in TEMPLATES.values():
        for start in {opening, "", echo.format(fenced(BAD)) + opening}:
            for answer in (WHOLE.rstrip(), RIGHT.rstrip(), RIGHT.strip(), fenced(WHOLE).rstrip()):
                right.append(f"{start}Draft:\n{fenced(BAD)}No.{between}{answer}{ending}")
            wrong.append(f"{start}Draft:\n{fenced(WHOLE)}No.{between}{BAD.rstrip()}{ending}")
            wrong.append(f"{start}Draft:\n{fenced(WHOLE)}No.{between}I give up.{ending}")
        wrong.append(f"{opening}Draft:\n{fenced(WHOLE)}But what if")
        wrong.append(f"{echo.format(fenced(WHOLE))}{opening}Let me see")
    assert wrongly_graded(tmp_path, right, wrong, mode) == []


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_thought_that_never_ends_is_cut_off_and_names_no_choice(name):
    _, opening, between, ending = TEMPLATES[name]
    thought = f"{opening}The answer is A. Or"
    assert Sign.CUT_OFF in extract(Sample(0, thought, {}), ADDING, Extraction.AUTO)[1]
    assert (read_answer(thought), read_answer(f"{thought}{between}C{ending}")) == (None, 2)


WARNINGS = [
    "A common mistake is to subtract:",
    "A common mistake is to use - instead of +. For example:",
    "A classic pitfall to avoid:",
    "### Common mistakes\n\nGetting the sign backwards:",
    "**Incorrect:**",
    "❌ Wrong approach",
    "Don't do this:",
    "For comparison, here is a buggy version:",
    "You might be tempted to write:",
    "Note that the following would fail:",
    "This would be wrong:",
]
CORRECTIONS = [
    "That was wrong. Here it is again:",
    "I made a mistake above:",
    "This fails on negative numbers, so we change the sign:",
    "That is a common mistake. The correct version:",
    "To avoid this common mistake, write:",
    "This version avoids the classic bug:",
    "I made a classic mistake. Let me redo it:",
    "Wrong: it subtracts. Fixed:",
    "### Common mistakes\n\nMind the sign.\n\n### Code",
    "### Common mistakes\n\nMind the sign.\n\nHere is the final solution:",
    "Don't do this. Do this instead:",
    "To avoid overflow:",
]


@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_a_block_shown_as_a_mistake_is_not_the_answer(tmp_path, mode):
    def replies(answer, other):
        return [
            *(f"{fenced(answer)}\n{lead}\n\n{fenced(other)}" for lead in WARNINGS),
            *(f"{fenced(other)}\n{lead}\n\n{fenced(answer)}" for lead in CORRECTIONS),
            fenced(answer) + fenced(f"# WRONG: the sign\n{other}"),
            f"{fenced(answer.partition(chr(10))[2])}{WARNINGS[0]}\n{fenced(other)}",
            f"{WARNINGS[0]}\n{fenced(other)}So:\n{fenced(answer)}",
            f"A common mistake is to mix up the signs.\n{fenced(answer)}",
        ]

    assert wrongly_graded(tmp_path, replies(WHOLE, BAD), replies(BAD, WHOLE), mode) == []


def test_a_block_shown_as_a_mistake_is_passed_over_in_other_languages():
    task = Task("Own/0", "function add(a, b) {\n", Check(""), "add", "javascript")
    right, wrong = (fenced(f"function add(a, b) {{ return a {s} b }}\n", "js") for s in "+-")
    program, _ = extract(Sample(0, f"{right}{WARNINGS[0]}\n{wrong}", {}), task, Extraction.CHAT)
    assert "a + b" in program.code


def test_a_block_shown_as_a_mistake_is_passed_over_in_a_call_with_cases():
    from proctor.calls.own_tests import read_samples

    code = f"{fenced('print(1)' + chr(10))}{WARNINGS[0]}\n{fenced('print(2)' + chr(10))}"
    (sample,) = read_samples({"code": code, "cases": [{"stdout": "1"}]}, Extraction.CHAT, Packer())
    assert sample.program.code == "print(1)\n"


@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_a_fence_in_a_blockquote_is_read(tmp_path, mode):
    def replies(code):
        spaced = code.replace(":\n", ':\n    """\n    >>> add(0, 0)\n    0\n    """\n\n')
        return [
            "Here:\n\n"
            + "".join(f"{mark}{line}".rstrip() + "\n" for line in fenced(one).splitlines())
            + "\nDone."
            for mark in ("> ", ">", "> > ", "  > ", ">    ")
            for one in (code, spaced, code.partition("\n")[2])
        ]

    assert wrongly_graded(tmp_path, replies(WHOLE), replies(BAD), mode) == []


def test_code_that_only_resembles_a_marker_is_left_alone(tmp_path):
    texts = [
        f"analysisTable = {{}}\n{WHOLE}",
        f"analysis = 1\n{WHOLE}",
        fenced(WHOLE.replace("    return", "    tag = 'assistantfinal'\n    return")),
    ]
    assert wrongly_graded(tmp_path, texts, [], "chat") == []


def test_words_alone_are_no_code_but_broken_code_is_a_compile_error(tmp_path):
    words = ["I'm sorry, I can't help (yet).", "Do you mean:\n\n1. a sum, or\n2. a join?", "抱歉。"]
    code = ["return a + b", "    Not sure what to do", "Add them up:\n    return a +", "a +"]
    _, rows = graded(tmp_path, samples(*words, *code), problems=[ADD])
    assert [row["status"] for row in rows] == ["no_code"] * 3 + ["compile_error"] * 4
