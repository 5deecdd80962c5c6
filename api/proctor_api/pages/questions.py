"""The page of the questions that a multiple-choice run got wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from proctor.errors import NotFound, shown
from proctor.model import exports
from proctor.runs.browsing import Answer, RunBrowser
from proctor_api.guard import TheWorkspace
from proctor_api.pages.paging import Paged, PageNumber
from proctor_api.pages.render import page
from proctor_api.runs import csv_file

router = APIRouter()

_QUESTIONS_A_PAGE = 20


def wrong_answers(run: RunBrowser, metric: str) -> list[Answer]:
    return [one for one in run.answers(metric) if not one.is_right]


@router.get("/ui/runs/{run_id}/questions")
def questions_page(
    request: Request,
    workspace: TheWorkspace,
    run_id: str,
    metric: str = "acc",
    chosen_slice: Annotated[str | None, Query(alias="slice")] = None,
    questions_page: PageNumber = 1,
    file_format: Annotated[Literal["csv"] | None, Query(alias="format")] = None,
) -> Response:
    run = workspace.browse(run_id)
    report, wrong = run.report, wrong_answers(run, metric)
    if chosen_slice not in (None, *report.slices):
        raise NotFound(f"The run has no slice {shown(chosen_slice)}.")
    chosen = [one for one in wrong if chosen_slice in (None, *one.slices)]
    if file_format:
        return csv_file(exports.csv_lines(_as_table(chosen, metric)), f"{report.id}-wrong")
    return page(
        request,
        "questions",
        report=report,
        metric=metric,
        chosen_slice=chosen_slice,
        wrong=wrong,
        by_slice=Counter(name for one in wrong for name in one.slices),
        answers=Paged(chosen, questions_page, _QUESTIONS_A_PAGE),
    )


def _as_table(answers: Sequence[Answer], metric: str) -> Iterator[Sequence[object]]:
    yield (
        "row",
        "slices",
        "metric",
        "context",
        "chosen",
        "chosen_ending",
        "right_choice",
        "right_ending",
    )
    for one in answers:
        endings = (one.chosen, one.ending(one.chosen), one.right, one.ending(one.right))
        yield (one.row, ", ".join(one.slices), metric, one.text.context, *endings)
