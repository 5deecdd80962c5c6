"""One harness for each kind of tests. No other code needs to know which kind a task has."""

from proctor.harnesses.asserts import AssertsHarness
from proctor.harnesses.cases import CasesHarness
from proctor.harnesses.check import CheckHarness
from proctor.harnesses.harness import Harness
from proctor.harnesses.inputs import InputsHarness
from proctor.harnesses.multipl_e import MultiplEHarness
from proctor.harnesses.prediction import PredictionHarness
from proctor.harnesses.repository import JUnitHarness
from proctor.harnesses.run_to_end import RunToEndHarness
from proctor.harnesses.suite import SuiteHarness
from proctor.harnesses.swe_bench import SweBenchHarness
from proctor.model import Task
from proctor.model.tests import (
    Asserts,
    Cases,
    Check,
    Inputs,
    JUnit,
    MultiplE,
    Prediction,
    RunToEnd,
    Suite,
    SweBench,
    Tests,
)

_HARNESSES: dict[type[Tests], type[Harness]] = {
    Check: CheckHarness,
    RunToEnd: RunToEndHarness,
    Asserts: AssertsHarness,
    Inputs: InputsHarness,
    MultiplE: MultiplEHarness,
    Cases: CasesHarness,
    Suite: SuiteHarness,
    Prediction: PredictionHarness,
    JUnit: JUnitHarness,
    SweBench: SweBenchHarness,
}


def harness_for(task: Task) -> Harness:
    return _HARNESSES[type(task.tests)](task)
