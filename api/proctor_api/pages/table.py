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
    workspace: TheWorkspace,
    run: Repeated = None,
    by: Repeated = None,
    series: Repeated = None,
    label: Repeated = None,
    benchmark: Repeated = None,
    metric: Repeated = None,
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
    form: dict[str, Any] = {"asked": asked, "all_series": list(workspace.all_series())}
    try:
        table = workspace.table(
            asked["run"],
            by=asked["by"],
            series=asked["series"],
            labels=RunOptions.parse({"labels": asked["label"]}).labels,
            benchmarks=asked["benchmark"],
            metrics=asked["metric"],
        )
    except InputError as error:  # Shown under the form, where it can be put right.
        return page("table", status_of(error), table=None, faults=error.problems, **form)
    if file_format:
        return as_file(table, file_format)
    return page("table", table=table, query=urlencode(asked, doseq=True), **form)


def _filled(values: list[str] | None) -> list[str]:
    """A form also sends the fields that were left empty."""
    return [value for value in values or () if value]


def _split_at_commas(values: list[str] | None) -> list[str]:
    return _filled([word.strip() for value in values or () for word in value.split(",")])
