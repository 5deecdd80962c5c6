"""Tasks in SWE-bench's layout, by the rules of its harness (swebench 5.0.2).

That harness lets a patch change the tests. So such a patch is tried a second time, without those
changes, and the verdict says how both went.
"""

import re
from collections.abc import Mapping
from functools import cached_property, partial
from typing import cast

from proctor.harnesses.repository import (
    RepositoryHarness,
    before_any_test,
    concluded,
    on_failing,
    paths_of,
)
from proctor.harnesses.stage import Stage
from proctor.model import GradingConfig, Limits, Status, Verdict
from proctor.model.report import WITHOUT_TEST_CHANGES
from proctor.model.tests import SweBench
from proctor.repositories import diffs
from proctor.repositories.logs import ERROR, FAILED, PARSERS, PASSES, SKIPPED, result_of
from proctor.repositories.test_paths import TestPaths
from proctor.repositories.trials import APPLIED_LOOSELY, NOT_APPLIED, PATCH, SCRIPT, Trial, Tried

START, END = ">>>>> Start Test Output", ">>>>> End Test Output"
_WORKDIR = "/testbed"
_STATUS = ">>>>> Test Exit Code"
_STATUS_IN_A_LOG = re.compile(rf"{_STATUS}:\s*+(-?\d{{1,9}})")
_OF_A_BROKEN_RUN = ("Patch Apply Failed", "Reset Failed", "Tests Errored", "Tests Timed Out")
_RESTORING = re.compile(r"^git checkout [0-9a-f]{40} (.+)$", re.MULTILINE)
_APPLYING = f"""
git apply --verbose {PATCH} && exit 0
for way in "git apply --3way" "git apply --reject" "patch --batch --forward --fuzz=5 -p1 -i"; do
  git checkout -- .
  git clean -fd
  $way {PATCH} && exit {APPLIED_LOOSELY}
done
git apply --check --reverse {PATCH} && exit {APPLIED_LOOSELY}
exit {NOT_APPLIED}
"""


class SweBenchHarness(RepositoryHarness):
    is_published = doubts_any_failure = True
    rescored_slice = WITHOUT_TEST_CHANGES

    @property
    def _tests(self) -> SweBench:
        return cast(SweBench, self.task.tests)

    @property
    def default_limits(self) -> Limits:
        return self._limits_of(1800, 8192)

    @cached_property
    def _test_paths(self) -> TestPaths:
        command = self._tests.script.partition(START)[2].partition(END)[0]
        return TestPaths.of(self._tests.test_files, command, _WORKDIR, self.task.solution)

    def changes_tests(self, source: str) -> bool:
        return bool(self._test_paths.split(source)[1])

    def _trial(self, patch: str) -> Trial:
        lines = self._tests.script.split("\n")
        end = next(number for number, line in enumerate(lines) if END in line)
        lines[end : end + 1] = ["tests_status=$?", lines[end], f'echo "{_STATUS}: $tests_status"']
        script = "\n".join(["set -uxo pipefail", *lines, ""])
        return Trial(
            self._tests.image, "0", _WORKDIR, patch, _APPLYING, {}, script, f"/bin/bash {SCRIPT}"
        )

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        return [Stage(self._trial(source), partial(self._after_the_official_try, source))]

    def _after_the_official_try(self, patch: str, tried: Tried) -> Verdict | Stage:
        official = self.verdict_on(tried)
        others, of_tests = self._test_paths.split(patch)
        if not of_tests or official.status is Status.UNGRADED:
            return official._replace(passed_base=official.status is Status.PASSED)

        def beside(without: Verdict) -> Verdict:
            passed = without.status is Status.PASSED
            both = official.with_extras(
                changed_tests=paths_of(of_tests), passed_without_test_changes=passed
            )
            return without if without.blames_task else both._replace(passed_base=passed)

        if tried.is_applied_exactly and all(map(self._is_undone_by_the_script, of_tests)):
            return beside(official)
        rest = self._trial(diffs.joined(others) or diffs.DOES_NOTHING)
        return Stage(rest, lambda again: beside(self.verdict_on(again)))

    def _is_undone_by_the_script(self, file: diffs.FileDiff) -> bool:
        """Before the tests, it checks out the files that the task's own test patch edits."""
        restoring = _RESTORING.search(self._tests.script.partition(START)[0])
        restored = set(restoring[1].split()) if restoring else set()
        has_them_all = restored <= set(self._tests.test_files) - set(self._tests.new_test_files)
        return has_them_all and file.only_edits and file.paths[0] in restored

    def verdict_on(self, tried: Tried) -> Verdict:
        of_tests = tried.log.partition(START)[2].partition(END)[0].rpartition("\n+ tests_status=")
        verdict = before_any_test(tried) or self._on_log(tried.log)
        return concluded(verdict, tried, of_tests[0] or tried.log)

    def _on_log(self, log: str) -> Verdict:
        if START not in log or END not in log or any(f">>>>> {s}" in log for s in _OF_A_BROKEN_RUN):
            return Verdict(Status.EARLY_EXIT, "The script ended before its tests did.")
        parse = PARSERS[self._tests.parser]
        results = dict(parse(log.split(START, 2)[1].partition(END)[0])) or dict(parse(log))
        if not results:
            return Verdict(Status.EARLY_EXIT, "The log has no test's result.")
        status = _STATUS_IN_A_LOG.search(log)
        if status and int(status[1]) and {FAILED, ERROR}.isdisjoint(results.values()):
            said = f"The tests ended with status {status[1]}, though the log shows no failure."
            return Verdict(Status.EARLY_EXIT, said)
        tests = self._tests
        unfixed = self._failing(tests.fail_to_pass, results, PASSES)
        broken = self._failing(tests.pass_to_pass, results, (*PASSES, SKIPPED))
        total = len(tests.fail_to_pass) + len(tests.pass_to_pass)
        cause = "does not fix it" if unfixed else "breaks other tests"
        return on_failing([*unfixed, *broken], total, cause)

    def _failing(
        self, names: tuple[str, ...], results: Mapping[str, str], good: tuple[str, ...]
    ) -> list[str]:
        if self._tests.only_failures_count:
            return [name for name in names if results.get(name) == FAILED]
        return [name for name in names if result_of(name, results) not in good]
