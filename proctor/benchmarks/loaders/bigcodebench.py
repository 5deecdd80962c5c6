"""BigCodeBench's tasks: a function that uses libraries, two prompts, and a unittest class."""

from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.model import Task
from proctor.model.habits import BIGCODEBENCH
from proctor.model.tests import Suite

_REQUIRED = ("task_id", "complete_prompt", "code_prompt", "test")


def _task_from(row: TaskRow) -> Task:
    row.require_text(*_REQUIRED)
    # Its judge calls this calibration. It supplies the imports that chat models leave out.
    preamble = f"{row.text('code_prompt')}\n    pass\n"
    return Task(
        task_id=row.text("task_id"),
        prompt=row.text("complete_prompt"),
        tests=Suite(row.text("test"), "unittest", preamble=preamble, habits=BIGCODEBENCH),
        entry_point=row.text("entry_point") or "task_func",
        solution=row.text("canonical_solution"),
        instruction=row.text("instruct_prompt"),
    )


LOADER = Loader(
    fields=(*_REQUIRED, "instruct_prompt", "entry_point", "canonical_solution"),
    recognises=lambda row: row.has_text("complete_prompt", "test"),
    task_from=_task_from,
)
