"""CRUXEval's rows: a function `f`, an input and its output. Each makes a task in either part."""

import re
from dataclasses import replace
from functools import partial
from typing import cast

from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.benchmarks.loaders.shapes import id_of
from proctor.model import AnswerForm, Task
from proctor.model.task_fields import OF_TESTS
from proctor.model.tests import Prediction

_FIELDS = ("code", "input", "output")
_DEFINES_F = re.compile(r"^def f ?\(", re.MULTILINE)


def _recognises(row: TaskRow) -> bool:
    return all(map(row.has_a_column, _FIELDS)) and not any(map(row.has_a_column, OF_TESTS))


def _task_from(row: TaskRow) -> Task:
    """It asks for the input, since that part's solution checks the whole row."""
    row.require_text("code", "output", *(["input"] if row.has("input") else []))
    if not _DEFINES_F.search(row.text("code")):
        raise ValueError("its code should define a function f, as CRUXEval's does.")
    tests = Prediction(row.text("code"), row.text("input"), row.text("output"), asks="input")
    return _asking("input", Task(id_of(row), "", tests, "f", form=AnswerForm.EXPRESSION))


def _asking(side: str, task: Task) -> Task:
    tests = replace(cast(Prediction, task.tests), asks=side)
    if side == "input":
        question, solution = f"f(??) == {tests.output}", tests.call
    else:
        question, solution = f"{tests.call} == ??", tests.output
    return replace(task, tests=tests, prompt=f"{tests.code}\nassert {question}", solution=solution)


LOADER = Loader(_FIELDS, _recognises, _task_from)
PARTS = {side: partial(_asking, side) for side in ("input", "output")}
