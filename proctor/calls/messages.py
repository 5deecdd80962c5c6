"""What travels between an API process's scheduler and the call slots, as JSON, and how."""

import json
import queue
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from proctor.languages.language import Script
from proctor.model import GradingConfig, Judge, Limits, Program, Status, Task, Verdict, Work
from proctor.model.images import REPOSITORIES

# How long either end blocks before it looks whether its process is stopping.
WAIT_SECONDS = 1


class BatchConfig(NamedTuple):
    """What the items of one batch have in common."""

    environment: str
    grading: GradingConfig
    # The standard judge may stand in where the strict one turns out not to apply.
    may_change_judge: bool = False
    # One job runs many tests and cannot stop between them, so it may take many time limits.
    may_run_long: bool = False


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
                "config": _json_of(self.config),
                "tasks": [task.stored_fields() for task in numbers],
                "to_grade": to_grade,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> "Batch":
        fields = json.loads(text)
        tasks = list(map(Task.from_stored_fields, fields["tasks"]))
        return cls(
            fields["id"],
            fields["scheduler"],
            _config_in(fields["config"]),
            [Work(tasks[number], Program(*program)) for number, program in fields["to_grade"]],
            [ScriptWork(language, Script(*script)) for language, script in fields["to_run"]],
        )


@lru_cache(maxsize=256)
def _json_of(config: BatchConfig) -> str:
    return json.dumps(config._asdict() | {"grading": asdict(config.grading)})


@lru_cache(maxsize=256)
def _config_in(text: str) -> BatchConfig:
    fields = json.loads(text)
    grading = fields.pop("grading")
    grading |= {"judge": Judge(grading["judge"]), "limits": Limits(**grading["limits"])}
    return BatchConfig(grading=GradingConfig(**grading), **fields)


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
    refusal: str | None = None  # Why no worker could ever take it.
    # It has outlasted its turn. In a heartbeat: it goes on beside the slots. Else: it was stopped.
    is_long: bool = False


class Share(NamedTuple):
    """What a batch counts for, where the batches of several schedulers take turns by team."""

    team: int
    cost: float  # The seconds that it is likely to take, over the team's weight.


class CallQueues(Protocol):
    """How batches reach the slots, and answers the scheduler. Both ends block; neither polls.

    It may lose a message. Every method raises Unavailable, and none hangs.
    """

    def send(self, environment: str, name: str, batch: str, share: Share) -> None:
        """A batch that is sent again while it waits is still taken only once."""

    def withdraw(self, name: str) -> bool:
        """Whether the batch was still waiting. If not, its slot can see that it is `withdrawn`."""

    def withdrawn(self, names: Sequence[str]) -> list[str]: ...

    def take(self, environments: Sequence[str]) -> str | None: ...

    def answer(self, scheduler: str, answer: str) -> None: ...

    def beat(self, environments: Collection[str]) -> None:
        """Says that slots are at work on these, for whichever scheduler."""

    def has_beaten(self, environment: str) -> bool:
        """In the last few seconds."""

    def next_answer(self, scheduler: str) -> str | None: ...


class LocalCallQueues:
    """For a process that is its own worker."""

    def __init__(self) -> None:
        self._batches: dict[str, str] = {}
        self._withdrawn: deque[str] = deque(maxlen=4096)
        # By whether they are of repository tasks, which have slots of their own.
        self._names = {is_so: queue.SimpleQueue[str]() for is_so in (False, True)}
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()

    def send(self, environment: str, name: str, batch: str, share: Share) -> None:
        self._batches[name] = batch
        self._names[environment == REPOSITORIES].put(name)

    def withdraw(self, name: str) -> bool:
        self._withdrawn.append(name)
        return self._batches.pop(name, None) is not None

    def withdrawn(self, names: Sequence[str]) -> list[str]:
        return list(set(names).intersection(self._withdrawn.copy()))

    def take(self, environments: Sequence[str]) -> str | None:
        return self._batches.pop(_next(self._names[REPOSITORIES in environments]) or "", None)

    def answer(self, scheduler: str, answer: str) -> None:
        self._answers.put(answer)

    def beat(self, environments: Collection[str]) -> None:
        pass

    def has_beaten(self, environment: str) -> bool:
        return False  # Its one scheduler hears every heartbeat.

    def next_answer(self, scheduler: str) -> str | None:
        return _next(self._answers)


def _next(messages: queue.SimpleQueue[str]) -> str | None:
    try:
        return messages.get(timeout=WAIT_SECONDS)
    except queue.Empty:
        return None
