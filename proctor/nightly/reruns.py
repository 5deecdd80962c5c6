"""What the last summary adds to tonight's, so that bad news does not come to look like success.

A scheduler reruns a job that failed, and the rerun finds no new file. A job that loses its store
finds no baseline, night after night.
"""

import json
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from proctor.nightly.config import ONE_NIGHT
from proctor.nightly.night import NOT_COMPARED, Line

_BAD_NEWS = ("regressed", "incomplete", "inconclusive")
_NO_NEWS = ("no new file", "still being written")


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
