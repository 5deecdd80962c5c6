"""A set of tasks, and the ways in which files name them."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from proctor.model import Limits, Task

_SEPARATORS = re.compile(r"[\s/_-]+")
_LONGEST_ID = 200


def loose(task_id: str) -> str:
    """`HumanEval/7`, `HumanEval_7` and `humaneval/007` are one id."""
    head, slash, tail = _SEPARATORS.sub("/", task_id.strip().lower()).rpartition("/")
    whole = tail.removesuffix(".0")  # A spreadsheet or pandas made it a float.
    return head + slash + ((whole.lstrip("0") or "0") if whole.isdecimal() else tail)


@dataclass(frozen=True)
class Benchmark:
    name: str
    sha256: str
    tasks: list[Task]
    limits: Limits = field(default_factory=Limits)
    # What other tools put before a task's number, in place of this benchmark's own prefix.
    other_prefixes: tuple[str, ...] = ()

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {task.task_id: position for position, task in enumerate(self.tasks)}

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, task in enumerate(self.tasks):
            spelling = loose(task.task_id)
            number = spelling.rpartition("/")[2]
            others = [prefix + number for prefix in ("", *self.other_prefixes)]
            for key in {spelling, *(others if number.isdecimal() else ())}:
                # A spelling that fits two tasks names neither.
                positions[key] = None if key in positions else position
        return positions

    def find(self, task_id: str) -> int | None:
        position = self._exact.get(task_id)
        if position is None and len(task_id) <= _LONGEST_ID:
            return self._loose.get(loose(task_id))
        return position

    def find_at_start(self, text: str) -> int | None:
        """The task whose id starts `text`, as in `HumanEval/12-sample-3`."""
        runs = re.finditer(r"\d+|[^\W\d_]+", text[:_LONGEST_ID])
        found = (self.find(text[: run.end()]) for run in reversed(list(runs)))
        return next((position for position in found if position is not None), None)
