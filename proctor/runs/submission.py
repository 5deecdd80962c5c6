"""Decides what a user's files are, and checks them as that."""

from collections.abc import Callable, Sequence

from proctor.benchmarks import catalogue, choice_sets
from proctor.benchmarks.benchmark import Benchmark
from proctor.benchmarks.choice_sets import ChoiceSet
from proctor.benchmarks.problems import read_tasks
from proctor.errors import InputError
from proctor.files.names import ID_KEYS
from proctor.files.records import read_records
from proctor.files.source import Faults, Source
from proctor.options import RunOptions
from proctor.runs import library
from proctor.runs.choices import Scored
from proctor.runs.intake import Intake
from proctor.samples.predictions import HEADER_KEYS, looks_like_prediction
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
    benchmark: Benchmark | ChoiceSet | None = None
    if problems and options.benchmark:
        raise InputError("Give either a benchmark or your own problems, not both.")
    if problems:
        benchmark = library.own_tasks(library.CUSTOM, read_tasks(problems))
    elif options.benchmark:
        benchmark = library.named(db, team, options.benchmark, settings, notify)
    elif _holds_predictions(sources[0]):
        notify("These are multiple-choice predictions; scoring them as hellaswag.")
        benchmark = choice_sets.hellaswag()
    if isinstance(benchmark, ChoiceSet):
        return Scored(sources, benchmark, options)

    def load_inferred(selection: catalogue.Selection) -> Benchmark:
        notify(f"The task ids are those of {selection.name}.")
        return catalogue.load(selection, settings, notify)

    return Intake(SampleReader(sources, options.field, benchmark, load_inferred), options)


def _holds_predictions(source: Source) -> bool:
    try:
        first = next(read_records(source, Faults(), id_keys=(*ID_KEYS, *HEADER_KEYS)), None)
    except InputError:  # The reader proper will say what is wrong.
        return False
    return first is not None and (
        first.path[:1] == ("predictions",) or looks_like_prediction(first.value)
    )
