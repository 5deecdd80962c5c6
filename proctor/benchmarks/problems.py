"""Reads tasks in HumanEval's format."""

import hashlib
import keyword
from typing import Any

from proctor.benchmarks.benchmark import Benchmark
from proctor.errors import InputError, TooLarge, shown
from proctor.files.names import simple
from proctor.files.records import read_records
from proctor.files.source import MAX_DOCUMENT_BYTES, Faults, Source
from proctor.model import Task

CUSTOM = "custom"
_FIELDS = ("task_id", "prompt", "test", "entry_point")


def read_tasks(source: Source) -> list[Task]:
    if source.size > MAX_DOCUMENT_BYTES:
        raise TooLarge(f"{source.name} is larger than 128 MiB, the limit for a file of tasks.")
    tasks: dict[str, Task] = {}
    faults = Faults()
    with faults.gathered():
        for record in read_records(source, faults):
            try:
                task = _task(record.value)
                if tasks.setdefault(task.task_id, task) is not task:
                    raise ValueError(f"the task {shown(task.task_id)} is there twice.")
            except ValueError as error:
                faults.add(f"{source.place(record)}: {error}")
    if not tasks:
        raise InputError(f"{source.name} holds no tasks.")
    return list(tasks.values())


def read_problems(source: Source) -> Benchmark:
    """A user's own tasks. They are known by their content, however the file was saved."""
    tasks = read_tasks(source)
    digest = hashlib.sha256("".join(task.digest for task in tasks).encode())
    return Benchmark(CUSTOM, digest.hexdigest(), tasks)


def _task(row: Any) -> Task:
    if not isinstance(row, dict):
        raise ValueError(f"a task should be an object with {', '.join(_FIELDS)}.")
    fields = {simple(key): value for key, value in row.items()}
    if type(fields.get("taskid")) is int:
        fields["taskid"] = str(fields["taskid"])
    if missing := [name for name in _FIELDS if not isinstance(fields.get(simple(name)), str)]:
        swapped = " Is this a file of samples?" if "completion" in fields else ""
        raise ValueError(f"a task needs text in {', '.join(missing)}.{swapped}")
    if fields.get("language") not in (None, "", "python", "Python"):
        raise ValueError(f"the task is in {shown(fields['language'])}; only Python is graded.")
    entry_point = fields["entrypoint"].strip()
    if not entry_point.isidentifier() or keyword.iskeyword(entry_point):
        raise ValueError(f"entry_point should be a function's name, not {shown(entry_point)}.")
    if "check" not in fields["test"]:
        raise ValueError("test should define check(candidate), which is what the grader calls.")
    return Task(fields["taskid"], fields["prompt"], fields["test"], entry_point)
