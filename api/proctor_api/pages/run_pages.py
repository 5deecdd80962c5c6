"""The list of runs, and the pages of a run, its tasks and its samples."""

import json
from collections import Counter
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from proctor.errors import Conflict, NotFound
from proctor.history.gates import decision_on
from proctor.model import Status
from proctor.model.report import Report
from proctor.runs.browsing import RunBrowser, SampleView
from proctor.runs.tallies import TaskCount
from proctor.scoring.estimates import mean_with_interval, pass_at_k
from proctor.service.workspace import Workspace
from proctor_api.guard import TheWorkspace
from proctor_api.pages.charts import Chart, Point, line_chart
from proctor_api.pages.paging import Paged, PageNumber, Position, TheSearch, link
from proctor_api.pages.questions import wrong_answers
from proctor_api.pages.render import page
from proctor_api.runs import results as results_route

router = APIRouter()

_RUNS_A_PAGE, _SAMPLES_A_PAGE, _TASKS_A_PAGE = 50, 10, 1200
CAUSES_A_PAGE = 8
_PREVIEWED, _MOST_TWINS = 3, 50


def _run_of_code(workspace: TheWorkspace, run_id: str) -> RunBrowser:
    return workspace.browse(run_id).of_code()


RunOfCode = Annotated[RunBrowser, Depends(_run_of_code)]


@router.get("/")
def list_page(workspace: TheWorkspace, request: Request, search: TheSearch) -> Response:
    found = workspace.page_of_runs(_RUNS_A_PAGE, search.before, **search.filters())
    is_live = any(not one.state.ended for one in found.runs)
    return page(request, "runs", search=search, found=found, live=is_live)


@router.get("/ui/runs/{run_id}")
def run_page(
    request: Request,
    workspace: TheWorkspace,
    run_id: str,
    tasks_page: PageNumber = 1,
    causes_page: PageNumber = 1,
    broken_page: PageNumber = 1,
) -> Response:
    run = workspace.browse(run_id)
    report = run.report
    has_code = is_of_code(report)
    counts = run.task_counts() if has_code else []
    has_samples = has_code and report.state.ended
    has_failures = has_samples and report.samples.passed < report.samples.graded
    has_ungraded = has_samples and Status.UNGRADED in report.statuses
    lists_questions = not (has_code or run.has_secret_labels)
    return page(
        request,
        "run",
        report=report,
        baseline=baseline_of_its_gate(workspace, report),
        has_code=has_code,
        live=not report.state.ended,
        server=str(request.base_url).rstrip("/"),
        remaining=run.run.total - run.run.graded,
        curve=_curve(counts),
        cells=Paged(counts, tasks_page, _TASKS_A_PAGE),
        causes=Paged(report.causes or [], causes_page, CAUSES_A_PAGE),
        broken=Paged(list((report.broken_tasks or {}).items()), broken_page, CAUSES_A_PAGE),
        failures=_preview(run) if has_failures else [],
        ungraded=_preview(run, Status.UNGRADED) if has_ungraded else [],
        lists_questions=lists_questions,
        wrong=wrong_answers(run, "acc")[:_PREVIEWED] if lists_questions else [],
    )


def _preview(run: RunBrowser, status: Status | None = None) -> list[SampleView]:
    return list(run.first_samples(run.outcomes_from(0, _PREVIEWED, status)))


def baseline_of_its_gate(workspace: Workspace, report: Report) -> Report | None:
    """None also if that run has been deleted."""
    with suppress(NotFound, Conflict):  # Anyone can write a label.
        if made := decision_on(report):
            return workspace.report(made.gate_baseline)
    return None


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
    request: Request,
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
        request,
        "task",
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
    request: Request,
    status: Status | None = None,
    cause: str | None = None,
    start: Position = None,
) -> Response:
    outcomes = run.outcomes_from(start or 0, _SAMPLES_A_PAGE + 1, status, cause)
    return page(
        request,
        "samples",
        report=run.report,
        chosen_status=status,
        chosen_cause=cause,
        samples=run.first_samples(outcomes[:_SAMPLES_A_PAGE]),
        more=outcomes[-1].number if len(outcomes) > _SAMPLES_A_PAGE else None,
    )


@router.get("/ui/runs/{run_id}/samples/{position}")
def sample_page(request: Request, run: RunOfCode, position: int) -> Response:
    sample = run.sample(position)
    return page(
        request,
        "sample",
        report=run.report,
        sample=sample,
        twins=run.twins_of(sample, _MOST_TWINS),
        row=json.dumps(sample.fields, indent=2, ensure_ascii=False),
    )
