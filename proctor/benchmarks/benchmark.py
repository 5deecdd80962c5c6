"""A set of tasks, the ways in which files name them, and the span of days that may narrow it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from proctor.benchmarks.task_lists import ids_of
from proctor.errors import InputError
from proctor.model import Limits, Task
from proctor.wording import counted, first_few

_SEPARATORS = re.compile(r"[\s/_-]+")
_LONGEST_ID = 200
OUTSIDE = "of another date"


def loose(task_id: str) -> str:
    """`HumanEval/7`, `HumanEval_7` and `humaneval/007` are one id."""
    head, slash, tail = _SEPARATORS.sub("/", task_id.strip().lower()).rpartition("/")
    whole = tail.removesuffix(".0")  # A spreadsheet or pandas made it a float.
    return head + slash + ((whole.lstrip("0") or "0") if whole.isdecimal() else tail)


@dataclass(frozen=True)
class Part:
    """The tasks of one file. Ids are unique only within it."""

    sha256: str
    tasks: Sequence[Task]
    # What other tools put before a task's number, in place of this benchmark's own prefix.
    other_prefixes: tuple[str, ...] = ()
    # The numbers of the larger set that these tasks were chosen from, if there is one.
    chosen_from: range = range(0)
    # The ids of the tasks of its file that it does not have, and why not.
    omitted: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {task_id: position for position, task_id in enumerate(ids_of(self.tasks))}

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, task_id in enumerate(ids_of(self.tasks)):
            spelling = loose(task_id)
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

    def left_out(self, task_id: str) -> bool:
        """For an id that it lacks: whether that is of the set that it was chosen from."""
        if task_id.removesuffix(".0") in self.omitted:
            return True
        head, slash, number = loose(task_id[:_LONGEST_ID]).rpartition("/")
        own_prefix = loose(self.tasks[0].task_id).rstrip("0123456789")
        is_spelled_alike = head + slash in ("", own_prefix, *self.other_prefixes)
        return is_spelled_alike and number.isdecimal() and int(number) in self.chosen_from

    def find_at_start(self, text: str) -> int | None:
        """The task whose id starts `text`, as in `HumanEval/12-sample-3`.

        A whole id further on outranks that, as in `3-HumanEval/12`.
        """
        inner = re.search(r"(?<=[-_:\s])[A-Za-z]\w*+/\d++", text[:_LONGEST_ID])
        if inner and inner[0] in self._exact and text[: inner.end()] not in self._exact:
            return self._exact[inner[0]]
        runs = re.finditer(r"\d+|[^\W\d_]+", text[:_LONGEST_ID])
        found = (self.find(text[: run.end()]) for run in reversed(list(runs)))
        return next((position for position in found if position is not None), None)


def notes_on(omitted: Mapping[str, str]) -> list[str]:
    """A reason may go on, after a colon, to what is particular to its task."""
    by_reason = defaultdict(list)
    for task_id, why in omitted.items():
        by_reason[why.partition(": ")[0]].append(task_id)
    notes = []
    for why, ids in by_reason.items():
        particular = omitted[ids[0]].partition(": ")[2]
        example = f" In {ids[0]}, {particular}" if particular else ""
        notes.append(
            f"It leaves out {counted(len(ids), 'task')} {why} ({first_few(ids)}).{example}"
        )
    return notes


# From a sample's id, its fields and its file's name to its part's name. Raises ValueError.
Chooser = Callable[[str, Mapping[str, Any], str], str]


class Benchmark:
    """For one run. It holds the parts that the run's samples have named so far."""

    def __init__(
        self,
        name: str,
        load: Callable[[str], Part],
        choose: Chooser | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.name, self.limits = name, limits
        self.tasks: Sequence[Task] = []
        self.origin = ""  # Its address on the Hub, with the commit, if it came from there.
        self.is_users_own = False
        self.slow_tasks: tuple[str, ...] = ()  # By id.
        self.paired_parts: tuple[str, ...] = ()
        self._load, self._choose = load, choose
        self._parts: dict[str, tuple[int, Part]] = {}

    @classmethod
    def of(
        cls,
        name: str,
        tasks: Sequence[Task],
        sha256: str | None = None,
        omitted: Mapping[str, str] | None = None,
    ) -> "Benchmark":
        """A user's own tasks. They are known by their content, however the file was saved."""
        digest = sha256 or digests_of(tasks).uncounted
        benchmark = cls(name, lambda _: Part(digest, tasks, omitted=omitted or {}))
        benchmark.is_users_own = True
        benchmark.part("")
        return benchmark

    @property
    def omitted(self) -> dict[str, str]:
        return {task: why for _, part in self._parts.values() for task, why in part.omitted.items()}

    def part(self, name: str) -> tuple[int, Part]:
        """The part, and the position of its first task in `tasks`."""
        if name not in self._parts:
            part = self._load(name)
            self._parts[name] = (len(self.tasks), part)
            self.tasks = [*self.tasks, *part.tasks] if self.tasks else part.tasks
        return self._parts[name]

    def part_for(self, task_id: str, fields: Mapping[str, Any], file: str) -> tuple[int, Part]:
        return self.part(self._choose(task_id, fields, file) if self._choose else "")

    @property
    def sha256(self) -> str:
        """Of its file; or, with several parts, of their digests in the order of their names."""
        digests = [self._parts[name][1].sha256 for name in sorted(self._parts)]
        return (
            digests[0]
            if len(digests) == 1
            else hashlib.sha256("".join(digests).encode()).hexdigest()
        )


class Digests(NamedTuple):
    exact: str
    uncounted: str  # Runs are comparable whether or not a failing sample's tests were counted.


def digests_of(tasks: Sequence[Task]) -> Digests:
    exact, uncounted = hashlib.sha256(), hashlib.sha256()
    for task in tasks:
        tests = task.tests.uncounted
        plain = task if tests is task.tests else replace(task, tests=tests)
        exact.update(task.digest.encode())
        uncounted.update(plain.digest.encode())
    return Digests(exact.hexdigest(), uncounted.hexdigest())


def within(benchmark: Benchmark, since: str | None, until: str | None) -> Benchmark:
    """As scores on LiveCodeBench are quoted. Both days are included."""
    if not (since or until):
        return benchmark
    days = sorted(task.date for task in benchmark.tasks)
    if not (days and days[0]):
        raise InputError(
            f"--since and --until need tasks with dates, which {benchmark.name} does not have."
        )
    kept, omitted = [], benchmark.omitted
    for task in benchmark.tasks:
        if (since or task.date) <= task.date <= (until or task.date):
            kept.append(task)
        else:
            omitted[task.task_id] = OUTSIDE
    if not kept:
        raise InputError(
            f"{benchmark.name} has no task in that window. "
            f"Its tasks are dated {days[0]} to {days[-1]}."
        )
    ids = [task.task_id for task in kept]
    sha256 = hashlib.sha256(ascii((benchmark.sha256, ids)).encode()).hexdigest()
    narrowed = Benchmark.of(benchmark.name, kept, sha256, omitted)
    narrowed.is_users_own, narrowed.origin = benchmark.is_users_own, benchmark.origin
    return narrowed
