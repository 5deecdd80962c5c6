"""Every benchmark that a team can name: the catalogue's, HellaSwag, and those that users added."""

import dataclasses
import hashlib
import json
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, cast
from weakref import WeakKeyDictionary

import cachetools

from proctor.benchmarks import catalogue, choice_sets, task_files
from proctor.benchmarks.benchmark import Benchmark, digests_of, notes_on
from proctor.benchmarks.catalogue import Entry
from proctor.benchmarks.choice_sets import HELLASWAG, ChoiceSet
from proctor.benchmarks.fetch import DataFile, fetch
from proctor.benchmarks.selection import Selection, load, load_whole, select, with_parts
from proctor.benchmarks.task_files import TaskSet, read_task_file
from proctor.benchmarks.task_lists import Index, TasksApart, collected
from proctor.errors import Conflict, InputError, NotFound, Refused, TooLarge, shown
from proctor.files import hub
from proctor.files.limits import MAX_DOCUMENT_BYTES, OF_TASKS
from proctor.files.names import KEYS_OF_TASKS
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.model import Task
from proctor.settings import Settings
from proctor.sizes import batches
from proctor.store import registry
from proctor.store.database import Database
from proctor.store.packs import PackCache, Upload
from proctor.version import __version__
from proctor.wording import counted

CUSTOM = "custom"
_LONGEST_STEM = 64
_ABOUT_SWAG = "20,006 validation rows (Zellers et al., 2018)"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_MOST_LOADED_BYTES, _BYTES_PER_TASK = 256 << 20, 600
_BYTES_STORED_AT_ONCE = 8 << 20
# So that requests that come together download and read it once.
_READING_A_LARGE_FILE = threading.Lock()
_built_in_and_free: WeakKeyDictionary[Database, set[tuple[int, str]]] = WeakKeyDictionary()


class Listed(NamedTuple):
    name: str
    kind: str
    about: str


def name_of_own(problems: Source) -> str:
    """Such as `custom:puzzles`. The first word keeps `mbpp.jsonl` from passing for `mbpp`."""
    if hub.is_address(problems.name):
        return f"{CUSTOM}:{problems.name.partition('@')[0].rpartition('/')[2]}"
    file = PureWindowsPath(problems.name.removesuffix(".gz"))  # It splits at either slash.
    # Rows and streams have a name too, but no ending.
    stem = re.sub(r"[^\w.+]+", "-", file.stem).strip("-")[:_LONGEST_STEM] if file.suffix else ""
    return f"{CUSTOM}:{stem}" if stem else CUSTOM


def own_tasks(name: str, found: TaskSet, sha256: str | None = None) -> Benchmark:
    benchmark = Benchmark.of(name, found.tasks, sha256, found.omitted)
    benchmark.origin = found.origin
    return benchmark


def listed(db: Database, team: int) -> list[Listed]:
    added = registry.visible_to(db, team)
    return [
        *(Listed(entry.name, "code", entry.about) for entry in catalogue.CATALOGUE.values()),
        Listed(HELLASWAG, "choice", "10,042 validation rows (Zellers et al., 2019; MIT)"),
        *([] if choice_sets.SWAG in added else [Listed(choice_sets.SWAG, "choice", _ABOUT_SWAG)]),
        *(
            Listed(one.name, one.kind, f"{counted(one.size, 'task')}, added by a user")
            for one in added.values()
        ),
    ]


def named(
    db: Database,
    team: int,
    name: str,
    settings: Settings,
    notify: Callable[[str], None],
    *,
    whole: bool = False,
) -> Benchmark | ChoiceSet:
    """Unless `whole`, a benchmark in parts loads only those that a run's samples name."""
    spelling = name.strip().lower()
    if spelling == HELLASWAG:
        return choice_sets.hellaswag()
    head, _, part = spelling.partition(":")
    if added := _added_as(db, team, head):
        own = _registered(db, added).benchmark
        found = with_parts(own, part, whole=whole) if isinstance(own, Benchmark) else own
        if not part or found is not own:
            return found
    # After users' own, who added it by hand before it was built in.
    if spelling == choice_sets.SWAG:
        return choice_sets.swag(settings, notify)
    if selection := select(name):
        if selection.entry.releases:
            return _release(db, selection, settings, notify)
        return (load_whole if whole else load)(selection, settings, notify)
    raise InputError(
        f"There is no benchmark {shown(name)}. "
        f"Use {', '.join(one.name for one in listed(db, team))}; "
        "or give your own tasks with --problems."
    )


def _added_as(db: Database, team: int, name: str) -> registry.Registered | None:
    """A built-in name can no longer be taken, so once it is found free the store is not asked."""
    known_free = _built_in_and_free.setdefault(db, set())
    if (team, name) in known_free:
        return None
    added = registry.visible_to(db, team).get(name)
    if added is None and name in catalogue.CATALOGUE:
        known_free.add((team, name))
    return added


def _release(
    db: Database, selection: Selection, settings: Settings, notify: Callable[[str], None]
) -> Benchmark:
    tasks: list[Task] = []
    for file in selection.files.values():
        with _READING_A_LARGE_FILE:
            stored = _stored_large_file(db, selection.entry, file, settings, notify)
        tasks += cast(Benchmark, _registered(db, stored).benchmark).tasks
    if selection.entry.loader.sorts_by_id:
        tasks.sort(key=lambda task: task.task_id)
    digests = "".join(file.sha256 or "" for file in selection.files.values())
    sha256 = hashlib.sha256(digests.encode()).hexdigest()
    return Benchmark.of(selection.name, tasks, sha256)


class _Loaded(NamedTuple):
    benchmark: Benchmark | ChoiceSet
    size: int  # In memory, roughly.


@cachetools.cached(
    cachetools.LRUCache(_MOST_LOADED_BYTES, getsizeof=lambda loaded: loaded.size),
    key=lambda db, entry: (db.name, entry),  # The entry holds the content's sha256.
    condition=threading.Condition(),  # Calls that come together load it once.
)
def _registered(db: Database, entry: registry.Registered) -> _Loaded:
    """Kept in memory, since a trainer names the same benchmark in every call."""
    content = registry.content_of(db, entry)
    # One that is larger than the bound is kept too, and leaves room for others.
    size = min(len(content) + entry.size * _BYTES_PER_TASK, _MOST_LOADED_BYTES // 2)
    if entry.kind == "choice":
        return _Loaded(ChoiceSet.from_json(entry.name, content), size)
    stored = json.loads(content)
    if isinstance(stored, list):
        stored = {"tasks": stored, "omitted": {}}
    sha256 = stored.get("sha256", entry.sha256)
    return _Loaded(own_tasks(entry.name, _tasks_in(db, stored), sha256), size)


def add(
    db: Database,
    team: int,
    name: str,
    source: Source,
    mapping: Mapping[str, str],
    upload: Upload,
    *,
    replace: bool,
    private: bool = False,
) -> Listed:
    """Its fields show whether the file holds code tasks or multiple choice, which is private."""
    name = name.lower()
    if not _NAME.fullmatch(name):
        raise InputError(f"A name is up to 64 letters, digits, dots and dashes, not {shown(name)}.")
    if name in (HELLASWAG, CUSTOM) or select(name):
        raise Conflict(f"{name} is the name of a built-in benchmark. Choose another.")
    header = (*KEYS_OF_TASKS, *choice_sets.header_keys(mapping))
    first = next(read_records(source, Faults(), id_keys=header), None)
    is_choice = "endings" in mapping or choice_sets.has_endings(first and first.value)
    fields = choice_sets.FIELDS if is_choice else task_files.FIELDS
    if unknown := mapping.keys() - set(fields):
        raise InputError(
            f"--map takes {', '.join(fields)} for this file, not {shown(min(unknown))}."
        )

    if is_choice:
        if source.size > MAX_DOCUMENT_BYTES:
            raise TooLarge(f"{source.name} is larger than 128 MiB, the limit for multiple choice.")
        key = choice_sets.read_choice_set(name, source, mapping)
        entry = registry.Registered(team, name, "choice", len(key.questions), key.sha256)
        is_stored, note = _register(db, entry, key.to_json(), upload, replace=replace), ""
    else:
        found = task_files.read_tasks(source, mapping, upload.store)
        if private:
            hidden = (dataclasses.replace(task, is_private=True) for task in found.tasks)
            found = found._replace(tasks=collected(hidden))
        exact, uncounted = digests_of(found.tasks)
        entry = registry.Registered(team, name, "code", len(found.tasks), exact)
        if exact != uncounted:  # Nothing is lost where the same tests come to be counted.
            replace |= registry.find(db, team, name) == entry._replace(sha256=uncounted)
        is_stored = _save(db, entry, found, upload, uncounted, replace=replace)
        note = "".join(f". {sentence.rstrip('.')}" for sentence in notes_on(found.omitted))
        note = f", from {found.origin}{note}" if found.origin else note
    if not is_stored and registry.find(db, team, name) != entry:
        raise Conflict(f"There is a benchmark {name} already, with other content. Add --replace.")
    return Listed(name, entry.kind, f"{counted(entry.size, 'task')}, added by a user{note}")


def remove(db: Database, team: int, name: str, *, even_if_shared: bool) -> None:
    """The one that the team knows by that name. A run keeps its own copy of its tasks."""
    spelling = name.strip().lower()
    added = registry.visible_to(db, team)
    if spelling not in added:
        if spelling in (HELLASWAG, choice_sets.SWAG) or select(spelling):
            raise Conflict(f"{spelling} is built in, and cannot be removed.")
        raise NotFound(
            f"No benchmark {shown(name)} has been added. `proctor benchmarks list` shows the names."
        )
    if added[spelling].team_id != team and not even_if_shared:
        raise Refused(
            f"{spelling} is every team's. To remove it for all, run "
            f"`proctor benchmarks remove {spelling} --local` with the server's settings."
        )
    registry.remove(db, added[spelling])


def parse_mapping(pairs: list[str]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if pair.find("=") < 1]:
        raise InputError(
            f"A mapping is OURS=THEIRS, such as test=unit_tests, not {shown(wrong[0])}."
        )
    return dict(pair.split("=", 1) for pair in pairs)


def _save(
    db: Database,
    entry: registry.Registered,
    found: TaskSet,
    upload: Upload,
    sha256: str,
    *,
    replace: bool,
) -> bool:
    """False if the name is taken. `sha256` is the one that its runs report."""
    tasks = found.tasks
    stored: dict[str, Any] = {"omitted": found.omitted, "origin": found.origin, "sha256": sha256}
    digests = [digest for task in tasks for digest in task.tests.pack_digests]
    if isinstance(tasks, TasksApart):
        index = tasks.index_of_groups
        groups = ((digest, tasks.content_of(digest)) for digest in index.digests)
        for some in batches(groups, lambda group: len(group[1]), _BYTES_STORED_AT_ONCE):
            upload.store(dict(some))
        stored["index"], digests = index._asdict(), digests + index.digests
    else:
        stored["tasks"] = [task.stored_fields() for task in tasks]
    return _register(db, entry, json.dumps(stored), upload, digests, replace=replace)


def _register(
    db: Database,
    entry: registry.Registered,
    content: str,
    upload: Upload,
    digests: Sequence[str] = (),
    *,
    replace: bool,
) -> bool:
    if registry.find(db, entry.team_id, entry.name) != entry:
        upload.check_quota(len(content))
    return registry.register(db, entry, content, replace=replace, pack_digests=digests)


def _tasks_in(db: Database, stored: dict[str, Any]) -> TaskSet:
    tasks: Sequence[Task]
    if "index" in stored:
        tasks = TasksApart(Index(**stored["index"]), PackCache(db, 0).content_of)
    else:
        tasks = list(map(Task.from_stored_fields, stored["tasks"]))
        if len({task.language for task in tasks}) > 1:  # Older releases stored them without parts.
            tasks = task_files.in_parts_by_language(tasks)
    return TaskSet(tasks, stored["omitted"], stored.get("origin", ""))


def _stored_large_file(
    db: Database, entry: Entry, file: DataFile, settings: Settings, notify: Callable[[str], None]
) -> registry.Registered:
    """It is read into the store once for each version of proctor, since that takes minutes."""
    sha256 = hashlib.sha256(f"{file.sha256} {__version__}".encode()).hexdigest()
    known = registry.find(db, registry.NO_TEAM, file.path)
    if known and known.sha256 == sha256:
        return known
    path = fetch(file, settings, notify)
    notify(f"Reading {file.path} into the store. This happens once.")
    with path.open("rb") as content, Upload(db) as upload:
        source = Source(str(path), content, OF_TASKS)
        found = read_task_file(source, entry.loader.task_from, {}, store=upload.store)
        size = len(found.tasks)
        registered = registry.Registered(registry.NO_TEAM, file.path, "code", size, sha256)
        _save(db, registered, found, upload, sha256, replace=True)
    return registered
