"""A night's summary, as Markdown, JSON and JUnit XML.

The last summary adds to tonight's, so that bad news does not come to look like success. A scheduler
reruns a job that failed, and the rerun finds no new file. A job that loses its store finds no
baseline, night after night.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

from pydantic import TypeAdapter

from proctor import disks
from proctor.model.exports import markdown_lines, markdown_text
from proctor.nightly.config import ONE_NIGHT
from proctor.nightly.night import NOT_COMPARED, Line

_JUNIT = {
    "regressed": "failure",
    "incomplete": "error",
    "inconclusive": "error",
    "bad input": "error",
    "not graded": "error",
    "no baseline": "skipped",
    "no new file": "skipped",
    "still being written": "skipped",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_BAD_NEWS = ("regressed", "incomplete", "inconclusive")
_NO_NEWS = ("no new file", "still being written")


def headline(lines: list[Line]) -> str:
    counts = Counter(line.outcome for line in lines)
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.items())


def _named(lines: list[Line]) -> Iterator[tuple[Line, str]]:
    """By its series, and by its benchmark where the series has several."""
    pairs = {(line.series, line.benchmark) for line in lines if line.benchmark}
    benchmarks = Counter(series for series, _ in pairs)
    for line in lines:
        needs_both = line.benchmark and benchmarks[line.series] > 1
        yield line, f"{line.series} ({line.benchmark})" if needs_both else line.series


def table(lines: list[Line]) -> list[list[str]]:
    rows = [
        ["Series", "Outcome", "Score", "Change (95% interval)", "Adjusted p", "Run", "Baseline"]
    ]
    for line, name in _named(lines):
        score = "" if line.score is None else f"{line.metric} {line.score:.1%}"
        p = "" if line.adjusted_p is None else f"{line.adjusted_p:.2g}"
        rows.append(
            [
                name,
                line.outcome,
                score,
                _change(line),
                p,
                line.run or "",
                line.baseline or "",
            ]
        )
    return rows


def _change(line: Line) -> str:
    if line.change is None:
        return ""
    points = (100 * value for value in (line.change.difference, *line.change.ci95))
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*points)


def notes(lines: list[Line]) -> list[str]:
    return [f"{name}: {note}" for line, name in _named(lines) for note in line.notes]


def write(lines: list[Line], folder: Path) -> None:
    markdown = [f"# Nightly: {headline(lines)}\n\n", *markdown_lines(table(lines)), "\n"]
    markdown += [f"- {markdown_text(note)}\n" for note in notes(lines)]
    texts = {
        "summary.md": "".join(markdown),
        "summary.json": json.dumps([line.model_dump() for line in lines], indent=2) + "\n",
        "junit.xml": _NOT_XML.sub("\ufffd", _junit(lines)),
    }
    for name, text in texts.items():
        with disks.writing(folder / name) as file:
            file.write(text.encode("utf-8", "replace"))


def _junit(lines: list[Line]) -> str:
    kinds = Counter(_JUNIT.get(line.outcome) for line in lines)
    totals = {"failures": kinds["failure"], "errors": kinds["error"], "skipped": kinds["skipped"]}
    attributes = {name: str(count) for name, count in (totals | {"tests": len(lines)}).items()}
    suite = ElementTree.Element("testsuite", attributes, name="proctor nightly")
    for line, group in _named(lines):
        name = Path(line.file).name if line.file else line.series
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name)
        if kind := _JUNIT.get(line.outcome):
            message = f"{line.outcome} {_change(line)}".strip()
            ElementTree.SubElement(case, kind, message=message).text = "\n".join(line.notes)
    return ElementTree.tostring(suite, encoding="unicode") + "\n"


def with_earlier_news(lines: list[Line], summary: Path) -> list[Line]:
    """An entry's earlier bad lines stand. If it has graded a file since, they become notes."""
    reported = {line.run for line in lines}
    last = [line for line in _lines_of(summary) if line.setup and line.run not in reported]
    _mark_those_never_compared(lines, last)
    earlier = [line for line in last if line.outcome in _BAD_NEWS and _is_of_tonight(line)]
    kept = []
    for old in earlier:
        if news := [one for one in _of_its_entry(old, lines) if one.outcome not in _NO_NEWS]:
            news[0].notes.append(f"Earlier tonight, run {old.run} was reported as {old.outcome}.")
        else:
            kept.append(old)
    return kept + lines


def _mark_those_never_compared(lines: list[Line], last: list[Line]) -> None:
    for line in lines:
        had_none = any(one.outcome in NOT_COMPARED for one in _of_its_entry(line, last))
        compared = any(one.baseline for one in _of_its_entry(line, [*lines, *last]))
        if line.outcome == "no baseline" and had_none and not compared:
            line.outcome = "inconclusive"
            line.notes.append(
                "It has no baseline, as in the last summary. The store must outlast the job: "
                "keep PROCTOR_HOME, or set PROCTOR_URL."
            )


def _of_its_entry(line: Line, lines: list[Line]) -> list[Line]:
    return [one for one in lines if (one.series, one.setup) == (line.series, line.setup)]


def _is_of_tonight(line: Line) -> bool:
    return line.reported_at > (datetime.now(UTC) - ONE_NIGHT).isoformat()


def _lines_of(summary: Path) -> list[Line]:
    try:
        return TypeAdapter(list[Line]).validate_python(json.loads(summary.read_bytes()))
    except (OSError, ValueError):  # There is none yet, or it is not a summary of ours.
        return []
