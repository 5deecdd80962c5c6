"""Reads the files of one run, and finds each sample's task."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from proctor.benchmarks.benchmark import Benchmark, Part, notes_on
from proctor.benchmarks.catalogue import Clues
from proctor.benchmarks.loaders import mbpp
from proctor.benchmarks.selection import Inferred, infer
from proctor.errors import BadRow, InputError, TooLarge, shown
from proctor.files.folders import refuse_raw_beside_sanitized, refuse_results_beside_completions
from proctor.files.large_json import Spooled
from proctor.files.names import simple
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.model import AnswerForm, Sample, Task
from proctor.model.options import MAX_SAMPLES
from proctor.samples.fields import Named
from proctor.samples.other_tasks import Evidence
from proctor.samples.shapes import BadShape, Naming, Row, read_row
from proctor.wording import counted, first_few

# Every model makes a few mistakes of each kind. More than this share points to the pipeline.
NOTABLE_SHARE = 0.05
_MOST_LEFT_OUT = 0.25
_RETURNS = re.compile(r"^[ \t]*+return\b", re.MULTILINE)


class SampleReader:
    """Iterate once. With no `benchmark`, the first row decides, and `load` loads it."""

    def __init__(
        self,
        sources: Sequence[Source],
        field: str | None,
        benchmark: Benchmark | None,
        load: Callable[[Inferred], Benchmark],
        id_field: str | None = None,
    ) -> None:
        self._sources, self._benchmark, self._load = sources, benchmark, load
        self._named = Named(field, id_field)
        self._benchmark_is_named = benchmark is not None
        self.warnings: list[str] = []
        self._doubt: str | None = None
        self._tasks_by_assert: dict[str, dict[str, set[int]]] = {}  # For each part, by its digest.
        self.failed_requests = 0
        # Samples by task id, of tasks that the benchmark leaves out of the set that it came from.
        self.left_out: Counter[str] = Counter()

    @property
    def benchmark(self) -> Benchmark:
        assert self._benchmark, "no sample has been read yet"
        return self._benchmark

    def __iter__(self) -> Iterator[Sample]:
        names = [source.name for source in self._sources]
        refuse_results_beside_completions(names)
        refuse_raw_beside_sanitized(names)
        faults = Faults()
        total = 0
        with self._naming_rivals(), faults.gathered():
            for source in self._sources:
                before = (total, self.failed_requests, self.left_out.total(), len(faults))
                for sample in self._read(source, faults):
                    total += 1
                    if total > MAX_SAMPLES:
                        raise TooLarge(f"A run may have {MAX_SAMPLES:,} samples. Split it.")
                    yield sample
                if before == (total, self.failed_requests, self.left_out.total(), len(faults)):
                    faults.add(f"{source.name} holds no samples.")
        omitted = self._benchmark.omitted if self._benchmark else {}
        self.warnings += [f"{self.benchmark.name}: {note}" for note in notes_on(omitted)]
        if self.left_out and not (omitted and total):
            self._warn_of_left_out(total)
        if not total:
            raise InputError("Every request of this batch failed, so there is nothing to grade.")

    @contextmanager
    def _naming_rivals(self) -> Iterator[None]:
        """A fault may come of a wrong guess at the benchmark, so the others are named with it."""
        try:
            yield
        except InputError as error:
            if self._doubt is None:
                raise
            raise type(error)(*error.problems, self._doubt) from None

    def _warn_of_left_out(self, kept: int) -> None:
        name, count = self.benchmark.name, self.left_out.total()
        facts = f"of tasks that {name} does not have ({first_few(list(self.left_out))})"
        # Its own earlier releases differ by a few tasks. A file of another set differs by many.
        if not kept or (not self._benchmark_is_named and count > kept * _MOST_LEFT_OUT):
            raise InputError(
                f"{count:,} of the {count + kept:,} samples are {facts}. "
                "Name the benchmark that they are of, with --benchmark."
            )
        self.warnings.append(f"The score leaves out {counted(count, 'sample')} {facts}.")

    def _read(self, source: Source, faults: Faults) -> Iterator[Sample]:
        filters: set[str | None] = set()
        evidence = Evidence(source.name, benchmark_is_named=self._benchmark_is_named)
        rows = emptied = by_position = 0
        for record in read_records(source, faults, self.warnings.append, id_field=self._named.id):
            if record.path[:1] == ("problems",):
                continue
            if isinstance(record.value, Spooled):
                raise TooLarge(
                    f"{source.place(record)}: a row of more than 4 MiB is past the limit."
                )
            try:
                row = read_row(record, self._named)
                self.failed_requests += row.failed_request
                filters.add(row.lm_eval_filter)
                if len(filters - {None}) > 1:
                    raise BadShape(
                        "this lm-eval log has the same replies under more than one `filter`. "
                        "Keep the rows of one."
                    )
                if not row.entries:
                    continue
                task = self._find_task(row, source.name)
            except BadRow as error:
                if self._benchmark and not len(faults):
                    evidence.conclude(self._benchmark)  # It may explain an id that is unknown.
                faults.add(f"{source.place(record)}: {error}")
                continue
            except BadShape as error:
                raise InputError(f"{source.place(record)}: {error}") from None
            if task is None:
                self.left_out[row.task] += len(row.entries)
                continue
            if row.unsplit and self.benchmark.tasks[task].form is AnswerForm.EXPRESSION:
                row = row._replace(entries=[row.unsplit])
            evidence.add(row, task, self.benchmark.tasks[task])
            rows += 1
            by_position += row.naming is Naming.POSITION
            emptied += _filter_dropped_code(row, self.benchmark.tasks[task])
            task_id = self.benchmark.tasks[task].task_id
            for text, fields, whole, cut_off, from_harness in row.entries:
                named = fields if "task_id" in fields else {"task_id": task_id, **fields}
                yield Sample(task, text, named, whole, cut_off, from_harness)
        if rows and not len(faults) and (doubt := evidence.conclude(self.benchmark)):
            self.warnings.append(doubt)
        if by_position and self.benchmark.tasks[0].date and rows != len(self.benchmark.tasks):
            raise InputError(
                f"{source.name} has {rows:,} lists and no ids, for {len(self.benchmark.tasks):,} "
                "tasks. Name the release and the window that it was made for, with --benchmark, "
                "--since and --until."
            )
        if emptied > rows * NOTABLE_SHARE:
            self.warnings.append(
                f"In {emptied:,} of the {rows:,} rows of {source.name}, lm-eval's filter dropped "
                "code that `resps` holds. This grades what the filter left, as lm-eval does; "
                "--field resps grades the replies themselves."
            )

    def _find_task(self, row: Row, file: str) -> int | None:
        """None for a task that the benchmark leaves out."""
        try:
            self._benchmark = self._benchmark or self._infer_from(row)
            offset, part = self._benchmark.part_for(row.task, row.entries[0].fields, file)
        except InputError:
            raise
        except ValueError as error:
            raise BadShape(str(error)) from None
        if row.naming is Naming.POSITION:
            return offset + _task_by_prompt(row, part.tasks)
        if row.naming is Naming.ASSERTS:
            return offset + self._task_by_asserts(row, part)
        task = (part.find if row.naming is Naming.ID else part.find_at_start)(row.task)
        if task is None and part.left_out(row.task):
            return None
        if task is None:
            first, last = part.tasks[0].task_id, part.tasks[-1].task_id
            raise BadRow(
                f"{self._benchmark.name} has no task {shown(row.task)}. "
                f"Its tasks go from {shown(first)} to {shown(last)}; is another --benchmark meant?"
            )
        return offset + task

    def _task_by_asserts(self, row: Row, part: Part) -> int:
        if part.sha256 not in self._tasks_by_assert:
            index = self._tasks_by_assert[part.sha256] = {}
            for position, task in enumerate(part.tasks):
                for line in _asserts_in(task.tests.source):
                    index.setdefault(line, set()).add(position)
        index = self._tasks_by_assert[part.sha256]
        found = set.intersection(*(index.get(line, set()) for line in _asserts_in(row.task)))
        if len(found) == 1:
            return found.pop()
        names = first_few([part.tasks[position].task_id for position in sorted(found)])
        fitting = f"several tasks ({names})" if found else "no task"
        raise BadRow(
            f"it has no task_id, and the asserts in its `gold` are those of {fitting} of "
            f"{self.benchmark.name}. Name another --benchmark, or give each row its task_id."
        )

    def _infer_from(self, row: Row) -> Benchmark:
        if row.naming is Naming.ASSERTS:
            raise BadShape(
                "it has no task_id, only asserts in `gold`. Name their benchmark, as in "
                "--benchmark mbpp or --benchmark mbpp-sanitized."
            )
        fields = {simple(name): value for name, value in (row.about or {}).items()}
        inferred = infer(Clues(row.task, fields, row.entries[0].text or ""))
        if inferred.is_doubtful:
            self._doubt = inferred.message
            self.warnings.append(inferred.message)
        return self._load(inferred)


def _asserts_in(tests: str) -> list[str]:
    lines = ("".join(line.split()) for line in tests.split("\n"))
    return [line for line in lines if line.startswith("assert")]


def _filter_dropped_code(row: Row, task: Task) -> bool:
    if not row.unfiltered:
        return False
    raw, kept = (
        text.replace(task.prompt.strip(), "", 1)
        for text in (row.unfiltered, row.entries[0].text or "")
    )
    return bool(_RETURNS.search(raw)) and "return" not in kept


def _task_by_prompt(row: Row, tasks: Sequence[Task]) -> int:
    """The prompt that the text starts with outranks its position, which a shard has shifted."""
    position = int(row.task)
    text = (row.entries[0].text or "").lstrip()
    in_range = [position] if position < len(tasks) else []
    for task in (*in_range, *range(len(tasks))):
        if text.startswith(tasks[task].prompt.strip() or "\0"):
            return task
    # MultiPL-E's releases word their prompts differently, and list the tasks in other orders.
    for task in (*in_range, *range(len(tasks))):
        signature = tasks[task].prompt.rstrip().rpartition("\n")[2]
        if tasks[task].form is AnswerForm.BODY and f"\n{signature}" in text:
            return task
    if not in_range:
        raise BadRow(f"there are more lists than the benchmark's {len(tasks)} tasks.")
    entry_point = tasks[position].entry_point
    if mbpp.starts_with_a_prompt(text) and entry_point not in text:
        raise BadShape(f"its prompt is not that of the task in its place, {shown(entry_point)}.")
    return position
