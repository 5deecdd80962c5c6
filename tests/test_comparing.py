import itertools
import math

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.reference import CODEGEN, read_rows, write_rows
from proctor.errors import InputError
from proctor.history.series import trends_of
from proctor.model.exports import latex_lines, markdown_lines
from proctor.scoring.paired import difference_with_interval, holm, is_regression, p_value
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import ADD, RIGHT, WRONG

TASKS = [ADD | {"task_id": f"Own/{n}"} for n in range(30)]


def model(right, tasks=30):
    """Samples that pass the first `right` tasks."""
    return [
        {"task_id": f"Own/{n}", "completion": RIGHT if n < right else WRONG} for n in range(tasks)
    ]


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        yield local


@given(st.lists(st.integers(-5, 5), max_size=9))
def test_the_p_value_is_the_exact_one(changes):
    changes = [*changes, 5]
    totals = [
        abs(sum(map(math.prod, zip(signs, changes, strict=True))))
        for signs in itertools.product((1, -1), repeat=len(changes))
    ]
    assert p_value(changes) == pytest.approx(
        sum(total >= abs(sum(changes)) for total in totals) / len(totals)
    )


def test_many_tasks_get_nearly_the_exact_p_value():
    exact = 2 * sum(math.comb(2000, n) for n in range(951)) / 2**2000
    assert p_value([1] * 1050 + [-1] * 950) == pytest.approx(exact, rel=0.01)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def simulated(samples, trials, shrink=1.0, tasks=164):
    """Per-task changes between two models, on tasks as varied in difficulty as HumanEval's."""
    chance = numpy.random.default_rng(samples)
    rates = chance.beta(0.3, 0.5, (trials, tasks))
    changes = (chance.binomial(samples, rates * shrink) - chance.binomial(samples, rates)) / samples
    return changes.tolist()


@pytest.mark.parametrize("samples", [1, 20])
@pytest.mark.parametrize("shrink", [1, 0.9])
def test_the_interval_of_a_difference_covers_the_truth(samples, shrink):
    truth = (shrink - 1) * 0.3 / 0.8
    intervals = [
        difference_with_interval(one, 1 / samples)[1] for one in simulated(samples, 3000, shrink)
    ]
    coverage = sum(low <= truth <= high for low, high in intervals) / 3000
    print("coverage", coverage)
    assert 0.93 <= coverage <= 0.97


@pytest.mark.parametrize("tasks", [3, 5, 10, 20])
@pytest.mark.parametrize(("samples", "shrink"), [(1, 0.3), (20, 0.3), (20, 0.8), (200, 0.0)])
def test_the_interval_of_a_difference_covers_the_truth_on_few_tasks(tasks, samples, shrink):
    truth = (shrink - 1) * 0.3 / 0.8
    trials = simulated(samples, 3000, shrink, tasks)
    intervals = [difference_with_interval(changes, 1 / samples)[1] for changes in trials]
    assert numpy.mean([low <= truth <= high for low, high in intervals]) >= 0.93


@pytest.mark.parametrize("samples", [1, 20])
@pytest.mark.thorough
def test_the_gate_seldom_cries_wolf(samples):
    runs = [(sum(changes), p_value(changes)) for changes in simulated(samples, 200 * 50)]
    nights = [runs[start : start + 50] for start in range(0, len(runs), 50)]
    alone = sum(is_regression(*run) for run in runs) / len(runs)
    together = sum(
        any(map(is_regression, (change for change, _ in night), holm([p for _, p in night])))
        for night in nights
    ) / len(nights)
    print("false alarms", alone, together)
    assert 0 < alone <= 0.05
    assert together <= 0.05
    assert all(is_regression(sum(one), p_value(one)) for one in simulated(samples, 20, shrink=0.5))


@pytest.mark.slow
def test_real_models_differ_and_halves_of_one_do_not(reference_data, with_humaneval, local):
    rows = read_rows(reference_data / "samples" / CODEGEN)
    halves = [local.evaluate(rows[start::10], timeout=0.5).id for start in (0, 1)]
    assert all(change.p_value > 0.05 for change in local.compare(*halves).metrics.values())
    runs = [
        local.evaluate(reference_data / "samples" / f"{name}.jsonl", timeout=1).id
        for name in ("gpt-4", "bard")
    ]
    change = local.compare(*runs).metrics["pass@1"]
    assert change.ci95[1] < -0.3
    assert change.p_value < 1e-9


def test_a_comparison_says_what_changed_and_what_else_differs(local):
    base = local.evaluate(model(20), problems=TASKS)
    new = local.evaluate(model(18, tasks=25), problems=TASKS, judge="strict")
    comparison = local.compare(base.id, new.id, task="Own/19")
    change = comparison.metrics["pass@1"]
    assert (comparison.tasks, change.base, change.new, change.p_value) == (25, 0.8, 0.72, 0.5)
    assert [task.task_id for task in comparison.lost] == ["Own/18", "Own/19"]
    assert ["25 that both" in comparison.warnings[0], "judge" in comparison.warnings[1]] == [
        True
    ] * 2
    (shown,) = comparison.samples["new"]
    assert (shown.code, shown.detail) == (WRONG, "assert candidate(1, 2) == 3")

    choices = [local.evaluate([{"row": 0, "choice": choice}]).id for choice in (3, 0)]
    assert local.compare(*choices).metrics["acc"].difference == -1
    with pytest.raises(InputError, match="different benchmarks"):
        local.compare(base.id, choices[0])


def test_samples_are_counted_over_the_tasks_that_both_runs_have(local):
    fenced = [row | {"completion": f"```python\n{RIGHT}```"} for row in model(30)[25:]]
    base = local.evaluate(model(20, tasks=25) + fenced, problems=TASKS)
    new = local.evaluate(model(18, tasks=25), problems=TASKS)
    found = local.compare(base.id, new.id).model_dump()
    assert found["statuses"] == {
        "passed": {"base": 20, "new": 18},
        "wrong_answer": {"base": 5, "new": 7},
    }
    assert (base.provenance.extracted, found["extracted"]) == (5, {"base": 0, "new": 0})

    both = local.evaluate([{"row": 0, "choice": 3}, {"row": 1, "choice": 9}])
    first = local.evaluate([{"row": 0, "choice": 3}])
    assert local.compare(both.id, first.id).model_dump()["statuses"] == {
        "passed": {"base": 1, "new": 1}
    }


def test_runs_with_no_metric_in_common_are_refused(local):
    local.add_benchmark("ours", TASKS)
    code = local.evaluate(model(20), benchmark="ours")
    local.add_benchmark("ours", [{"endings": ["a", "b"], "label": 1}], replace=True)
    choice = local.evaluate([{"row": 0, "choice": 1}], benchmark="ours")
    with pytest.raises(InputError, match="no metric in common"):
        local.compare(code.id, choice.id)


def test_a_baseline_is_the_previous_the_best_or_the_pinned_and_never_incomplete(local):
    def add(step, rows):
        return local.evaluate(rows, problems=TASKS, series="s", labels={"step": step}).id

    last, best, partial, previous, first = (
        add(*one)
        for one in [
            (1000, model(9)),
            (20, model(25)),
            (400, model(5, 5)),
            (300, model(15)),
            (3, model(1)),
        ]
    )

    def baseline(way):
        series = local.series("s")
        assert [run.id for run in series.runs] == [first, best, previous, partial, last]
        found, picked_from = series.baseline_for(series.runs[-1], way, "pass@1")
        return found and found.id, picked_from

    assert [baseline(way) for way in (None, "best", "pinned")] == [
        (previous, 1),
        (best, 3),
        (None, 1),
    ]
    local.pin("s", first)
    assert [baseline(way) for way in (None, "previous")] == [(first, 1), (previous, 1)]
    with pytest.raises(InputError, match="incomplete"):
        local.pin("s", partial)
    assert [run.id for run in local.runs(labels={"step": "20"})] == [best]


def test_steps_are_ordered_by_their_value_however_they_are_written(local):
    steps = ["ckpt_0050", "checkpoint-500", "900", "1,000", "global_step1.5k", "Step 12 000"]
    for step in reversed(steps):
        local.evaluate(model(1, 1), problems=TASKS[:1], series="s", labels={"step": step})
    again = local.evaluate(model(1, 1), problems=TASKS[:1], series="s", labels={"step": "12k"})
    series = local.series("s")
    assert [run.labels["step"] for run in series.runs] == [*steps, "12k"]
    assert series.baseline_for(again, "previous", "pass@1")[0] == series.runs[4]
    assert local.compare("s@500", "s@1k").new.labels["step"] == "1,000"


def test_each_benchmark_of_a_series_has_its_own_pin(local):
    runs = {}
    for name, tasks in ("one", 2), ("two", 3):
        local.add_benchmark(name, TASKS[:tasks])
        runs[name] = [local.evaluate(model(n, tasks), benchmark=name, series="s") for n in range(3)]
    one, two = runs.values()

    def baselines():
        series = local.series("s")
        gates = [series.baseline_for(run, None, "pass@1")[0].id for run in (one[2], two[2])]
        assert [trend.baseline_of(2).id for trend in trends_of(series)] == gates
        return gates

    local.pin("s", one[0].id)
    assert baselines() == [one[0].id, two[1].id]
    local.pin("s", two[0].id)
    assert baselines() == [one[0].id, two[0].id]
    assert local.pin("s", one[1].id).pins == [one[1].id, two[0].id]
    assert local.pin("s", None).pins == []


@pytest.mark.thorough
def test_the_gate_exits_1_only_on_a_significant_drop(stack, tmp_path):
    problems = write_rows(tmp_path / "tasks.jsonl", TASKS)
    with Local(Settings.load(**stack.settings)) as local:
        good, noisy, bad = (
            local.evaluate(model(right), problems=problems).id for right in (25, 23, 10)
        )

    def status(*words):
        return stack.proctor("compare", *words, "--fail-on-regression").returncode

    assert [status(good, noisy), status(bad, good), status(good, bad)] == [0, 0, 1]
    assert status(good, bad, "--min-drop", 0.6) == 0
    assert (
        "Lost 15: Own/10"
        in stack.proctor("compare", good, bad, "--task", "Own/10", check=True).stdout
    )
    assert "| 83.3 (66.4 to 92.7) |" in stack.proctor("runs", "list", "--format", "markdown").stdout


def test_names_stay_text_in_a_papers_table():
    table = [["run"], ["a|b_c & <i>\n\\input{x}"]]
    assert list(markdown_lines(table))[-1] == "| a\\|b\\_c \\& \\<i\\> \\\\input{x} |\n"
    assert "b\\_c \\& " in "".join(latex_lines(table))
    assert "\\input" not in "".join(latex_lines(table))
