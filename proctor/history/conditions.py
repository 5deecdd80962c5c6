"""What must be the same for two runs' scores to share a column, and how a heading says it."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from proctor.history.pairs import task_names
from proctor.model import Judge
from proctor.model.report import Report
from proctor.store.database import Database
from proctor.store.plan import BASE_SLICE
from proctor.store.runs import Run

_SHOWN_DIGITS = 8


class Conditions(NamedTuple):
    """Each but the first is worded as a heading shows it, and is empty where it does not apply."""

    benchmark: str
    window: str
    coverage: str
    judge: str
    environment: str
    timeout: str
    memory: str
    version: str  # Of the benchmark's tasks.
    subset: str

    @classmethod
    def of(cls, db: Database, run: Run, report: Report) -> "Conditions":
        source, tasks = report.provenance, report.tasks
        environment = run.plan.options.environment
        days = {"since": source.since, "until": source.until}
        return cls(
            benchmark=_with_its_part(report),
            window=" ".join(f"{word} {day}" for word, day in days.items() if day),
            coverage="" if report.complete else f"{tasks.attempted:,} of {tasks.total:,} tasks",
            judge="" if source.judge in (None, Judge.STANDARD) else f"{source.judge} judge",
            environment=f"environment {environment}" if environment else "",
            timeout=f"timeout {source.limits['seconds']:g} s" if source.limits else "",
            memory=f"memory {source.limits['memory_mb']} MiB" if source.limits else "",
            version=f"version {source.benchmark_sha256[:_SHOWN_DIGITS]}",
            subset="" if report.complete else f"subset {_digest_of_tasks(db, run)}",
        )


def worded(everything: Collection[Conditions]) -> dict[Conditions, list[str]]:
    """For each, what is unusual about it, and what else it takes to tell it from the others."""
    words = {
        one: [text for text in (one.window, one.coverage, one.judge, one.environment) if text]
        for one in everything
    }
    for aspect in ("timeout", "memory", "version", "subset"):
        lookalikes = defaultdict(list)
        for one, so_far in words.items():
            lookalikes[(one.benchmark, *so_far)].append(one)
        for group in lookalikes.values():
            texts = {one: getattr(one, aspect) for one in group}
            if len(set(texts.values())) > 1:
                for one in filter(texts.get, group):
                    words[one].append(texts[one])
    return words


def _with_its_part(report: Report) -> str:
    """A file of Go is of `mbxp:go`, whether or not the user named the language."""
    family, *aspects = report.benchmark.split(":")
    parts = (
        name
        for name, one in report.slices.items()
        if name != BASE_SLICE and one.tasks.total == report.tasks.total
    )
    part = max(parts, key=len, default=None)
    return f"{family}:{part}" if part and set(aspects) <= set(part.split(":")) else report.benchmark


def _digest_of_tasks(db: Database, run: Run) -> str:
    names = ascii(sorted(task_names(db, run)))
    return hashlib.sha256(names.encode()).hexdigest()[:_SHOWN_DIGITS]
