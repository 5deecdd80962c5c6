"""A task's prompt, as a row from which a sample can be generated."""

from typing import Any

from proctor.languages import LANGUAGES
from proctor.model import AnswerForm, Task


def _naming(task: Task) -> dict[str, Any]:
    """The fields by which a sample finds its way back to this task."""
    fields = {"task_id": task.task_id, "language": task.language}
    if natural_language := task.part.partition(":")[2]:
        fields["natural_language"] = natural_language
    return fields


def ends_inside_its_function(task: Task) -> bool:
    """As against a prompt that only describes the function, or has a gap in it."""
    if task.form is not AnswerForm.CONTINUATION:
        return task.form is AnswerForm.BODY
    if f"\ndef {task.entry_point}" in f"\n{task.prompt}":
        return True
    last_line = task.prompt.rstrip().rpartition("\n")[2]
    return last_line.startswith(("  ", "\t")) or last_line.endswith("{")


def prompt_row(task: Task, benchmark: str) -> dict[str, Any]:
    row = _naming(task) | {"prompt": task.prompt}
    stop_words = task.stop_words or task.tests.usual_stop_words
    if ends_inside_its_function(task):
        # Tokenizers join a line end to the indent after it. So to a model, a line end that comes
        # alone means that the next line has no indent, and that the function is over.
        row["prompt"] = task.prompt.rstrip()
        stop_words = stop_words or LANGUAGES[task.language].stop_words
    elif "\n###" in stop_words:  # A model writes the next heading only if it has seen some.
        row["base_prompt"] = f"### Question\n{task.prompt}\n### Answer\n```{task.language}\n"
    if task.instruction not in ("", task.prompt):
        row["instruct_prompt"] = task.instruction
    if task.form is AnswerForm.SPAN:
        row["suffix"] = task.suffix
    row |= {"entry_point": task.entry_point, "stop": stop_words}
    if task.task_id.isdecimal():  # Alone, it would be taken for a task of HumanEval.
        row["benchmark"] = benchmark
    return row
