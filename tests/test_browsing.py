"""What the dashboard's pages are made from."""

import sqlite3
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from proctor.history.series import trends_of
from proctor.languages import LANGUAGES
from proctor.model import Status, Verdict
from proctor.model.comparison import Change, Series
from proctor.model.decision import Decision
from proctor.model.report import Report
from proctor.runs.browsing import ProgramOutcome, RunBrowser
from proctor.service.local import Local
from proctor.service.workspace import Workspace
from proctor.settings import Settings
from proctor.store import results, stored_runs, tables
from proctor.store.chunks import verdict_values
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


def test_ungraded_samples_are_found_among_many_that_have_verdicts(db, monkeypatch):  # noqa: F811
    monkeypatch.setattr(results, "_RANGE_OF_UNGRADED", 4)
    run = store_run(db, count=14)
    statuses = dict.fromkeys([0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11], Status.PASSED)
    statuses |= {6: Status.UNGRADED, 7: Status.WRONG_ANSWER}
    rows = [
        (run.id, number, *verdict_values(Verdict(status)), False, 0, 1, 0, False)
        for number, status in statuses.items()
    ]
    with db.write() as connection:
        db.insert_many(connection, tables.verdicts, rows)
    browser = RunBrowser(db, run)

    def found(*search):
        return [one.number for one in browser.outcomes_from(*search)]

    assert found(0, 10, Status.UNGRADED) == [5, 6, 12, 13]
    assert found(6, 2, Status.UNGRADED) == [6, 12]
    assert found(0, 10) == [7]
    of_task = browser.outcomes_of_task(0)
    assert [one.number for one in of_task if one.status == "ungraded"] == [5, 6, 12, 13]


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


def decided(baseline):
    figures = {"gate_change": -0.3, "gate_p": 0.01, "gate_min_drop": 0}
    return Decision(gate_metric="pass@1", gate_baseline=baseline, **figures).as_labels()


def test_a_step_before_the_pin_is_not_said_to_have_fallen_from_it():
    runs = report(1, 0.2), report(2, 0.3), report(3, 0.9), report(4, None), report(5, 0.5)
    assert judged(*runs, pinned="run3") == [
        [(None, False), ("run1", False), ("run2", False), (None, False), ("run3", True)]
    ]


def test_a_pin_on_one_benchmark_leaves_the_others_their_previous_steps():
    runs = report(1, 0.5), report(2, 0.9, "mbpp"), report(3, 0.1, "mbpp")
    assert judged(*runs, pinned="run1") == [[(None, False)], [(None, False), ("run2", True)]]


def test_the_nightly_gates_outcome_outranks_the_pages_own_test():
    gated = [
        report(2, 0.5, gate="steady", **decided("run1")),
        report(3, 0.6, gate="regressed", **decided("run1")),
        report(4, 0.1, gate="no baseline"),
    ]
    assert judged(report(1, 0.9), *gated) == [
        [(None, False), ("run1", False), ("run1", True), (None, False)]
    ]


@pytest.mark.parametrize("kept", [{}, decided("deleted")], ids=["only its outcome", "all"])
def test_no_other_run_is_passed_off_as_a_gates_baseline(kept):
    runs = [report(1, 0.9), report(2, 0.5), report(3, 0.6, gate="regressed", **kept)]
    assert judged(*runs)[0][-1] == (None, True)
    (trend,) = trends_of(Series(name="s", pins=["run1"] if kept else [], runs=runs))
    assert trend.baseline() is None


def test_a_run_is_not_measured_against_another_judges():
    runs = [report(step, 0.5) for step in range(4)]
    for run, judge in zip(runs, ["mixed", "standard", "strict", "standard"], strict=True):
        run.provenance.judge = judge
    for pins in ([], ["run1"]):
        series = Series(name="s", pins=pins, runs=runs)
        found = [series.baseline_for(run, None, "pass@1")[0] for run in runs]
        assert [one and one.id for one in found] == [None, None, "run0", "run1"]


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


def test_a_heading_names_a_long_template_briefly_and_tells_versions_of_tasks_apart():
    runs = [report(step, 0.5, nightly_setup=setup) for step, setup in enumerate("abb")]
    for run, ending, version in zip(runs, "xyy", "112", strict=True):
        run.provenance.generation = {"model": run.id, "template": "Solve this. " * 50 + ending}
        run.provenance.benchmark_sha256 = version * 64
    trends = trends_of(Series(name="s", runs=runs))
    (first,), (second, one), (third, other) = (trend.setup_beside(trends) for trend in trends)
    assert first != second == third
    assert len(first) == len("template 12345678")
    assert (one, other) == ("version 11111111", "version 22222222")


@pytest.mark.parametrize(
    ("positions", "xs", "labelled"),
    [
        ([0, 10, 1000], [4, 4.92, 96], ["0", "1000"]),
        ([0, None, 1000], [4, 50, 96], ["0", "None", "1000"]),
        ([5, 5], [4, 96], ["5", "5"]),
        ([5], [50], ["5"]),
    ],
)
def test_steps_are_spaced_by_their_value_if_each_has_one(positions, xs, labelled):
    chart = line_chart([Point(str(one), 0.5, 0.4, 0.6, position=one) for one in positions])
    assert [x for x, *_ in chart.dots] == xs
    assert [text for _, text in chart.labels] == labelled


def test_each_nightly_setup_has_a_trend_of_its_own():
    runs = [report(step, 0.5, nightly_setup=setup) for step, setup in enumerate("abab")]
    trends = trends_of(Series(name="s", runs=runs))
    assert [trend.runs for trend in trends] == [runs[::2], runs[1::2]]


def test_a_run_that_awaits_its_gate_gets_no_verdict_from_the_page():
    runs = [report(step, score, nightly_setup="a") for step, score in enumerate([0.9, 0.1])]
    assert judged(*runs) == [[(None, False), (None, False)]]


def pages_of(workspace):
    app = FastAPI()
    app.include_router(routes.router)
    app.dependency_overrides[guard._workspace] = lambda: workspace
    return TestClient(app)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_runs_of_a_release_have_their_pages(home, release):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as connection:
        connection.executescript(
            (Path(__file__).parent / "releases" / release / "store.sql").read_text()
        )
    with Local(Settings.load()) as local:
        pages = pages_of(local)
        for run in local.runs():
            assert "About the run" in pages.get(f"/ui/runs/{run.id}").text


def test_a_run_whose_questions_were_not_kept_still_lists_its_wrong_rows():
    with Local(Settings.load()) as local:
        run = local.evaluate([{"row": 0, "choice": 3}, {"row": 1, "choice": 0}])
        local.db.change(tables.details.delete().filter_by(number=stored_runs.QUESTIONS))
        page = pages_of(local).get(f"/ui/runs/{run.id}/questions").text
    assert "Score its file again" in page
    assert ("Row 0" in page, "Row 1" in page, "Ending 0" in page) == (False, True, True)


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
    page = pages_of(workspace).get(path.format(run.public_id), follow_redirects=False)
    assert page.status_code in (200, 303)
    assert workspace._find.call_count == 1
