"""What was settled when a run was taken in. Stored with the run, as JSON."""

from pydantic import BaseModel

from proctor.model import Limits, Terms
from proctor.options import RunOptions


class Plan(BaseModel):
    benchmark: str
    benchmark_sha256: str
    proctor_version: str
    options: RunOptions
    limits: Limits
    seed: int
    languages: list[str]
    tasks_attempted: int
    tasks_total: int
    deduplicated: int
    warnings: list[str]
    # Each k to report, and why it cannot be computed, if it cannot.
    ks: list[tuple[int, str | None]]

    def terms(self, team: int) -> Terms:
        return Terms(team, self.options.judge, self.limits, self.options.cache, self.seed)
