"""The nouns that every layer shares."""

from proctor.model.config import (
    SEED,
    Extraction,
    GradingConfig,
    Judge,
    Limits,
    SandboxChoice,
)
from proctor.model.run import (
    DEFAULT_TEAM,
    DIGEST_LABEL,
    DIGEST_LABELS,
    GATE_LABEL,
    MAX_LABELS,
    NIGHTLY_LABELS,
    REQUEST_HEADER,
    ROWS_HEADER,
    SETUP_LABEL,
    State,
    is_run_id,
)
from proctor.model.task import DEFAULT_LANGUAGE, AnswerForm, Program, Sample, Task, Work
from proctor.model.verdict import Runtime, Status, Verdict

__all__ = [
    "DEFAULT_LANGUAGE",
    "DEFAULT_TEAM",
    "DIGEST_LABEL",
    "DIGEST_LABELS",
    "GATE_LABEL",
    "MAX_LABELS",
    "NIGHTLY_LABELS",
    "REQUEST_HEADER",
    "ROWS_HEADER",
    "SEED",
    "SETUP_LABEL",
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
    "is_run_id",
]
