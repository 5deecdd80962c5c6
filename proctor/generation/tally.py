"""How far a generation has come."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from proctor.wording import counted, first_few

_CAUSES_NAMED = 3


@dataclass
class Tally:
    wanted: int
    written: int  # In this sitting or an earlier one.
    failed: Counter[str] = field(default_factory=Counter)  # By the task's or the context's id.
    causes: Counter[str] = field(default_factory=Counter)
    refused: int = 0  # Requests that the server would refuse again.
    gave_up: bool = False

    @property
    def missing(self) -> int:
        return self.wanted - self.written

    def what_is_missing(self, noun: str) -> str:
        lines = [
            f"Missing: {self.missing:,} of {counted(self.wanted, noun)}. "
            f"Requests failed for {first_few(list(self.failed))}.",
            *(f"  {count:,} x {cause}." for cause, count in self.causes.most_common(_CAUSES_NAMED)),
        ]
        if self.gave_up:
            lines.append("Request after request failed, so the rest were not asked for.")
        if self.refused:
            lines.append(
                f"The server refused {counted(self.refused, 'request')}, and will do so until "
                "its settings or this command's change."
            )
        if self.refused < self.failed.total():
            lines.append("Run the same command again to ask for what is missing.")
        return "\n".join(lines)


OnProgress = Callable[[Tally], None]
