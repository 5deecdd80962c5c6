"""The list of series, and the page of one."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from proctor.history.gates import awaits_gate, gate_of
from proctor.history.series import Step, Trend, trends_of
from proctor.model.comparison import in_order, step_number
from proctor.model.report import Report
from proctor.model.run import SETUP_LABEL
from proctor.service.workspace import Workspace
from proctor_api.guard import TheWorkspace
from proctor_api.pages.charts import LONGEST_LABEL, Chart, Point, line_chart
from proctor_api.pages.paging import Paged, PageNumber
from proctor_api.pages.render import page

router = APIRouter()

_STEPS_A_PAGE, _SERIES_A_PAGE = 50, 50
_RECENT_RUNS = 40


class _Section(NamedTuple):
    trend: Trend
    baseline: Report | None
    steps: list[Step]  # The latest first.
    paged: Paged[int]
    chart: Chart | None


@router.get("/ui/series")
def series_page(
    workspace: TheWorkspace,
    request: Request,
    name: str | None = None,
    steps_page: PageNumber = 1,
    series_page: PageNumber = 1,
) -> Response:
    if name is None:
        sizes = Paged(list(workspace.all_series().items()), series_page, _SERIES_A_PAGE)
        gated = {name: _last_of_nights(workspace, name) for name, _ in sizes.items}
        return page(request, "all_series", sizes=sizes, gated=gated)
    found = workspace.series(name)
    trends = trends_of(found)
    sections = [_section(workspace, trend, steps_page) for trend in trends]
    setups = [trend.setup_beside(trends) for trend in trends]
    return page(request, "series", series=found, sections=sections, setups=setups)


def _last_of_nights(workspace: Workspace, series: str) -> list[Report]:
    """For each of the nightly setups that its recent runs have, the last step."""
    recent = workspace.page_of_runs(_RECENT_RUNS, None, series=series).runs
    gated = in_order(run for run in reversed(recent) if gate_of(run) or awaits_gate(run))
    return list({run.labels.get(SETUP_LABEL): run for run in gated}.values())


def _section(workspace: Workspace, trend: Trend, number: int) -> _Section:
    paged = Paged(range(len(trend.runs))[::-1], number, _STEPS_A_PAGE)
    steps = [trend.step(index, workspace.change_in) for index in paged.items]
    baseline = trend.baseline()
    points = [point for step in steps[::-1] if (point := _point(step, trend.metric, baseline))]
    return _Section(trend, baseline, steps, paged, line_chart(points) if points else None)


def _point(step: Step, metric: str, baseline: Report | None) -> Point | None:
    run = step.run
    score = run.metrics.get(metric)
    if not (score and score.value is not None and score.ci95):
        return None
    marks = {
        "regressed": step.regressed,
        "baseline": baseline is not None and baseline.id == run.id,
        "partial": not run.complete,
    }
    label = run.labels.get("step", run.created_at[5:10])
    position = step_number(run.labels.get("step", ""))
    is_too_long = position is not None and len(label) > LONGEST_LABEL
    return Point(
        _in_brief(position or 0) if is_too_long else label,
        score.value,
        *score.ci95,
        marks=tuple(name for name, applies in marks.items() if applies),
        link=f"/ui/runs/{run.id}",
        position=position,
    )


def _in_brief(step: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M")):
        if step >= size:
            return f"{step / size:.4g}{suffix}"
    return f"{step:g}"
