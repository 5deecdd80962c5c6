"""Arranges runs as a table: a row for each model, and a column for each benchmark and metric."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from proctor.benchmarks.library import CUSTOM
from proctor.benchmarks.loaders import cruxeval
from proctor.errors import InputError, shown
from proctor.history.pairs import task_names
from proctor.model import Judge, State
from proctor.model.comparison import family, in_order, step_number
from proctor.model.exports import with_interval
from proctor.model.report import Report, Slice, scores_of
from proctor.model.run import MODEL_LABEL
from proctor.model.score_table import Column, Row, Score, ScoreTable
from proctor.runs.reporting import report_of
from proctor.store.database import Database
from proctor.store.stored_runs import BASE_SLICE, Run
from proctor.wording import counted, first_few

# Each run may need both a row and a column of its own, so the cells could grow as their square.
_MOST_COLUMNS = 200
_MOST_KEYS = 5

_RowNames = tuple[str, ...]
_SHOWN_DIGITS = 8


class _Conditions(NamedTuple):
    """What must be the same for two runs' scores to share a column.

    Each but the first is worded as a heading shows it, and is empty where it does not apply.
    """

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
    def of(cls, db: Database, run: Run, report: Report) -> "_Conditions":
        source, tasks = report.provenance, report.tasks
        environment = run.plan.options.environment
        days = {"since": source.since, "until": source.until}
        timeout, memory = source.limits_in_words()
        return cls(
            benchmark=_with_its_part(report),
            window=" ".join(f"{word} {day}" for word, day in days.items() if day),
            coverage="" if report.complete else f"{tasks.attempted:,} of {tasks.total:,} tasks",
            judge="" if source.judge in (None, Judge.STANDARD) else f"{source.judge} judge",
            environment=f"environment {environment}" if environment else "",
            timeout=timeout,
            memory=memory,
            version=f"version {source.benchmark_sha256[:_SHOWN_DIGITS]}",
            subset="" if report.complete else f"subset {_digest_of_tasks(db, run)}",
        )


class _ColumnKey(NamedTuple):
    conditions: _Conditions
    metric: str


def tabulate(
    db: Database,
    runs: Iterable[Run],
    by: Sequence[str],
    metrics: Sequence[str],
    wanted_rows: Sequence[str] = (),
    *,
    picked_by_hand: bool = False,
) -> ScoreTable:
    """With no `metrics`, each run gives its first. With no `wanted_rows`, it has all."""
    if len(by) > _MOST_KEYS:
        raise InputError(f"Rows can be named by at most {_MOST_KEYS} labels, not {len(by)}.")
    by_id = {run.public_id: run for run in sorted(runs, key=lambda run: run.id)}
    reports = [report_of(db, run) for run in by_id.values()]
    by = list(by) or [_usual_key(reports, picked_by_hand)]

    # The same tasks share a column, under the last name that their file had.
    own = (one for one in reports if family(one.benchmark) == CUSTOM)
    names = {one.provenance.benchmark_sha256: one.benchmark for one in own}
    for report in reports:
        if family(report.benchmark) == CUSTOM:
            report.benchmark = names[report.provenance.benchmark_sha256]

    left_out: defaultdict[str, list[str]] = defaultdict(list)  # Runs' ids, by the reason.
    rivals: defaultdict[tuple[_RowNames, _ColumnKey], list[Report]] = defaultdict(list)
    all_rows: set[str] = set()
    for report in reports:
        if reason := _why_left_out(report, by, metrics):
            left_out[reason].append(report.id)
            continue
        row = tuple(_value_of(report, key) for key in by)
        all_rows.add(" ".join(row))
        if wanted_rows and " ".join(row) not in wanted_rows:
            continue
        conditions = _Conditions.of(db, by_id[report.id], report)
        for metric in _metrics_to_show(report, metrics):
            rivals[row, _ColumnKey(conditions, metric)].append(report)

    cells = {place: in_order(found)[-1] for place, found in rivals.items()}
    shown_ids = {report.id for report in cells.values()}
    placed = dict.fromkeys(report.id for found in rivals.values() for report in found)
    if superseded := [run for run in placed if run not in shown_ids]:
        left_out["a later step or a newer run has the same cell"] = superseded

    columns = _columns({column for _, column in cells})
    rows = sorted({row for row, _ in cells}, key=lambda names: list(map(_natural_order, names)))
    notes = [
        f"Left out {counted(len(ids), 'run')} ({first_few(ids)}): {reason}."
        for reason, ids in left_out.items()
    ]
    for key, column in columns.items():
        filled = {row: cells[row, key] for row in rows if (row, key) in cells}
        notes += _notes_on_column(column, list(filled.values()))
        notes += _figures_behind(column, filled)
    table_rows = [
        Row(names=list(row), scores=[_score(cells.get((row, key)), key.metric) for key in columns])
        for row in rows
    ]
    notes += _notes_on_steps(table_rows)
    if unknown := [shown(name) for name in wanted_rows if name not in all_rows]:
        notes.insert(0, f"There is no row {first_few(unknown)}.")
    return ScoreTable(
        by=by,
        columns=list(columns.values()),
        rows=table_rows,
        notes=notes,
        all_rows=sorted(all_rows, key=_natural_order),
    )


def _usual_key(reports: Sequence[Report], picked_by_hand: bool) -> str:
    """A run that was asked for by name must not be left out for want of a label."""
    completed = [report for report in reports if report.state is State.COMPLETED]
    enough = all if picked_by_hand else any
    used = (
        key for key in (MODEL_LABEL, "series") if enough(_value_of(one, key) for one in completed)
    )
    return next(used, "name")


def _value_of(report: Report, key: str) -> str:
    if key == "series":
        return report.series or ""
    if key == "name":
        return report.name or report.id
    return report.labels.get(key, "")


def _why_left_out(report: Report, by: Sequence[str], metrics: Sequence[str]) -> str | None:
    if report.state is not State.COMPLETED:
        return "not completed"
    for key in by:
        if not _value_of(report, key):
            return "not in a series" if key == "series" else f"no label {key}"
    if not _metrics_to_show(report, metrics):
        return f"no {' or '.join(metrics) or 'score'}"
    return None


def _metrics_to_show(report: Report, wanted: Sequence[str]) -> list[str]:
    scored = list(scores_of(report))
    return [name for name in scored if name in wanted] if wanted else scored[:1]


def _score(report: Report | None, metric: str) -> Score | None:
    if report is None:
        return None
    found = report.metrics[metric]
    return Score(value=found.value, ci95=found.ci95, run=report.id, step=report.labels.get("step"))


def _columns(keys: set[_ColumnKey]) -> dict[_ColumnKey, Column]:
    if len(keys) > _MOST_COLUMNS:
        raise InputError(
            f"The table would have {len(keys):,} columns, and may have {_MOST_COLUMNS}. "
            "Choose fewer runs, by benchmark, series or label."
        )
    words = _worded({key.conditions for key in keys})

    def order(key: _ColumnKey) -> list[object]:
        conditions = ", ".join(words[key.conditions])
        return list(map(_natural_order, (key.conditions.benchmark, conditions, key.metric)))

    return {
        key: Column(
            benchmark=key.conditions.benchmark, metric=key.metric, conditions=words[key.conditions]
        )
        for key in sorted(keys, key=order)
    }


def _natural_order(text: str) -> tuple[object, ...]:
    """900k comes before 1.2M, and llama-7b before llama-13b."""
    if (number := step_number(text)) is not None:
        return 0, number, text
    pieces = re.split("([0-9]+)", text.lower())
    return 1, [int(one) if place % 2 else one for place, one in enumerate(pieces)], text


def _notes_on_column(column: Column, reports: Sequence[Report]) -> Iterator[str]:
    """These may move a score a little, or may rightly differ from one model to the next."""
    sources = [report.provenance for report in reports]
    aspects = {
        "extraction": [one.extract for one in sources],
        "runtime": [one.runtime for one in sources],
        "temperature": [(one.generation or {}).get("temperature") for one in sources],
    }
    for aspect, values in aspects.items():
        known = sorted({str(value) for value in values if value is not None})
        if len(known) > 1:
            yield f"The runs of {column.heading} differ in {aspect}: {first_few(known)}."
    if any(one.packages != sources[0].packages for one in sources):
        yield f"The runs of {column.heading} differ in their packages."


def _figures_behind(column: Column, by_row: dict[_RowNames, Report]) -> Iterator[str]:
    """Where people publish something other than the cell: an official score, or two parts'."""
    metric = column.metric
    for row, report in by_row.items():
        has_two_parts = report.gap or report.slices.keys() == set(cruxeval.PARTS)
        parts = report.slices.items() if has_two_parts else ()
        said = [f"{name} {_with_official(part, metric)}" for name, part in parts]
        own, official = _own_and_official(report, metric)
        if not said and own != official:
            said.append(_with_official(report, metric))
        if report.gap and (gap := report.gap.metrics[metric]).value is not None and gap.ci95:
            said.append(f"gap {with_interval(gap.value, gap.ci95)}")
        if said:
            yield f"For {' '.join(row)}, {column.heading}: {', '.join(said)}."


def _with_official(scored: Report | Slice, metric: str) -> str:
    own, official = _own_and_official(scored, metric)
    return own if own == official else f"{own} (official {official})"


def _own_and_official(scored: Report | Slice, metric: str) -> tuple[str, str]:
    """As they are shown. With no official score, its own stands for both."""
    own = scored.metrics[metric].value or 0
    official = (scored.official or {}).get(metric, own)
    return f"{100 * own:.1f}", f"{100 * official:.1f}"


def _notes_on_steps(rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        steps = {
            step_number(one.step) or one.step: one.step for one in row.scores if one and one.step
        }
        if len(steps) > 1:
            yield (
                f"The scores of {' '.join(row.names)} are from different steps: "
                f"{first_few(list(steps.values()))}."
            )


def _worded(everything: Collection[_Conditions]) -> dict[_Conditions, list[str]]:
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
    whole, *aspects = report.benchmark.split(":")
    parts = (
        name
        for name, one in report.slices.items()
        if name != BASE_SLICE and one.tasks.total == report.tasks.total
    )
    part = max(parts, key=len, default=None)
    return f"{whole}:{part}" if part and set(aspects) <= set(part.split(":")) else report.benchmark


def _digest_of_tasks(db: Database, run: Run) -> str:
    names = ascii(sorted(task_names(db, run)))
    return hashlib.sha256(names.encode()).hexdigest()[:_SHOWN_DIGITS]
