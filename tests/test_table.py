"""The table of models by benchmarks."""

import csv
import io
import json
import shutil
import subprocess

import pytest

from proctor.errors import NotFound
from proctor.service.local import Local
from proctor.settings import Settings
from tests.commands import run
from tests.contests.conftest import livecodebench_row
from tests.support import ADD
from tests.test_comparing import model

TASKS = [ADD | {"task_id": f"Own/{n}"} for n in range(4)]
QUESTIONS = [{"endings": ["a", "b"], "label": 1}] * 4


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        for name in ("quiz", "exam"):
            local.add_benchmark(name, QUESTIONS)
        yield local


def answered(local, right, benchmark="quiz", rows=range(4), series=None, name=None, **labels):
    """Multiple choice, which needs no sandbox."""
    answers = [{"row": row, "choice": int(row < right)} for row in rows]
    return local.evaluate(answers, benchmark=benchmark, series=series, name=name, labels=labels)


def values(table):
    return {" ".join(row.names): [one and one.value for one in row.scores] for row in table.rows}


def headings(table):
    return [column.heading for column in table.columns]


def test_each_model_has_a_row_and_each_benchmark_a_column(local):
    superseded = answered(local, 0, model="m-13b")
    large = answered(local, 3, model="m-13b")
    answered(local, 1, model="m-7b")
    answered(local, 2, "exam", model="m-7b", size="small")
    unlabelled = answered(local, 4)
    table = local.table()
    assert headings(table) == ["exam acc", "quiz acc"]
    assert list(values(table).items()) == [("m-7b", [0.5, 0.25]), ("m-13b", [None, 0.75])]
    score = table.rows[1].scores[1]
    assert (score.run, score.ci95) == (large.id, large.metrics["acc"].ci95)
    assert table.notes == [
        f"Left out 1 run ({unlabelled.id}): no label model.",
        f"Left out 1 run ({superseded.id}): a later step or a newer run has the same cell.",
    ]
    assert values(local.table(benchmarks="quiz")) == {"m-7b": [0.25], "m-13b": [0.75]}
    assert values(local.table(labels={"size": "small"})) == {"m-7b": [0.5]}
    assert values(local.table([superseded.id[:11]])) == {"m-13b": [0]}
    assert local.table(metrics=["pass@1"]).rows == []


def test_a_run_that_is_asked_for_is_not_left_out_for_want_of_a_label(local):
    labelled = answered(local, 1, name="a", series="small", model="m").id
    in_a_series = answered(local, 2, name="b", series="large").id
    named = answered(local, 3, name="c").id
    assert values(local.table([labelled, in_a_series])) == {"small": [0.25], "large": [0.5]}
    assert values(local.table([labelled, named])) == {"a": [0.25], "c": [0.75]}


def test_some_rows_can_be_picked_and_only_their_columns_remain(local):
    for name, benchmark in {"a": "quiz", "b": "exam", "c": "quiz"}.items():
        answered(local, 1, benchmark, model=name, step="1")
    table = local.table(rows=["c", "a", "z"])
    assert (headings(table), list(values(table))) == (["quiz acc"], ["a", "c"])
    assert (table.all_rows, table.notes) == (["a", "b", "c"], ["There is no row 'z'."])
    assert list(values(local.table(by=["model", "step"], rows="b 1"))) == ["b 1"]


def test_an_export_says_what_its_figures_are_and_what_it_left_out(local):
    answered(local, 1, model="a")
    answered(local, 1)
    for text in (local.table().to_markdown(), local.table().to_latex()):
        assert "Scores are percentages, with their 95" in text
        assert "no label model" in text


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles_whatever_its_names_hold(local, tmp_path):
    marks = "".join(map(chr, [*range(0x250), *range(0x2010, 0x2030)]))
    names = [marks[start : start + 40] for start in range(0, len(marks), 40)]
    for name in [*names, "[1]", "*x", "a--b", "模型 🙂", "\ud800", "\\input{absent}"]:
        answered(local, 1, model=name)
    answered(local, 1)
    table = local.table(rows=[*local.table().all_rows, "no\n\\such{"]).to_latex()
    document = f"\\documentclass{{article}}\\begin{{document}}\n{table}\\end{{document}}\n"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_a_series_shows_its_last_step_or_every_step(local):
    for step, right in (("1.2M", 4), ("900k", 2)):
        answered(local, right, series="s", step=step)
    answered(local, 1, "exam", series="s", step="900k")
    answered(local, 3, series="other")
    last = local.table(series=["s"])
    assert values(last) == {"s": [0.25, 1]}
    assert last.notes[-1] == "The scores of s are from different steps: 900k, 1.2M."
    every = local.table(series=["s"], by=["series", "step"])
    assert list(values(every).items()) == [("s 900k", [0.25, 0.5]), ("s 1.2M", [None, 1])]
    assert list(values(local.table())) == ["other", "s"]
    with pytest.raises(NotFound, match="no series 'z'"):
        local.table(series=["s", "z"])


def test_only_the_same_subset_of_tasks_shares_a_column(local):
    for name, rows in {"a": (0, 1), "b": (1, 0), "c": (2, 3), "d": range(4)}.items():
        answered(local, 2, rows=rows, model=name)
    table = local.table()
    whole, *parts = headings(table)
    assert whole == "quiz acc"
    assert len(set(parts)) == 2
    assert all(one.startswith("quiz acc (2 of 4 tasks, subset ") for one in parts)
    filled = {name: [one is not None for one in row] for name, row in values(table).items()}
    assert filled["a"] == filled["b"] != filled["c"] != filled["d"]


def test_another_judge_limit_or_version_of_the_tasks_gets_its_own_column(local):
    ways = {
        "usual": {},
        "chat": {"extract": "none"},
        "strict": {"judge": "strict"},
        "slow": {"timeout": 9},
        "fewer": {"problems": TASKS[:3]},
    }
    digests = {}
    for name, options in ways.items():
        options = {"problems": TASKS} | options
        report = local.evaluate(model(1, len(options["problems"])), name=name, **options)
        digests[name] = report.provenance.benchmark_sha256[:8]
    table = local.table()
    column_of = {
        row.names[0]: column.heading
        for row in table.rows
        for column, score in zip(table.columns, row.scores, strict=True)
        if score
    }
    usual = f"custom pass@1 (timeout 3 s, version {digests['usual']})"
    assert column_of == {
        "usual": usual,
        "chat": usual,
        "strict": "custom pass@1 (strict judge)",
        "slow": "custom pass@1 (timeout 9 s)",
        "fewer": f"custom pass@1 (timeout 3 s, version {digests['fewer']})",
    }
    assert table.notes == [f"The runs of {usual} differ in extraction: auto, none."]


def test_another_window_of_dates_gets_its_own_column(local):
    days = ("2024-05-01", "2024-09-01")
    tasks = [livecodebench_row(day, ("", "1"), ("", "1"), day=day) for day in days]
    for window in ({"until": days[0]}, {"since": days[1]}):
        rows = [{"task_id": day, "completion": "print(1)"} for day in window.values()]
        local.evaluate(rows, problems=tasks, labels={"model": "m"}, **window)
    table = local.table()
    assert [column.conditions for column in table.columns] == [
        ["since 2024-09-01"],
        ["until 2024-05-01"],
    ]


@pytest.mark.thorough
def test_the_command_prints_each_format_and_names_stay_text(local):
    name = '=HYPERLINK("x")|<b>\x1b[2J'
    report = answered(local, 3, model=name)
    low, high = report.metrics["acc"].ci95
    shown = f"75.0 ({100 * low:.1f} to {100 * high:.1f})"

    def printed(*flags):
        return run("table", *flags).stdout

    assert f'=HYPERLINK("x")|<b>\\x1b[2J  {shown}' in printed()
    assert f'| =HYPERLINK("x")\\|\\<b\\>\\x1b\\[2J | {shown} |' in printed("--format", "markdown")
    assert list(csv.reader(io.StringIO(printed("--format", "csv").removeprefix("\ufeff")))) == [
        ["model", "quiz acc", "quiz acc ci95_low", "quiz acc ci95_high"],
        [f"'{name}", "0.75", str(low), str(high)],
    ]
    assert json.loads(printed("--json"))["rows"][0]["names"] == [name]
    assert printed("--label", "model=other") == ""
    assert "No score matches" in run("table", "--row", "other").stderr
