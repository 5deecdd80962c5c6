"""The nouns that every layer shares."""

from proctor.model.config import (
    SEED,
    Extraction,
    GradingConfig,
    Judge,
    Limits,
    SandboxChoice,
)
from proctor.model.run import DEFAULT_TEAM, State
from proctor.model.task import DEFAULT_LANGUAGE, AnswerForm, Program, Sample, Task, Work
from proctor.model.verdict import Runtime, Status, Verdict

__all__ = [
    "DEFAULT_LANGUAGE",
    "DEFAULT_TEAM",
    "SEED",
    "AnswerForm",
    "Extraction",
    "GradingConfig",
    "Judge",
    "Limits",
    "Program",
    "Runtime",
    "Sample",
    "SandboxChoice",
    "State",
    "Status",
    "Task",
    "Verdict",
    "Work",
]
