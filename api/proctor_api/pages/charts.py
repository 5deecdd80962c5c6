"""The geometry of a line chart with an interval around the line.

Places are percentages of the plot, so that a narrow screen shrinks neither its text nor its dots.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

LONGEST_LABEL = 8
_MARGIN = 4
_CHARACTER = 3.2  # Its width, on a phone.


class Point(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    marks: tuple[str, ...] = ()  # Such as `regressed`. The template draws each in its own way.
    link: str = ""
    position: float | None = None  # Along the axis, in any unit.


class Dot(NamedTuple):
    x: float
    y: float
    point: Point
    # The strip that is nearer to it than to any other dot. A tap anywhere there is meant for it.
    left: float
    width: float


class Chart(NamedTuple):
    dots: list[Dot]
    band: str
    levels: list[tuple[float, str]]
    labels: list[tuple[float, str]]


def line_chart(points: Sequence[Point]) -> Chart:
    least, most = min(one.low for one in points), max(one.high for one in points)
    unit = next(unit for unit in (0.01, 0.02, 0.05, 0.1, 0.25) if most - least <= 4 * unit)
    bottom = math.floor(least / unit)
    top = max(bottom + 1, math.ceil(most / unit - 1e-9))

    def y(value: float) -> float:
        return round(100 - 100 * (value / unit - bottom) / (top - bottom), 2)

    xs = [round(_MARGIN + share * (100 - 2 * _MARGIN), 2) for share in _shares(points)]
    placed = list(zip(xs, points, strict=True))
    outline = [(x, y(one.high)) for x, one in placed] + [(x, y(one.low)) for x, one in placed[::-1]]
    edges = [-_MARGIN, *((left + right) / 2 for left, right in pairwise(xs)), 100 + _MARGIN]
    return Chart(
        dots=[
            Dot(x, y(one.value), one, round(left, 2), round(right - left, 2))
            for (x, one), (left, right) in zip(placed, pairwise(edges), strict=True)
        ],
        band=" ".join(f"{x},{height}" for x, height in outline),
        levels=[(y(n * unit), f"{n * unit:.0%}") for n in range(bottom, top + 1)],
        labels=_labels_that_fit([(x, _short(one.label)) for x, one in placed]),
    )


def _shares(points: Sequence[Point]) -> list[float]:
    """Of the axis. The points are evenly spaced unless each has a position."""
    positions = [one.position for one in points if one.position is not None]
    if len(positions) < len(points) or not 0 < max(positions) - min(positions) < math.inf:
        positions = list(range(len(points)))
    first, width = min(positions), max(positions) - min(positions)
    return [(one - first) / width if width else 0.5 for one in positions]


def _short(label: str) -> str:
    """Steps' names mostly differ at their ends."""
    return label if len(label) <= LONGEST_LABEL else f"…{label[1 - LONGEST_LABEL :]}"


def _labels_that_fit(labels: list[tuple[float, str]]) -> list[tuple[float, str]]:
    """The latest step is the one that people look for, so it always has its label."""
    kept: list[tuple[float, str]] = []
    for x, text in [labels[-1], *labels[:-1]]:
        if all(abs(x - at) >= _CHARACTER * (len(text + other) / 2 + 1) for at, other in kept):
            kept.append((x, text))
    return sorted(kept)
