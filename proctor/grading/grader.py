"""Grades programs in a pool's sandboxes, and decides who is to blame when one dies."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from proctor.errors import shown
from proctor.grading.verdicts import JudgeCannotApply, verdict_of
from proctor.languages.python import job_for
from proctor.model import Program, Runtime, Status, Task, Terms, Verdict
from proctor.sandbox.backend import Spec
from proctor.sandbox.guest import wire
from proctor.sandbox.jobs import Job, Outcome, SandboxDied
from proctor.sandbox.pool import Pool
from proctor.sandbox.sandbox import Sandbox

_NO_CODE = Verdict(Status.NO_CODE, "The sample holds no code.")
_KILLER = Verdict(Status.RESOURCE_LIMIT, "It brought down two new sandboxes, each by itself.")
_SIGKILL = 9


class Work(NamedTuple):
    task: Task
    program: Program


def spec_for(terms: Terms, language: str) -> Spec:
    return Spec(terms.team, language, terms.limits.memory_mb, terms.limits.scratch_mb)


class Grader:
    """For one team, language and set of limits. Its methods raise Unavailable for our faults."""

    def __init__(self, pool: Pool, terms: Terms, language: str) -> None:
        self._pool, self._terms = pool, terms
        self._spec = spec_for(terms, language)
        self.runtimes: set[Runtime] = set()

    def runtime(self) -> Runtime:
        with self._pool.borrow(self._spec) as sandbox:
            return sandbox.runtime

    def grade(self, work: Sequence[Work], budget: float) -> dict[int, Verdict]:
        """Verdicts by position, for as many as `budget` seconds allow, and at least one."""
        sources = {n: program.source(task) for n, (task, program) in enumerate(work)}
        verdicts = self._grade_sources(work, sources, budget)
        fallbacks = {
            n: fallback
            for n, verdict in verdicts.items()
            if verdict.status is Status.COMPILE_ERROR
            and (fallback := work[n].program.fallback) is not None
        }
        if fallbacks:
            second = self._grade_sources(work, fallbacks, budget)
            verdicts = {n: verdict for n, verdict in verdicts.items() if n not in fallbacks}
            verdicts |= {n: verdict._replace(used_fallback=True) for n, verdict in second.items()}
        return verdicts

    def _grade_sources(
        self, work: Sequence[Work], sources: dict[int, str], budget: float
    ) -> dict[int, Verdict]:
        verdicts = {n: _NO_CODE for n, source in sources.items() if not source}
        jobs = {n: job_for(work[n].task, code, self._terms) for n, code in sources.items() if code}
        outcomes = self._run(list(jobs.values()), budget) if jobs else []
        for (n, job), outcome in zip(jobs.items(), outcomes, strict=False):
            try:
                verdicts[n] = verdict_of(job, outcome, self._terms.limits) if outcome else _KILLER
            except JudgeCannotApply as error:
                raise JudgeCannotApply(
                    f"The strict judge cannot grade {shown(work[n].task.task_id)}: {error}. "
                    "Use the standard judge for this benchmark."
                ) from None
        return verdicts

    def _run(self, jobs: list[Job], budget: float) -> Sequence[Outcome | None]:
        if not self._pool.single_use:
            try:
                with self._pool.borrow(self._spec) as sandbox:
                    return self._run_in(sandbox, jobs, budget)
            except SandboxDied:
                pass
        deadline = time.monotonic() + budget
        outcomes = [self._run_alone(jobs[0])]
        while len(outcomes) < len(jobs) and time.monotonic() < deadline:
            outcomes.append(self._run_alone(jobs[len(outcomes)]))
        return outcomes

    def _run_alone(self, job: Job) -> Outcome | None:
        """None if the job brings down two sandboxes that had just proved themselves."""
        for fresh in (False, True, True):
            try:
                with self._pool.borrow(self._spec, fresh=fresh) as sandbox:
                    return self._run_in(sandbox, [job], 0)[0]
            except SandboxDied:
                self._pool.backend.check()
        # A death is the sample's only if the back end can still give us a sandbox.
        with self._pool.borrow(self._spec, fresh=True):
            return None

    def _run_in(self, sandbox: Sandbox, jobs: list[Job], budget: float) -> list[Outcome]:
        outcomes = sandbox.run(jobs, budget)
        # A sample cannot send signals, so this was the host's out-of-memory killer, or a person.
        if any((one.ending, one.status) == (wire.SIGNALLED, _SIGKILL) for one in outcomes):
            raise SandboxDied("a sample's process was killed from outside")
        self.runtimes.add(sandbox.runtime)
        return outcomes
