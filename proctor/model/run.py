"""A run's states, and the names that the server and its clients agree on."""

import re
from enum import StrEnum

MAX_LABELS = 50
MODEL_LABEL = "model"
# What `proctor nightly` notes on a run: its file's content, its entry's options, and its outcome.
DIGEST_LABEL, SETUP_LABEL, GATE_LABEL = "sha256", "nightly_setup", "gate"
# The team of `proctor eval`, and of a server that has no keys.
DEFAULT_TEAM = 1
# A reply's headers: the id that its request came with, and how many result rows it should have.
REQUEST_HEADER, ROWS_HEADER = "Proctor-Request-Id", "Proctor-Rows"


def is_run_id(text: str) -> bool:
    """Whether it has the form of a whole id."""
    return re.fullmatch("[0-9a-f]{12}", text) is not None


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def ended(self) -> bool:
        return self not in (State.QUEUED, State.RUNNING)
