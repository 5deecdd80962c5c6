"""The list of runs, and the pages of a run, its tasks and its samples."""

import json
from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from proctor.model import Status
from proctor.model.report import Report
from proctor.runs.browsing import RunBrowser
from proctor.runs.reporting import TaskCount
from proctor.scoring.estimates import mean_with_interval, pass_at_k
from proctor_api.guard import TheWorkspace
from proctor_api.pages.charts import Chart, Point, line_chart
from proctor_api.pages.paging import Paged, PageNumber, Position, TheSearch, ThisPage, link
from proctor_api.pages.render import page
from proctor_api.runs import results as results_route

router = APIRouter()

_RUNS_A_PAGE, _SAMPLES_A_PAGE, _TASKS_A_PAGE = 50, 10, 1200
CAUSES_A_PAGE = 8
_FAILURES_PREVIEWED, _MOST_TWINS = 3, 50


def _run_of_code(workspace: TheWorkspace, run_id: str) -> RunBrowser:
    return workspace.browse(run_id).of_code()


RunOfCode = Annotated[RunBrowser, Depends(_run_of_code)]


@router.get("/")
def list_page(workspace: TheWorkspace, here: ThisPage, search: TheSearch) -> Response:
    found = workspace.page_of_runs(_RUNS_A_PAGE, search.before, **search.filters())
    is_live = any(not one.state.ended for one in found.runs)
    return page("runs", here=here, search=search, found=found, live=is_live)


@router.get("/ui/runs/{run_id}")
def run_page(
    request: Request,
    workspace: TheWorkspace,
    here: ThisPage,
    run_id: str,
    tasks_page: PageNumber = 1,
    causes_page: PageNumber = 1,
) -> Response:
    run = workspace.browse(run_id)
    report, counts, failures = run.report, [], []
    if is_of_code(report):
        counts = run.task_counts()
        if report.state.ended and report.samples.passed < report.samples.graded:
            failures = list(run.first_samples(run.outcomes_from(0, _FAILURES_PREVIEWED)))
    return page(
        "run",
        here=here,
        report=report,
        has_code=is_of_code(report),
        live=not report.state.ended,
        server=str(request.base_url).rstrip("/"),
        curve=_curve(counts),
        cells=Paged(counts, tasks_page, _TASKS_A_PAGE),
        causes=Paged(report.causes or [], causes_page, CAUSES_A_PAGE),
        failures=failures,
    )


def is_of_code(report: Report) -> bool:
    """As against multiple choice, which needs no judge."""
    return report.provenance.judge is not None


def _curve(counts: list[TaskCount]) -> Chart | None:
    fewest = min((one.samples for one in counts), default=0)
    ks = sorted({fewest, *(k * 10**n for n in range(4) for k in (1, 2, 5) if k * 10**n < fewest)})
    if len(ks) < 2:
        return None
    scores = [
        mean_with_interval([pass_at_k(one.samples, one.passed, k) for one in counts]) for k in ks
    ]
    return line_chart(
        [Point(str(k), value, *ci95) for k, (value, ci95) in zip(ks, scores, strict=True)]
    )


@router.get("/ui/runs/{run_id}/results.csv")
def results_file(workspace: TheWorkspace, run_id: str) -> Response:
    return results_route(workspace, run_id, file_format="csv")


@router.get("/ui/runs/{run_id}/tasks")
def find_task(run: RunOfCode, name: str, cause: str | None = None) -> Response:
    path = f"/ui/runs/{run.report.id}/tasks/{run.task_named(name)}"
    return RedirectResponse(link(path, cause=cause), 303)


@router.get("/ui/runs/{run_id}/tasks/{number}")
def task_page(
    run: RunOfCode,
    here: ThisPage,
    number: int,
    status: Status | None = None,
    cause: str | None = None,
    samples_page: PageNumber = 1,
) -> Response:
    task = run.task(number)
    outcomes = run.outcomes_of_task(number)
    statuses: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    for one in outcomes:
        statuses[one.status] += one.copies
        if one.cause:
            causes[one.cause] += one.copies
    chosen = [
        one for one in outcomes if status in (None, one.status) and cause in (None, one.cause)
    ]
    programs = Paged(chosen, samples_page, _SAMPLES_A_PAGE)
    return page(
        "task",
        here=here,
        report=run.report,
        task=task,
        statuses=statuses,
        causes=causes,
        chosen_status=status,
        chosen_cause=cause,
        programs=programs,
        samples=run.first_samples(programs.items),
    )


@router.get("/ui/runs/{run_id}/samples")
def samples_page(
    run: RunOfCode,
    here: ThisPage,
    status: Status | None = None,
    cause: str | None = None,
    start: Position = None,
) -> Response:
    outcomes = run.outcomes_from(start or 0, _SAMPLES_A_PAGE + 1, status, cause)
    return page(
        "samples",
        here=here,
        report=run.report,
        chosen_status=status,
        chosen_cause=cause,
        samples=run.first_samples(outcomes[:_SAMPLES_A_PAGE]),
        more=outcomes[-1].number if len(outcomes) > _SAMPLES_A_PAGE else None,
    )


@router.get("/ui/runs/{run_id}/samples/{position}")
def sample_page(run: RunOfCode, position: int) -> Response:
    sample = run.sample(position)
    return page(
        "sample",
        report=run.report,
        sample=sample,
        twins=run.twins_of(sample, _MOST_TWINS),
        row=json.dumps(sample.fields, indent=2, ensure_ascii=False),
    )
