"""The route of the table of models by benchmarks."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from proctor.model.options import RunOptions
from proctor.model.score_table import ScoreTable
from proctor_api.guard import TheWorkspace
from proctor_api.requests import KnownQueryOnly
from proctor_api.responses import problems, reply

router = APIRouter(tags=["history"], responses=problems(401, 403, 404, 409, 422, 503))

TextFormat = Literal["csv", "markdown", "latex"]


@router.get("/v1/table", response_model=ScoreTable, dependencies=[KnownQueryOnly])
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
