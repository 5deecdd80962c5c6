"""A list of asserts. They run together, and only a program that fails needs further runs."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import cast

from proctor.harnesses.harness import Harness
from proctor.harnesses.in_sandbox import with_prover
from proctor.harnesses.stage import Stage, together
from proctor.languages.language import Stub
from proctor.languages.python.language import job_for_plain_tests
from proctor.model import GradingConfig, Status, Task, Verdict, feedback
from proctor.model.tests import Asserts
from proctor.sandbox.jobs import Ending, Job, Outcome

_PASSED = Verdict(Status.PASSED, tests_passed=1)


class AssertsHarness(Harness):
    @property
    def _tests(self) -> Asserts:
        return cast(Asserts, self.task.tests)

    @property
    def _checks(self) -> tuple[int, ...]:
        return self._tests.checks[self._tests.done :]

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        return [_Count(self, self._tests, source, config).next_stage()]

    @property
    def takes_stubs(self) -> bool:
        return self._tests.done is None

    def stub_stages(self, kind: Stub, config: GradingConfig, prepared: str) -> list[Stage]:
        return super().stub_stages(kind, replace(config, stop_early=True), prepared)

    def rest_after(self, verdict: Verdict) -> Task | None:
        if verdict.tests_total in (None, len(self._checks)):
            return None
        done = (self._tests.done or 0) + (verdict.tests_total or 0)
        return replace(self.task, tests=replace(self._tests, done=done))

    def combined(self, verdicts: Sequence[Verdict]) -> Verdict:
        verdict, total = together(verdicts), len(self._checks)
        # Each may pass by itself, where together they did not.
        most = total - (verdict.status is not Status.PASSED)
        return verdict._replace(
            tests_passed=min(verdict.tests_passed or 0, most), tests_total=total
        )


class _Count:
    """One program's way through the list. After a failing test, a new run takes up the next.

    A run that is stopped does not say which test it was in. From then on, each has a run to itself.
    """

    def __init__(
        self, harness: Harness, tests: Asserts, source: str, config: GradingConfig
    ) -> None:
        self._harness, self._tests, self._source, self._config = harness, tests, source, config
        self._left = list(tests.checks[tests.done :])
        self._total, self._one_by_one = len(self._left), tests.done is not None
        self._verdicts: list[Verdict] = []

    def next_stage(self, *, is_slow: bool = False) -> Stage:
        tests = self._tests
        wanted = self._left[:1] if self._one_by_one else self._left
        left_out = set(tests.checks).difference(wanted)
        end = wanted[0] + 1 if self._one_by_one else len(tests.pieces)
        places = [place for place in range(end) if place not in left_out]
        code = "\n".join(tests.pieces[place] for place in places)
        job = job_for_plain_tests(self._source, code, self._harness.task, self._config)
        so_far = None
        if is_slow:
            so_far = together(self._verdicts)._replace(tests_total=self._total - len(self._left))
        return Stage(with_prover(job), partial(self._after, job, places), so_far=so_far)

    def _after(self, job: Job, places: list[int], outcome: Outcome) -> Verdict | Stage:
        verdict = self._harness.verdict_on_job(job, self._config, outcome)
        ran = [place for place in places if place in self._left]
        failing = self._place_of_line(places, outcome.test_line)
        if verdict.status is Status.PASSED:
            self._settle(len(ran), verdict._replace(tests_passed=len(ran)))
        elif outcome.ending is Ending.REPORTED and not outcome.test_line:  # It did not even load.
            self._settle(len(self._left), verdict)
        elif failing in ran or len(ran) == 1:
            before = ran.index(failing) if failing in ran else 0
            self._settle(before, _PASSED._replace(tests_passed=before))
            self._settle(1, verdict)
        else:
            self._settle(0, verdict)
            self._one_by_one = True
        has_failed = verdict.status is not Status.PASSED
        is_over = verdict.status is Status.UNGRADED or (has_failed and self._config.stop_early)
        if is_over or not self._left:
            return together(self._verdicts)
        return self.next_stage(is_slow=self._one_by_one and verdict.status is Status.TIMEOUT)

    def _settle(self, count: int, verdict: Verdict) -> None:
        """It stands for the next `count` tests."""
        if self._config.feedback:
            names = (self._tests.pieces[place] for place in self._left[:count])
            verdict = feedback.with_tests(
                verdict, (feedback.result_of(one, verdict) for one in names)
            )
        self._verdicts.append(verdict)
        del self._left[:count]

    def _place_of_line(self, places: list[int], line: int) -> int | None:
        lengths = (self._tests.pieces[place].count("\n") + 1 for place in places)
        number = bisect_right(list(accumulate(lengths)), line - 1)
        return places[number] if line and number < len(places) else None
