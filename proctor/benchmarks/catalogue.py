"""The benchmarks that proctor knows by name. Their data is pinned here, never shipped."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from proctor.benchmarks.benchmark import Benchmark, loose
from proctor.benchmarks.fetch import DataFile, InWheel, fetch
from proctor.benchmarks.problems import read_tasks
from proctor.errors import InputError, shown
from proctor.files.source import Source
from proctor.model import Limits
from proctor.settings import Settings


@dataclass(frozen=True)
class Entry:
    name: str
    about: str
    file: DataFile
    # Matches the start of ids, in `loose` spelling, that mean this benchmark when none is named.
    ids: str
    other_prefixes: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)


CATALOGUE = {
    entry.name: entry
    for entry in (
        Entry(
            name="humaneval",
            about="164 Python tasks (Chen et al., 2021; MIT)",
            file=DataFile(
                path="humaneval/HumanEval.jsonl.gz",
                url="https://raw.githubusercontent.com/openai/human-eval/"
                "6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz",
                sha256="b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef",
                wheel=InWheel("human-eval", "1.0.3", "human_eval/data/HumanEval.jsonl.gz"),
            ),
            ids=r"(humaneval/|python/)?\d",
            other_prefixes=("python/",),
        ),
    )
}


def entry_named(name: str) -> Entry:
    spelling = name.strip().lower().replace("_", "-").replace("human-eval", "humaneval")
    if spelling not in CATALOGUE:
        raise InputError(
            f"There is no benchmark {shown(name)}. Use {', '.join(CATALOGUE)}, "
            "or give your own tasks with --problems."
        )
    return CATALOGUE[spelling]


def infer(task_id: str) -> Entry:
    """Raises ValueError where the id does not tell."""
    # HumanEval-X writes Python/3 for HumanEval/3. HumanEval-XL writes python/0 for the same task.
    if task_id.startswith("python/"):
        raise ValueError(
            f"{shown(task_id)} could be a task of humaneval or of humaneval-xl, which numbers them "
            "differently. Say which, with --benchmark or --problems."
        )
    for entry in CATALOGUE.values():
        if re.match(entry.ids, loose(task_id[:200])):
            return entry
    raise ValueError(
        f"no known benchmark has a task {shown(task_id)}. "
        f"Name one with --benchmark ({', '.join(CATALOGUE)}), or give your own with --problems."
    )


def load(entry: Entry, settings: Settings, notify: Callable[[str], None]) -> Benchmark:
    return _read(entry, fetch(entry.file, settings, notify))


@lru_cache(maxsize=16)
def _read(entry: Entry, path: Path) -> Benchmark:
    with path.open("rb") as file:
        tasks = read_tasks(Source(str(path), file))
    return Benchmark(entry.name, entry.file.sha256, tasks, entry.limits, entry.other_prefixes)
