"""Tasks in EvalPlus's format: inputs, on which a sample must do as the canonical solution does."""

import json
from collections.abc import Mapping

from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.model import Task
from proctor.model.tests import Inputs

_IS_A_ROOT = "abs(sum(c * math.pow(output, n) for n, c in enumerate(args[0]))) <= atol"


def task_with_rules(row: TaskRow, rules: Mapping[str, str]) -> Task:
    """`harnesses/in_sandbox/outputs.py` says which rules there are."""
    row.require_text("task_id", "prompt", "entry_point", "canonical_solution")
    base, atol = row.get("base_input"), row.get("atol") or 0
    plus = row.get("plus_input") or []  # One task has an empty object here.
    if not (isinstance(base, list) and isinstance(plus, list) and isinstance(atol, int | float)):
        raise ValueError("base_input and plus_input should be lists of argument lists.")
    if not (base or plus):
        raise ValueError("it has no inputs, so any code would pass.")
    return Task(
        task_id=row.text("task_id"),
        prompt=row.text("prompt"),
        tests=Inputs(json.dumps({"base": base, "plus": plus, "atol": atol, **rules})),
        entry_point=row.text("entry_point").strip(),
        solution=row.text("canonical_solution"),
    )


def _task_from(row: TaskRow) -> Task:
    has_many_answers = (row.get("task_id"), row.get("entry_point")) == ("HumanEval/32", "find_zero")
    return task_with_rules(row, {"accept": _IS_A_ROOT} if has_many_answers else {})


LOADER = Loader(
    fields=("task_id", "prompt", "entry_point", "canonical_solution", "base_input", "plus_input"),
    recognises=lambda row: (
        row.get("plus_input") is not None and bool(row.text("canonical_solution"))
    ),
    task_from=_task_from,
)
