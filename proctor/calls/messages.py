"""What travels between an API process's scheduler and the workers' call slots. All of it JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from proctor.languages.language import Script
from proctor.model import GradingConfig, Judge, Limits, Program, Status, Task, Verdict, Work


class BatchConfig(NamedTuple):
    """What the items of one batch have in common."""

    environment: str
    grading: GradingConfig
    # The standard judge may stand in where the strict one turns out not to apply.
    may_change_judge: bool = False


class ScriptWork(NamedTuple):
    """A program that is only to be run, not graded."""

    language: str
    script: Script


class Item(NamedTuple):
    """The least work that a call slot does."""

    config: BatchConfig
    work: Work | ScriptWork
    size: int  # Roughly, in characters.
    cases: int = 1


class Batch(NamedTuple):
    """What a call slot takes at a time. It is of one call, so one of its two lists is empty."""

    id: str
    scheduler: str
    config: BatchConfig
    to_grade: Sequence[Work]
    to_run: Sequence[ScriptWork]

    @classmethod
    def of(cls, name: str, scheduler: str, config: BatchConfig, items: Sequence[Item]) -> "Batch":
        to_grade = [item.work for item in items if isinstance(item.work, Work)]
        to_run = [item.work for item in items if isinstance(item.work, ScriptWork)]
        return cls(name, scheduler, config, to_grade, to_run)

    def to_json(self) -> str:
        numbers: dict[Task, int] = {}  # Neighbours often share a task, which is then sent once.
        to_grade = [(numbers.setdefault(task, len(numbers)), code) for task, code in self.to_grade]
        return json.dumps(
            self._asdict()
            | {
                "config": self.config._asdict() | {"grading": asdict(self.config.grading)},
                "tasks": [task.stored_fields() for task in numbers],
                "to_grade": to_grade,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> "Batch":
        fields = json.loads(text)
        tasks = list(map(Task.from_stored_fields, fields["tasks"]))
        grading = fields["config"].pop("grading")
        grading |= {"judge": Judge(grading["judge"]), "limits": Limits(**grading["limits"])}
        return cls(
            fields["id"],
            fields["scheduler"],
            BatchConfig(grading=GradingConfig(**grading), **fields["config"]),
            [Work(tasks[number], Program(*program)) for number, program in fields["to_grade"]],
            [ScriptWork(language, Script(*script)) for language, script in fields["to_run"]],
        )


class Judged(NamedTuple):
    """The result of an item that was graded."""

    verdict: Verdict
    judge: Judge

    @classmethod
    def from_plain(cls, plain: Any) -> "Judged":
        (status, *rest), judge = plain
        return cls(Verdict(Status(status), *rest), Judge(judge))


class Answer(NamedTuple):
    """With no `results` it is a heartbeat: the slot is still at work on the batch."""

    batch: str
    results: Sequence[tuple[int, Any]] | None = None  # By position. The rest are sent again.
    seconds: float = 0
    fault: str | None = None
