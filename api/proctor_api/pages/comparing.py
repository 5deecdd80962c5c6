"""The pages that pick two runs, compare them, and show their code side by side."""

from itertools import zip_longest
from typing import Literal, NamedTuple

from fastapi import APIRouter, Request, Response

from proctor.errors import Conflict
from proctor.history.gates import decision_between
from proctor.model import State, Status
from proctor.model.comparison import Comparison
from proctor.runs.browsing import ProgramOutcome, SampleView
from proctor.scoring.paired import ALPHA
from proctor.service.workspace import Workspace
from proctor_api.guard import TheWorkspace
from proctor_api.pages.highlighting import changed_lines
from proctor_api.pages.paging import Paged, PageNumber, Search, TheSearch
from proctor_api.pages.render import page
from proctor_api.pages.run_pages import CAUSES_A_PAGE, baseline_of_its_gate, is_of_code

router = APIRouter()

_RUNS_A_PAGE, _TASKS_A_PAGE, _PAIRS_A_PAGE = 20, 15, 5


@router.get("/ui/compare")
def compare_page(
    workspace: TheWorkspace,
    request: Request,
    search: TheSearch,
    base: str = "",
    new: str = "",
    task: str = "",
    cause: str = "",
    among: Literal["lost", "gained"] | None = None,
    causes_page: PageNumber = 1,
    lost_page: PageNumber = 1,
    gained_page: PageNumber = 1,
    samples_page: PageNumber = 1,
) -> Response:
    if not (base and new):
        return _picker(workspace, request, search, base, new)
    if task:
        place = (
            _place_of(task, among, workspace.compare(base, new, most_listed=None))
            if among
            else None
        )
        return _side_by_side(workspace, request, (base, new), task, cause, samples_page, place)
    comparison = workspace.compare(base, new, most_listed=None)
    return page(
        request,
        "compare",
        comparison=comparison,
        decision=decision_between(comparison.base, comparison.new),
        baseline=baseline_of_its_gate(workspace, comparison.new),
        has_code=is_of_code(comparison.base),
        causes=Paged(comparison.causes, causes_page, CAUSES_A_PAGE),
        lost=Paged(comparison.lost, lost_page, _TASKS_A_PAGE),
        gained=Paged(comparison.gained, gained_page, _TASKS_A_PAGE),
        alpha=ALPHA,
    )


def _picker(
    workspace: Workspace, request: Request, search: Search, base: str, new: str
) -> Response:
    """At most one of the two has been picked."""
    picked = workspace.browse(base or new) if base or new else None
    found = workspace.page_of_comparable_runs(
        picked, _RUNS_A_PAGE, search.before, **search.filters()
    )
    report = picked and picked.report
    as_base, as_new = (report, None) if base else (None, report)
    return page(request, "pick", search=search, found=found, base=as_base, new=as_new)


class _Place(NamedTuple):
    """A task's, in the list of those that were lost or gained."""

    among: str
    number: int  # From 1.
    total: int
    page: int
    previous: str | None
    next: str | None


def _place_of(task: str, among: str, comparison: Comparison) -> _Place | None:
    names = [one.task_id for one in (comparison.lost if among == "lost" else comparison.gained)]
    if task not in names:
        return None
    index = names.index(task)
    previous, _, following = [None, *names, None][index : index + 3]
    return _Place(among, index + 1, len(names), index // _TASKS_A_PAGE + 1, previous, following)


class _Side:
    """One run's samples of the task."""

    def __init__(self, workspace: Workspace, run_id: str, task: str) -> None:
        self.run = workspace.browse(run_id)
        self.report = self.run.report
        if self.report.state is not State.COMPLETED:
            raise Conflict(
                f"Run {self.report.id} is {self.report.state}, so it cannot be compared."
            )
        self.task = self.run.of_code().task(self.run.task_named(task))
        self._outcomes = self.run.outcomes_of_task(self.task.number)
        self.samples = sum(one.copies for one in self._outcomes)
        self.passed = sum(one.copies for one in self._outcomes if one.status == Status.PASSED)

    def _share_with(self, cause: str) -> float:
        return sum(one.copies for one in self._outcomes if one.cause == cause) / self.samples

    def outcomes_against(self, other: "_Side", cause: str) -> list[ProgramOutcome]:
        """What explains the change comes first: the worse run's failures, and the other's passes.

        If a `cause` is asked about, the worse run is the one that has more of it.
        """
        if cause and self._share_with(cause) >= other._share_with(cause):
            return sorted(self._outcomes, key=lambda one: one.cause != cause)
        passes_first = bool(cause) or self.passed / self.samples > other.passed / other.samples
        return sorted(self._outcomes, key=lambda one: (one.status == Status.PASSED) != passes_first)


class _Shown(NamedTuple):
    sample: SampleView | None
    changed: set[int]  # The lines that the sample beside it does not have.


def _side_by_side(
    workspace: Workspace,
    request: Request,
    runs: tuple[str, str],
    task: str,
    cause: str,
    number: int,
    place: _Place | None,
) -> Response:
    base, new = (_Side(workspace, run, task) for run in runs)
    in_pairs = list(
        zip_longest(base.outcomes_against(new, cause), new.outcomes_against(base, cause))
    )
    pairs = Paged(in_pairs, number, _PAIRS_A_PAGE)
    left = base.run.first_samples([one for one, _ in pairs.items if one])
    right = new.run.first_samples([one for _, one in pairs.items if one])
    rows = (_row(old, now) for old, now in zip_longest(left, right))
    return page(request, "compare_task", base=base, new=new, pairs=pairs, rows=rows, place=place)


def _row(old: SampleView | None, new: SampleView | None) -> tuple[_Shown, _Shown]:
    removed, added = changed_lines(old.code, new.code) if old and new else (set(), set())
    return _Shown(old, removed), _Shown(new, added)
