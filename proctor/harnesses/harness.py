"""What every harness provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from proctor.errors import InputError
from proctor.harnesses.in_sandbox import with_prover
from proctor.harnesses.stage import Stage
from proctor.languages import LANGUAGES
from proctor.languages.language import Stub
from proctor.languages.python import wrong_answers
from proctor.languages.python.wrong_answers import WrongAnswer
from proctor.model import DEFAULT_LANGUAGE, GradingConfig, Limits, Task, Verdict
from proctor.model.options import MOST_SECONDS, RunOptions
from proctor.repositories.trials import Trial
from proctor.sandbox.jobs import Job, Outcome


class Harness(ABC):
    """Grades one task's programs. It is cheap to make, and keeps no state."""

    # Its first stage is scored apart too, as the slice `base`.
    has_base_score = False
    # Its rows are a published benchmark's wherever they come from, so their defects count.
    is_published = False
    # Its tests are out of the sample's reach whichever judge is asked for.
    is_always_strict = False
    # Its tests lean on their environment, so any failure calls for a try of the canonical solution.
    doubts_any_failure = False
    # The name of a slice that scores all of its samples again, by their `passed_base`.
    rescored_slice = ""
    # Its own tool reports pass@k for these, without the answers that it drops.
    official_ks: tuple[int, ...] = ()
    most_seconds = MOST_SECONDS

    def __init__(self, task: Task) -> None:
        self.task = task
        self.language = LANGUAGES[task.language]

    @property
    def why_not_strictly(self) -> str:
        """Empty if the strict judge can take the task."""
        return self.language.why_not_strictly(self.task)

    @abstractmethod
    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        """The jobs for a program, in order. `prepared` is what the preparation produced."""

    def validate(self) -> None:  # noqa: B027
        """Raises BadTests, for a user's task whose tests cannot tell right from wrong."""

    @property
    def default_limits(self) -> Limits:
        return Limits(seconds=self.language.default_seconds)

    def limits(self, options: RunOptions, of_benchmark: Limits | None) -> Limits:
        """The task's own outrank the options. No other task has a say in them."""
        usual = of_benchmark or self.default_limits
        seconds = self.task.timeout or options.timeout or usual.seconds
        if seconds > self.most_seconds:
            raise InputError(
                f"Option timeout is {seconds:g}: should be at most {self.most_seconds}, "
                "but for a repository task."
            )
        memory_mb = self.task.memory or options.memory or usual.memory_mb
        return replace(usual, seconds=seconds, memory_mb=memory_mb)

    def changes_tests(self, source: str) -> bool:
        """Whether a patch would be graded with changes of its own to the tests."""
        return False

    def is_dropped(self, source: str) -> bool:
        """Whether its benchmark's own tool leaves this answer out of the count. Here it fails."""
        return False

    @property
    def needs_preparing(self) -> bool:
        return False

    def preparation(self, config: GradingConfig) -> Job | Trial:
        """A job that runs once for the task, and whose product each of its samples needs."""
        raise NotImplementedError

    def prepared_by(self, job: Any, outcome: Any, config: GradingConfig) -> str | Verdict:
        """The product of that job, or the verdict that each sample gets for want of it."""
        raise NotImplementedError

    @property
    def takes_stubs(self) -> bool:
        return bool(self.task.tests.source)

    def stub_stages(self, kind: Stub, config: GradingConfig, prepared: str) -> list[Stage]:
        """A control run: see `grading/blame.py`. Empty where the language has no such stub."""
        source = self.language.stub(kind, self.task)
        return [] if source is None else self.stages(source, config, prepared)

    @property
    def names_tested(self) -> set[str] | None:
        """Among them are those that the tests take from a program. None if they run all of it."""
        words = set(re.findall(r"\w++", self.task.tests.source))
        return {self.task.entry_point, *self.task.tests.names_needed, *words}

    def shortcuts(self, pack_content: Callable[[str], bytes]) -> list[WrongAnswer]:
        """Python programs that give a constant or their input, for a task that has a solution."""
        is_python = self.task.language == DEFAULT_LANGUAGE
        return wrong_answers.shortcuts(self.task, self.names_tested or set()) if is_python else []

    def split(self, wanted: int = 1) -> list[Task]:
        """Tasks of bounded size that together are this one, and can be graded side by side.

        There are about as many as `wanted`, where its tests allow that.
        """
        return [self.task]

    @property
    def runs_tests_together(self) -> bool:
        """One job runs many tests, each with a time limit of its own, and never stops midway."""
        return False

    def rest_after(self, verdict: Verdict) -> Task | None:
        """The tests that a stage's `so_far` does not cover. None after any other verdict."""
        return None

    def combined(self, verdicts: Sequence[Verdict]) -> Verdict:
        """From the verdicts of the stages that ran, or of the tasks that `split` gave."""
        return verdicts[-1]

    def _stage_for(self, job: Job, config: GradingConfig) -> Stage:
        """For a job whose outcome the language can read by itself."""
        return Stage(with_prover(job), partial(self.verdict_on_job, job, config))

    def verdict_on_job(self, job: Job, config: GradingConfig, outcome: Outcome) -> Verdict:
        verdict = self.language.verdict(job, outcome, config.limits)
        return self.language.with_feedback(verdict, job, outcome) if config.feedback else verdict
