"""The dashboard's table of models by benchmarks."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from proctor.errors import InputError
from proctor.model.options import RunOptions
from proctor_api.guard import TheWorkspace
from proctor_api.history import TextFormat, as_file
from proctor_api.pages.render import page
from proctor_api.responses import status_of

router = APIRouter()

_PATH = "/ui/table"
Repeated = Annotated[list[str] | None, Query()]


@router.get("/table")
async def short_address(request: Request) -> Response:
    return RedirectResponse(f"{_PATH}?{request.url.query}".removesuffix("?"))


@router.get(_PATH)
def table_page(
    request: Request,
    workspace: TheWorkspace,
    run: Repeated = None,
    by: Repeated = None,
    series: Repeated = None,
    label: Repeated = None,
    benchmark: Repeated = None,
    metric: Repeated = None,
    row: Repeated = None,
    rows_of: str | None = None,
    file_format: Annotated[TextFormat | None, Query(alias="format")] = None,
) -> Response:
    asked = {
        "run": _filled(run),
        "by": _split_at_commas(by),
        "series": _filled(series),
        "label": _filled(label),
        "benchmark": _split_at_commas(benchmark),
        "metric": _split_at_commas(metric),
    }
    # The form's ticks are of the rows that it showed, which other keys or series do not have.
    naming = urlencode({name: asked[name] for name in ("by", "series")}, True, errors="replace")
    asked["row"] = _filled(row) if rows_of in (None, naming) else []
    form: dict[str, Any] = {"asked": asked, "naming": naming, "all_series": workspace.all_series()}
    try:
        table = workspace.table(
            asked["run"],
            by=asked["by"],
            series=asked["series"],
            labels=RunOptions.parse({"labels": asked["label"]}).labels,
            benchmarks=asked["benchmark"],
            metrics=asked["metric"],
            rows=asked["row"],
        )
    except InputError as error:  # Shown under the form, where it can be put right.
        return page(request, "table", status_of(error), table=None, faults=error.problems, **form)
    if file_format:
        return as_file(table, file_format)
    return page(request, "table", table=table, **form)


def _filled(values: list[str] | None) -> list[str]:
    """A form also sends the fields that were left empty."""
    return [value for value in values or () if value]


def _split_at_commas(values: list[str] | None) -> list[str]:
    return _filled([word.strip() for value in values or () for word in value.split(",")])
