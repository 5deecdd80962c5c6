"""Decides what a user's files are, and checks them as that."""

from collections.abc import Callable, Sequence

from proctor.benchmarks import choice_sets, library
from proctor.benchmarks.benchmark import Benchmark, within
from proctor.benchmarks.choice_sets import ChoiceSet
from proctor.benchmarks.library import store_of
from proctor.benchmarks.loaders.own_fields import check_environment
from proctor.benchmarks.selection import Inferred, load
from proctor.benchmarks.task_files import read_tasks
from proctor.choice.predictions import HEADER_KEYS, looks_like_prediction
from proctor.choice.scores import Scored
from proctor.errors import InputError
from proctor.files.names import ID_KEYS
from proctor.files.records import first_record
from proctor.files.source import Source
from proctor.model.options import RunOptions
from proctor.runs.intake import Intake
from proctor.samples.reader import SampleReader
from proctor.settings import Settings
from proctor.store.database import Database


def check(
    db: Database,
    team: int,
    sources: Sequence[Source],
    problems: Source | None,
    options: RunOptions,
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
) -> Intake | Scored:
    """A run that is ready to `store`. Close it when done."""
    benchmark = named_benchmark(db, team, problems, options, settings, notify)
    if benchmark is None and _holds_predictions(sources[0], options.id_field):
        notify("These are multiple-choice predictions; scoring them as hellaswag.")
        benchmark = choice_sets.hellaswag()
    if isinstance(benchmark, ChoiceSet):
        return Scored(sources, benchmark, options)
    return Intake(reader_for(sources, benchmark, options, settings, notify), options)


def named_benchmark(
    db: Database,
    team: int,
    problems: Source | None,
    options: RunOptions,
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
    *,
    may_store: bool = True,
) -> Benchmark | ChoiceSet | None:
    check_environment(options.environment)
    if problems and options.benchmark:
        raise InputError("Give either a benchmark or your own problems, not both.")
    found: Benchmark | ChoiceSet | None = None
    if problems:
        tasks = read_tasks(problems, store=store_of(db) if may_store else None)
        found = library.own_tasks(library.CUSTOM, tasks)
    elif options.benchmark:
        found = library.named(db, team, options.benchmark, settings, notify)
    if isinstance(found, Benchmark):
        return within(found, options.since, options.until)
    if options.since or options.until:
        raise InputError("--since and --until need a benchmark with dates, such as livecodebench.")
    return found


def reader_for(
    sources: Sequence[Source],
    benchmark: Benchmark | None,
    options: RunOptions,
    settings: Settings,
    notify: Callable[[str], None] = lambda _: None,
) -> SampleReader:
    def load_inferred(inferred: Inferred) -> Benchmark:
        if not inferred.is_doubtful:  # If it is, the report says so.
            notify(inferred.message)
        return load(inferred.selection, settings, notify)

    return SampleReader(sources, options.field, benchmark, load_inferred, options.id_field)


def _holds_predictions(source: Source, id_field: str | None) -> bool:
    first = first_record(source, (*ID_KEYS, *HEADER_KEYS), id_field)
    return first is not None and (
        first.path[:1] == ("predictions",) or looks_like_prediction(first.value)
    )
