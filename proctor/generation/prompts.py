"""What a model is asked for a task, and where its answer ends."""

import re
from typing import Any, NamedTuple

from proctor.extraction.extract import extract
from proctor.generation.replies import Reply
from proctor.model import AnswerForm, Extraction, Sample, Task
from proctor.samples.from_tasks import ends_inside_its_function, prompt_row

NAMING_FIELDS = ("task_id", "language", "natural_language", "benchmark")

_COMPLETE = (
    "Complete the following {language} code. Reply with the whole function, in one code block."
)
_INSTRUCTIONS = {
    AnswerForm.CONTINUATION: _COMPLETE,
    AnswerForm.BODY: _COMPLETE,
    AnswerForm.PROGRAM: (
        "Solve the following problem in {language}. Reply with all of the code, in one code block."
    ),
    AnswerForm.PATCH: (
        "Resolve the following issue. Reply with a patch, as `git diff` writes it, in a code block."
    ),
    AnswerForm.SPAN: (
        "Part of the following {language} code is missing, at {gap}. "
        "Reply with exactly the text that belongs there, in one code block."
    ),
}
_GAP = "<FILL_HERE>"
_ENDS_IN_A_COMMENT = re.compile(r"^[ \t]*+(?:#|//).*+\Z", re.MULTILINE)
_MORE_OF_A_LINE = re.compile(r"(?: \S|[.,:;]).*")


class Prompt(NamedTuple):
    naming: dict[str, Any]  # The fields by which a sample finds its way back to the task.
    text: str
    suffix: str | None = None
    stop_words: tuple[str, ...] = ()


def prompt_for(task: Task, benchmark: str, *, chat: bool) -> Prompt:
    row = prompt_row(task, benchmark)
    naming = {name: row[name] for name in NAMING_FIELDS if name in row}
    if chat:  # A base model's stop words would cut a reply at its first `def`.
        return Prompt(naming, _message(task))
    text = row.get("base_prompt", row["prompt"])
    return Prompt(naming, text, row.get("suffix"), tuple(row["stop"]))


def answer_in(reply: Reply, task: Task, prompt: Prompt) -> Reply:
    """The part of a base model's reply that is graded, after the task's own prompt."""
    reply = reply.cut_at(prompt.stop_words)
    if task.form is not AnswerForm.CONTINUATION or not ends_inside_its_function(task):
        return reply
    if _ENDS_IN_A_COMMENT.search(prompt.text) and (more := _MORE_OF_A_LINE.match(reply.text)):
        # After the prompt's own line end, the rest of the comment would be read as code.
        reply = reply._replace(text=reply.text[more.end() :])
    # No list of stop words holds all that may follow a closing brace.
    program, _ = extract(Sample(0, reply.text, {}), task, Extraction.BASE)
    return reply._replace(text=program.code, finish_reason="stop") if program.extracted else reply


def _message(task: Task) -> str:
    instruction = _INSTRUCTIONS[task.form].format(language=task.language, gap=_GAP)
    if task.form in (AnswerForm.PROGRAM, AnswerForm.PATCH):
        return f"{instruction}\n\n{task.prompt}"
    code = task.prompt + _GAP + task.suffix if task.form is AnswerForm.SPAN else task.prompt
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return "\n".join([instruction, "", fence + task.language, code.strip("\n"), fence])
