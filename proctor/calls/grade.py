"""A call to grade a few samples: from its body to items, and from their results to rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from proctor.benchmarks.benchmark import Benchmark
from proctor.benchmarks.choice_sets import ChoiceSet
from proctor.benchmarks.loaders.own_fields import check_environment
from proctor.benchmarks.loaders.packing import Packer
from proctor.calls.messages import BatchConfig, Item, Judged
from proctor.calls.own_tests import CallSample, Refused, brings_tests, read_samples
from proctor.calls.rounds import Progress
from proctor.errors import InputError, TooLarge, shown
from proctor.extraction.extract import extract
from proctor.files.limits import OF_A_CALL
from proctor.files.records import first_record, read_records
from proctor.files.source import Faults, Source
from proctor.grading import blame
from proctor.harnesses import harness_for
from proctor.model import GradingConfig, Judge, Task, Verdict, Work, feedback
from proctor.model.config import MIXED_JUDGES
from proctor.model.images import refuse_unless_allowed
from proctor.model.options import MAX_CALL_SAMPLES, RunOptions
from proctor.runs.intake import named_benchmark, reader_for
from proctor.settings import Settings
from proctor.store.database import Database

# A call of few samples is cut finer, so that it too uses every slot.
_FEWEST_ITEMS = 32


class GradeCall:
    """Checked when made. Send its `next_items` and `record` their results, until it has none."""

    def __init__(
        self,
        db: Database,
        settings: Settings,
        team: int,
        sources: Sequence[Source],
        problems: Source | None,
        options: RunOptions,
        queue_for: Callable[[str], str] = lambda environment: environment,
    ) -> None:
        if sum(source.size for source in sources) > OF_A_CALL.file_bytes:
            raise TooLarge("A call may have 128 MiB. Split it, or send it to /v1/runs.")
        self._team, self._options = team, options
        self._queue_for = cache(queue_for)  # The whole call goes to one build of an environment.
        self._benchmark: Benchmark | None = None
        found: Iterator[CallSample | Refused]
        if not (options.benchmark or problems) and _bring_tests(sources[0]):
            found = self._with_own_tests(sources)
        else:
            found = self._of_a_benchmark(db, settings, sources, problems)
        self._samples = list(islice(found, MAX_CALL_SAMPLES + 1))
        if len(self._samples) > MAX_CALL_SAMPLES:
            raise TooLarge(
                f"A call may have {MAX_CALL_SAMPLES} samples. Split it, or send it to /v1/runs."
            )
        works = {
            Work(one.task, one.program): one for one in self._samples if isinstance(one, CallSample)
        }
        images = {work.task.tests.image for work in works} - {""}
        refuse_unless_allowed(images, settings.allowed_images)
        parts_wanted = math.ceil(_FEWEST_ITEMS / max(len(works), 1))
        self._progress = {
            work: Progress(self._config_of(sample), work, parts_wanted)
            for work, sample in works.items()
        }

    def next_items(self) -> list[Item]:
        return [item for one in self._progress.values() for item in one.next_items()]

    def record(self, results: Sequence[Any]) -> None:
        judged = map(Judged.from_plain, results)
        for one in self._progress.values():
            one.record(judged)

    def _with_own_tests(self, sources: Sequence[Source]) -> Iterator[CallSample | Refused]:
        faults, packer = Faults(), Packer()
        check_environment(self._options.environment)
        with faults.gathered():
            for source in sources:
                for record in read_records(source, faults, id_keys=("code",)):
                    try:
                        yield from read_samples(record.value, self._options.extract, packer)
                    except TooLarge as error:
                        raise TooLarge(f"{source.place(record)}: {error}") from None
                    except ValueError as error:
                        faults.add(f"{source.place(record)}: {error}")

    def _of_a_benchmark(
        self, db: Database, settings: Settings, sources: Sequence[Source], problems: Source | None
    ) -> Iterator[CallSample]:
        options = self._options
        benchmark = named_benchmark(db, self._team, problems, options, settings)
        if isinstance(benchmark, ChoiceSet):
            raise InputError(f"{benchmark.name} is multiple choice. Use /v1/hellaswag/score.")
        reader = reader_for(sources, benchmark, options, settings)
        for sample in reader:
            self._benchmark = reader.benchmark
            task = reader.benchmark.tasks[sample.task]
            yield CallSample(task, extract(sample, task, options.extract)[0], sample.fields)
        if reader.left_out:
            task_id = shown(next(iter(reader.left_out)))
            raise InputError(f"{reader.benchmark.name} has no task {task_id}.")
        if reader.failed_requests:
            raise InputError("Some of this batch's requests failed. Send it to /v1/runs.")

    def _config_of(self, sample: CallSample) -> BatchConfig:
        task = sample.task
        options, asked = self._options, self._options.model_fields_set
        benchmark = self._benchmark
        grading = GradingConfig(
            self._team,
            self._judge_of(task),
            harness_for(task).limits(options, benchmark.limits if benchmark else None),
            # A look-up and a write would double the time of a sample that is seldom seen twice.
            cache="cache" in asked and options.cache,
            own_tasks=benchmark is None or benchmark.is_users_own,
            stop_early=bool(options.stop_early),
            feedback=bool(options.feedback),
        )
        queue = self._queue_for(task.environment(options.environment))
        return BatchConfig(queue, grading, may_change_judge="judge" not in asked)

    def _judge_of(self, task: Task) -> Judge:
        harness = harness_for(task)
        if "judge" in self._options.model_fields_set and not harness.is_always_strict:
            return self._options.judge
        return Judge.STANDARD if harness.why_not_strictly else Judge.STRICT

    def reply(self) -> dict[str, Any]:
        results = self._settled_results()
        rows = [self._row(sample, results) for sample in self._samples]
        judges = {judged.judge for judged in results.values()}
        return {"judge": judges.pop() if len(judges) == 1 else MIXED_JUDGES, "results": rows}

    def _settled_results(self) -> dict[Work, Judged]:
        by_task: defaultdict[Task, dict[Work, Judged]] = defaultdict(dict)
        for work, progress in self._progress.items():
            by_task[work.task][work] = progress.result()
        results = {}
        for of_task in by_task.values():
            verdicts = blame.settled([judged.verdict for judged in of_task.values()])
            for (work, judged), verdict in zip(of_task.items(), verdicts, strict=True):
                results[work] = judged._replace(verdict=verdict)
        return results

    def _row(self, sample: CallSample | Refused, results: dict[Work, Judged]) -> dict[str, Any]:
        if isinstance(sample, Refused):
            return sample.fields | self._fields_of(sample.verdict) | {"judge": None}
        task, program, fields = sample
        verdict, judge = results[Work(task, program)]
        more: dict[str, Any] = {"judge": judge}
        if harness_for(task).has_base_score:
            more["passed_base"] = verdict.passed_base
        if verdict.used_fallback or program.extracted:
            more["graded_code"] = (
                program.fallback if verdict.used_fallback else program.source(task)
            )
        return fields | self._fields_of(verdict) | more

    def _fields_of(self, verdict: Verdict) -> dict[str, Any]:
        return feedback.row_fields(verdict, is_wanted=bool(self._options.feedback))


def _bring_tests(source: Source) -> bool:
    first = first_record(source, id_keys=("code",))
    return first is not None and brings_tests(first.value)
