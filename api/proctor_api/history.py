"""The routes of comparisons, the score table, series and webhooks."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field

from proctor.model.comparison import Comparison, Series
from proctor.model.options import RunOptions
from proctor.model.score_table import ScoreTable
from proctor_api.guard import TheWorkspace
from proctor_api.requests import WAYS_TO_NAME_A_RUN, KnownQueryOnly, SmallBodyRoute
from proctor_api.responses import problems, reply

router = APIRouter(
    prefix="/v1",
    tags=["history"],
    responses=problems(401, 403, 404, 422, 503),
    route_class=SmallBodyRoute,
)
TextFormat = Literal["csv", "markdown", "latex"]


class SeriesSizes(BaseModel):
    series: dict[str, int] = Field(description="How many runs each has.")


class Pin(BaseModel):
    pinned: str | None = Field(description=f"{WAYS_TO_NAME_A_RUN} Null takes the pin away.")


class WebhookInfo(BaseModel):
    id: str
    url: str
    secret: str | None = Field(None, description="Shown once, when the webhook is made.")


@router.get(
    "/compare", response_model=Comparison, responses=problems(409), dependencies=[KnownQueryOnly]
)
def compare_runs(
    workspace: TheWorkspace,
    base: Annotated[str, Query(description=WAYS_TO_NAME_A_RUN)],
    new: Annotated[str, Query(description=WAYS_TO_NAME_A_RUN)],
    task: Annotated[str | None, Query(description="Also show this task's samples.")] = None,
) -> Response:
    """For each metric the difference, its interval and a p-value, paired by task."""
    return reply(workspace.compare(base, new, task=task))


@router.get(
    "/table", response_model=ScoreTable, responses=problems(409), dependencies=[KnownQueryOnly]
)
def read_table(
    workspace: TheWorkspace,
    run: Annotated[list[str] | None, Query(description="Only these runs.")] = None,
    by: Annotated[
        list[str] | None, Query(description="What names the rows: a label, `series` or `name`.")
    ] = None,
    series: Annotated[list[str] | None, Query(description="Only these series.")] = None,
    label: Annotated[list[str] | None, Query(description="KEY=VALUE; all must match.")] = None,
    benchmark: Annotated[list[str] | None, Query(description="Only these benchmarks.")] = None,
    metric: Annotated[list[str] | None, Query(description="Default: each run's first.")] = None,
    row: Annotated[list[str] | None, Query(description="Only the rows of these names.")] = None,
    file_format: Annotated[Literal["json", TextFormat], Query(alias="format")] = "json",
) -> Response:
    """Scores of models by benchmarks. Only scores that can be compared share a column."""
    table = workspace.table(
        run or (),
        by=by or (),
        series=series or (),
        labels=RunOptions.parse({"labels": label}).labels,
        benchmarks=benchmark or (),
        metrics=metric or (),
        rows=row or (),
    )
    return reply(table) if file_format == "json" else as_file(table, file_format)


def as_file(table: ScoreTable, file_format: TextFormat) -> Response:
    write, suffix, media_type = {
        "csv": (table.to_csv, "csv", "text/csv"),
        "markdown": (table.to_markdown, "md", "text/markdown"),
        "latex": (table.to_latex, "tex", "text/x-tex"),
    }[file_format]
    headers = {"Content-Disposition": f'attachment; filename="scores.{suffix}"'}
    return Response(write().encode("utf-8", "backslashreplace"), 200, headers, media_type)


@router.get("/series", response_model=SeriesSizes)
def list_series(workspace: TheWorkspace) -> Response:
    """The team's series."""
    return reply(SeriesSizes(series=workspace.all_series()))


@router.get("/series/{series_name:path}", response_model=Series)
def read_series(workspace: TheWorkspace, series_name: str) -> Response:
    """A series' runs, in order."""
    return reply(workspace.series(series_name))


@router.put("/series/{series_name:path}", response_model=Series, responses=problems(409, 413))
def pin_baseline(workspace: TheWorkspace, series_name: str, pin: Pin) -> Response:
    """Make a run the series' baseline, or take the pin away."""
    return reply(workspace.pin(series_name, pin.pinned))


@router.get("/webhooks")
def list_webhooks(workspace: TheWorkspace) -> list[WebhookInfo]:
    """The team's webhooks."""
    return [WebhookInfo(id=one.id, url=one.url) for one in workspace.webhooks()]


@router.post("/webhooks", status_code=201, responses=problems(413))
def add_webhook(
    workspace: TheWorkspace, url: Annotated[str, Body(embed=True, max_length=2000)]
) -> WebhookInfo:
    """Be told at `url` when a run of the team ends, or one of its series regresses."""
    made = workspace.add_webhook(url)
    return WebhookInfo(id=made.id, url=made.url, secret=made.secret)


@router.delete("/webhooks/{webhook_id}", status_code=204)
def remove_webhook(workspace: TheWorkspace, webhook_id: str) -> None:
    """Its undelivered messages go with it."""
    workspace.remove_webhook(webhook_id)
