"""unittest and pytest suites. A pass needs at least one test, and every test that was found."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from proctor.harnesses.harness import Harness
from proctor.harnesses.in_sandbox import source_of
from proctor.harnesses.stage import Stage
from proctor.languages.python import preludes, tracebacks
from proctor.languages.python.language import job_for
from proctor.languages.python.suites import count_tests, with_names_of_solution
from proctor.model import GradingConfig, Judge, Limits, Status, Verdict, feedback
from proctor.model.tests import Suite
from proctor.sandbox.jobs import DriverJob, Finding, Job, Outcome, StrictJob

_STATUSES = {
    "AssertionError": Status.WRONG_ANSWER,
    "Failed": Status.WRONG_ANSWER,  # pytest's, as when nothing was raised that should have been.
    "SystemExit": Status.EARLY_EXIT,
    "MemoryError": Status.RESOURCE_LIMIT,
}


class _Failure(NamedTuple):
    test: str
    error: str
    message: str
    line: int
    compiling: bool


class SuiteHarness(Harness):
    doubts_any_failure = True

    @property
    def _suite(self) -> Suite:
        return cast(Suite, self.task.tests)

    @property
    def default_limits(self) -> Limits:
        return self._suite.habits.limits

    @property
    def is_published(self) -> bool:  # type: ignore[override]
        return self._suite.habits.is_published

    @property
    def why_not_strictly(self) -> str:
        if self._suite.habits.shared_module:
            return "its tests share a module with the sample"
        return super().why_not_strictly

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        job: Job = self._job(source, config)
        if config.judge is Judge.STRICT:
            apart = cast(StrictJob, job_for(source, self._suite.code, self.task, config))
            job = apart._replace(
                driver=source_of("runners"),
                options=self._options(config),
                shows_tests=False,
                may_share_tester=False,
            )
        return [Stage(job, partial(self._verdict, job, config))]

    def combined(self, verdicts: Sequence[Verdict]) -> Verdict:
        verdict = verdicts[-1]
        if verdict.tests_total is None:  # The runner never found them.
            return verdict._replace(tests_passed=0, tests_total=count_tests(self._suite.code))
        return verdict

    def _options(self, config: GradingConfig) -> dict[str, Any]:
        return {"runner": self._suite.runner, "lists_tests": config.feedback}

    def _job(self, source: str, config: GradingConfig) -> DriverJob:
        suite, habits = self._suite, self._suite.habits
        return DriverJob(
            config.limits.seconds,
            config.seed,
            source_of("runners"),
            suite.preamble + source,
            suite.code if habits.shared_module else with_names_of_solution(suite),
            habits.set_up + preludes.code_for(self.task, source),
            self._options(config) | {"shared_module": habits.shared_module},
            keeps_notes=config.feedback,
        )

    def _verdict(self, job: Job, config: GradingConfig, outcome: Outcome) -> Verdict:
        if outcome.finding is Finding.PASSED:  # Only a sample would say so.
            return _GARBLED
        if outcome.finding is not Finding.PRODUCED:
            return self.verdict_on_job(job, config, outcome)
        tally, _, listed = outcome.body.partition(b"\n")
        verdict = self._on_tally(tally)._replace(seconds=round(outcome.seconds, 4))
        if not config.feedback:
            return verdict
        verdict = feedback.with_tests(verdict, _results_in(listed))
        # The verdict's line is the sample's own, and the notes' count from the preamble.
        shift, notes = self._suite.preamble.count("\n"), outcome.notes
        if notes:
            notes = notes._replace(paths=[[line - shift for line in path] for path in notes.paths])
        program = cast(DriverJob, job).program.removeprefix(self._suite.preamble)
        return tracebacks.with_notes(verdict, program, notes)

    def _on_tally(self, body: bytes) -> Verdict:
        try:
            passed, total, fields = json.loads(body)
            failure = fields and _Failure(**fields)
            is_sound = type(passed) is int and 0 <= passed <= (total or 0) < 1 << 30
            if not is_sound or type(total or 0) is not int:
                return _GARBLED
            if failure and list(map(type, failure)) != [str, str, str, int, bool]:
                return _GARBLED
        except (ValueError, TypeError, RecursionError):
            return _GARBLED
        if failure:
            verdict = self._on_failure(failure)
        elif not total:
            verdict = Verdict(Status.RUNTIME_ERROR, "The suite ran no tests.")
        elif passed < total:
            verdict = Verdict(
                Status.EARLY_EXIT, f"The suite ended after {passed} of its {total} tests."
            )
        else:
            verdict = Verdict(Status.PASSED)
        return verdict._replace(tests_passed=passed, tests_total=total)

    def _on_failure(self, failure: _Failure) -> Verdict:
        status = _STATUSES.get(failure.error, Status.RUNTIME_ERROR)
        if failure.compiling:
            status = Status.COMPILE_ERROR
        said = re.sub(r"\s*\n\s*", " ", failure.message.strip())[:300]
        detail = ": ".join(filter(None, (failure.test, failure.error, said)))
        line = failure.line - self._suite.preamble.count("\n")
        detail += f" (line {line})" if line > 0 else ""
        return Verdict(
            status,
            detail,
            error=failure.error,
            message=failure.message,
            line=line if 0 < line < 1 << 31 else None,
        )


def _results_in(listed: bytes) -> list[feedback.TestResult]:
    try:
        return [
            {"name": str(name), "passed": not message, "message": str(message)}
            for name, message in json.loads(listed)
        ]
    except (ValueError, TypeError, RecursionError):
        return []


_GARBLED = Verdict(Status.RUNTIME_ERROR, "It garbled the report on its tests.")
