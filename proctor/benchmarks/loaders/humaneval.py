"""Tasks in HumanEval's format, in any language; and those with a gap and a suffix, to fill in."""

from dataclasses import replace

from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.files.names import simple
from proctor.languages import LANGUAGES
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.model.tests import Check, Tests

REQUIRED = ("task_id", "prompt", "test", "entry_point")
# By the word that the names of its file and of its tasks have.
_INFILLING_PARTS = {
    "randomspaninfillinglight": "random-span-light",
    "randomspaninfilling": "random-span",
    "singlelineinfilling": "single-line",
    "multilineinfilling": "multi-line",
}


def _task_from(row: TaskRow) -> Task:
    row.require_text(*REQUIRED)
    test, entry_point = row.text("test"), row.text("entry_point").strip()
    tests: Tests = Check(test)
    if row.language == DEFAULT_LANGUAGE and "()." in entry_point:
        # With `Solution().total`, as in LeetCodeDataset, what the sample defines is the class.
        tests = LANGUAGES[row.language].own_tests(test, entry_point)
        entry_point = tests.names_needed[0]
    return Task(
        task_id=row.text("task_id"),
        prompt=row.text("prompt"),
        tests=tests,
        entry_point=entry_point,
        language=row.language,
        solution=row.text("canonical_solution"),
    )


LOADER = Loader(
    fields=(*REQUIRED, "language", "canonical_solution"),
    recognises=lambda row: row.has_text(*REQUIRED),
    task_from=_task_from,
)


def _lacks_a_line_end(row: TaskRow) -> bool:
    return row.text("task_id") == "JHumanEval/64" and '"""def ' in row.text("prompt")


def _mended(row: TaskRow) -> Task:
    """As it was published, that prompt does not parse, and fails every answer that follows it."""
    if _lacks_a_line_end(row):
        row.put("prompt", row.text("prompt").replace('"""def ', '"""\n\ndef '))
    return _task_from(row)


JAPANESE = Loader(LOADER.fields, _lacks_a_line_end, _mended)


def infilling_part_in(text: str) -> str:
    """From a task's id or a file's name. Empty if it names none."""
    return next((part for word, part in _INFILLING_PARTS.items() if word in simple(text)), "")


def _has_a_gap(row: TaskRow) -> bool:
    # A gap at the very end has an empty suffix.
    has_gap = bool(row.text("suffix") or infilling_part_in(row.text("task_id")))
    return has_gap and LOADER.recognises(row)


def _gap_from(row: TaskRow) -> Task:
    return replace(_task_from(row), form=AnswerForm.SPAN, suffix=row.text("suffix"))


INFILLING = Loader((*LOADER.fields, "suffix"), _has_a_gap, _gap_from)
