"""From a template to a page in which users' text can only be text."""

import re
from typing import Any

from fastapi import Response
from jinja2 import Environment, PackageLoader, StrictUndefined

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_templates = Environment(
    loader=PackageLoader("proctor_api.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    percent=lambda value: "-" if value is None else f"{value:.1%}",
    points=lambda value: f"{100 * value:+.1f}",
    count=lambda value: f"{value:,}",
    by_backticks=re.compile(r"`(proctor [^`]++|--[^`]++)`").split,
    # Jinja's own `urlencode` fails on a lone surrogate.
    encodable=lambda text: text.encode("utf-8", "replace").decode(),
)


def page(template: str, status: int = 200, **values: Any) -> Response:
    html = _templates.get_template(f"{template}.html").render(**values)
    return Response(html.encode("utf-8", "replace"), status, _HEADERS, "text/html; charset=utf-8")
