"""From a template to a page in which users' text can only be text."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Any

from fastapi import Request, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from proctor.history.gates import awaits_gate, gate_of, main_metric
from proctor.model.comparison import bare_step
from proctor.model.decision import HIDDEN_LABELS
from proctor_api.pages.highlighting import listing
from proctor_api.pages.paging import Here, link

STATIC_FOLDER = Path(__file__).parent / "static"

# The dashboard's only script. The policy below names its digest, so no other script can run.
_LIVE = (STATIC_FOLDER / "live.js").read_text()
_LIVE_DIGEST = base64.b64encode(hashlib.sha256(_LIVE.encode()).digest()).decode()

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src data:; "
    f"script-src 'sha256-{_LIVE_DIGEST}'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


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
    p_value=lambda value: f"{value:.2g}",
    duration=_duration,
    bare_step=bare_step,
    count=lambda value: f"{value:,}",
    by_backticks=re.compile(r"`(proctor [^`]++|--[^`]++)`").split,
)
_templates.globals.update(
    link=link,
    listing=listing,
    live_script=_LIVE,
    awaits_gate=awaits_gate,
    gate_of=gate_of,
    main_metric=main_metric,
    hidden_labels=HIDDEN_LABELS,
)


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    caller = getattr(request.state, "caller", None)  # A public page has none.
    known = {"here": Here(request), "team": caller and caller.team_name, "live": False}
    html = _templates.get_template(f"{template}.html").render(known | values)
    return Response(html.encode("utf-8", "replace"), status, _HEADERS, "text/html; charset=utf-8")
