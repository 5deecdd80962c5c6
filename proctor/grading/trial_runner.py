"""Runs repository tasks' trials, each in a container of its own. `Runner` runs all other jobs."""

from collections.abc import Sequence

from proctor.grading.cancelling import Cancellation
from proctor.model import Limits, Runtime, Task
from proctor.model.images import REPOSITORIES
from proctor.repositories.host import ContainerHost
from proctor.repositories.steps import carry_out
from proctor.repositories.trials import BadImage, InDoubt, Trial, Tried
from proctor.sandbox.pool import Pool


class TrialRunner:
    """For one set of limits. Its methods raise Unavailable for our faults."""

    def __init__(self, pool: Pool, limits: Limits, cancellation: Cancellation | None) -> None:
        host = pool.backends[REPOSITORIES]
        assert isinstance(host, ContainerHost)
        self._pool, self._host, self._limits = pool, host, limits
        self._cancellation = cancellation or Cancellation()
        self.runtimes: set[Runtime] = set()

    def spec_for(self, job: Trial, memory_mb: int | None = None) -> None:
        """A trial names its own image."""

    def runtime(self, task: Task) -> Runtime | None:
        """None if its image cannot be had."""
        try:
            return self._host.runtime_of(task.tests.image, self._cancellation.check)
        except BadImage:
            return None

    def run(self, jobs: list[Trial], budget: float, spec: None = None) -> Sequence[Tried]:
        """One trial takes longer than any budget."""
        return [self.run_alone(jobs[0])]

    def run_alone(self, job: Trial, spec: None = None) -> Tried:
        try:
            try:
                return self._try(job, is_last_try=False)
            except InDoubt:
                return self._try(job, is_last_try=True)
        except BadImage as error:
            return Tried("", broken=str(error))

    def _try(self, trial: Trial, *, is_last_try: bool) -> Tried:
        host, check = self._host, self._cancellation.check
        with (
            self._pool.room_for(host, self._limits.memory_mb, check),
            host.container(trial.image, trial.user, self._limits, check) as (container, runtime),
            self._cancellation.covering(container),
        ):
            tried = carry_out(trial, container, is_last_try=is_last_try)
        if tried.stopped:  # The sample's doing, unless we ended it or the engine died.
            host.refuse_if_closed()
            host.check()
        self.runtimes.add(runtime)
        return tried
