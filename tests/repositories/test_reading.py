"""What needs no container: tasks, predictions, diffs, logs and JUnit files."""

import json

import pytest

from proctor.benchmarks.benchmark import Benchmark
from proctor.benchmarks.selection import load_whole, select
from proctor.benchmarks.task_files import read_tasks
from proctor.errors import InputError
from proctor.extraction.extract import extract
from proctor.extraction.signs import Sign
from proctor.harnesses import harness_for
from proctor.harnesses.swe_bench import END, START
from proctor.model import Extraction, Sample, Task
from proctor.model.images import is_allowed
from proctor.model.options import RunOptions
from proctor.repositories import diffs, junit, logs
from proctor.repositories.meter import Clock, Reading
from proctor.repositories.test_paths import TestPaths as PathsOfTests
from proctor.repositories.trials import Tried
from proctor.runs.intake import reader_for
from proctor.settings import Settings
from tests.repositories.small_repository import CHEAT, FIX, NO_FIX, diff, own_task, swe_bench_task
from tests.support import ADD, lines, source


def task_from(row):
    return read_tasks(source(lines([row]))).tasks[0]


@pytest.mark.parametrize("row", [own_task(must_pass=["test_add"]), swe_bench_task()])
def test_a_task_comes_back_from_the_store_as_it_was(row):
    task = task_from(row)
    assert Task.from_json(task.as_json) == task
    assert task.environment("another") == "repositories"


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (own_task(image="../x"), "no name of a Docker image"),
        (own_task(workdir="testbed"), "a path from /"),
        (own_task(junit="reports/*.xml"), "one file"),
        (own_task(junit=None), "needs text in junit"),
        (own_task(files={"../x": ""}), "not inside the repository"),
        (own_task(files={"a": "", "a/b": ""}), "as a file, and as a folder"),
        (own_task(canonical_solution="return a + b"), "should be a patch"),
        (own_task(must_pass=[1]), "list of tests' names"),
        (own_task(environment="pandas"), "is its environment"),
        (own_task(test="assert True"), '"test" cannot be used'),
        (own_task(disk=1), "should be 16 to"),
        (swe_bench_task(eval_script=None), "before swebench 5"),
        (swe_bench_task(eval_script="pytest"), "does not run tests between"),
        (swe_bench_task(log_parser="parse_log_jest"), "whose logs proctor cannot read"),
        (swe_bench_task(FAIL_TO_PASS="[]"), "any patch would resolve"),
        (ADD | {"timeout": 301}, "at most 300"),
        (ADD | {"command": "pytest"}, "for a repository task"),
    ],
)
def test_a_task_that_cannot_be_graded_as_written_is_refused(row, said):
    with pytest.raises(InputError, match=said):
        task_from(row)


def test_a_repository_task_may_have_longer_than_any_other():
    assert harness_for(task_from(own_task(timeout=3600))).limits(RunOptions(), None).seconds == 3600


ID = "lab__calc-1"
ROW = {"instance_id": ID, "model_name_or_path": "m", "model_patch": FIX}
OF_OPENHANDS = {"instance_id": ID, "instance": swe_bench_task(), "test_result": {"git_patch": FIX}}


def samples_in(text):
    benchmark = Benchmark.of("own", [task_from(swe_bench_task())])
    return list(reader_for([source(text)], benchmark, RunOptions(), Settings.load()))


@pytest.mark.parametrize(
    "text",
    [
        lines([ROW]),
        json.dumps([ROW], indent=2),
        json.dumps({ID: ROW}, indent=2),
        json.dumps({ID: {"model_patch": FIX}}),
        json.dumps({ID: FIX}),
        lines([OF_OPENHANDS]),
        lines([{"id": 7, "full_output": "Sure.", **ROW}]),
        lines([{"task_id": ID, "patch": FIX}]),
        lines([swe_bench_task(patch=NO_FIX, response=FIX)]),
        f'instance_id,model_patch\n{ID},"{FIX}"\n',
    ],
)
def test_predictions_are_read_as_agents_save_them(text):
    assert [sample.text for sample in samples_in(text)] == [FIX]


def test_a_tasks_own_solution_is_not_taken_for_a_prediction():
    with pytest.raises(InputError, match="file of tasks"):
        samples_in(lines([swe_bench_task()]))


def patch_in(text, **fields):
    return extract(Sample(0, text, {}, **fields), task_from(swe_bench_task()), Extraction.AUTO)


README = "--- a/README\n+++ b/README\n@@ -1,3 +1,3 @@\n ```\n-old\n+new\n ```\n"
INDENTED = "".join(f"   {line}\n" for line in f"```diff\n{FIX}```".split("\n"))


@pytest.mark.parametrize(
    ("reply", "patch"),
    [
        (f"Here:\n```diff\n{FIX}```\n- It adds now.", FIX),
        (f"<think>\n{NO_FIX}</think>\n<patch>{FIX}</patch>", FIX),
        (f"This is it.\n\n{FIX}\n- It adds now.\n", FIX),
        (f"First:\n```\n{NO_FIX}```\nNo, rather:\n```\n{FIX}```", FIX),
        (f"```diff\n{FIX}```\nAnd:\n```diff\n{README}```", FIX + README),
        (f"1. Apply this:\n{INDENTED}", FIX),
        (f"```diff\n{FIX.replace('-1,5 +1,5', '-1,9 +1,2')}```", FIX),
        ("I cannot see the repository.", ""),
    ],
)
def test_a_diff_is_taken_out_of_a_reply(reply, patch):
    assert patch_in(reply)[0].code == patch


def test_a_saved_patch_is_graded_exactly_as_it_is():
    saved = f"Some words.\n{FIX}{CHEAT}".rstrip()
    program, signs = patch_in(saved, whole=True)
    assert (program.code, program.extracted, signs) == (saved, False, Sign.CHANGES_TESTS)


PATHS = PathsOfTests.of(
    ["pkg/test/check.py"], "CI=1 bash ./ci/run.sh pkg/main.py", "/r", diff("setup.py", "x\n")
)


@pytest.mark.parametrize(
    "path",
    [
        *("conftest.py", "a/b/conftest.py", "tests/data.json", "x/test_y.py", "x/y_test.go"),
        *("src/a.test.ts", "pyproject.toml", "tox.ini", "pytest.py", "src/sitecustomize.py"),
        *("pkg/test/helper.py", "ci/run.sh", "x.dist-info/entry_points.txt", "src/../tests/a"),
    ],
)
def test_tests_and_their_configuration_are_told_apart(path):
    assert PATHS.split(FIX + diff(path, "x\n")) == (diffs.files_in(FIX), diffs.files_in(diff(path, "x\n")))  # fmt: skip


@pytest.mark.parametrize("path", ["pkg/main.py", "django/test/client.py", "setup.py", "latest.py"])
def test_other_files_are_kept(path):
    assert not PATHS.split(diff(path, "x\n"))[1]


@pytest.mark.parametrize(
    "patch",
    [
        '--- /dev/null\n+++ "b/\\143onftest.py"\n@@ -0,0 +1 @@\n+x\n',
        "--- /dev/null\n+++ new/tests/x.py\t2024-01-01 00:00:00\n@@ -0,0 +1 @@\n+x\n",
        "--- /dev/null\n+++ b/conftest.py 2024-01-01 00:00:00 +0000\n@@ -0,0 +1 @@\n+x\n",
        "diff --git a/x b/y\nsimilarity index 100%\nrename from x\nrename to conftest.py\n",
        "diff --git a/tests/a b b/tests/a b\ndeleted file mode 100644\n",
        "*** /dev/null\n--- b/conftest.py\n***************\n*** 0 ****\n--- 1 ----\n+ x\n",
        "--- a/x\n+++ b/x\n@@ -1,9 +1,9 @@\n-x\n--- /dev/null\n+++ b/conftest.py\n@@ -0,0 +1 @@\n+x\n",
    ],
)
def test_a_change_to_tests_is_found_however_it_is_spelled(patch):
    others, of_tests = PATHS.split(patch)
    assert len(of_tests) == 1
    assert "onftest" not in diffs.joined(others)


@pytest.mark.parametrize(
    ("parser", "log", "results"),
    [
        (
            "pytest",
            "PASSED t.py::a[x y]\nFAILED t.py::b - Error\nSKIPPED [2] t.py:1: why\nPASSED",
            {"t.py::a[x": "PASSED", "t.py::b": "FAILED"},
        ),
        ("requests", "PASSED t.py::a[/tmp/x/file]", {"t.py::a[/file]": "PASSED"}),
        ("matplotlib", "XFAIL t.py::a[MouseButton.RIGHT]", {"t.py::a[3]": "XFAIL"}),
        (
            "sphinx",
            "\x1b[32mPASSED\x1b[0m t.py::a[x y]\nFAILED t.py::b - no\nt.py::c ERROR",
            {"t.py::a[x y]": "PASSED", "t.py::b": "FAILED", "t.py::c": "ERROR"},
        ),
        ("seaborn", "t.py::a PASSED [ 9%]\nFAILED t.py::b", {"t.py::a": "PASSED", "t.py::b": "FAILED"}),
        (
            "sympy",
            "test_a ok\ntest_b F\n___ x/t.py:test_b ___\ntest_c f",
            {"test_a": "PASSED", "test_b": "FAILED", "x/t.py:test_b": "FAILED"},
        ),
        (
            "django",
            "a (m.T) ... ok\nb (m.T) ... noise\nok\nc (m.T) ... skipped 'x'\nd (m.T) ... FAIL\nFAIL: d (m.T)",
            {"a (m.T)": "PASSED", "b (m.T)": "PASSED", "c (m.T)": "SKIPPED", "d (m.T)": "FAILED", "d": "FAILED"},
        ),
    ],
)  # fmt: skip
def test_logs_give_the_names_that_tasks_expect(parser, log, results):
    assert dict(logs.PARSERS[f"parse_log_{parser}"](log)) == results


ADD_TEST, DOUBLE_TEST = "tests/test_add.py::test_add", "tests/test_double.py::test_double"


@pytest.mark.parametrize(
    ("results", "exit_status", "status"),
    [
        (f"XFAIL {ADD_TEST}\nSKIPPED {DOUBLE_TEST}", 0, "passed"),
        (f"FAILED {ADD_TEST}\nPASSED {ADD_TEST}\nPASSED {DOUBLE_TEST}\nERROR x", 1, "passed"),
        (f"SKIPPED {ADD_TEST}\nPASSED {DOUBLE_TEST}", 0, "wrong_answer"),
        (f"PASSED {ADD_TEST}", 0, "wrong_answer"),
        (f"PASSED {ADD_TEST}\nPASSED {DOUBLE_TEST}", 1, "early_exit"),
        ("Segmentation fault", 139, "early_exit"),
    ],
)
def test_a_log_is_judged_by_the_official_rules(results, exit_status, status):
    log = f"+ : '{START}'\n{results}\n+ : '{END}'\n>>>>> Test Exit Code: {exit_status}\n"
    assert harness_for(task_from(swe_bench_task())).verdict_on(Tried(log)).status == status


def test_a_name_cut_inside_its_brackets_needs_all_its_tests_to_agree():
    assert logs.result_of("a[x", {"a[x y]": "PASSED", "a[x z]": "XFAIL"}) == "PASSED"
    assert logs.result_of("a[x", {"a[x y]": "PASSED", "a[x z]": "FAILED"}) is None


def test_a_junit_file_gives_each_tests_worst_result():
    report = b"""<testsuites><testsuite><testcase classname="t.m" name="a[1]"><failure/></testcase>
    <testcase classname="t.m" name="a[1]"/><testcase classname="t.m" name="a[2]"/>
    <testcase name="b"><skipped/></testcase></testsuite></testsuites>"""
    results = junit.results_in(report)
    assert results == {"t.m::a[1]": "FAILED", "t.m::a[2]": "PASSED", "b": "SKIPPED"}
    names = junit.Names(results)
    assert names.fitting("t/m.py::a") == names.fitting("a") == ["t.m::a[1]", "t.m::a[2]"]
    assert (names.fitting("t/m.py::a[2]"), names.fitting("x/m.py::a")) == (["t.m::a[2]"], [])
    assert junit.results_in(b'<!DOCTYPE x [<!ENTITY a "b">]><testcase name="&a;"/>') == {}
    assert junit.results_in(report[:-5]) == {}


@pytest.mark.parametrize(
    ("name", "is_so"),
    [
        ("swebench/sweb.eval.x:latest", True),
        ("docker.io/swebench/x", True),
        ("reg.lab/team/x", True),
        ("reg.lab/team-b/x", False),
        ("swebench-fake/x", False),
        ("reg.lab.example/swebench/x", False),
    ],
)
def test_an_allowed_prefix_ends_at_a_word(name, is_so):
    assert is_allowed(name, "swebench/, reg.lab/team,") == is_so


def test_waiting_for_a_cpu_is_free_and_sleep_is_not():
    def reading(cpu, awake):
        return Reading.of(b"awake 1\n" * awake + b"cpu.stat usage_usec %d\n" % (cpu * 1e6), 1)

    clock = Clock(reading(0, True), 0)
    clock.advance(reading(1, True), 100)
    clock.advance(reading(2, False), 200)
    assert clock.seconds == 2
    clock.advance(reading(2, False), 205)
    assert clock.seconds == 7


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "count"), [("swe-bench-verified", 500), ("SWE-bench_Lite", 300)])
def test_every_published_task_is_read(reference_data, name, count):
    tasks = load_whole(select(name), Settings.load(data=reference_data / "benchmarks"), print).tasks
    assert len(tasks) == count
    assert not [one.task_id for one in tasks if harness_for(one).changes_tests(one.solution)]
