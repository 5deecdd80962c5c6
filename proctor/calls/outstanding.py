"""The batches that a scheduler has sent and awaits. The scheduler's lock guards them."""

import time
from collections import Counter
from dataclasses import dataclass, field

from proctor.calls.backlog import Turn
from proctor.calls.messages import Batch, Share


@dataclass
class Sent:
    turn: Turn
    batch: Batch
    share: Share
    is_long: bool  # It runs beside the slots, or is expected to.
    first_sent: float = field(default_factory=time.monotonic)
    sent: float = field(default_factory=time.monotonic)  # Or last heard of.
    withdrawn: bool = False

    @property
    def environment(self) -> str:
        return self.batch.config.environment

    @property
    def team(self) -> int:
        return self.turn.call.team


class Outstanding:
    """It keeps count, so that a call's cost does not grow with the number of slots."""

    def __init__(self) -> None:
        self.by_id: dict[str, Sent] = {}
        self.of_team: Counter[int] = Counter()
        self.short_in: Counter[str] = Counter()  # By environment, as the next.
        self.long_in: Counter[str] = Counter()
        self.long_of_team: Counter[int] = Counter()

    def add(self, sent: Sent) -> None:
        self.by_id[sent.batch.id] = sent
        self._count(sent, 1)

    def discard(self, sent: Sent) -> None:
        if self.by_id.pop(sent.batch.id, None):
            self._count(sent, -1)

    def mark_long(self, sent: Sent) -> None:
        self._count(sent, -1)
        sent.is_long = True
        self._count(sent, 1)

    def _count(self, sent: Sent, change: int) -> None:
        self.of_team[sent.team] += change
        if sent.is_long:
            self.long_in[sent.environment] += change
            self.long_of_team[sent.team] += change
        else:
            self.short_in[sent.environment] += change
