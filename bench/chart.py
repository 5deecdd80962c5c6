"""A bar chart, as SVG."""

from collections.abc import Mapping
from html import escape

_LABELS, _BARS, _ROW, _TOP = 290, 380, 30, 44


def bar_chart(title: str, values: Mapping[str, float]) -> str:
    width, height = _LABELS + _BARS + 70, _TOP + _ROW * len(values) + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="14" fill="#1f2328">',
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="16" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, value) in enumerate(sorted(values.items(), key=lambda pair: -pair[1])):
        y, length = _TOP + row * _ROW, max(2, round(_BARS * value / max(values.values())))
        colour = "#2563eb" if label.startswith("proctor") else "#9ca3af"
        lines += [
            f'<text x="{_LABELS - 10}" y="{y + 16}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{_LABELS}" y="{y}" width="{length}" height="22" fill="{colour}"/>',
            f'<text x="{_LABELS + length + 8}" y="{y + 16}">{value:,.0f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
