"""Finds a benchmark of the catalogue, or some parts of it, by name, and loads it."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from proctor.benchmarks.benchmark import Benchmark, Part, loose
from proctor.benchmarks.catalogue import CATALOGUE
from proctor.benchmarks.entry import Entry
from proctor.benchmarks.fetch import DataFile, fetch
from proctor.benchmarks.task_files import read_task_file
from proctor.errors import InputError, shown
from proctor.files.names import simple
from proctor.files.source import Source
from proctor.languages import language_named
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.settings import Settings

_PROMPTS = ("complete", "instruct")


@dataclass(frozen=True)
class Selection:
    """A benchmark, or some parts of it, as in `humaneval-xl:python`."""

    entry: Entry
    aspects: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ":".join((self.entry.name, *self.aspects))

    @cached_property
    def files(self) -> dict[str, DataFile]:
        if self.entry.releases:
            return {part: self.entry.files[part] for part in self.entry.releases[self.aspects[0]]}
        wanted = set(self.aspects) - set(_PROMPTS if self.entry.has_instructions else ())
        return {p: file for p, file in self.entry.files.items() if wanted <= set(p.split(":"))}

    def choose(self, task_id: str, fields: Mapping[str, Any], file: str) -> str:
        """The part that a sample is of. What the row says outranks its file's name."""
        _refuse_lookalike(self.entry, task_id)
        if len(self.files) == 1:
            return next(iter(self.files))
        said = [
            fields.get(name) for name in ("natural_language", "natural language", "nl", "language")
        ]
        of_id = self.entry.part_of_id(loose(task_id[:200]))
        return _choose(self, of_id, tuple(one[:40] for one in said if isinstance(one, str)), file)


@lru_cache(maxsize=1024)
def _choose(selection: Selection, of_id: str | None, said: tuple[str, ...], file: str) -> str:
    parts = [part for part in selection.files if of_id in (None, part.partition(":")[0])]
    words_of_file = re.findall("[A-Za-z]+", "/".join(Path(file).parts[-2:]))
    for hints in (said, words_of_file):
        known = {language_named(hint) or hint.title() for hint in hints}
        for place in (0, -1):
            named = {part.split(":")[place] for part in parts} & known
            parts = [part for part in parts if len(named) != 1 or part.split(":")[place] in named]
    if len(parts) == 1:
        return parts[0]
    if not parts:
        raise ValueError(f"it is in {of_id}, and {selection.name} is not.")
    field = "natural_language" if ":" in parts[0] else "language"
    raise ValueError(
        f"it could be of {len(parts)} parts of {selection.entry.name}. Name one, as in --benchmark "
        f"{selection.entry.name}:{parts[0]}, or give each row its {field}."
    )


def select(name: str) -> Selection | None:
    """None if the catalogue has no such benchmark."""
    head, *given = name.strip().split(":")
    spelling = (
        head.lower().replace("_", "-").replace("human-eval", "humaneval").replace("+", "-plus")
    )
    if spelling not in CATALOGUE:
        return None
    entry = CATALOGUE[spelling]
    if entry.releases:
        return _release_of(entry, ":".join(given))
    known = {simple(one): one for part in entry.files for one in part.split(":")}
    if entry.has_instructions:
        known = {prompt: prompt for prompt in _PROMPTS}
    aspects = [language_named(one) or known.get(simple(one), one) for one in given]
    # A programming language comes before a natural one, whose name has a capital.
    selection = Selection(entry, tuple(sorted(aspects, key=str.istitle)))
    if not selection.files:
        names = ", ".join(sorted(known.values(), key=str.istitle))
        advice = f"Use {names}." if names else "It has none."
        raise InputError(f"{spelling} has no part {shown(':'.join(given))}. {advice}")
    return selection


def _release_of(entry: Entry, given: str) -> Selection:
    known = {simple(release): release for release in entry.releases}
    known[""] = next(iter(entry.releases))
    if simple(given) not in known:
        names = ", ".join(entry.releases)
        raise InputError(f"{entry.name} has no release {shown(given)}. Use {names}.")
    return Selection(entry, (known[simple(given)],))


def _refuse_lookalike(entry: Entry, task_id: str) -> None:
    for start, other in entry.lookalikes.items():
        if task_id.lstrip().startswith(start):
            raise ValueError(
                f"{shown(task_id)} is spelled as a task of {other}. {entry.name} has ids like it, "
                f"but other prompts and tests, and would give a wrong score. "
                f"Use --benchmark {other}."
            )


def load(selection: Selection, settings: Settings, notify: Callable[[str], None]) -> Benchmark:
    """Each part is fetched and read when it is first asked for."""
    entry = selection.entry

    def load_part(part: str) -> Part:
        found = _read(entry, part, fetch(entry.files[part], settings, notify))
        if "instruct" in selection.aspects:
            return replace(found, tasks=list(map(_as_an_instruction, found.tasks)))
        return found

    benchmark = Benchmark(selection.name, load_part, selection.choose, entry.limits)
    benchmark.slow_tasks = entry.slow_tasks
    return benchmark


def _as_an_instruction(task: Task) -> Task:
    whole = task.prompt + task.solution
    return replace(task, prompt=task.instruction, solution=whole, form=AnswerForm.PROGRAM)


def load_whole(
    selection: Selection, settings: Settings, notify: Callable[[str], None]
) -> Benchmark:
    benchmark = load(selection, settings, notify)
    for part in selection.files:
        benchmark.part(part)
    return benchmark


@lru_cache(maxsize=32)
def _read(entry: Entry, part: str, path: Path) -> Part:
    language = language_named(part.partition(":")[0]) or DEFAULT_LANGUAGE
    with path.open("rb") as file:
        tasks = read_task_file(Source(str(path), file), entry.loader.task_from, {}, language).tasks
    if part:
        tasks = [replace(task, part=part) for task in tasks]
    if entry.split:
        tasks = [task for task in tasks if int(task.task_id) in entry.split]
    sha256 = entry.files[part].sha256 or hashlib.sha256(path.read_bytes()).hexdigest()
    return Part(sha256, tasks, entry.other_prefixes, entry.chosen_from)
