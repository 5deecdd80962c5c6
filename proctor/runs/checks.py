"""Signs of a broken pipeline, caught before a wrong number is published."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from proctor.benchmarks.benchmark import Benchmark
from proctor.benchmarks.task_lists import ids_of
from proctor.errors import InputError, shown
from proctor.extraction.signs import Sign
from proctor.harnesses import harness_for
from proctor.model import Extraction, Program, Sample, Status, Task
from proctor.samples.reader import NOTABLE_SHARE
from proctor.samples.replies import error_in
from proctor.store.results import Tally
from proctor.wording import counted, first_few

_DEFAULT_KS = (1, 10, 100)
_FEWEST_REFUSALS = 5


class Counts:
    def __init__(self) -> None:
        self.by_task: Counter[int] = Counter()
        self.null = self.empty = self.only_prompt = self.with_error = 0
        self.first_error: str | None = None
        self.empty_text_is_graded = False  # As it is where a task asks for a span.

    def add(self, sample: Sample, task: Task, program: Program) -> None:
        self.by_task[sample.task] += 1
        if sample.text and not sample.text.isspace():
            # lm-eval and bigcode's harness put the prompt before a reply, even an empty one.
            if sample.text.strip() == task.prompt.strip():
                self.only_prompt += 1
            return
        self.empty_text_is_graded |= bool(program.code)
        if error := error_in(sample.fields):
            self.with_error += 1
            self.first_error = self.first_error or error
        elif sample.text is None:
            self.null += 1
        else:
            self.empty += 1


def expect_samples(benchmark: Benchmark, counts: Counts, expected: int) -> None:
    wrong = [
        f"{task_id} has {counts.by_task[position]}"
        for position, task_id in enumerate(ids_of(benchmark.tasks))
        if counts.by_task[position] != expected
    ]
    if wrong:
        raise InputError(
            f"Each task should have {counted(expected, 'sample')}, but {first_few(wrong)}. "
            "Is a shard missing, or given twice?"
        )


def expect_strict_judge_takes_some(benchmark: Benchmark, tasks: Sequence[Task]) -> None:
    """The report names any others."""
    if all(harness_for(task).why_not_strictly for task in tasks):
        raise InputError(
            f"The strict judge can take no task of {benchmark.name}. Of {tasks[0].task_id}, "
            f"{harness_for(tasks[0]).why_not_strictly}. Use the standard judge."
        )


def ks_to_report(
    benchmark: Benchmark, counts: Counts, asked: list[int] | None
) -> list[tuple[int, str | None]]:
    task, fewest = min(counts.by_task.items(), key=lambda item: (item[1], item[0]))
    has = f"{benchmark.tasks[task].task_id} has {counted(fewest, 'sample')}"
    ks = asked or [k for k in _DEFAULT_KS if k <= fewest]
    return [(k, f"{has}; needs {k}" if k > fewest else None) for k in ks]


def warnings_on_input(
    benchmark: Benchmark,
    counts: Counts,
    programs_by_task: Mapping[int, int],
    failed_requests: int,
    ks: list[tuple[int, str | None]],
) -> list[str]:
    warnings = []
    sizes = counts.by_task
    if missing := [task_id for n, task_id in enumerate(ids_of(benchmark.tasks)) if n not in sizes]:
        warnings.append(
            f"Samples are missing for {len(missing):,} of {len(benchmark.tasks):,} tasks "
            f"({first_few(missing)}), so the score covers only the others. Is a shard missing?"
        )
    if len(set(sizes.values())) > 1:
        fewest, most = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
        warnings.append(
            f"Samples per task are uneven: {benchmark.tasks[fewest].task_id} has {sizes[fewest]:,} "
            f"and {benchmark.tasks[most].task_id} has {sizes[most]:,}. "
            "Did generation stop early? --expect-samples refuses such a run."
        )
    if failed_requests:
        warnings.append(
            f"{counted(failed_requests, 'request')} of the batch ended in an error, and "
            "did not count as samples. Send those requests again."
        )
    warnings += _warnings_on_empty_samples(counts)
    if any(k > 1 and not reason for k, reason in ks) and max(programs_by_task.values()) == 1:
        warnings.append(
            "All samples of each task are identical, so pass@k is only pass@1. "
            "Sample at a temperature above 0, with a different seed for each."
        )
    return warnings


def _warnings_on_empty_samples(counts: Counts) -> Iterator[str]:
    fate = "graded as an empty span" if counts.empty_text_is_graded else "counted as no_code"
    if counts.with_error:
        yield (
            f"In {counted(counts.with_error, 'sample')} the text is empty and the row carries an "
            f"`error`, such as {shown(counts.first_error)}. Each is {fate}, against the model. "
            "Generate them again."
        )
    if counts.null:
        yield (
            f"The completion is null in {counted(counts.null, 'sample')}, counted as no_code. "
            "If generation failed there, generate them again."
        )
    if counts.empty > counts.by_task.total() * NOTABLE_SHARE:
        yield (
            f"The text is empty in {counted(counts.empty, 'sample')}, {fate}. "
            "Did generation fail, or a stop word or a filter leave nothing? Is --field right?"
        )
    if counts.only_prompt > counts.by_task.total() * NOTABLE_SHARE:
        yield (
            f"The text is only the task's prompt in {counted(counts.only_prompt, 'sample')}. "
            "Did the model write nothing, or a stop word or a filter leave nothing? "
            "Is --field right?"
        )


def warnings_on_verdicts(
    tallies: Sequence[Tally], mode: Extraction, missing_modules: Sequence[tuple[str, int]]
) -> list[str]:
    total = sum(tally.samples for tally in tallies)

    def failed(sign: Sign, *statuses: Status, extracted_too: bool = False) -> int:
        return sum(
            tally.samples
            for tally in tallies
            if tally.signs & sign == sign
            and tally.status in statuses
            and (extracted_too or not tally.extracted)
        )

    broken = (Status.COMPILE_ERROR, Status.NO_CODE)
    warnings = []
    if (count := failed(Sign(0), Status.COMPILE_ERROR, extracted_too=True)) > total / 2:
        warnings.append(
            f"Most samples do not compile ({count:,} of {total:,}). Look at one in the results: "
            "is it the right field (--field), and the right kind of text (--extract)?"
        )
    count = failed(Sign.ESCAPED_TWICE, *broken, extracted_too=True)
    if count > total * NOTABLE_SHARE:
        warnings.append(
            f"Line ends were escaped twice in {counted(count, 'sample')}: the text has a backslash "
            "and an n in place of each. Write the text as it is, with one json.dumps for the row."
        )
    count = sum(
        tally.samples
        for tally in tallies
        if tally.extracted and tally.status is Status.NO_CODE and not tally.signs & Sign.CUT_OFF
    )
    if count > total / 2:
        warnings.append(
            f"Most samples hold words and no code ({count:,} of {total:,}). Look at one in the "
            "results: is it the right field (--field), and did the prompt ask for code?"
        )
    if (count := failed(Sign.CHAT, Status.COMPILE_ERROR)) > total * NOTABLE_SHARE:
        warnings.append(
            f"Chat replies were graded as they are in {counted(count, 'sample')}, and do not "
            "compile. Use --extract auto or chat."
        )
    if (count := failed(Sign.LOST_INDENT, Status.COMPILE_ERROR)) > total * NOTABLE_SHARE:
        warnings.append(
            f"The body has lost its indentation in {counted(count, 'sample')}. "
            "Do not strip completions, or use --extract chat."
        )
    if (count := failed(Sign.LOST_SPACE, Status.COMPILE_ERROR)) > total * NOTABLE_SHARE:
        warnings.append(
            f"The body has lost its first space in {counted(count, 'sample')}, as it does when "
            "some tokenizers decode a completion without its prompt. --extract base puts it back."
        )
    count = failed(Sign.RUNS_ON, Status.COMPILE_ERROR, Status.RUNTIME_ERROR, Status.EARLY_EXIT)
    if count > total * NOTABLE_SHARE and mode is not Extraction.BASE:
        warnings.append(
            f"The model ran on past its function, and failed, in {counted(count, 'sample')}. "
            "Generate with stop words, or use --extract base."
        )
    ran_and_failed = (Status.WRONG_ANSWER, Status.RUNTIME_ERROR, Status.TIMEOUT)
    if count := failed(Sign.CUT_OFF, *broken, *ran_and_failed, extracted_too=True):
        warnings.append(
            "The reply was cut off in mid-code or mid-thought in "
            f"{counted(count, 'failed sample')}. Allow the model more tokens, and give a chat "
            "model none of a base model's stop words."
        )
    if missing_modules:
        names = [message.removeprefix("No module named ")[:60] for message, _ in missing_modules]
        count = sum(samples for _, samples in missing_modules)
        warnings.append(
            f"A module that the sandbox lacks failed {counted(count, 'sample')}: "
            f"{first_few(names)}. Ask the model to use only what is there, or add the "
            "packages with `proctor environments add`."
        )
    return warnings


def warnings_on_refusals(refusals: Sequence[tuple[str, int]]) -> list[str]:
    """From the messages of PermissionError. Where many samples meet one, a library wants it."""
    count = sum(samples for _, samples in refusals)
    if count < _FEWEST_REFUSALS:
        return []
    return [
        f"The sandbox refused something that {counted(count, 'sample')} tried, most often: "
        f"{shown(refusals[0][0], 100)}. If the tasks need that, use an environment that was added "
        "with --allow-processes."
    ]
