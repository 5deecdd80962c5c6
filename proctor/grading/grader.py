"""The one grader, for runs and calls: from programs to verdicts, whatever their kind of tests."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any, Protocol

from proctor.errors import Unavailable
from proctor.grading.blame import Blame
from proctor.grading.cancelling import Cancellation
from proctor.grading.causes import explained
from proctor.grading.runner import KILLED_ITS_SANDBOXES, Runner
from proctor.grading.spreading import side_by_side
from proctor.harnesses import harness_for
from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage
from proctor.languages.language import Stub
from proctor.model import GradingConfig, Judge, Runtime, Status, Task, Verdict, Work
from proctor.model.images import REPOSITORIES
from proctor.sandbox.jobs import Outcome, WholeProgramJob, size_of
from proctor.sandbox.pool import Pool, Spec

NO_CODE = Verdict(Status.NO_CODE, "The sample holds no code.")
# A program that has the slots to itself is cut into this many parts for each, as they end unevenly.
_PARTS_PER_SLOT = 4
# No further program is begun past this, since each one's job has its own copy of the inputs.
_MOST_PLANNED_CHARS = 8 << 20

Prepared = Mapping[str, str | Verdict]  # What `Grader.prepare` gave, by task digest.


class AnyRunner(Protocol):
    """A queue's. Its jobs and their outcomes are of the kind that its tasks' harnesses use."""

    runtimes: set[Runtime]

    def runtime(self, task: Task) -> Runtime | None: ...
    def spec_for(self, job: Any, memory_mb: int | None = None) -> Any: ...
    def run(self, jobs: list[Any], budget: float, spec: Any = None) -> Sequence[Any]: ...
    def run_alone(self, job: Any, spec: Any) -> Any: ...


@dataclass
class _Attempt:
    """One program, on its way through its stages."""

    position: int
    harness: Harness
    stages: list[Stage]
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def next_stage(self) -> Stage:
        return self.stages[len(self.verdicts)]

    def record(self, outcome: Outcome | None) -> None:
        stage = self.next_stage
        if outcome is not None:
            found = stage.verdict_on(outcome)
        else:
            found = stage.if_sandboxes_die() if stage.if_sandboxes_die else KILLED_ITS_SANDBOXES
        if isinstance(found, Stage):
            self.stages[len(self.verdicts)] = found
        else:
            self.verdicts.append(found)

    @property
    def is_over(self) -> bool:
        if len(self.verdicts) == len(self.stages):
            return True
        return any(verdict.status is not Status.PASSED for verdict in self.verdicts)


def _no_packs(digest: str) -> bytes:
    raise Unavailable("A task's cases are in the store, which this grader was not given.")


class Grader:
    """For one queue, and one config with its tasks' limits. It raises Unavailable for our faults.

    `pack_content` gives the tests that are stored apart from their task. If it `may_spread`, a
    program that is graded alone uses the pool's idle slots too. If it `may_stop_midway`, a verdict
    covers only the tests that one job had time for: see `Harness.rest_after`.
    """

    def __init__(
        self,
        pool: Pool,
        config: GradingConfig,
        queue: str,
        cancellation: Cancellation | None = None,
        *,
        pack_content: Callable[[str], bytes] = _no_packs,
        may_spread: bool = False,
        may_stop_midway: bool = False,
    ) -> None:
        self.config = config
        self.runner: AnyRunner
        if queue == REPOSITORIES:
            from proctor.grading.trial_runner import TrialRunner  # It loads Docker's client.

            self.runner = TrialRunner(pool, config.limits, cancellation)
        else:
            spec = pool.spec_for(config.team, queue, config.limits, config.seed)
            self.runner = Runner(pool, spec, cancellation)
        self._pool, self._pack_content = pool, pack_content
        self._may_spread, self._may_stop_midway = may_spread, may_stop_midway

    def prepare(self, task: Task) -> str | Verdict:
        """What the samples of a task need, where its harness `needs_preparing`; or why not."""
        harness = harness_for(task)
        job = harness.preparation(self.config)
        outcome = self.runner.run_alone(job, self.runner.spec_for(job))
        if outcome is None:
            return Verdict.on_broken_task("Its canonical solution brings down the sandbox.")
        return harness.prepared_by(job, outcome, self.config)

    def grade(
        self, work: Sequence[Work], budget: float, prepared: Prepared | None = None
    ) -> dict[int, Verdict]:
        """Verdicts by position, for as many as `budget` seconds allow, and at least one."""
        sources = {n: program.source(task) for n, (task, program) in enumerate(work)}
        verdicts = self._grade_sources(work, sources, budget, prepared or {})
        fallbacks = {}
        for n, verdict in list(verdicts.items()):
            fallback = work[n].program.fallback
            if verdict.status is Status.COMPILE_ERROR and fallback is not None:
                fallbacks[n] = fallback
                del verdicts[n]
        for n, verdict in self._grade_sources(work, fallbacks, budget, prepared or {}).items():
            verdicts[n] = verdict._replace(used_fallback=True)
        sources |= fallbacks
        blame = Blame(partial(self._run_control, prepared or {}), self.config, self.runner.runtimes)
        return {
            n: explained(blame.checked(verdict, work[n].task, sources[n]), work[n].task)
            for n, verdict in verdicts.items()
        }

    def _run_control(
        self, prepared: Prepared, task: Task, stub: Stub | None, judge: Judge
    ) -> Verdict | None:
        config = replace(self.config, judge=judge)
        harness = self._harness_for(harness_for(task).split()[0])
        product = str(prepared[task.digest]) if harness.needs_preparing else ""
        if stub:
            stages = harness.stub_stages(stub, config, product)
        else:
            stages = harness.stages(task.canonical_program, config, product)
        return self._finish([_Attempt(0, harness, stages)], 0)[0] if stages else None

    def _grade_sources(
        self,
        work: Sequence[Work],
        sources: Mapping[int, str],
        budget: float,
        prepared: Prepared,
    ) -> dict[int, Verdict]:
        deadline = time.monotonic() + budget
        spreads = self._may_spread and len(sources) == 1 and self._pool.idle_slots > 0
        verdicts, attempts, in_parts, planned = {}, [], [], 0
        for position, source in sources.items():
            task = work[position].task
            harness = harness_for(task)
            parts = harness.split(_PARTS_PER_SLOT * self._pool.slots if spreads else 1)
            product = prepared[task.digest] if harness.needs_preparing else ""
            if self.config.judge is Judge.STRICT and (why_not := harness.why_not_strictly):
                verdicts[position] = Verdict.on_unsuited_task(why_not)
            elif isinstance(product, Verdict):
                verdicts[position] = product
            elif not source:
                verdicts[position] = harness.combined([NO_CODE])
            elif len(parts) > 1:
                in_parts.append((position, harness, parts))
            elif planned < _MOST_PLANNED_CHARS:
                attempts.append(self._begin(position, task, source, product))
                planned += size_of(attempts[-1].next_stage.job)
        verdicts |= self._finish(attempts, budget)
        for position, harness, parts in in_parts:
            if verdicts and time.monotonic() > deadline:
                break
            verdicts[position] = harness.combined(self._grade_parts(parts, sources[position]))
        return verdicts

    def _grade_parts(self, parts: Sequence[Task], source: str) -> list[Verdict]:
        """Only the parts that are being graded are in memory."""

        def grade_part(part: Task) -> Verdict:
            return self._finish([self._begin(0, part, source, "")], 0)[0]

        def idle_slots() -> int:
            return self._pool.idle_slots if self._may_spread else 0

        return side_by_side(parts, grade_part, idle_slots, stop_early=self.config.stop_early)

    def _begin(self, position: int, task: Task, source: str, prepared: str) -> _Attempt:
        harness = self._harness_for(task)
        return _Attempt(position, harness, harness.stages(source, self.config, prepared))

    def _harness_for(self, task: Task) -> Harness:
        if task.tests.pack_digests:
            task = replace(task, tests=task.tests.unpacked(self._pack_content))
        return harness_for(task)

    def _finish(self, attempts: Sequence[_Attempt], budget: float) -> dict[int, Verdict]:
        """An attempt that a stage's budget leaves no time for is dropped, and gets no verdict."""
        verdicts = {}
        while attempts:
            begun, attempts = self._run_next_stages(attempts, budget), []
            for attempt in begun:
                if attempt.is_over:
                    verdicts[attempt.position] = attempt.harness.combined(attempt.verdicts)
                elif self._may_stop_midway and attempt.next_stage.so_far:
                    verdicts[attempt.position] = attempt.next_stage.so_far
                else:
                    attempts.append(attempt)
        return verdicts

    def _run_next_stages(self, attempts: Sequence[_Attempt], budget: float) -> list[_Attempt]:
        """Gives those that there was time for."""
        # The jobs of one batch go to one sandbox, and scripts may answer at greater length.
        batches: defaultdict[tuple[Spec, bool], list[_Attempt]] = defaultdict(list)
        for kind, neighbours in groupby(attempts, self._kind_of_batch):
            batches[kind] += neighbours
        begun = []
        for (spec, _), batch in batches.items():
            outcomes = self.runner.run([one.next_stage.job for one in batch], budget, spec)
            for attempt, outcome in zip(batch, outcomes, strict=False):
                attempt.record(outcome)
                begun.append(attempt)
        return begun

    def _kind_of_batch(self, attempt: _Attempt) -> tuple[Spec, bool]:
        stage = attempt.next_stage
        spec = self.runner.spec_for(stage.job, stage.memory_mb)
        return spec, isinstance(stage.job, WholeProgramJob)
