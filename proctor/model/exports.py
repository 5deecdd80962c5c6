"""Reports and results as tables: CSV that is safe in a spreadsheet, Markdown and LaTeX."""

import csv
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from proctor.model.decision import HIDDEN_LABELS
from proctor.model.report import Report, Slice
from proctor.model.run import GATE_LABEL
from proctor.sizes import batches

CAPTION = "Scores are percentages, with their 95% intervals."
_OF_NIGHTLY = (GATE_LABEL, *HIDDEN_LABELS)
# A CSV file's columns are those of its first rows: this many, or as many as have this much text.
_FIRST_ROWS, _FIRST_CHARS = 1000, 4 << 20
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"} | {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}
# What pdfLaTeX can set with no package. Any other character would end its run with an error.
_BEYOND_PDFLATEX = re.compile("([^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ×÷°±µ·§–—‘’“”…]+)")  # noqa: RUF001


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    text = value if isinstance(value, str) else json.dumps(value)
    text = text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\0")
    # A spreadsheet would run these as formulas.
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula else text


def csv_lines(table: Iterable[Iterable[object]]) -> Iterator[str]:
    yield "\ufeff"  # Without it Excel misreads UTF-8.
    for row in table:
        line = io.StringIO()
        # Quoted, or a spreadsheet that splits at semicolons would start a cell in mid-text.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, row))
        yield line.getvalue()


def row_lines(rows: Iterable[dict[str, Any]], *, as_csv: bool) -> Iterator[str]:
    return csv_lines(_results_table(rows)) if as_csv else (json.dumps(row) + "\n" for row in rows)


def _results_table(rows: Iterable[dict[str, Any]]) -> Iterator[Sequence[object]]:
    """A field that first turns up late goes, as JSON, in the last column."""
    rest = iter(rows)
    start = itertools.islice(rest, _FIRST_ROWS)
    first = next(batches(start, lambda row: len(json.dumps(row)), _FIRST_CHARS), [])
    columns = dict.fromkeys([*(name for row in first for name in row), "graded_code"])
    yield [*columns, "other_fields"]
    for row in itertools.chain(first, rest):
        others = {name: value for name, value in row.items() if name not in columns}
        yield [*map(row.get, columns), others or None]


def report_table(report: Report) -> Iterator[Sequence[object]]:
    figures = ("value", "ci95_low", "ci95_high", "tasks", "samples")
    yield ("run", "name", "benchmark", "slice", "metric", *figures)
    parts: list[tuple[str, Report | Slice]] = [("all", report), *report.slices.items()]
    for name, part in parts:
        for metric, score in part.metrics.items():
            values = (
                score.value,
                *(score.ci95 or (None, None)),
                part.tasks.attempted,
                part.samples.total,
            )
            yield (report.id, report.name, report.benchmark, name, metric, *values)


def with_interval(value: float, ci95: tuple[float, float]) -> str:
    """In percent."""
    low, high = ci95
    return f"{100 * value:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def runs_table(reports: Sequence[Report], *, for_reading: bool) -> list[list[object]]:
    """A row for each run and a column for each label and metric, as in a paper."""
    labels = list(
        dict.fromkeys(name for one in reports for name in one.labels if name not in _OF_NIGHTLY)
    )
    metrics = list(dict.fromkeys(name for one in reports for name in one.metrics))
    judges = {one.provenance.judge for one in reports} - {None}

    def score(report: Report, name: str) -> object:
        metric = report.metrics.get(name)
        if metric is None or metric.value is None or metric.ci95 is None:
            return None
        return with_interval(metric.value, metric.ci95) if for_reading else metric.value

    rows: list[list[object]] = [["run", "benchmark", "tasks", *labels, *metrics]]
    for one in reports:
        tasks = f"{one.tasks.attempted} of {one.tasks.total}"
        scores = (score(one, name) for name in metrics)
        name, benchmark = one.title if for_reading else one.name or one.id, one.benchmark
        if for_reading and len(judges) > 1 and one.provenance.judge:
            benchmark += f", {one.provenance.judge} judge"
        rows.append([name, benchmark, tasks, *map(one.labels.get, labels), *scores])
    return rows


def _words(value: object) -> str:
    return "" if value is None else " ".join(str(value).split())


def markdown_text(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~#!$])", r"\\\1", _words(value))


def markdown_lines(table: Sequence[Sequence[object]], notes: Sequence[str] = ()) -> Iterator[str]:
    for number, row in enumerate(table):
        yield f"| {' | '.join(map(markdown_text, row))} |\n"
        if number == 0:
            yield "|" + "---|" * len(row) + "\n"
    yield from (f"\n{markdown_text(note)}\n" for note in notes)


def _visible(text: str) -> str:
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)


def _latex_text(value: object) -> str:
    """XeLaTeX and LuaLaTeX get every script as it is, and pdfLaTeX gets its code points."""
    pieces = []
    for place, piece in enumerate(_BEYOND_PDFLATEX.split(_visible(_words(value)))):
        if place % 2:
            points = "".join(f"{{[}}U+{ord(mark):04X}]" for mark in piece)
            pieces.append(f"\\ifdefined\\Umathchar{{}}{piece}\\else{{}}{points}\\fi{{}}")
        else:
            pieces.append("".join(_LATEX.get(mark, mark) for mark in piece))
    return re.sub("-(?=-)", "-{}", "".join(pieces))  # Two would make a dash.


def latex_lines(table: Sequence[Sequence[object]], notes: Sequence[str] = ()) -> Iterator[str]:
    """The first note is set under the table. The others are comments, for the author."""
    columns = len(table[0])
    yield f"\\begin{{tabular}}{{{'l' * columns}}}\n\\hline\n"
    for number, row in enumerate(table):
        yield " & ".join(map(_latex_text, row)) + " \\\\\n" + "\\hline\n" * (number == 0)
    yield "\\hline\n"
    for note in notes[:1]:
        yield f"\\multicolumn{{{columns}}}{{l}}{{\\footnotesize {_latex_text(note)}}} \\\\\n"
    yield "\\end{tabular}\n"
    yield from (f"% {_visible(_words(note))}\n" for note in notes[1:])
