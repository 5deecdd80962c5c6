"""A team's own repository tasks: a command writes a JUnit file, and certain tests must pass."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple, cast

from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage
from proctor.languages.language import Stub
from proctor.languages.python.wrong_answers import WrongAnswer
from proctor.model import GradingConfig, Limits, Status, Verdict
from proctor.model.options import MOST_REPOSITORY_SECONDS
from proctor.model.tests import InRepository, JUnit
from proctor.repositories import diffs, junit
from proctor.repositories.logs import ERROR, FAILED, PASSED, SKIPPED
from proctor.repositories.test_paths import TestPaths
from proctor.repositories.trials import NOT_APPLIED, PATCH, SCRIPT, Trial, Tried

_MOST_NAMED, _LONGEST_NAME, _LOG_CHARS = 100, 500, 4000
_OF_NO_NETWORK = (
    *("Temporary failure in name resolution", "Name or service not known"),
    *("Network is unreachable", "Could not resolve host", "EAI_AGAIN"),
)
_CANNOT_BE_RUN = (126, 127)  # A shell's statuses.


class RepositoryHarness(Harness):
    """What both kinds of repository task share."""

    most_seconds = MOST_REPOSITORY_SECONDS

    @property
    def why_not_strictly(self) -> str:
        return "patched code shares a process with its tests"

    @property
    def takes_stubs(self) -> bool:
        return True

    def stub_stages(self, kind: Stub, config: GradingConfig, prepared: str) -> list[Stage]:
        return self.stages(diffs.DOES_NOTHING, config, prepared)

    def shortcuts(self, pack_content: Callable[[str], bytes]) -> list[WrongAnswer]:
        return []

    def _limits_of(self, seconds: float, memory_mb: int) -> Limits:
        disk_mb = cast(InRepository, self.task.tests).disk_mb
        return Limits(seconds=seconds, memory_mb=memory_mb, scratch_mb=disk_mb)


def before_any_test(tried: Tried) -> Verdict | None:
    """The verdict on a trial whose tests have no say."""
    if tried.broken:
        return Verdict.on_broken_task(tried.broken)
    if tried.stopped:
        return Verdict(tried.stopped.status, str(tried.stopped), cause=tried.stopped.cause)
    if not tried.is_applied:
        errors = (line for line in tried.log.split("\n") if line.startswith(("error:", "fatal:")))
        said = next(errors, "").partition(":")[2].strip()[:200]
        return Verdict(Status.BAD_PATCH, f"The patch does not apply{said and ': '}{said}.")
    return None


def on_failing(failing: Sequence[str], total: int, cause: str) -> Verdict:
    verdict = Verdict(Status.PASSED, tests_passed=total - len(failing), tests_total=total)
    if not failing:
        return verdict
    named = [name[:_LONGEST_NAME] for name in failing[:_MOST_NAMED]]
    others = f", and {len(failing) - 1:,} more" if len(failing) > 1 else ""
    detail = f"Did not pass: {named[0]}{others}."
    failure = verdict._replace(status=Status.WRONG_ANSWER, detail=detail, cause=cause)
    return failure.with_extras(failing_tests=named)


def concluded(verdict: Verdict, tried: Tried, log: str) -> Verdict:
    """With its time, and if it is a failure, the end of the log and what that shows."""
    verdict = verdict._replace(seconds=round(tried.seconds, 2))
    if verdict.status in (Status.PASSED, Status.UNGRADED):
        return verdict
    if tried.ran_out_of_memory:
        said = "It ran out of memory."
        verdict = verdict._replace(status=Status.RESOURCE_LIMIT, detail=said, cause="out of memory")
    elif any(sign in log for sign in _OF_NO_NETWORK):
        said = f"{verdict.detail} It tried to use the network, which it does not have."
        verdict = verdict._replace(detail=said)
    return verdict.with_extras(log=log[-_LOG_CHARS:])


def paths_of(files: Sequence[diffs.FileDiff]) -> list[str]:
    paths = dict.fromkeys(path[:_LONGEST_NAME] for file in files for path in file.paths)
    return list(paths)[:_MOST_NAMED]


class _Expected(NamedTuple):
    """What the preparation found out, from the canonical solution or else from no change."""

    required: list[str]  # As the report names them, or as the task does.
    # Where all tests must pass: those that were skipped anyway. Else None.
    may_skip: list[str] | None = None
    has_seen_a_report: bool = True
    solution_fails: str = ""  # How, if it does.


class JUnitHarness(RepositoryHarness):
    @property
    def _tests(self) -> JUnit:
        return cast(JUnit, self.task.tests)

    @property
    def default_limits(self) -> Limits:
        return self._limits_of(600, 4096)

    @cached_property
    def _test_paths(self) -> TestPaths:
        tests = self._tests
        known = [path for path, _ in tests.files]
        return TestPaths.of(known, tests.command, tests.workdir, self.task.solution)

    def _trial(self, patch: str) -> tuple[Trial, list[str]]:
        """And the paths whose changes were dropped. Git gets only what was read and kept here."""
        kept, dropped = self._test_paths.split(patch)
        apply = f"git apply --whitespace=nowarn -p{diffs.prefix_depth([*kept, *dropped])}"
        loosely = f"{apply} -C1 --unidiff-zero --ignore-whitespace {PATCH} 2> /dev/null"
        applying = f"{apply} {PATCH} || {loosely} || exit {NOT_APPLIED}"
        tests = self._tests
        trial = Trial(
            image=tests.image,
            user="",
            workdir=tests.workdir,
            patch=diffs.joined(map(diffs.tidied, kept)),
            applying=applying if kept or not dropped else "true",
            files=dict(tests.files),
            script=tests.command,
            command=f'"$(command -v bash || echo sh)" {SCRIPT}',
            report=tests.junit,
        )
        return trial, paths_of(dropped)

    @property
    def needs_preparing(self) -> bool:
        return True

    def preparation(self, config: GradingConfig) -> Trial:
        return self._trial(self.task.solution or diffs.DOES_NOTHING)[0]

    def prepared_by(self, job: Trial, tried: Tried, config: GradingConfig) -> str | Verdict:
        if tried.broken:
            return Verdict.on_broken_task(tried.broken)
        results = junit.results_in(tried.report or b"")
        if not results and tried.status in _CANNOT_BE_RUN:
            return Verdict.on_broken_task(f"Its command cannot be run: {_last_line(tried.log)}")
        found = self._by_solution(tried, results) if self.task.solution else self._by_none(results)
        return found if isinstance(found, Verdict) else json.dumps(found)

    def _by_solution(self, tried: Tried, results: Mapping[str, str]) -> _Expected | Verdict:
        passing = [name for name, result in results.items() if result == PASSED]
        wanted = self._tests.must_pass or passing or list(results)
        verdict = self._verdict(_Expected(list(wanted)), [], tried)
        if verdict.status is not Status.PASSED:
            why = f"Its canonical solution fails. {verdict.detail}"
            if verdict.status in (Status.TIMEOUT, Status.RESOURCE_LIMIT):  # It is not to be kept.
                return Verdict.on_broken_task(why)
            return _Expected(list(wanted), solution_fails=why)
        names = junit.Names(results)
        return _Expected(list(dict.fromkeys(t for name in wanted for t in names.fitting(name))))

    def _by_none(self, results: Mapping[str, str]) -> _Expected | Verdict:
        """An error may stand for a whole file of tests that cannot load until the fix is in."""
        if not (wanted := self._tests.must_pass):
            found = [name for name, result in results.items() if result in (PASSED, FAILED)]
            skipped = [name for name, result in results.items() if result == SKIPPED]
            return _Expected(found, skipped, bool(results))
        names = junit.Names(results)
        unknown = [name for name in wanted if not names.fitting(name)]
        if unknown and results and ERROR not in results.values():
            return Verdict.on_broken_task(
                f"Its command runs no test {unknown[0][:_LONGEST_NAME]}, which must pass. "
                f"Its tests have names like {next(iter(results))[:_LONGEST_NAME]}."
            )
        return _Expected(list(wanted), None, bool(results))

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        trial, dropped = self._trial(source)
        return [Stage(trial, partial(self._verdict, _Expected(*json.loads(prepared)), dropped))]

    def _verdict(self, expected: _Expected, dropped: list[str], tried: Tried) -> Verdict:
        results = junit.results_in(tried.report or b"")
        verdict = before_any_test(tried) or self._on_results(expected, results, tried)
        verdict = concluded(verdict, tried, tried.log)
        if expected.solution_fails and verdict.status not in (Status.PASSED, Status.UNGRADED):
            verdict = verdict.excused(expected.solution_fails)
        elif verdict.status is Status.EARLY_EXIT and not expected.has_seen_a_report:
            verdict = verdict.excused(f"With no patch too: {verdict.detail}")
        return verdict.with_extras(dropped_files=dropped) if dropped else verdict

    def _on_results(self, expected: _Expected, results: Mapping[str, str], tried: Tried) -> Verdict:
        names = junit.Names(results)
        tests = dict.fromkeys(t for one in expected.required for t in names.fitting(one) or [one])
        if expected.may_skip is not None:
            may_skip = set(expected.may_skip)
            tests |= {t: None for t in results if results[t] != SKIPPED or t not in may_skip}
        if not (results and tests):
            said = f"The command left no report of tests in {self._tests.junit}"
            return Verdict(Status.EARLY_EXIT, f"{said}, and ended with: {_last_line(tried.log)}")
        failing = [test for test in tests if results.get(test) != PASSED]
        return on_failing(failing, len(tests), "fails a test")


def _last_line(log: str) -> str:
    return log.strip().rpartition("\n")[2][:200] or "no output"
