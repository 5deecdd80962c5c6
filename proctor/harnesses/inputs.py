"""EvalPlus's tests: inputs, on which a sample must do as the canonical solution does."""

import json
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

from proctor.harnesses.harness import Harness
from proctor.harnesses.in_sandbox import source_of
from proctor.harnesses.stage import Stage
from proctor.languages.python.language import job_for
from proctor.model import GradingConfig, Limits, Status, Task, Verdict
from proctor.model.tests import Inputs
from proctor.sandbox.jobs import RETURNED, DriverJob, Ending, Finding, Job, Outcome
from proctor.sizes import cached_by_size

_SECONDS_FOR_EXPECTATIONS = 300
_SIGPROF = 27  # In the sandbox, whatever this host's number is.


class _InputSet(NamedTuple):
    tests: str
    seconds: float


class InputsHarness(Harness):
    """The base inputs and the extra ones each run in a process of their own."""

    has_base_score = True
    runs_tests_together = True

    def validate(self) -> None:
        self.language.validate_entry_point(self.task.entry_point)

    @property
    def default_limits(self) -> Limits:
        return Limits(seconds=60, memory_mb=4096)

    @property
    def needs_preparing(self) -> bool:
        return True

    def preparation(self, config: GradingConfig) -> Job:
        """Finds what the canonical solution gives."""
        task, options = self.task, {"name": self.task.entry_point}
        parts = (source_of("outputs"), task.canonical_program, _inputs_json(task))
        return DriverJob(_SECONDS_FOR_EXPECTATIONS, config.seed, *parts, options=options)

    def prepared_by(self, job: Job, outcome: Outcome, config: GradingConfig) -> str | Verdict:
        if outcome.finding is Finding.PRODUCED:
            return outcome.body.decode("ascii", "replace")
        verdict = self.language.verdict(job, outcome, config.limits)
        if verdict.is_our_fault:
            return verdict
        return Verdict.on_broken_task(f"Its canonical solution fails: {verdict.detail}")

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        stages = []
        for tests, allowed in _input_sets(self.task, prepared):
            job = job_for(source, tests, self.task, config)._replace(
                seconds=min(config.limits.seconds, allowed), shows_tests=False
            )
            stages.append(Stage(job, partial(self._verdict, job, config)))
        return stages

    def _verdict(self, job: Job, config: GradingConfig, outcome: Outcome) -> Verdict:
        if outcome[:2] == (Ending.SIGNALLED, _SIGPROF) or outcome.finding is Finding.OVER_ITS_SHARE:
            detail = "It used up its time for one input."
            return Verdict(Status.TIMEOUT, detail, round(outcome.seconds, 4))
        return self.verdict_on_job(job, config, outcome)

    def combined(self, verdicts: Sequence[Verdict]) -> Verdict:
        if len(verdicts) == 1:
            return verdicts[0]
        base, extra = verdicts
        return extra._replace(passed_base=True, seconds=round(base.seconds + extra.seconds, 4))


def _inputs_json(task: Task) -> str:
    return cast(Inputs, task.tests).as_json


@cached_by_size(64 << 20, lambda task, expectations: 2 * (task.size + len(expectations)))
def _input_sets(task: Task, expectations: str) -> list[_InputSet]:
    rules, expected = json.loads(_inputs_json(task)), json.loads(expectations)
    inputs = {name: rules.pop(name) for name in ("base", "plus")}
    sets = []
    for name in inputs:
        arguments = (
            *(task.canonical_program, task.entry_point),
            *(json.dumps(inputs[name]), json.dumps(expected[name]), json.dumps(rules)),
        )
        # In a namespace of its own, so that its names and the sample's cannot meet.
        tests = (
            f"exec(compile({source_of('outputs')!r}, '<tests>', 'exec'), __tests := {{}})\n"
            f"__tests['check']({task.entry_point}, {RETURNED}, *{arguments!r})"
        )
        sets.append(_InputSet(tests, 1 + sum(seconds for seconds, *_ in expected[name])))
    return sets
