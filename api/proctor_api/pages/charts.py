"""The geometry of a line chart with an interval around the line."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WIDTH, HEIGHT = 480, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 24, 12, 28
_LABEL_WIDTH = 64


class Point(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    marks: tuple[str, ...] = ()  # Such as `regressed`. The template draws each in its own way.
    link: str = ""
    position: float | None = None  # Along the axis, in any unit.


class Chart(NamedTuple):
    dots: list[tuple[float, float, Point]]
    band: str
    levels: list[tuple[float, str]]
    labels: list[tuple[float, str]]


def line_chart(points: Sequence[Point]) -> Chart:
    least, most = min(one.low for one in points), max(one.high for one in points)
    unit = next(unit for unit in (0.01, 0.02, 0.05, 0.1, 0.25) if most - least <= 4 * unit)
    bottom = math.floor(least / unit)
    top = max(bottom + 1, math.ceil(most / unit - 1e-9))

    def y(value: float) -> float:
        share = (value / unit - bottom) / (top - bottom)
        return round(HEIGHT - _BOTTOM - share * (HEIGHT - _TOP - _BOTTOM), 1)

    xs = [round(_LEFT + 8 + share * (WIDTH - _LEFT - _RIGHT - 8), 1) for share in _shares(points)]
    placed = list(zip(xs, points, strict=True))
    outline = [(x, y(one.high)) for x, one in placed] + [(x, y(one.low)) for x, one in placed[::-1]]
    return Chart(
        dots=[(x, y(one.value), one) for x, one in placed],
        band=" ".join(f"{x},{height}" for x, height in outline),
        levels=[(y(n * unit), f"{n * unit:.0%}") for n in range(bottom, top + 1)],
        labels=list(_labels_that_fit(placed)),
    )


def _shares(points: Sequence[Point]) -> list[float]:
    """Of the axis. The points are evenly spaced unless each has a position."""
    positions = [one.position for one in points if one.position is not None]
    if len(positions) < len(points) or not 0 < max(positions) - min(positions) < math.inf:
        positions = list(range(len(points)))
    first, width = min(positions), max(positions) - min(positions)
    return [(one - first) / width if width else 0.5 for one in positions]


def _labels_that_fit(placed: list[tuple[float, Point]]) -> Iterator[tuple[float, str]]:
    last = -math.inf
    for x, point in placed:
        if x - last >= _LABEL_WIDTH:
            yield x, point.label[:10]
            last = x
