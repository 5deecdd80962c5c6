"""What a model is asked for a task, and where its answer ends."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from proctor.benchmarks.loaders.livecodebench import question_and_starter_code
from proctor.errors import InputError
from proctor.extraction.extract import extract
from proctor.generation.forms import form_of
from proctor.generation.infilling import MARKERS
from proctor.generation.replies import Reply
from proctor.generation.templates import Template, compiled
from proctor.languages import LANGUAGES
from proctor.model import AnswerForm, Extraction, Sample, Task

NAMING_FIELDS = ("task_id", "language", "natural_language", "part", "benchmark")

_ENDS_IN_A_COMMENT = re.compile(r"^[ \t]*+(?:#|//).*+\Z", re.MULTILINE)
_MORE_OF_A_LINE = re.compile(r"(?: \S|[.,:;]).*")
# A template with only these would not tell the model its task.
_NOT_THE_TASK = {"task_id", "benchmark", "language", "entry_point", "function"}


class Prompt(NamedTuple):
    naming: dict[str, Any]  # The fields by which a sample finds its way back to the task.
    text: str
    suffix: str | None = None
    stop_words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wording:
    """What is None is as the benchmark has it."""

    chat: bool = False
    system: str | None = None
    template: str | None = None
    stop_words: tuple[str, ...] | None = None
    fim: str | None = None  # The name of the model's markers, in place of sending `suffix`.

    def template_for(self, task: Task) -> str:
        form = form_of(task)
        usual = form.chat if self.chat else form.base
        template = usual if self.template is None else self.template
        if self.fim and self.leaves_out_the_suffix(task):
            return MARKERS[self.fim].around(template)
        return template

    def system_for(self, task: Task) -> str:
        if not self.chat:
            return ""
        return form_of(task).system if self.system is None else self.system

    def leaves_out_the_suffix(self, task: Task) -> bool:
        if task.form is not AnswerForm.SPAN:
            return False
        if self.template is None:
            return not self.chat
        return "suffix" not in compiled(self.template).fields

    def prompt_for(self, task: Task, benchmark: str) -> Prompt:
        fields = self._fields(task, benchmark)
        if self.template is not None and not _shows_the_task(compiled(self.template), fields):
            raise InputError(
                f"The template does not show the task {task.task_id} of {benchmark}. "
                "Put {{ prompt }} in it."
            )
        lacks_suffix = self.leaves_out_the_suffix(task)
        if lacks_suffix and self.chat:
            raise InputError(f"{task.task_id} is a gap, so the template needs {{{{ suffix }}}}.")
        naming = _naming(task, benchmark)
        text = compiled(self.template_for(task)).filled(fields)
        if self.chat:  # A base model's stop words would cut a reply at its first `def`.
            return Prompt(naming, text)
        stop_words = _stop_words(task) if self.stop_words is None else self.stop_words
        if lacks_suffix and self.fim:
            return Prompt(naming, text, None, stop_words + MARKERS[self.fim].ends)
        return Prompt(naming, text, task.suffix if lacks_suffix else None, stop_words)

    def _fields(self, task: Task, benchmark: str) -> dict[str, str]:
        question, starter_code = question_and_starter_code(task.prompt)
        return {
            "prompt": task.prompt if self.chat else _as_a_base_model_needs_it(task),
            "suffix": task.suffix,
            "question": question,
            "starter_code": starter_code,
            "language": task.language,
            "entry_point": task.entry_point,
            "task_id": task.task_id,
            "benchmark": benchmark,
            **task.tests.prompt_fields,
        }


def _shows_the_task(template: Template, fields: dict[str, str]) -> bool:
    """By what it gives, since it may use the task's text only in a branch that is not taken."""
    text = template.filled(fields)
    without_it = {name: value if name in _NOT_THE_TASK else "" for name, value in fields.items()}
    try:
        return text != template.filled(without_it)
    except InputError:  # It needs the task's text, to take it apart.
        return True


def prompt_row(task: Task, benchmark: str) -> dict[str, Any]:
    """What somebody needs to generate a sample with another tool."""
    asked = Wording().prompt_for(task, benchmark)
    row = asked.naming | {"prompt": _as_a_base_model_needs_it(task)}
    if asked.text != row["prompt"]:
        row["base_prompt"] = asked.text
    if task.instruction not in ("", task.prompt):
        row["instruct_prompt"] = task.instruction
    if asked.suffix is not None:
        row["suffix"] = asked.suffix
    return row | {"entry_point": task.entry_point, "stop": asked.stop_words}


def answer_in(reply: Reply, task: Task, prompt: Prompt) -> Reply:
    """The part of a base model's reply that is graded, after the task's own prompt."""
    reply = reply.cut_at(prompt.stop_words)
    if task.form is AnswerForm.EXPRESSION:  # It has written the whole assert.
        return reply._replace(
            text=extract(Sample(0, reply.text, {}), task, Extraction.BASE)[0].code
        )
    # After another text, such as an instruction, it may have written the whole function.
    goes_on = prompt.text.endswith(_as_a_base_model_needs_it(task))
    if not (task.form is AnswerForm.CONTINUATION and _ends_inside_its_function(task) and goes_on):
        return reply
    if _ENDS_IN_A_COMMENT.search(prompt.text) and (more := _MORE_OF_A_LINE.match(reply.text)):
        # After the prompt's own line end, the rest of the comment would be read as code.
        reply = reply._replace(text=reply.text[more.end() :])
    # No list of stop words holds all that may follow a closing brace.
    program, _ = extract(Sample(0, reply.text, {}), task, Extraction.BASE)
    return reply._replace(text=program.code, finish_reason="stop") if program.extracted else reply


def _naming(task: Task, benchmark: str) -> dict[str, Any]:
    fields = {"task_id": task.task_id, "language": task.language}
    if natural_language := task.part.partition(":")[2]:
        fields["natural_language"] = natural_language
    if task.form is AnswerForm.EXPRESSION:  # Its input and its output are asked under one id.
        fields["part"] = task.part
    if task.task_id.isdecimal():  # Alone, it would be taken for a task of HumanEval.
        fields["benchmark"] = benchmark
    return fields


def _as_a_base_model_needs_it(task: Task) -> str:
    # Tokenizers join a line end to the indent after it. So to a model, a line end that comes
    # alone means that the next line has no indent, and that the function is over.
    return task.prompt.rstrip() if _ends_inside_its_function(task) else task.prompt


def _stop_words(task: Task) -> tuple[str, ...]:
    own = task.stop_words or task.tests.usual_stop_words
    return own or (LANGUAGES[task.language].stop_words if _ends_inside_its_function(task) else ())


def _ends_inside_its_function(task: Task) -> bool:
    """As against a prompt that only describes the function, or has a gap in it."""
    if task.form is not AnswerForm.CONTINUATION:
        return task.form is AnswerForm.BODY
    if f"\ndef {task.entry_point}" in f"\n{task.prompt}":
        return True
    last_line = task.prompt.rstrip().rpartition("\n")[2]
    return last_line.startswith(("  ", "\t")) or last_line.endswith("{")
