"""Tests in HumanEval's layout."""

from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage
from proctor.model import GradingConfig


class CheckHarness(Harness):
    def validate(self) -> None:
        self.language.validate_entry_point(self.task.entry_point)
        self.language.validate_check(self.task.tests.source)

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        return [self._stage_for(self.language.job_for_check(source, self.task, config), config)]
