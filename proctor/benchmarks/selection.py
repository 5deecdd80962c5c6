"""Finds a benchmark of the catalogue, by its name or else by a file's first row, and loads it."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from proctor.benchmarks.benchmark import Benchmark, Part, digests_of, loose
from proctor.benchmarks.catalogue import CATALOGUE, Clues, Entry
from proctor.benchmarks.fetch import DataFile, fetch
from proctor.benchmarks.task_files import read_task_file
from proctor.benchmarks.task_lists import collected
from proctor.errors import InputError, shown
from proctor.files.names import simple
from proctor.files.source import Source
from proctor.languages import language_named
from proctor.model import DEFAULT_LANGUAGE, AnswerForm, Task
from proctor.settings import Settings

_PROMPTS = ("complete", "instruct")
_FIELDS_OF_A_PART = ("part", "mode", "natural_language", "natural language", "nl", "language")
# Most files are of this one, and `samples/other_tasks.py` notices those that are not.
_USUAL = "humaneval"
_CRUXEVAL = CATALOGUE["cruxeval"]
# Kept while their benchmark is, since a trainer names the same one in every call.
_own_parts: WeakKeyDictionary[Benchmark, dict[str, Part]] = WeakKeyDictionary()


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
        if task_id.isdecimal():
            _refuse_number_of_another(self.entry, task_id, fields.get("benchmark"))
        if len(self.files) == 1:
            return next(iter(self.files))
        said = map(fields.get, _FIELDS_OF_A_PART)
        of_id = self.entry.part_of_id(loose(task_id[:200]))
        return _choose(self, of_id, tuple(one[:40] for one in said if isinstance(one, str)), file)


@lru_cache(maxsize=1024)
def _choose(selection: Selection, of_id: str | None, said: tuple[str, ...], file: str) -> str:
    parts = [part for part in selection.files if of_id in (None, part.partition(":")[0])]
    words_of_file = re.findall("[A-Za-z]+", "/".join(Path(file).parts[-2:]))
    for hints in (said, words_of_file):
        known = {language_named(one) or one.title() for one in hints} | set(map(str.lower, hints))
        for place in (0, -1):
            named = {part.split(":")[place] for part in parts} & known
            parts = [part for part in parts if len(named) != 1 or part.split(":")[place] in named]
    if len(parts) == 1:
        return parts[0]
    if not parts:
        raise ValueError(f"it is in {of_id}, and {selection.name} is not.")
    field = "language" if language_named(parts[0]) else "part"
    field = "natural_language" if ":" in parts[0] else field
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
    spelling = spelling.replace("swebench", "swe-bench")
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


def _refuse_number_of_another(entry: Entry, task_id: str, said: object) -> None:
    """MBPP's task 11 has nothing to do with HumanEval's."""
    other = CATALOGUE.get(said) if isinstance(said, str) else None
    if other and other.chosen_from and other.chosen_from != entry.chosen_from:
        raise ValueError(
            f"its `benchmark` says that it is task {shown(task_id)} of {other.name}, and "
            f"{entry.name} has other tasks under those numbers. Use --benchmark {other.name}."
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
    benchmark.slow_tasks, benchmark.paired_parts = entry.slow_tasks, entry.paired_parts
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
    if entry.derived:
        return _derived(entry, part, tasks)
    if part:
        tasks = [replace(task, part=part) for task in tasks]
    if entry.split:
        tasks = [task for task in tasks if int(task.task_id) in entry.split]
    sha256 = entry.files[part].sha256 or hashlib.sha256(path.read_bytes()).hexdigest()
    return Part(sha256, tasks, entry.other_prefixes, entry.chosen_from)


def _derived(entry: Entry, part: str, read: Sequence[Task]) -> Part:
    """It is known by its tasks, since their file's digest does not say what was made of them."""
    tasks = collected(replace(entry.derived[part](task), part=part) for task in read)
    return Part(digests_of(tasks).exact, tasks, entry.other_prefixes)


def with_parts(own: Benchmark, part: str = "", *, whole: bool = False) -> Benchmark:
    """A user's rows in CRUXEval's form have its two parts. Any other tasks are as they were."""
    if not _are_predictions(own):
        return own
    if part not in ("", *_CRUXEVAL.derived):
        raise InputError(f"{own.name} has no part {shown(part)}. Use input, output.")
    selection = Selection(_CRUXEVAL, (part,) if part else ())

    def choose(task_id: str, fields: Mapping[str, Any], file: str) -> str:
        try:
            return selection.choose(task_id, fields, file)
        except ValueError:
            raise ValueError(
                "it could predict an input or an output. Give each row that word as its `part`, "
                "or put it in the file's name. A set that was added takes it as NAME:input."
            ) from None

    benchmark = Benchmark(":".join((own.name, *selection.aspects)), partial(_own_part, own), choose)
    benchmark.is_users_own, benchmark.origin = True, own.origin
    for name in selection.files if whole or part else ():
        benchmark.part(name)
    return benchmark


def _are_predictions(own: Benchmark) -> bool:
    return own in _own_parts or all(task.form is AnswerForm.EXPRESSION for task in own.tasks)


def _own_part(own: Benchmark, part: str) -> Part:
    known = _own_parts.setdefault(own, {})
    if part not in known:
        known[part] = _derived(_CRUXEVAL, part, own.tasks)
    return known[part]


class Inferred(NamedTuple):
    selection: Selection
    message: str  # Which was taken, and how to ask for another that the ids fit.
    is_doubtful: bool  # Enough for the report to carry the message.


def infer(clues: Clues) -> Inferred:
    """Raises ValueError where the row does not tell."""
    if recorded := _generated_for(clues):
        return Inferred(recorded, f"The samples were generated for {recorded.name}.", False)
    entry = _entry_for(clues)
    spelling = loose(clues.task_id[:200])
    rivals = next(
        (names for start, names in entry.rivals.items() if spelling.startswith(start)), ()
    )
    message = f"The task ids were taken for those of {entry.name}."
    if rivals:
        message += f" They also fit {' and '.join(rivals)}: name one with --benchmark."
    is_doubtful = bool(rivals) and entry.name != _USUAL
    if entry.name == _USUAL and _is_of_evalplus(clues):
        is_doubtful = True
        message = (
            "This file is in EvalPlus's format, and was graded on humaneval's original tests "
            "alone. For the score on HumanEval+, add --benchmark humaneval-plus."
        )
    return Inferred(Selection(entry), message, is_doubtful)


def _generated_for(clues: Clues) -> Selection | None:
    """As `proctor generate` records it. A run may have other parts' files too."""
    match clues.fields.get("generationsettings"):
        case {"benchmark": str(name)}:
            head, *aspects = name.split(":")
            # A benchmark with releases may also have had a window, which is not recorded.
            if (entry := CATALOGUE.get(head)) and not entry.releases:
                return Selection(entry, tuple(one for one in aspects if one in _PROMPTS))
    return None


def _is_of_evalplus(clues: Clues) -> bool:
    """Its results; or its samples, from a file or a folder."""
    names = set(clues.fields) - {"taskid", "file", "identifier", "completionid"}
    return names == {"solution"} or not names.isdisjoint(("basestatus", "plusstatus"))


def _entry_for(clues: Clues) -> Entry:
    task_id = clues.task_id
    if claimant := next((one for one in CATALOGUE.values() if one.claims(clues)), None):
        return claimant
    # HumanEval-X writes Python/3 for HumanEval/3. HumanEval-XL writes python/0 for the same task.
    if task_id.startswith("python/"):
        raise ValueError(
            f"{shown(task_id)} could be a task of humaneval or of humaneval-xl:python:LANGUAGE "
            "(English, Chinese, ...), which number them differently. Say which, with --benchmark."
        )
    if {"questionid", "codelist"} <= clues.fields.keys():
        raise ValueError(
            "this is a file of LiveCodeBench, whose releases have different tasks. Name one, as "
            "in --benchmark livecodebench:release_v6, and any window with --since and --until."
        )
    spelling = loose(task_id[:200])
    if spelling.isdecimal():
        for entry in CATALOGUE.values():
            is_named = entry.chosen_from and clues.fields.get("benchmark") == entry.name
            if is_named or entry.shown_by(clues):
                return entry
    for entry in CATALOGUE.values():
        if (
            entry.ids
            and re.match(entry.ids, spelling)
            and re.match(entry.spelled, task_id.lstrip())
        ):
            return entry
    raise ValueError(
        f"no known benchmark has a task {shown(task_id)}. "
        "Name one with --benchmark, or give your own tasks with --problems."
    )
