"""How samples are to be graded."""

from dataclasses import dataclass
from enum import StrEnum

SEED = 0


class Judge(StrEnum):
    STANDARD = "standard"
    STRICT = "strict"


# What a report or a call's reply names as its judge, where both had a part.
MIXED_JUDGES = "mixed"


class Extraction(StrEnum):
    AUTO = "auto"
    NONE = "none"
    CHAT = "chat"
    BASE = "base"


class SandboxChoice(StrEnum):
    AUTO = "auto"
    DOCKER = "docker"
    NATIVE = "native"
    BUBBLEWRAP = "bubblewrap"


@dataclass(frozen=True)
class Limits:
    """What one sample may use."""

    seconds: float = 3.0
    memory_mb: int = 1024
    scratch_mb: int = 64
    compile_seconds: float = 100.0


@dataclass(frozen=True)
class GradingConfig:
    """All that decides a verdict, beside the task, the program and the runtime."""

    team: int
    judge: Judge
    limits: Limits
    cache: bool
    seed: int = SEED
    own_tasks: bool = False  # They are a user's, so their assertions must be switched on.
    stop_early: bool = True  # A sample ends at its first failing case.
    feedback: bool = False  # See `feedback.py`.
    runs_controls: bool = True  # Where a verdict may be its task's doing: see `grading/blame.py`.
