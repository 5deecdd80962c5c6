"""The routes of runs."""

import math
import time
from collections.abc import AsyncIterator, Iterator
from typing import Annotated, Any, Literal

import anyio
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from proctor.model import Status, exports
from proctor.model.options import RunOptions
from proctor.model.report import Report
from proctor.model.run import ROWS_HEADER
from proctor.sizes import batches
from proctor_api.guard import TheWorkspace
from proctor_api.requests import RUNS_PATH, KnownQueryOnly, RunName, SmallBodyRoute, while_connected
from proctor_api.responses import Download, problems, reply
from proctor_api.schemas import (
    ResultRow,
    RunPage,
    RunRequest,
    inline,
    upload_documentation,
)
from proctor_api.uploads import IdempotencyKey, take_in
from proctor_api.watching import Watcher

router = APIRouter(
    prefix=RUNS_PATH,
    tags=["runs"],
    responses=problems(401, 403, 422, 503),
    route_class=SmallBodyRoute,
)

_BLOCK_CHARS, _SECONDS_BETWEEN_EVENTS = 128 << 10, 0.25
_EXAMPLE = {
    "benchmark": "humaneval",
    "k": [1],
    "samples": [
        {"task_id": "HumanEval/23", "completion": "    return len(string)\n"},
        {"task_id": "HumanEval/53", "completion": "    return x - y\n"},
    ],
}


Format = Annotated[Literal["json", "csv"], Query(alias="format")]


@router.post(
    "",
    status_code=202,
    response_model=Report,
    responses=problems(400, 409, 413, 429),
    openapi_extra=upload_documentation(RunRequest, _EXAMPLE),
)
async def submit(
    request: Request,
    workspace: TheWorkspace,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Start a run.

    Send JSON; or a file, gzipped or not, as the raw body or as a form, with the options in the
    query. The run is stored before the reply leaves. Bad input leaves nothing behind.
    """
    report = await take_in(request, workspace, idempotency_key)
    return reply(report, 202, {"Location": f"{router.prefix}/{report.id}"})


@router.get("", response_model=RunPage, dependencies=[KnownQueryOnly])
def list_runs(
    workspace: TheWorkspace,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    cursor: Annotated[int | None, Query(ge=0, lt=2**53, description="A page's `next`.")] = None,
    series: str | None = None,
    benchmark: str | None = None,
    label: Annotated[list[str] | None, Query(description="KEY=VALUE; all must match.")] = None,
) -> Response:
    """The team's runs, newest first."""
    labels = RunOptions.parse({"labels": label}).labels
    page = workspace.page_of_runs(limit, cursor, series=series, benchmark=benchmark, labels=labels)
    return reply(RunPage(runs=page.runs, next=None if page.next is None else str(page.next)))


@router.get("/{run_id}", response_model=Report, responses=problems(404, 409))
async def read_run(
    request: Request,
    workspace: TheWorkspace,
    run_id: RunName,
    wait: Annotated[
        float, Query(ge=0, le=3600, description="Wait up to this many seconds for the run to end.")
    ] = 0,
    file_format: Format = "json",
) -> Response:
    """A run's report."""
    report = await run_in_threadpool(workspace.report, run_id)
    if wait and not report.state.ended:
        watcher: Watcher = request.app.state.watcher
        with while_connected(request), watcher.watching(workspace, report) as watch:
            with anyio.move_on_after(wait):
                await watch.over.wait()
            report = await watch.report()
    if file_format == "csv":
        return csv_file(exports.csv_lines(exports.report_table(report)), f"{report.id}-report")
    return reply(report)


@router.get(
    "/{run_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}, **problems(404, 409)},
)
async def events(request: Request, workspace: TheWorkspace, run_id: RunName) -> StreamingResponse:
    """Server-sent events, each with the report as its data: `progress`, and at last `end`."""
    first = await run_in_threadpool(workspace.report, run_id)
    watcher: Watcher = request.app.state.watcher

    async def stream() -> AsyncIterator[str]:
        last_seen, last_sent = None, -math.inf
        with watcher.watching(workspace, first) as watch:
            while True:
                is_last = watch.over.is_set()
                # Repeated now and then, so that a proxy does not take the line for dead.
                if is_last or watch.progress != last_seen or time.monotonic() - last_sent > 15:
                    last_seen, last_sent = watch.progress, time.monotonic()
                    report = await watch.report()
                    name = "end" if report.state.ended else "progress"
                    yield f"event: {name}\ndata: {report.to_json()}\n\n"
                    if is_last or report.state.ended:
                        return
                with anyio.move_on_after(_SECONDS_BETWEEN_EVENTS):
                    await watch.over.wait()

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return Download(stream(), headers=headers, media_type="text/event-stream")


@router.get(
    "/{run_id}/results",
    dependencies=[KnownQueryOnly],
    response_class=StreamingResponse,
    responses={
        200: {"content": {"application/x-ndjson": {"schema": inline(ResultRow)}}},
        **problems(404, 409),
    },
)
def results(
    workspace: TheWorkspace,
    run_id: RunName,
    status: Status | None = None,
    task_id: str | None = None,
    file_format: Format = "json",
    cause: str | None = None,
) -> StreamingResponse:
    """One row for each sample, as JSON Lines or CSV, in the order of the input."""
    report = workspace.report(run_id)
    rows = workspace.results(report.id, status=status, task_id=task_id, cause=cause)
    lines = exports.row_lines(rows, as_csv=file_format == "csv")
    is_filtered = (status, task_id, cause) != (None, None, None)
    headers = {} if is_filtered else {ROWS_HEADER: str(report.samples.total)}
    if file_format == "csv":
        return csv_file(lines, f"{report.id}-results", headers)
    return Download(_in_blocks(lines), headers=headers, media_type="application/x-ndjson")


@router.get("/{run_id}/swe-bench", responses=problems(404, 409))
def swe_bench_summary(workspace: TheWorkspace, run_id: RunName) -> Response:
    """A completed run of SWE-bench, as the summary file that its own harness writes."""
    return reply(workspace.swe_bench_summary(run_id))


@router.get(
    "/{run_id}/tasks",
    dependencies=[KnownQueryOnly],
    response_class=StreamingResponse,
    responses={200: {"content": {"application/x-ndjson": {}}}, **problems(404, 409)},
)
def results_by_task(workspace: TheWorkspace, run_id: RunName) -> StreamingResponse:
    """One row for each task, as JSON Lines: its pass rate, and one sample that passed."""
    report = workspace.report(run_id)
    lines = _in_blocks(exports.row_lines(workspace.results_by_task(report.id), as_csv=False))
    return Download(lines, media_type="application/x-ndjson")


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    return map("".join, batches(lines, len, _BLOCK_CHARS))


def csv_file(lines: Iterator[str], name: str, headers: dict[str, str] | None = None) -> Download:
    as_file = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Download(_in_blocks(lines), headers=as_file | (headers or {}), media_type="text/csv")


@router.patch("/{run_id}", response_model=Report, responses=problems(404, 409, 413))
def add_labels(
    workspace: TheWorkspace,
    run_id: RunName,
    labels: Annotated[dict[str, Any], Body(embed=True, examples=[{"model": "7b"}])],
) -> Response:
    """Add labels to a run. They replace any of the same name."""
    return reply(workspace.add_labels(run_id, RunOptions.parse({"labels": labels}).labels))


@router.post("/{run_id}/cancel", response_model=Report, responses=problems(404, 409))
def cancel(workspace: TheWorkspace, run_id: RunName) -> Response:
    """Grade no more of the run. Its verdicts so far are kept. A run that has ended is unchanged."""
    return reply(workspace.cancel(run_id))


@router.post("/{run_id}/retry", response_model=Report, responses=problems(404, 409, 413, 429))
def retry(workspace: TheWorkspace, run_id: RunName) -> Response:
    """Grade what a failed, cancelled or killed run left ungraded."""
    return reply(workspace.queue_again(run_id))


@router.delete("/{run_id}", status_code=204, responses=problems(404, 409))
def delete(workspace: TheWorkspace, run_id: RunName) -> None:
    """Remove the run, its samples and its verdicts."""
    workspace.delete(run_id)
