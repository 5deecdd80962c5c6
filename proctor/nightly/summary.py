"""A night's summary, as Markdown, JSON and JUnit XML."""

import json
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from proctor.benchmarks.fetch import save
from proctor.model.exports import markdown_lines, markdown_text
from proctor.nightly.night import Line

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


def headline(lines: list[Line]) -> str:
    counts = Counter(line.outcome for line in lines)
    return ", ".join(f"{count} {outcome}" for outcome, count in counts.items())


def table(lines: list[Line]) -> list[list[str]]:
    rows = [
        ["Series", "Outcome", "Score", "Change (95% interval)", "Adjusted p", "Run", "Baseline"]
    ]
    for line in lines:
        score = "" if line.score is None else f"{line.metric} {line.score:.1%}"
        p = "" if line.adjusted_p is None else f"{line.adjusted_p:.2g}"
        rows.append(
            [
                line.series,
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
    return [f"{line.series}: {note}" for line in lines for note in line.notes]


def write(lines: list[Line], folder: Path) -> None:
    markdown = [f"# Nightly: {headline(lines)}\n\n", *markdown_lines(table(lines)), "\n"]
    markdown += [f"- {markdown_text(note)}\n" for note in notes(lines)]
    texts = {
        "summary.md": "".join(markdown),
        "summary.json": json.dumps([line.model_dump() for line in lines], indent=2) + "\n",
        "junit.xml": _NOT_XML.sub("\ufffd", _junit(lines)),
    }
    for name, text in texts.items():
        save(text.encode("utf-8", "replace"), folder / name)


def _junit(lines: list[Line]) -> str:
    kinds = Counter(_JUNIT.get(line.outcome) for line in lines)
    totals = {"failures": kinds["failure"], "errors": kinds["error"], "skipped": kinds["skipped"]}
    attributes = {name: str(count) for name, count in (totals | {"tests": len(lines)}).items()}
    suite = ElementTree.Element("testsuite", attributes, name="proctor nightly")
    for line in lines:
        name = Path(line.file).name if line.file else line.series
        case = ElementTree.SubElement(suite, "testcase", classname=line.series, name=name)
        if kind := _JUNIT.get(line.outcome):
            message = f"{line.outcome} {_change(line)}".strip()
            ElementTree.SubElement(case, kind, message=message).text = "\n".join(line.notes)
    return ElementTree.tostring(suite, encoding="unicode") + "\n"
