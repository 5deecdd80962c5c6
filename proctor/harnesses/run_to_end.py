"""Tests that follow a whole program, and pass by reaching their end."""

from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage
from proctor.model import GradingConfig


class RunToEndHarness(Harness):
    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        return [self._stage_for(self.language.job_for_tests(source, self.task, config), config)]
