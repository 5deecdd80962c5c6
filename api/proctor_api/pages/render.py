"""From a template to a page in which users' text can only be text."""

import base64
import hashlib
import re
from typing import Any

from fastapi import Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from proctor.model.decision import HIDDEN_LABELS
from proctor_api.pages.highlighting import listing
from proctor_api.pages.paging import link

# The dashboard's only script. It reloads a page that is still changing, unless someone is typing,
# selecting or leaving. The policy below names its digest, so no other script can run.
_RELOAD = """
const timer = setInterval(() => {
  if (!document.querySelector("input:focus") && !String(getSelection())) location.reload();
}, 2000);
addEventListener("beforeunload", () => clearInterval(timer));
"""
_RELOAD_DIGEST = base64.b64encode(hashlib.sha256(_RELOAD.encode()).digest()).decode()

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; "
    f"script-src 'sha256-{_RELOAD_DIGEST}'; "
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
)
_templates.globals.update(
    link=link,
    listing=listing,
    reload_script=_RELOAD,
    hidden_labels=HIDDEN_LABELS,
)


def page(template: str, status: int = 200, **values: Any) -> Response:
    html = _templates.get_template(f"{template}.html").render(**values)
    return Response(html.encode("utf-8", "replace"), status, _HEADERS, "text/html; charset=utf-8")
