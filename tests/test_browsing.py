"""What the dashboard's pages are made from."""

from unittest.mock import Mock

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from proctor.history.series import trends_of
from proctor.languages import LANGUAGES
from proctor.model.comparison import Change, Series
from proctor.model.report import Report
from proctor.runs.browsing import ProgramOutcome, RunBrowser
from proctor.service.workspace import Workspace
from proctor.settings import Settings
from proctor_api import guard
from proctor_api.pages import routes
from proctor_api.pages.charts import Point, line_chart
from proctor_api.pages.highlighting import listing
from tests.store.conftest import database_url, db, postgres_server, store_run  # noqa: F401
from tests.support import RIGHT, WRONG, samples

CHOICES = [{"message": {"content": text}} for text in (WRONG, RIGHT)]


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({"response": RIGHT}, None),
        ({"completions": [WRONG, RIGHT]}, None),
        ({"response": {"choices": CHOICES}}, None),
        ({"filtered_resps": [[WRONG, RIGHT]]}, None),
        ({"custom_id": "Own/0", "response": {"body": {"choices": CHOICES[1:]}}}, None),
        ({"completion": WRONG, "mine": {"text": RIGHT}}, "mine.text"),
        ({"solution": WRONG, "tries": [WRONG, RIGHT]}, "tries"),
    ],
)
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_samples_reply_is_found_whatever_shape_its_row_had(db, row, field):  # noqa: F811
    run = store_run(db, [{"task_id": "Own/0", **row}], field=field)
    assert RunBrowser(db, run).sample(run.total).reply == RIGHT


def test_samples_with_the_same_code_lead_on_to_all_the_others(db):  # noqa: F811
    run = RunBrowser(db, store_run(db, samples(*[RIGHT, WRONG] * 4)))
    assert run.twins_of(run.sample(4), limit=4) == [2, 6, 8]
    assert run.twins_of(run.sample(1), limit=2) == [3, 5]
    assert run.twins_of(run.sample(5), limit=2) == [7]


def test_a_search_misses_no_sample_where_one_range_of_numbers_meets_the_next(db):  # noqa: F811
    run = RunBrowser(db, store_run(db, samples(*[RIGHT] * 2600, WRONG)))
    assert run.twins_of(run.sample(1), limit=2600) == list(range(2, 2601))
    (last,) = run.first_samples([ProgramOutcome(1, 1, "wrong_answer", None)])
    assert (last.position, last.reply) == (2601, WRONG)


def text_of(shown):
    return "\n".join("".join(piece.text for piece in line.pieces) for line in shown.lines)


@given(
    st.sampled_from(sorted(LANGUAGES)),
    st.lists(st.sampled_from([*"\n\t \"'`#/*\\{(a1é", "<<A", "A", "def ", "<?php", " " * 200])),
)
def test_colouring_never_changes_the_code(language, parts):
    code = "".join(parts)
    assert text_of(listing(code, language, 10**6, 10**6)) == code.removesuffix("\n")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_language_is_coloured(language):
    (line,) = listing('x = "text";', language, 100, 100).lines
    assert "text" in "".join(piece.text for piece in line.pieces if piece.style == "string")


def test_a_long_text_is_cut_and_says_by_how_much():
    by_lines, by_chars = listing("ab\n" * 9, None, 100, 2), listing("a" * 9, "python", 4, 2)
    assert (text_of(by_lines), by_lines.chars_left_out) == ("ab\nab", 21)
    assert (text_of(by_chars), by_chars.chars_left_out) == ("aaaa", 5)


def report(step, score, benchmark="humaneval", **labels):
    return Report(
        id=f"run{step}",
        name=None,
        benchmark=benchmark,
        state="cancelled" if score is None else "completed",
        samples={"total": 9, "graded": 9, "passed": 0},
        tasks={"attempted": 9, "total": 9},
        complete=True,
        metrics={"pass@1": {"value": score}},
        statuses={},
        warnings=[],
        labels={"step": str(step), **labels},
        created_at="",
        provenance={"benchmark_sha256": "", "proctor_version": ""},
    )


def judged(*runs, pinned=None):
    """For each trend, each run's baseline and whether it regressed. Every drop is significant."""

    def measure(base, new, metric):
        difference = new.metrics[metric].value - base.metrics[metric].value
        return Change.model_construct(difference=difference, p_value=0.001)

    return [
        [
            (step.baseline and step.baseline.id, step.regressed)
            for step in (trend.step(n, measure) for n in range(len(trend.runs)))
        ]
        for trend in trends_of(Series(name="s", pins=[pinned] if pinned else [], runs=list(runs)))
    ]


def test_a_step_before_the_pin_is_not_said_to_have_fallen_from_it():
    runs = report(1, 0.2), report(2, 0.3), report(3, 0.9), report(4, None), report(5, 0.5)
    assert judged(*runs, pinned="run3") == [
        [(None, False), ("run1", False), ("run2", False), (None, False), ("run3", True)]
    ]


def test_a_pin_on_one_benchmark_leaves_the_others_their_previous_steps():
    runs = report(1, 0.5), report(2, 0.9, "mbpp"), report(3, 0.1, "mbpp")
    assert judged(*runs, pinned="run1") == [[(None, False)], [(None, False), ("run2", True)]]


def test_the_nightly_gates_outcome_outranks_the_pages_own_test():
    runs = report(1, 0.9), report(2, 0.5, gate="steady"), report(3, 0.6, gate="regressed")
    assert judged(*runs) == [[(None, False), ("run1", False), ("run2", True)]]


def test_each_judge_has_a_trend_and_each_trend_says_how_it_differs():
    runs = [report(step, 0.5, nightly_setup=setup) for step, setup in enumerate("aabc")]
    for run, judge in zip(runs, ["strict", *["standard"] * 3], strict=True):
        run.provenance.judge, run.provenance.extract = judge, "auto"
    runs[3].provenance.extract = "none"
    trends = trends_of(Series(name="s", runs=runs))
    assert [trend.setup_beside(trends) for trend in trends] == [
        [],
        ["extract auto", "setup a"],
        ["extract auto", "setup b"],
        ["extract none"],
    ]


@pytest.mark.parametrize(
    ("positions", "xs", "labelled"),
    [
        ([0, 10, 1000], [52, 56, 456], ["0", "1000"]),
        ([0, None, 1000], [52, 254, 456], ["0", "None", "1000"]),
        ([5, 5], [52, 456], ["5", "5"]),
        ([5], [254], ["5"]),
    ],
)
def test_steps_are_spaced_by_their_value_if_each_has_one(positions, xs, labelled):
    chart = line_chart([Point(str(one), 0.5, 0.4, 0.6, position=one) for one in positions])
    assert [x for x, *_ in chart.dots] == xs
    assert [text for _, text in chart.labels] == labelled


def test_each_nightly_setup_has_a_trend_of_its_own():
    runs = [report(step, 0.5, nightly_setup=setup) for step, setup in enumerate("abab")]
    assert judged(*runs) == [[(None, False), ("run0", False)], [(None, False), ("run1", False)]]


@pytest.mark.parametrize(
    "path",
    [
        "/ui/runs/{}",
        "/ui/runs/{}/tasks?name=Own/0",
        "/ui/runs/{}/tasks/0",
        "/ui/runs/{}/samples",
        "/ui/runs/{}/samples/1",
        "/ui/compare?base={}",
    ],
)
@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_page_looks_its_run_up_once(db, path):  # noqa: F811
    run = store_run(db, samples(RIGHT))
    workspace = Workspace(db, Settings.load(), run.team_id)
    workspace._find = Mock(wraps=workspace._find)
    app = FastAPI()
    app.include_router(routes.router)
    app.dependency_overrides[guard._workspace] = lambda: workspace
    page = TestClient(app).get(path.format(run.public_id), follow_redirects=False)
    assert page.status_code in (200, 303)
    assert workspace._find.call_count == 1
