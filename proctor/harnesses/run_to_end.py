"""Tests that follow a whole program, and pass by reaching their end."""

from dataclasses import replace
from typing import cast

from proctor.harnesses.harness import Harness
from proctor.harnesses.stage import Stage
from proctor.model import GradingConfig, Judge
from proctor.model.tests import RunToEnd


class RunToEndHarness(Harness):
    def judge_for(self, wanted: Judge) -> Judge:
        return wanted if cast(RunToEnd, self.task.tests).is_separable else Judge.STANDARD

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        if (judge := self.judge_for(config.judge)) is not config.judge:
            config = replace(config, judge=judge)
        return [self._stage_for(self.language.job_for_tests(source, self.task, config), config)]
