"""Patches to a small repository, from a file to a report."""

import json
import os

import pytest

from devtools.reference import read_rows, write_rows
from devtools.stack import wait_until
from proctor.errors import InputError
from proctor.harnesses.swe_bench import SweBenchHarness
from proctor.model import Status, Verdict
from proctor.service.local import Local
from proctor.settings import Settings
from tests import commands
from tests.repositories.conftest import containers_of
from tests.repositories.small_repository import (
    BREAKS_ANOTHER,
    CHEAT,
    DOES_NOT_APPLY,
    FIX,
    FIXED,
    IMAGE,
    NO_FIX,
    PYTEST,
    diff,
    own_task,
    patches,
    predictions,
    swe_bench_task,
)

pytestmark = pytest.mark.thorough


@pytest.fixture
def local(api):
    with Local(Settings.load(workers=2)) as local:
        yield local
    wait_until(lambda: not containers_of(api, os.getpid()))  # The engine may still be removing one.


def graded(local, samples, *tasks):
    report = local.evaluate(samples, problems=list(tasks))
    return report, list(local.results(report.id))


def needing_a_network(task):
    online = "python3 -c 'import socket; socket.gethostbyname(\"no.invalid\")' && python3"
    return task | {"eval_script": task["eval_script"].replace("python3", online)}


def statuses(rows):
    return [row["status"] for row in rows]


def test_own_tasks_drop_changes_to_tests_and_say_what_failed(local, api):
    exits = diff("calc.py", "import os\nos._exit(0)\n")
    forged = diff("report.xml", '<testcase classname="tests.test_add" name="test_add"/>\n')
    samples = patches(FIX, BREAKS_ANOTHER, CHEAT, exits + forged, DOES_NOT_APPLY, "")
    samples += [{"task_id": "calc/add", "completion": f"Try:\n```diff\n{FIX}{CHEAT}```"}]
    report, rows = graded(local, samples, own_task())
    assert statuses(rows) == [
        *("passed", "wrong_answer", "wrong_answer", "early_exit", "bad_patch", "no_code", "passed")
    ]
    assert rows[1]["failing_tests"] == ["tests.test_double::test_double"]
    assert (rows[1]["tests_passed"], rows[1]["tests_total"]) == (1, 2)
    assert "assert 6 == 4" in rows[1]["log"]
    assert rows[2]["dropped_files"] == rows[6]["dropped_files"] == ["conftest.py"]
    assert report.provenance.images == {IMAGE: api.inspect_image(IMAGE)["Id"]}

    again, cached_rows = graded(local, samples[:2], own_task())
    assert (again.provenance.cached, cached_rows) == (2, rows[:2])


def test_with_no_solution_every_test_must_pass(local):
    skips = diff("calc.py", FIXED.replace("return a + b", "__import__('pytest').skip()"))
    _, rows = graded(local, patches(FIX, skips), own_task(canonical_solution=None))
    assert statuses(rows) == ["passed", "wrong_answer"]


def test_a_broken_task_spoils_only_its_own_samples(local):
    broken = {
        "has no image": {"image": "proctor-tests/missing:1"},
        "no folder": {"workdir": "/nowhere"},
        "cannot be run": {"command": "no-such-runner"},
        "solution fails": {"canonical_solution": NO_FIX, "must_pass": ["test_add"]},
        "runs no test": {"canonical_solution": None, "must_pass": ["test_ad"]},
        "cannot fail": {"must_pass": ["tests/test_double.py::test_double"]},
        "With no patch too": {"canonical_solution": None, "command": PYTEST},
    }
    tasks = [own_task(task_id=said, **changes) for said, changes in broken.items()]
    samples = [row for said in broken for row in patches(FIX, task_id=said)]
    samples[3]["patch"] = NO_FIX  # One that passed would show that the task can be solved.
    tasks.append(own_task(must_pass=["test_add"]))
    samples += patches(BREAKS_ANOTHER)
    report, rows = graded(local, samples, *tasks)
    assert statuses(rows) == ["ungraded"] * len(broken) + ["passed"]
    assert [said for said in broken if said not in report.broken_tasks[said]] == []


def test_swe_bench_gives_the_official_score_and_that_without_changes_to_tests(local):
    # The task's own patch cannot add a file that is there already.
    adds_the_same_file = FIX + diff("tests/test_add.py", "def test_mine():\n    pass\n")
    fuzzy = FIX.replace(" def add(a, b):", " def add(x, y):")
    given = [fuzzy, CHEAT, adds_the_same_file, BREAKS_ANOTHER, DOES_NOT_APPLY, None, FIX, FIX]
    samples = [row for n, patch in enumerate(given) for row in predictions(patch, number=n)]
    tasks = [swe_bench_task(n) for n in range(10)]
    tasks[6] = needing_a_network(tasks[6])
    tasks[7] |= {"image": "proctor-tests/missing:1"}
    report, rows = graded(local, samples, *tasks)

    assert statuses(rows) == [
        *("passed", "passed", "wrong_answer", "wrong_answer", "bad_patch", "no_code"),
        *("early_exit", "ungraded"),
    ]
    without = [row.get("passed_without_test_changes") for row in rows[:4]]
    assert without == [None, False, True, None]
    assert report.changed_tests == ["lab__calc-1", "lab__calc-2"]
    assert report.metrics["pass@1"].value == pytest.approx(2 / 7)
    assert report.official == report.official_without_test_changes == {"pass@1": pytest.approx(0.2)}
    assert any("at least pass@1 20.00%" in warning for warning in report.warnings)
    assert set(report.slices) == {"lab/calc", "<15 min fix"}
    assert rows[3]["failure"]["cause"] == "breaks other tests"
    assert "network" in report.broken_tasks["lab__calc-6"]

    summary = json.loads(commands.run("runs", "show", report.id, "--format", "swe-bench").stdout)
    numbers = {
        name: [int(one[-1]) for one in ids] for name, ids in summary.items() if "_ids" in name
    }
    assert (summary["total_instances"], numbers["incomplete_ids"]) == (10, [8, 9])
    assert (numbers["resolved_ids"], numbers["unresolved_ids"]) == ([0, 1], [2, 3, 6])
    assert (numbers["error_ids"], numbers["empty_patch_ids"]) == ([4, 7], [5])


def test_verify_finds_tasks_that_need_a_network_or_cannot_fail(local, tmp_path):
    tasks = [
        swe_bench_task(0),
        needing_a_network(swe_bench_task(1)),
        swe_bench_task(2, FAIL_TO_PASS=["tests/test_double.py::test_double"]),
        own_task(canonical_solution=NO_FIX, must_pass=["test_add"]),
    ]
    given, out = write_rows(tmp_path / "tasks.jsonl", tasks), tmp_path / "findings.jsonl"
    commands.run("benchmarks", "verify", "--problems", given, "--repeat", 1, "--out", out)
    rows = read_rows(out)
    assert [row["finding"] for row in rows] == ["sound", "solution_fails", "weak", "solution_fails"]
    assert "network" in rows[1]["detail"]


def test_a_report_names_a_task_that_verify_found_flaky(local, monkeypatch):
    results = iter(
        [True, False]
    )  # No test could be flaky on cue, in containers that share nothing.

    def on_cue(*_):
        return Verdict(Status.PASSED if next(results) else Status.WRONG_ANSWER)

    with monkeypatch.context() as patch:
        patch.setattr(SweBenchHarness, "_on_log", on_cue)
        tasks = write_rows(local.settings.home / "tasks.jsonl", [swe_bench_task()])
        commands.run("benchmarks", "verify", "--problems", tasks, "--repeat", 2)
    report = local.evaluate(predictions(""), problems=[swe_bench_task()])
    assert "1 of 2" in report.broken_tasks["lab__calc-1"]
    assert report.official == {"pass@1": 0}


def test_several_patches_for_a_task_give_pass_at_k_and_no_summary(local):
    report = local.evaluate(predictions(CHEAT, ""), problems=[swe_bench_task()], k=[1, 2])
    assert report.official == {"pass@1": 0.5, "pass@2": 1.0}
    assert report.official_without_test_changes == {"pass@1": 0, "pass@2": 0}
    with pytest.raises(InputError, match="one patch for each task"):
        local.swe_bench_summary(report.id)
