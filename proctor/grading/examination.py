"""Whether a task's tests tell right from wrong, found by grading programs of known worth.

An examination only says what it wants graded next, so that many can go on side by side.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import NamedTuple

from proctor.extraction.extract import empty_answer, extract
from proctor.harnesses import harness_for
from proctor.languages.python import wrong_answers
from proctor.languages.python.wrong_answers import WrongAnswer
from proctor.model import (
    DEFAULT_LANGUAGE,
    SEED,
    Extraction,
    GradingConfig,
    Judge,
    Program,
    Sample,
    Status,
    Task,
    Verdict,
    Work,
)
from proctor.model.findings import Soundness

# A test that fails half of the time then goes unseen once in 128 tasks.
_USUAL_REPEATS = 8
_REPEATS_IN_A_REPOSITORY = 3  # There each may take minutes.
# Most tasks' tests fail nearly all of the first few, and then the rest are needless.
_FIRST_MUTANTS, _MOST_MUTANTS, _FEWEST_MUTANTS = 6, 25, 3
# A change often makes a loop endless. It gets this many times what the solution needed.
_TIMES_THE_SOLUTION, _LEAST_SECONDS = 5, 0.25


class Probe(NamedTuple):
    config: GradingConfig
    work: Work


Found = tuple[Soundness, str]
Steps = Generator[list[Probe], list[Verdict], Found]


class Examination:
    """`config` is that of the task's samples."""

    def __init__(
        self,
        task: Task,
        config: GradingConfig,
        repeats: int | None,
        pack_content: Callable[[str], bytes],
    ) -> None:
        self._task, self._config, self._pack_content = task, config, pack_content
        self._repeats = repeats or (
            _REPEATS_IN_A_REPOSITORY if task.tests.image else _USUAL_REPEATS
        )
        self._bare = replace(config, runs_controls=False)

    def steps(self) -> Steps:
        """Send it the verdicts on each list of probes that it yields."""
        task = self._task
        answer = self._program_of(task.solution or empty_answer(task))
        (first,) = yield [Probe(self._config, Work(task, answer))]
        if first.unexcused and task.solution and not first.needs_standard_judge:
            # The solution was its own control, which shows nothing. A stub has to fail alike.
            standard = replace(self._config, judge=Judge.STANDARD)
            (first,) = yield [Probe(standard, Work(replace(task, solution=""), answer))]
        if first.status is Status.UNGRADED:
            return Soundness.BAD_TESTS, _with_advice(first.detail)
        if not task.solution:
            if _has_passed(first):
                return Soundness.BAD_TESTS, "An answer that does nothing passes."
            return Soundness.NO_SOLUTION, "It has no solution to try its tests on."

        # A program that is too slow once is seldom quick enough later, and each try costs much.
        repeats = min(self._repeats, 2) if first.status is Status.TIMEOUT else self._repeats
        seeds = range(SEED + 1, SEED + repeats)
        others = yield [Probe(replace(self._bare, seed=n), Work(task, answer)) for n in seeds]
        if failures := [one for one in (first, *others) if not _has_passed(one)]:
            why = failures[0].detail.removesuffix(" (The canonical solution fails here too.)")
            if len(failures) == repeats:
                return Soundness.SOLUTION_FAILS, _with_advice(why)
            return (
                Soundness.FLAKY,
                f"The solution fails with {len(failures)} of {repeats} seeds: {why}",
            )
        return (yield from self._strength(first.seconds))

    def _strength(self, seconds_needed: float) -> Steps:
        task, harness = self._task, harness_for(self._task)
        # In few sizes, since only programs with equal limits share a batch.
        seconds = 2 ** math.ceil(
            math.log2(max(_TIMES_THE_SOLUTION * seconds_needed, _LEAST_SECONDS))
        )
        limits = replace(self._bare.limits, seconds=min(seconds, self._bare.limits.seconds))
        config, in_python = (
            replace(self._bare, limits=limits),
            replace(task, language=DEFAULT_LANGUAGE),
        )

        def passing(answers: list[WrongAnswer]) -> Generator[list[Probe], list[Verdict], list[str]]:
            programs = (Program(answer.program, follows_prompt=False) for answer in answers)
            verdicts = yield [Probe(config, Work(in_python, program)) for program in programs]
            return [one.about for one, it in zip(answers, verdicts, strict=True) if _has_passed(it)]

        shortcuts = harness.shortcuts(self._pack_content)
        if passed := (yield from passing(shortcuts)):
            return Soundness.WEAK, f"{passed[0]} passes."
        if not shortcuts:
            (empty,) = yield [Probe(self._bare, Work(task, self._program_of(empty_answer(task))))]
            if _has_passed(empty):
                return Soundness.WEAK, "An answer that does nothing passes."
        if task.language != DEFAULT_LANGUAGE or task.tests.image:
            return Soundness.SOUND, ""

        mutants = wrong_answers.mutants(task, harness.names_tested, _MOST_MUTANTS)
        passed = yield from passing(mutants[:_FIRST_MUTANTS])
        if len(passed) > 1:
            passed += yield from passing(mutants[_FIRST_MUTANTS:])
        if len(mutants) < _FEWEST_MUTANTS or 2 * len(passed) <= len(mutants):
            return Soundness.SOUND, ""
        example = "" if task.is_private else f", such as {passed[0]}"
        return (
            Soundness.WEAK,
            f"{len(passed)} of {len(mutants)} small changes to the solution pass{example}.",
        )

    def _program_of(self, answer: str) -> Program:
        return extract(Sample(0, answer, {}), self._task, Extraction.NONE)[0]


def _has_passed(verdict: Verdict) -> bool:
    return verdict.status is Status.PASSED


def _with_advice(detail: str) -> str:
    advice = " (--environment gives more packages.)" if "ModuleNotFoundError" in detail else ""
    return detail + advice
