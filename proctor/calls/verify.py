"""A call to verify some tasks: those of its body, or the next of a benchmark."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Any

from proctor.benchmarks import task_files
from proctor.benchmarks.benchmark import Benchmark
from proctor.benchmarks.library import parse_mapping
from proctor.benchmarks.loaders.loader import TaskRow
from proctor.benchmarks.loaders.own_fields import check_environment
from proctor.benchmarks.loaders.packing import Packer
from proctor.benchmarks.loaders.shapes import id_of
from proctor.calls.messages import BatchConfig, Item, Judged
from proctor.calls.rounds import Progress
from proctor.errors import InputError, TooLarge, Unavailable, shown
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.grading.examination import Examination, Found, Steps
from proctor.harnesses import harness_for
from proctor.model import DEFAULT_LANGUAGE, GradingConfig, Task, Verdict
from proctor.model.findings import TASKS_AT_ONCE, Findings, Soundness, TaskFinding, VerifyOptions
from proctor.runs.repository_reports import note_flaky
from proctor.sizes import batches
from proctor.store.database import Database
from proctor.store.packs import PackCache

_MOST_CHARS = 8 << 20  # Of the tasks of one call, each of which goes out many times.
_MOST_IMAGES = 24  # So that those of one call can all be kept from one round to the next.
_CASES_CUT_INTO = 4
_ITEMS_AT_ONCE = 400  # Which leaves room in the team's queue for its other calls.


@dataclass
class _Entry:
    task_id: str
    task: Task | None = None
    found: Found | None = None
    steps: Steps | None = None
    under_way: list[tuple[int, Progress]] = field(default_factory=list)  # Each with its seed.


class VerifyCall:
    """Send its `next_items` and `record` their results, until it has none.

    `queue_for` is given an environment's name, and raises Unavailable if nothing can grade in it.
    """

    def __init__(
        self,
        db: Database,
        team: int,
        tasks: Benchmark | Source,
        options: VerifyOptions,
        queue_for: Callable[[str], str],
    ) -> None:
        self._db, self._team = db, team
        self._options, self._queue_for = options, cache(queue_for)
        self._benchmark = benchmark = tasks if isinstance(tasks, Benchmark) else None
        check_environment(options.environment)
        entries = _named(tasks, options) if isinstance(tasks, Benchmark) else _given(tasks, options)
        first_few = batches(islice(entries, TASKS_AT_ONCE), _size_of, _MOST_CHARS)
        self._entries = next(first_few, [])
        self._sent: list[Progress] = []
        packs = PackCache(db, _MOST_CHARS)
        for entry in self._entries:
            if (task := entry.task) and (lack := self._lack_of(task)):
                entry.found = Soundness.BAD_TESTS, lack
            elif task:
                limits = harness_for(task).limits(
                    options.of_a_run, benchmark.limits if benchmark else None
                )
                is_own = benchmark is None or benchmark.is_users_own
                config = GradingConfig(team, options.judge, limits, cache=False, own_tasks=is_own)
                entry.steps = Examination(task, config, options.repeat, packs.content_of).steps()
                self._advance(entry, None)

    def _lack_of(self, task: Task) -> str:
        """A row that names an unknown environment is at fault. Any other lack is ours."""
        try:
            self._queue_of(task)
        except (Unavailable, InputError) as error:
            if not task.own_environment:
                raise
            self._queue_for(DEFAULT_LANGUAGE)  # Or all workers may be down.
            return str(error)
        return ""

    def _queue_of(self, task: Task) -> str:
        return self._queue_for(task.environment(self._options.environment))

    @property
    def images(self) -> set[str]:
        return {entry.task.tests.image for entry in self._entries if entry.task} - {""}

    def _advance(self, entry: _Entry, verdicts: Any) -> None:
        """To its next probes, or its finding."""
        assert entry.steps
        try:
            probes = entry.steps.send(verdicts)
        except StopIteration as end:
            entry.found, entry.under_way = end.value, []
            return
        entry.under_way = [
            (
                one.seed,
                Progress(BatchConfig(self._queue_of(work.task), one), work, _CASES_CUT_INTO),
            )
            for one, work in probes
        ]

    def _in_order(self) -> Iterator[Progress]:
        """Each seed needs sandboxes of its own."""
        every = (pair for entry in self._entries for pair in entry.under_way)
        return (progress for _, progress in sorted(every, key=lambda pair: pair[0]))

    def next_items(self) -> list[Item]:
        for entry in self._entries:
            while not entry.found and all(one.is_over for _, one in entry.under_way):
                verdicts: list[Verdict] = [one.result().verdict for _, one in entry.under_way]
                self._advance(entry, verdicts)
        items: list[Item] = []
        self._sent = []
        for progress in self._in_order():
            if len(items) < _ITEMS_AT_ONCE:
                items += progress.next_items()
                self._sent.append(progress)
        return items

    def record(self, results: Sequence[Any]) -> None:
        judged = map(Judged.from_plain, results)
        for progress in self._sent:
            progress.record(judged)

    def findings(self) -> Findings:
        for entry in self._entries:
            finding, detail = entry.found or (None, "")
            if finding is Soundness.FLAKY and entry.task and entry.task.tests.image:
                note_flaky(self._db, self._team, entry.task.digest, detail)
        findings = [
            TaskFinding(
                row=row,
                task_id=entry.task_id,
                part=entry.task.part if entry.task else "",
                finding=entry.found[0],
                detail=entry.found[1],
            )
            for row, entry in enumerate(self._entries, self._options.start)
            if entry.found
        ]
        total = len(self._benchmark.tasks) if self._benchmark else None
        return Findings(findings=findings, tasks=total)


def _size_of(entry: _Entry) -> int:
    if entry.task and entry.task.tests.image:
        return max(entry.task.size_in_memory, _MOST_CHARS // _MOST_IMAGES)
    return entry.task.size_in_memory if entry.task else 0


def _named(benchmark: Benchmark, options: VerifyOptions) -> Iterator[_Entry]:
    if options.map:
        raise InputError("--map is for a file of tasks. A benchmark was read when it was added.")
    tasks = (benchmark.tasks[place] for place in range(options.start, len(benchmark.tasks)))
    return (_Entry(task.task_id, task) for task in tasks)


def _given(source: Source, options: VerifyOptions) -> Iterator[_Entry]:
    mapping, faults = parse_mapping(options.map), Faults()
    if unknown := mapping.keys() - set(task_files.FIELDS):
        raise InputError(f"--map takes {', '.join(task_files.FIELDS)}, not {shown(min(unknown))}.")
    with faults.gathered():
        records = list(islice(read_records(source, faults), TASKS_AT_ONCE))
    for position, (value, *_) in enumerate(records, options.start):
        task_id = str(position)
        try:
            if not isinstance(value, dict):
                raise ValueError(f"a task should be an object, not {shown(value)}.")
            row = TaskRow(value, mapping, DEFAULT_LANGUAGE, Packer(), position)
            task_id = id_of(row)
            task = task_files.task_in(row, id_if_it_has_none=task_id)
            yield _Entry(task.task_id, task)
        except ValueError as error:
            why = str(error)
            if isinstance(error, TooLarge):
                why += " Add the file as a benchmark, and verify that."
            yield _Entry(task_id, found=(Soundness.BAD_TESTS, why[:1].upper() + why[1:]))
