"""Grades a program by what it prints or returns. What is expected never enters its process."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

from proctor.harnesses import checker
from proctor.harnesses.case_runs import CaseRun, runs_in, with_texts_of
from proctor.harnesses.comparing import difference
from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage, together
from proctor.languages.language import Language, Script, Stub
from proctor.languages.python import wrong_answers
from proctor.languages.python.wrong_answers import WrongAnswer
from proctor.languages.values import cause_of_wrong_type, near_first_difference
from proctor.model import AnswerForm, GradingConfig, Limits, Status, Task, Verdict, feedback
from proctor.model.cases import Case, CaseRules, grouped
from proctor.model.tests import Cases
from proctor.model.verdict import MOST_VALUE_CHARS
from proctor.sandbox.jobs import MAX_ANSWER_BYTES, Outcome

# A sample can see how much of its output is kept, so that must not tell it the answer's length.
_USUAL_OUTPUT_BYTES, _MOST_OUTPUT_BYTES = 1 << 20, 2 * MAX_ANSWER_BYTES
_CASES_WORTH_SETTING_UP = 32  # A compiler or a checker.
_SHOWN = MOST_VALUE_CHARS + 1  # Enough to tell that a value is cut.
_MOST_CALLS_IN_A_PROCESS = 128  # Which bounds how long one job can hold its slot.
# As printed, and as returned.
_STUBS_ANSWERS = {
    Stub.RETURNS_NONE: (b"", b"null"),
    Stub.RETURNS_OBJECT: (b"<object>\n", b'"<object>"'),
}


class CasesHarness(Harness):
    is_always_strict = True
    why_not_strictly = ""

    @property
    def _tests(self) -> Cases:
        return cast(Cases, self.task.tests)

    def validate(self) -> None:
        self.language.validate_rules(self._tests.rules)
        if self._tests.rules.checker:
            checker.validate(self._tests.rules.checker)

    @property
    def default_limits(self) -> Limits:
        rules = self._tests.rules
        return Limits(rules.seconds or self.language.default_seconds, rules.memory_mb)

    def split(self, wanted: int = 1) -> list[Task]:
        tests = self._tests
        most = math.ceil(tests.count / wanted)
        if tests.rules.function:  # Its state carries over from case to case.
            most = _MOST_CALLS_IN_A_PROCESS
        elif self.language.has_compiler or tests.rules.checker:
            most = max(most, _CASES_WORTH_SETTING_UP)
        prompt = "" if self.task.form is AnswerForm.PROGRAM else self.task.prompt
        parts, number = [], tests.first_number
        for part in self._parts(most):
            parts.append(
                replace(self.task, tests=replace(part, first_number=number), prompt=prompt)
            )
            number += part.count
        return parts

    def _parts(self, most_cases: int) -> Iterator[Cases]:
        rules = self._tests.rules
        for group in grouped(self._tests.cases):
            for start in range(0, len(group), most_cases):
                yield Cases(rules, cases=group[start : start + most_cases])
        for pack in self._tests.packs:
            for start in range(pack.start, pack.stop, most_cases):
                stop = min(start + most_cases, pack.stop)
                yield Cases(rules, packs=(pack._replace(start=start, stop=stop),))

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        return [_Progress(self.language, self._tests, source, config).next_stage()]

    @property
    def takes_stubs(self) -> bool:
        """Only a checker could take two different answers. It is tried on the first cases."""
        return bool(self._tests.rules.checker) and self._tests.first_number == 1

    def stub_stages(self, kind: Stub, config: GradingConfig, prepared: str) -> list[Stage]:
        if kind not in _STUBS_ANSWERS:
            return []
        tests = self._tests
        printed, returned = _STUBS_ANSWERS[kind]
        answers = [(case, returned if tests.rules.function else printed) for case in tests.cases]
        judge = checker.Checker(self.language, tests.rules.checker, config)

        def from_answer(start: int) -> Stage:
            def then(verdicts: Sequence[Verdict]) -> Verdict | Stage:
                verdict, end = together(verdicts), start + len(verdicts)
                is_over = verdict.status is not Status.PASSED or end == len(answers)
                return verdict if is_over else from_answer(end)

            # Most checkers refuse the very first.
            return judge.bare_stage_for(answers[start : 2 * start + 1], then)

        return [from_answer(0)]

    @property
    def runs_tests_together(self) -> bool:
        return bool(self._tests.rules.function) and self._tests.count > 1

    @property
    def names_tested(self) -> set[str] | None:
        function = self._tests.rules.function
        return {"Solution", *function.split(".")} if function else None

    def shortcuts(self, pack_content: Callable[[str], bytes]) -> list[WrongAnswer]:
        if self._tests.rules.function:
            return super().shortcuts(pack_content)
        (first,) = next(self._parts(1)).unpacked(pack_content).cases
        return wrong_answers.printing(first.expected[:_USUAL_OUTPUT_BYTES])

    def rest_after(self, verdict: Verdict) -> Task | None:
        tests, done = self._tests, verdict.tests_total
        if done is None or done == tests.count:
            return None
        # It is one of `split`'s parts, which has at most one pack.
        packs = tuple(pack._replace(start=pack.start + done) for pack in tests.packs)
        rest = Cases(tests.rules, tests.cases[done:], packs, tests.first_number + done)
        return replace(self.task, tests=rest)

    def combined(self, verdicts: Sequence[Verdict]) -> Verdict:
        return together(verdicts)._replace(tests_total=self._tests.count)


class _Progress:
    """One program's way through some cases. A job may leave the later ones to the next job."""

    def __init__(
        self, language: Language, tests: Cases, source: str, config: GradingConfig
    ) -> None:
        self._language, self._tests, self._source, self._config = language, tests, source, config
        self._verdicts: list[Verdict] = []  # One for each case so far.
        self._has_failed = False
        self._withholds_private = False  # From the process that answers the public cases.

    @property
    def _cases_left(self) -> Sequence[Case]:
        cases, first_private = (
            self._tests.cases[len(self._verdicts) :],
            self._tests.rules.first_private,
        )
        if first_private and self._withholds_private and not self._is_private:
            return cases[: first_private - self._number]
        return cases

    def _could_show_a_private_case(self, failure: Verdict) -> bool:
        """A function's process is given all of its calls, and a failure's words are its own."""
        rules, last = self._tests.rules, self._tests.first_number + len(self._tests.cases) - 1
        has_seen_one = rules.function and last >= (rules.first_private or math.inf)
        is_shown = not self._is_private and failure.status not in (Status.TIMEOUT, Status.UNGRADED)
        return bool(has_seen_one and is_shown and not self._withholds_private)

    def _again_without_private_cases(self) -> Stage:
        self._verdicts, self._has_failed, self._withholds_private = [], False, True
        return self.next_stage()

    def next_stage(self) -> Stage:
        language, rules, cases = self._language, self._tests.rules, self._cases_left
        sizes = [len(case.expected) for case in cases]
        expected = sum(sizes) if rules.function else max(sizes)
        room = _USUAL_OUTPUT_BYTES if expected < _USUAL_OUTPUT_BYTES // 16 else _MOST_OUTPUT_BYTES
        script = Script(self._source, [case.given for case in cases], room)
        self._job = job = language.job_for_cases(script, rules, self._config)

        def after_running(outcome: Outcome) -> Verdict | Stage:
            runs = runs_in(language, job, outcome, self._config, rules, len(cases))
            if not isinstance(runs, Verdict):
                return self._judge(runs)
            has_run = runs.status is not Status.COMPILE_ERROR
            is_in_doubt = has_run and self._could_show_a_private_case(runs)
            return self._again_without_private_cases() if is_in_doubt else runs

        done = len(self._verdicts)
        so_far = together(self._verdicts)._replace(tests_total=done) if done else None
        return Stage(job, after_running, so_far=so_far)

    def _judge(self, runs: Sequence[CaseRun]) -> Verdict | Stage:
        rules = self._tests.rules
        pairs = list(zip(self._cases_left, runs, strict=False))
        answered = [(case, run.output) for case, run in pairs if run.failure is None]
        if rules.checker and answered:
            judge = checker.Checker(self._language, rules.checker, self._config)
            return judge.stage_for(answered, lambda verdicts: self._record(runs, iter(verdicts)))
        differences = (difference(case.expected, output, rules) for case, output in answered)
        return self._record(runs, map(_on_difference, differences))

    def _record(self, runs: Sequence[CaseRun], judged: Iterator[Verdict]) -> Verdict | Stage:
        """`judged` has a verdict for each run that gave an answer, or for the first few."""
        for run in runs:
            verdict = run.failure or next(judged, None)
            if verdict is None:
                break
            if verdict.status is Status.PASSED:
                self._add(Verdict(Status.PASSED, "", run.seconds, tests_passed=1), run)
                continue
            if self._could_show_a_private_case(verdict):
                return self._again_without_private_cases()
            self._add(self._on_failed_case(verdict, run), run)
            if self._config.stop_early or verdict.status is Status.UNGRADED:
                return together(self._verdicts)
        return self.next_stage() if self._cases_left else together(self._verdicts)

    @property
    def _number(self) -> int:
        """Of the next case."""
        return self._tests.first_number + len(self._verdicts)

    @property
    def _is_private(self) -> bool:
        return self._number >= (self._tests.rules.first_private or math.inf)

    def _add(self, verdict: Verdict, run: CaseRun) -> None:
        if self._config.feedback:
            verdict = feedback.with_tests(
                verdict, [feedback.result_of(f"Case {self._number}", verdict)]
            )
            # Only the first failure's texts are shown, or else the first case's.
            is_first_failure = verdict.status is not Status.PASSED and not self._has_failed
            self._has_failed |= is_first_failure
            may_be_shown = is_first_failure or not self._verdicts
            if run.step and may_be_shown and not self._is_private:
                verdict = with_texts_of(run.step, verdict, self._job, self._tests.rules)
        self._verdicts.append(verdict)

    def _on_failed_case(self, verdict: Verdict, run: CaseRun) -> Verdict:
        rules, case, number = (
            self._tests.rules,
            self._tests.cases[len(self._verdicts)],
            self._number,
        )
        if self._is_private:
            # A timeout's detail comes from the supervisor alone.
            if verdict.status is not Status.TIMEOUT:
                verdict = verdict.without_secrets("The case is private.")
        else:
            verdict = _with_values(verdict, case, run, rules)
        return verdict._replace(detail=f"Case {number}: {verdict.detail}", seconds=run.seconds)


def _with_values(verdict: Verdict, case: Case, run: CaseRun, rules: CaseRules) -> Verdict:
    given = case.given[:_SHOWN]
    if rules.function:
        given = case.given[1 : min(len(case.given) - 1, _SHOWN + 1)]  # Without its brackets.
    if run.failure or verdict.status is not Status.WRONG_ANSWER:
        return verdict.with_values(given, case.expected, None)
    output = run.output.decode("utf-8", "replace")
    verdict = verdict.with_values(given, *near_first_difference(case.expected, output))
    if rules.function:
        return verdict._replace(cause=cause_of_wrong_type(str(verdict.expected), str(verdict.got)))
    return verdict if output.strip() else verdict._replace(cause="wrong answer: printed nothing")


def _on_difference(found: str | None) -> Verdict:
    return Verdict(Status.WRONG_ANSWER, found) if found else Verdict(Status.PASSED)
