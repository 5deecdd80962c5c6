"""Runs jobs in a pool's sandboxes, and finds out whether a job brought one down."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from proctor.environments.variants import fitted_to
from proctor.grading.cancelling import Cancellation
from proctor.model import Runtime, Status, Task, Verdict
from proctor.sandbox.jobs import Ending, Job, Outcome, SandboxDied, StrictJob
from proctor.sandbox.pool import Pool, Spec
from proctor.sandbox.sandbox import Sandbox

KILLED_ITS_SANDBOXES = Verdict(
    Status.RESOURCE_LIMIT,
    "It brought down two new sandboxes, most likely by using up their memory.",
)
_SIGKILL = 9


class Runner:
    """For one team, environment and set of limits. Its methods raise Unavailable for our faults."""

    def __init__(self, pool: Pool, spec: Spec, cancellation: Cancellation | None = None) -> None:
        self._pool, self._spec = pool, spec
        self._cancellation = cancellation or Cancellation()
        self.runtimes: set[Runtime] = set()  # Those in which jobs have run.

    def spec_for(self, job: Job, memory_mb: int | None = None) -> Spec:
        """Jobs with the same spec can run together. `memory_mb` is a checker's own limit."""
        environment = self._spec.environment
        if memory_mb:
            environment = replace(environment, memory_mb=memory_mb)
        fitted = fitted_to(job, environment, self._pool)
        return (
            self._spec
            if fitted is self._spec.environment
            else self._spec._replace(environment=fitted)
        )

    @contextmanager
    def _borrow(
        self, spec: Spec, jobs: Sequence[Job] = (), *, fresh: bool = False
    ) -> Iterator[Sandbox]:
        self._cancellation.check()
        # The strict judge's tester has a memory limit of its own.
        processes = 2 if StrictJob in map(type, jobs) else min(len(jobs), 1)
        borrowed = self._pool.borrow(spec, processes=processes, fresh=fresh)
        with borrowed as sandbox, self._cancellation.covering(sandbox):
            yield sandbox

    def runtime(self, task: Task) -> Runtime:
        with self._borrow(self._spec) as sandbox:
            return sandbox.runtime

    def run(
        self, jobs: list[Job], budget: float, spec: Spec | None = None
    ) -> Sequence[Outcome | None]:
        """The outcomes of the first one or more. None is of a job that kills its sandboxes."""
        spec = spec or self.spec_for(jobs[0])
        if spec.environment.is_reused:
            try:
                with self._borrow(spec, jobs) as sandbox:
                    return self._run_in(sandbox, jobs, budget)
            except SandboxDied:
                pass
        deadline = time.monotonic() + budget
        outcomes = [self.run_alone(jobs[0], spec)]
        while len(outcomes) < len(jobs) and time.monotonic() < deadline:
            outcomes.append(self.run_alone(jobs[len(outcomes)], spec))
        return outcomes

    def run_alone(self, job: Job, spec: Spec) -> Outcome | None:
        """None if the job brings down two sandboxes that had just proved themselves."""
        for fresh in (False, True, True):
            try:
                with self._borrow(spec, [job], fresh=fresh) as sandbox:
                    return self._run_in(sandbox, [job], 0)[0]
            except SandboxDied:
                spec.backend.check()
        # A death is the sample's only if the back end can still give us a sandbox.
        with self._borrow(spec, fresh=True):
            return None

    def _run_in(self, sandbox: Sandbox, jobs: list[Job], budget: float) -> list[Outcome]:
        outcomes = sandbox.run(jobs, budget)
        # The out-of-memory killer or a person did this, and either may have had another in mind.
        if any((one.ending, one.status) == (Ending.SIGNALLED, _SIGKILL) for one in outcomes):
            raise SandboxDied("a sample's process was killed from outside")
        self.runtimes.add(sandbox.runtime)
        return outcomes
