"""Takes in a run: decides what its files are, checks all of it, and only then writes any of it."""

import hashlib
import json
import math
import pickle
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import IO, NamedTuple

from proctor.benchmarks import choice_sets, library
from proctor.benchmarks.benchmark import Benchmark, within
from proctor.benchmarks.choice_sets import ChoiceSet
from proctor.benchmarks.loaders.own_fields import check_environment
from proctor.benchmarks.loaders.packing import Store
from proctor.benchmarks.selection import Inferred, load, with_parts
from proctor.benchmarks.task_files import read_tasks
from proctor.benchmarks.task_lists import collected, sizes_of_parts
from proctor.choice.predictions import HEADER_KEYS, looks_like_prediction
from proctor.choice.scores import Scored
from proctor.errors import InputError
from proctor.extraction.extract import extract
from proctor.files.names import ID_KEYS
from proctor.files.records import first_record
from proctor.files.source import Source, file_names, plain
from proctor.generation.provenance import SettingsOfRows
from proctor.harnesses import harness_for
from proctor.model import Judge, Limits, Program, Sample, Task
from proctor.model.images import REPOSITORIES
from proctor.model.options import RunOptions
from proctor.runs import checks
from proctor.samples.reader import SampleReader
from proctor.settings import Settings
from proctor.sizes import batches
from proctor.store import chunks, lifecycle, task_contents
from proctor.store.database import Database
from proctor.store.lifecycle import NewProgram, RequestKey
from proctor.store.stored_runs import BASE_SLICE, Plan, Run, slices_of
from proctor.version import __version__

_BATCH_ROWS, _BATCH_CHARS = 2000, 4 << 20
_CHUNK_PROGRAMS, _CHUNK_CHARS = 128, 2 << 20
# A small run is cut into up to this many chunks, so that it too is spread over the slots.
_MOST_PIECES = 12
# A chunk's bookkeeping costs about as much as five quick samples, which these outweigh.
_WORTH_A_CHUNK = 32
# With this many for each slot, chunks are twice as large, but for those of the run's last eighth.
_PROGRAMS_OF_A_LONG_RUN = 4096

_to_json = json.JSONEncoder(default=plain, check_circular=False).encode


class _Batch(NamedTuple):
    samples: list[tuple[int, int, int, str]]  # Each one's number, task, program and fields.
    programs: list[tuple[int, NewProgram]]  # Those that no earlier batch has, by number.


class Intake:
    """A checked run, spooled to a temporary file. Close it when done."""

    def __init__(self, reader: SampleReader, options: RunOptions) -> None:
        self.total = 0
        self._counts = checks.Counts()
        self._generated_with = SettingsOfRows()
        self._copies = array("I")
        self._sizes = array("I")
        self._tasks = array("I")
        self._spool: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._read(reader, options)
            self.benchmark = reader.benchmark
            self.plan = self._plan(reader, options)
        except BaseException:
            self._spool.close()
            raise

    def close(self) -> None:
        self._spool.close()

    def _read(self, reader: SampleReader, options: RunOptions) -> None:
        numbers = _Numbers()
        batch = _Batch([], [])
        chars = 0
        for sample in reader:
            task = reader.benchmark.tasks[sample.task]
            program, signs = extract(sample, task, options.extract)
            number = numbers.setdefault(_identity(sample, program, signs), len(self._copies))
            if number == len(self._copies):
                self._copies.append(0)
                self._sizes.append(len(program.code) + len(program.fallback or ""))
                self._tasks.append(sample.task)
                batch.programs.append((number, NewProgram(sample.task, program, int(signs))))
            self._copies[number] += 1
            self._counts.add(sample, task, program)
            self._generated_with.add(sample.fields)
            fields = _to_json(sample.fields)
            batch.samples.append((self.total, sample.task, number, fields))
            self.total += 1
            chars += len(fields)
            if len(batch.samples) == _BATCH_ROWS or chars > _BATCH_CHARS:
                pickle.dump(batch, self._spool)
                batch, chars = _Batch([], []), 0
        pickle.dump(batch, self._spool)

    def _plan(self, reader: SampleReader, options: RunOptions) -> Plan:
        benchmark, counts = self.benchmark, self._counts
        if options.expect_samples:
            checks.expect_samples(benchmark, counts, options.expect_samples)
        ks = checks.ks_to_report(benchmark, counts, options.k)
        warnings = checks.warnings_on_input(
            benchmark, counts, Counter(self._tasks), reader.failed_requests, ks
        )
        attempted = collected(task for _, task in self._attempted_tasks())
        if options.judge is Judge.STRICT:
            checks.expect_strict_judge_takes_some(benchmark, attempted)
        slices = Counter[str]()
        for part, size in sizes_of_parts(benchmark.tasks).items():
            slices.update(dict.fromkeys(slices_of(part), size))
        if all(harness_for(task).has_base_score for task in attempted):
            slices[BASE_SLICE] = len(benchmark.tasks)
        unattempted = []
        if rescored := _rescored_slice(attempted):
            slices[rescored] = len(benchmark.tasks)
            others = set(range(len(benchmark.tasks))) - counts.by_task.keys()
            unattempted = sorted(benchmark.tasks[number].task_id for number in others)
        return Plan(
            unattempted=unattempted,
            benchmark=benchmark.name,
            benchmark_sha256=benchmark.sha256,
            benchmark_origin=benchmark.origin,
            proctor_version=__version__,
            options=self._generated_with.with_model_label(options),
            limits=_largest_limits(attempted, options, benchmark.limits),
            limits_are_shared=benchmark.limits is not None,
            seconds_per=_time_limits(attempted, options, benchmark.limits),
            own_tasks=benchmark.is_users_own,
            slices=slices,
            environments=sorted({task.environment(options.environment) for task in attempted}),
            tasks_attempted=len(counts.by_task),
            tasks_total=len(benchmark.tasks),
            deduplicated=self.total - len(self._copies),
            warnings=[*reader.warnings, *warnings, *self._generated_with.warnings()],
            ks=ks,
            paired_parts=list(benchmark.paired_parts),
            official_ks=sorted(set.intersection(*map(_official_ks, attempted))),
            generation=self._generated_with.shared(),
            tokens=self._generated_with.tokens(),
        )

    @property
    def images(self) -> set[str]:
        return {task.tests.image for _, task in self._attempted_tasks()} - {""}

    def store(
        self,
        db: Database,
        team: int,
        *,
        embedded: bool = False,
        request: RequestKey | None = None,
        slots: int = 0,
    ) -> Run:
        """In short transactions while the run is hidden, and then one that publishes it.

        `slots` is how many will grade it, or 0 if that is not known.
        """
        if not embedded:
            lifecycle.check_quota(db, team, self.total)
        run = self._write_hidden(db, team, embedded, _chunk_size(len(self._copies), slots))
        published = None
        try:
            published = lifecycle.publish(db, run, request)
            return published
        finally:
            if published is None or published.id != run:
                lifecycle.delete(db, run)

    def _write_hidden(self, db: Database, team: int, embedded: bool, chunk_size: int) -> int:
        """The run's id. If this fails, nothing of the run is left."""
        size = self._spool.tell() + sum(map(_stored_size, self._attempted_tasks()))
        is_one_batch = self.total <= _BATCH_ROWS and size <= _BATCH_CHARS
        with db.one_write() if is_one_batch else nullcontext():
            run = lifecycle.begin(db, team, self.plan, self.total, embedded=embedded)
            try:
                self._write(db, run, chunk_size)
            except BaseException:
                if not is_one_batch:  # Else it is rolled back.
                    lifecycle.delete(db, run)
                raise
        return run

    def _attempted_tasks(self) -> Iterator[tuple[int, Task]]:
        return ((task, self.benchmark.tasks[task]) for task in sorted(self._counts.by_task))

    def _write(self, db: Database, run: int, chunk_size: int) -> None:
        for batch in batches(self._attempted_tasks(), _stored_size, _BATCH_CHARS):
            task_contents.add_tasks(db, run, batch)
        for samples, programs in self._batches():
            lifecycle.add_samples(
                db, run, samples, [(n, self._copies[n], new) for n, new in programs]
            )
        for environment in self.plan.environments:
            groups = list(self._chunks(environment, chunk_size))
            for start in range(0, len(groups), _BATCH_ROWS):
                chunks.add(db, run, environment, groups[start : start + _BATCH_ROWS])

    def _batches(self) -> Iterator[_Batch]:
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)  # Our own nameless file.

    def _chunks(self, environment: str, size: int) -> Iterator[Sequence[int]]:
        tasks = self.benchmark.tasks
        asked = self.plan.options.environment
        own = {n for n in self._counts.by_task if tasks[n].environment(asked) == environment}
        if environment == REPOSITORIES:  # Each takes long, and an image is pulled only once.
            programs = (number for number, task in enumerate(self._tasks) if task in own)
            yield from zip(sorted(programs, key=lambda n: tasks[self._tasks[n]].tests.image))
            return
        slow = {n for n in own if tasks[n].task_id in self.benchmark.slow_tasks}
        # First and spread out, or the run would end with one slot at work and the others idle.
        slow_programs = sum(task in slow for task in self._tasks)
        yield from self._grouped(slow, min(size, _chunk_size(slow_programs, slots=0)))
        yield from self._grouped(own - slow, size)

    def _grouped(self, tasks: set[int], most: int) -> Iterator[Sequence[int]]:
        """These tasks' programs."""
        group, chars = array("I"), 0
        tasks_in_group: set[int] = set()
        for number, task in enumerate(self._tasks):
            if task not in tasks:
                continue
            group.append(number)
            chars += self._sizes[number]
            if task not in tasks_in_group:
                tasks_in_group.add(task)
                chars += self.benchmark.tasks[task].size
            if number > len(self._tasks) * 7 / 8:
                most = min(most, _CHUNK_PROGRAMS)
            if len(group) >= most or chars > _CHUNK_CHARS:
                yield group
                group, chars, tasks_in_group = array("I"), 0, set()
        yield group


def _rescored_slice(tasks: Sequence[Task]) -> str:
    names = {harness_for(task).rescored_slice for task in tasks}
    return names.pop() if len(names) == 1 else ""


def _official_ks(task: Task) -> set[int]:
    return set(harness_for(task).official_ks)


def _chunk_size(programs: int, slots: int) -> int:
    """Each slot gets an equal share, in more than one chunk only if each is worth its cost."""
    if slots and programs >= slots * _PROGRAMS_OF_A_LONG_RUN:
        return 2 * _CHUNK_PROGRAMS
    pieces = _MOST_PIECES
    if slots:
        pieces = min(pieces, slots * math.ceil(programs / (slots * _WORTH_A_CHUNK)))
    return min(_CHUNK_PROGRAMS, math.ceil(programs / pieces))


def _largest_limits(tasks: Sequence[Task], options: RunOptions, shared: Limits | None) -> Limits:
    each = {shared} if shared else {harness_for(task).default_limits for task in tasks}
    return Limits(
        options.timeout or max(one.seconds for one in each),
        options.memory or max(one.memory_mb for one in each),
        max(one.scratch_mb for one in each),
    )


def _time_limits(
    tasks: Sequence[Task], options: RunOptions, shared: Limits | None
) -> dict[str, tuple[float, float]]:
    """The shortest and the longest."""
    seconds = defaultdict(set)
    for task in tasks:
        seconds[task.tests.time_limit_is_per].add(harness_for(task).limits(options, shared).seconds)
    return {unit: (min(found), max(found)) for unit, found in sorted(seconds.items())}


def _stored_size(numbered: tuple[int, Task]) -> int:
    """Each task counts for at least 8 KiB, which keeps a batch of small ones short too."""
    _, task = numbered
    return max(task.size_in_memory, 8 << 10)


class _Numbers:
    """Programs' numbers by their digests, at about 20 bytes each. A dict takes over 100."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def setdefault(self, digest: bytes, number: int) -> int:
        bucket = self._buckets[int.from_bytes(digest[:2]) >> 3]
        start = bucket.find(digest)
        if start < 0:
            bucket += digest + number.to_bytes(4)
            return number
        return int.from_bytes(bucket[start + len(digest) : start + len(digest) + 4])


def _identity(sample: Sample, program: Program, signs: int) -> bytes:
    code, follows_prompt, extracted, fallback = program
    text = f"{sample.task} {follows_prompt} {extracted} {signs:d} {len(code)} {code}{fallback}"
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=15).digest()


def check_run(
    db: Database,
    team: int,
    sources: Sequence[Source],
    problems: Source | None,
    options: RunOptions,
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
    *,
    store: Store | None = None,
) -> Intake | Scored:
    """A run that is ready to be stored. Close it when done. `store` takes the large tests."""
    benchmark = named_benchmark(db, team, problems, options, settings, notify, store=store)
    if benchmark is None and _holds_predictions(sources[0], options.id_field):
        notify("These are multiple-choice predictions; scoring them as hellaswag.")
        benchmark = choice_sets.hellaswag()
    checked: Intake | Scored
    if isinstance(benchmark, ChoiceSet):
        checked = Scored(sources, benchmark, options)
    else:
        checked = Intake(reader_for(sources, benchmark, options, settings, notify), options)
    checked.plan.files = file_names(sources)
    return checked


def named_benchmark(
    db: Database,
    team: int,
    problems: Source | None,
    options: RunOptions,
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
    *,
    store: Store | None = None,
) -> Benchmark | ChoiceSet | None:
    check_environment(options.environment)
    if problems and options.benchmark:
        raise InputError("Give either a benchmark or your own problems, not both.")
    found: Benchmark | ChoiceSet | None = None
    if problems:
        tasks = read_tasks(problems, store=store)
        found = with_parts(library.own_tasks(library.name_of_own(problems), tasks))
    elif options.benchmark:
        found = library.named(db, team, options.benchmark, settings, notify)
    if isinstance(found, Benchmark):
        return within(found, options.since, options.until)
    if options.since or options.until:
        raise InputError("--since and --until need a benchmark with dates, such as livecodebench.")
    return found


def reader_for(
    sources: Sequence[Source],
    benchmark: Benchmark | None,
    options: RunOptions,
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
) -> SampleReader:
    def load_inferred(inferred: Inferred) -> Benchmark:
        if not inferred.is_doubtful:  # If it is, the report says so.
            notify(inferred.message)
        return load(inferred.selection, settings, notify)

    return SampleReader(sources, options.field, benchmark, load_inferred, options.id_field)


def _holds_predictions(source: Source, id_field: str | None) -> bool:
    first = first_record(source, (*ID_KEYS, *HEADER_KEYS), id_field)
    return first is not None and (
        first.path[:1] == ("predictions",) or looks_like_prediction(first.value)
    )
