import inspect
import json
import subprocess
import sys

import pytest

import proctor
import proctor.human_eval
from devtools.reference import read_rows, write_rows
from tests.support import ADD, ENDLESS, RIGHT, WRONG, samples


def parameters(function):
    return " ".join(name for name in inspect.signature(function).parameters if name != "self")


def test_the_public_api_is_pinned():
    assert proctor.__all__ == [
        *("Client", "InputError", "ProctorError", "Report", "Unavailable", "__version__"),
        *("evaluate", "pass_at_k"),
    ]
    assert (
        parameters(proctor.evaluate) == "samples problems out sandbox workers on_progress options"
    )
    assert parameters(proctor.pass_at_k) == "n c k"
    assert parameters(proctor.Client) == "url api_key patience notify"
    methods = {n: parameters(m) for n, m in vars(proctor.Client).items() if not n.startswith("_")}
    assert methods == {
        "remove_benchmark": "name",
        "swe_bench_summary": "run_id",
        "submit": "samples problems idempotency_key options",
        "evaluate": "samples on_progress options",
        "wait": "run_id timeout on_progress",
        "grade": "samples problems options",
        "grade_async": "samples problems options",
        "verify": "benchmark problems keep on_progress options",
        "results_by_task": "run_id",
        "run_code": "code language fields",
        "report": "run_id",
        "runs": "series benchmark labels",
        "compare": "base new task",
        "all_series": "",
        "series": "name",
        "pin": "series run_id",
        "webhooks": "",
        "add_webhook": "url",
        "remove_webhook": "webhook_id",
        "results": "run_id status task_id cause",
        "table": "runs by series labels benchmarks metrics rows",
        "add_labels": "run_id labels",
        "cancel": "run_id",
        "retry": "run_id",
        "delete": "run_id",
        "benchmarks": "",
        "add_benchmark": "name tasks mapping replace",
        "close": "",
    }
    assert parameters(proctor.human_eval.evaluate_functional_correctness) == (
        "sample_file k n_workers timeout problem_file ignore_incomplete on_progress"
    )


def test_grading_here_loads_neither_the_web_nor_the_queue():
    code = (
        "import sys, proctor_cli.main, proctor.service.local, proctor_cli.display;"
        "print({'fastapi', 'celery', 'docker', 'numpy', 'httpx', 'alembic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_duplicates_run_once_and_count_each_time():
    report = proctor.evaluate(samples(RIGHT, RIGHT, RIGHT, WRONG), problems=[ADD], k=[1, 2, 5])
    assert report.samples.model_dump() == {"total": 4, "graded": 4, "passed": 3}
    assert report.provenance.deduplicated == 2
    metrics = report.to_dict()["metrics"]
    assert (metrics["pass@1"]["value"], metrics["pass@2"]["value"]) == (0.75, 1)
    assert metrics["pass@5"] == {"value": None, "reason": "Own/0 has 4 samples; needs 5"}


def test_the_cache_is_keyed_by_all_that_decides_a_verdict():
    def cached(task=ADD, **options):
        rows = samples(RIGHT, WRONG, ENDLESS)
        report = proctor.evaluate(rows, problems=[task], **{"timeout": 0.2, **options})
        return report.provenance.cached

    assert cached() == 0
    assert cached() == 2, "a timeout is never cached"
    assert cached(cache=False) == 0
    assert cached(timeout=0.25) == cached(memory=512) == cached(judge="strict") == 0
    assert cached(ADD | {"test": ADD["test"] + "    assert candidate(2, 2) == 4\n"}) == 0


def test_the_cache_is_per_runtime(docker):
    for sandbox, hits in (("native", 0), ("docker", 0), ("docker", 1)):
        report = proctor.evaluate(samples(RIGHT), problems=[ADD], sandbox=sandbox)
        assert (report.provenance.sandbox, report.provenance.cached) == (sandbox, hits)


def test_canonical_solutions_pass_and_empty_bodies_fail(with_humaneval, data_folder):
    tasks = data_folder / "humaneval" / "HumanEval.jsonl.gz"
    for judge in ("standard", "strict"):
        report = proctor.evaluate(tasks, field="canonical_solution", judge=judge)
        assert report.statuses == {"passed": 164}
    empty = [{"task_id": n, "completion": body} for n in range(164) for body in ("", "    pass\n")]
    assert proctor.evaluate(empty).samples.passed == 0


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"k": "1,x"}, "Option k is 'x'"),
        ({"k": 0}, "greater than or equal to 1"),
        ({"timeout": 301}, "at most 300"),
        ({"timeout": float("nan")}, "Option timeout"),
        ({"judge": "harsh"}, "'standard' or 'strict'"),
        ({"timeuot": 1}, "Did you mean timeout"),
        ({"benchmark": "humaneval"}, "not both"),
        ({"labels": ["nokey"]}, "KEY=VALUE"),
        ({"problems": [ADD, ADD]}, "line 2: the task 'Own/0' is there twice"),
        ({"problems": [ADD | {"test": "assert add(1, 1)"}]}, "should define check"),
        ({"problems": samples(RIGHT)}, "Is this a file of samples"),
    ],
)
def test_a_bad_option_is_named(options, said):
    with pytest.raises(proctor.InputError, match=said):
        proctor.evaluate(samples(RIGHT), **{"problems": [ADD], **options})


def test_the_drop_in_writes_what_human_eval_writes(tmp_path):
    fenced = f"```python\n{RIGHT}```"
    rows = [row | {"note": 1} for row in samples(RIGHT, "    return 1 / 0", ENDLESS, fenced)]
    file = str(write_rows(tmp_path / "samples.jsonl", rows))
    problems = write_rows(tmp_path / "problems.jsonl", [ADD])
    scores = proctor.human_eval.evaluate_functional_correctness(file, [1, 4, 10], 2, 0.2, problems)
    assert scores == {"pass@1": 0.25, "pass@4": 1.0}
    results = read_rows(tmp_path / "samples.jsonl_results.jsonl")
    assert json.dumps(results[0]) == json.dumps(rows[0] | {"result": "passed", "passed": True})
    assert [row["result"] for row in results[1:3]] == ["failed: division by zero", "timed out"]


def test_the_drop_in_refuses_a_file_that_lacks_a_task(with_humaneval, tmp_path):
    file = write_rows(tmp_path / "s.jsonl", samples("    return x + y", task_id="HumanEval/53"))
    grade = proctor.human_eval.evaluate_functional_correctness
    with pytest.raises(proctor.InputError, match="Some problems are not attempted"):
        grade(file)
    assert grade(file, ignore_incomplete=True) == {"pass@1": 1.0}
