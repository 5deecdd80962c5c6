"""Tasks in HumanEval's format, in any language."""

from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.languages import LANGUAGES
from proctor.model import DEFAULT_LANGUAGE, Task
from proctor.model.tests import Check, Tests

REQUIRED = ("task_id", "prompt", "test", "entry_point")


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
