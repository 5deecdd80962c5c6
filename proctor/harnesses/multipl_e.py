"""Tests in MultiPL-E's layout."""

from dataclasses import replace

from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage
from proctor.languages import COMMAND_LANGUAGES, MULTIPL_E
from proctor.model import GradingConfig, Limits, Task


class MultiplEHarness(Harness):
    is_published = True

    def __init__(self, task: Task) -> None:
        self.task = task
        self.language = MULTIPL_E[task.language].changed(COMMAND_LANGUAGES[task.language])

    def validate(self) -> None:
        self.language.validate_check(self.task.tests.source)

    @property
    def default_limits(self) -> Limits:
        return Limits(seconds=MULTIPL_E[self.task.language].seconds)

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        # The same tasks get the same verdicts, whether they come from the catalogue or a file.
        config = replace(config, own_tasks=False)
        return [self._stage_for(self.language.job_for_check(source, self.task, config), config)]
