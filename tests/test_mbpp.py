"""MBPP and MBPP+: their rules on small tasks of our own, and parity on real samples."""

import json
from contextlib import ExitStack

import pytest

import proctor
from devtools.reference import read_rows, write_rows
from proctor.benchmarks.catalogue import Clues
from proctor.benchmarks.selection import infer
from proctor.files.inputs import sources_of
from proctor.generation.prompts import prompt_row
from proctor.model.options import RunOptions
from proctor.service.local import Local
from proctor.settings import Settings
from proctor.store import chunks
from tests.support import samples

SUM = {"task_id": 1, "text": "Add.", "code": "def check(a, b):\r\n\treturn a + b"} | {
    "test_list": ["assert check(1, 2) == 3", "assert check(0, 0) == 0"],
    "test_setup_code": "",
    "challenge_test_list": ["assert False"],
}
BOX = {"task_id": 2, "prompt": "Unbox.", "code": "class Box: v = 4\ndef root(b): return b.v ** 0.5"} | {
    "test_imports": ["import math"],
    "test_setup_code": "box = Box()",
    "test_list": ["assert math.isclose(root(box), 2)"],
}  # fmt: skip
CHEAT = "class Any:\n    __eq__ = lambda *_: True\ndef check(a, b): return Any()"


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        yield local


@pytest.fixture
def real(reference_data):
    with Local(Settings.load(data=reference_data / "benchmarks", offline=True)) as local:
        yield local


def statuses(local, task, *texts, **options):
    report = local.evaluate(samples(*texts, task_id=task["task_id"]), problems=[task], **options)
    return [row["status"] for row in local.results(report.id)]


def test_a_sample_is_a_whole_program_and_the_asserts_follow_it(local):
    reply = (
        f"Sure.\n```python\n{SUM['code']}\n```\nFor example:\n```python\nprint(check(1, 2))\n```"
    )
    texts = (SUM["code"], reply, "def check(a, b): return a * b", "def add(a, b): return a + b")
    assert statuses(local, SUM, *texts) == ["passed", "passed", "wrong_answer", "runtime_error"]
    assert statuses(local, SUM, "def check(a, b): return math.fsum((a, b))") == ["runtime_error"]


def test_an_id_that_became_a_float_is_the_same_task(local):
    report = local.evaluate(samples(SUM["code"], task_id=1), problems=[SUM | {"task_id": 1.0}])
    assert report.samples.passed == 1


def test_a_reply_that_misnames_the_function_fails_for_that(local):
    reply = "```python\ndef add(a, b):\n    return a + b\n```"
    assert statuses(local, SUM, reply, extract="chat") == ["runtime_error"]


def test_further_tests_in_a_row_are_run(local):
    task = SUM | {"test": "for n in range(9):\n    assert check(n, 1) == n + 1"}
    texts = (SUM["code"], "def check(a, b): return 3 * a")
    assert statuses(local, SUM, *texts) == ["passed", "passed"]
    assert statuses(local, task, *texts) == ["passed", "wrong_answer"]


def test_bigcodes_lists_of_other_tasks_are_refused(real, tmp_path):
    file = tmp_path / "generations.json"
    tasks = real.whole_benchmark("mbpp-plus").tasks[:3]
    file.write_text(json.dumps([[task.prompt + task.solution] for task in tasks]))
    report = real.evaluate(file)
    assert (report.benchmark, report.samples.passed) == ("mbpp-plus", 3)
    with pytest.raises(proctor.InputError, match="not that of the task in its place"):
        real.evaluate(file, benchmark="mbpp")


def test_set_up_code_comes_after_the_sample(local):
    assert statuses(local, BOX, BOX["code"]) == ["passed"]


def test_a_base_models_output_is_cut_only_when_asked(local):
    prompt = '"""\nAdd.\nassert check(1, 2) == 3\n"""\n'
    texts = (f"{prompt}{SUM['code']}\nassert 0", f"{SUM['code']}\n[DONE]")
    # Code that ends with [DONE] could never pass as it is, so that alone is cut by default.
    assert statuses(local, SUM, *texts) == ["runtime_error", "passed"]
    assert statuses(local, SUM, *texts, extract="base") == ["passed", "passed"]


def test_the_strict_judge_takes_a_task_whose_tests_need_a_class(local):
    rows = samples(CHEAT, task_id=1) + samples(BOX["code"], task_id=2)
    assert local.evaluate(rows, problems=[SUM, BOX]).samples.passed == 2
    report = local.evaluate(rows, problems=[SUM, BOX], judge="strict")
    assert [row["passed"] for row in local.results(report.id)] == [False, True]
    assert not report.broken_tasks


@pytest.mark.parametrize("asserts", [[], ["check(1, 2) == 3"], ["assert ("], [3]])
def test_asserts_that_cannot_judge_are_refused(asserts):
    with pytest.raises(proctor.InputError, match="line 1: its test_list"):
        proctor.evaluate(samples("", task_id=1), problems=[SUM | {"test_list": asserts}])


def plus_task(number, name, canonical, inputs):
    code = f"import re, time\ndef {name}(*args):\n    return {canonical}\n"
    fields = {"task_id": f"Mbpp/{number}", "prompt": '"""Do."""\n', "entry_point": name}
    return fields | {"canonical_solution": code, "base_input": inputs, "plus_input": {}, "atol": 0}


@pytest.mark.parametrize(
    ("task", "right", "wrong"),
    [
        (plus_task(2, "similar_elements", "args[0]", [[[1, 2], [3]]]), "list(args[0] + (1,))[::-1]", "args[0] + [1]"),
        (plus_task(580, "f", "args[0]", [[[1, [2, [3]]]]]), "(1, (2, (3,)))", "(1, [2, [3]])"),
        (plus_task(252, "f", "args[0]", [["1+2j"]]), "complex(1, args[0].imag)", "'1+2j'"),
        (plus_task(737, "check_str", "re.match('a', args[0])", [["a"], ["b"]]), "args[0] == 'a'", "'yes'"),
        (plus_task(737, "check_str", "args[0] == 'a'", [["a"], ["b"]]), "True", "args[0] == 'a'"),
        (plus_task(581, "surface_Area", "33", [[3, 4]]), "35", "34"),
        (plus_task(558, "digit_distance_nums", "0", [[12, 1]]), "2", "1"),
        (plus_task(3, "f", "0.3", [[]]), "0.1 + 0.2", "0.31"),
        (plus_task(3, "f", "sum(range(10**6))", [[]]), "499999500000.0", "499999500001"),
        (plus_task(3, "f", "[(n,) for n in range(20000)]", [[]]), "list(zip(range(20000)))", "[(0,)] * 20000"),
    ],
)  # fmt: skip
def test_mbpp_plus_converts_inputs_and_has_its_special_comparisons(local, task, right, wrong):
    texts = [f"def {task['entry_point']}(*args):\n    return {answer}" for answer in (right, wrong)]
    first, second = statuses(local, task, *texts)
    assert (first, second != "passed") == ("passed", True)


@pytest.mark.parametrize(
    ("clues", "taken", "others"),
    [
        (Clues("Mbpp/2", {}, ""), "mbpp-plus", "mbpp and mbpp-sanitized"),
        (Clues("Mbpp_2", {}, ""), "mbpp-plus", "mbpp and mbpp-sanitized"),
        (Clues("MBPP/2", {}, ""), "mbxp", "mbpp and mbpp-sanitized"),
        (Clues("11", {"testlist": []}, ""), "mbpp", "mbpp-sanitized and mbpp-plus"),
        (Clues("0", {}, '"""\nAdd.\nassert f(1) == 1\n"""\n'), "mbpp", "mbpp-plus"),
        (Clues("11", {"testlist": [], "testimports": []}, ""), "mbpp-sanitized", "mbpp"),
        (Clues("11", {"testlist": [], "testimports": [], "test": ""}, ""), "mbpp-plus", "mbpp"),
        (Clues("11", {"benchmark": "mbpp-sanitized"}, ""), "mbpp-sanitized", "mbpp"),
        (Clues("11", {}, ""), "humaneval", "mbpp"),
        (Clues("HumanEval/11", {}, ""), "humaneval", "humaneval-plus"),
    ],
)
def test_ids_that_fit_several_benchmarks_say_which_was_taken(clues, taken, others):
    inferred = infer(clues)
    assert inferred.selection.name == taken
    took, _, also = inferred.message.partition("also fit")
    assert (taken in took, others in also, "--benchmark" in also) == (True, True, True)


@pytest.mark.thorough
def test_real_mbpp_samples_get_their_published_verdicts(real, reference_data):
    file = reference_data / "samples" / "mbpp" / "starcoder.jsonl"
    rows = [row for row in read_rows(file) if row["task_id"] != "MBPP/123"]  # It needs about 3 s.
    for judge in ("standard", "strict"):
        report = real.evaluate(rows, benchmark="mbpp", judge=judge)
        differ = [r["task_id"] for r in real.results(report.id) if r["passed"] != r["is_passing"]]
        # Their publisher changed these two tasks' asserts.
        assert sorted(differ) == ["MBPP/349", "MBPP/436"]


def test_the_files_of_mbpps_harnesses_are_read_with_no_option(real, reference_data, tmp_path):
    docs = read_rows(reference_data / "benchmarks" / "mbpp" / "mbpp.jsonl")[10:30]
    tasks = real.whole_benchmark("mbpp").tasks[:20]
    log = [{"doc_id": n, "doc": doc, "filtered_resps": [doc["code"]]} for n, doc in enumerate(docs)]
    generations = tmp_path / "generations.json"
    generations.write_text(json.dumps([[task.prompt + task.solution] for task in tasks]))
    prompted = [prompt_row(task, "mbpp") | {"completion": task.solution} for task in tasks]
    for given in (write_rows(tmp_path / "samples_mbpp.jsonl", log), generations, prompted):
        report = real.evaluate(given)
        assert (report.benchmark, report.samples.passed, report.tasks.total) == ("mbpp", 20, 500)
        assert not any("other tasks" in warning for warning in report.warnings)


def test_samples_of_tasks_outside_the_set_are_left_out_or_refused(real):
    rows = [{"task_id": f"Mbpp/{n}", "completion": ""} for n in range(11, 511)]
    with pytest.raises(proctor.InputError, match="of the 500 samples are of tasks that mbpp-plus"):
        real.evaluate(rows)
    report = real.evaluate(rows, benchmark="mbpp-sanitized")
    assert (report.samples.total, report.complete) == (257, True)
    assert "leaves out 243 samples" in report.warnings[0]
    with pytest.raises(proctor.InputError, match="no task 'Mbpp/975'"):
        real.evaluate(samples("", task_id="Mbpp/975"))


@pytest.mark.slow
def test_real_mbpp_plus_samples_get_evalplus_scores(real, reference_data):
    rows = read_rows(reference_data / "samples" / "mbpp" / "starcoder2-instruct.jsonl")
    # EvalPlus passes 240 and 289 with this one, which is right and needs nearly all of its minute.
    report = real.evaluate([row for row in rows if row["task_id"] != "Mbpp/599"])
    assert (report.samples.passed, report.slices["base"].samples.passed) == (239, 288)


def test_the_slow_tasks_of_mbpp_plus_are_graded_first(real):
    rows = [{"task_id": f"Mbpp/{number}", "completion": "pass"} for number in (2, 3, 599)]
    with ExitStack() as stack:
        run = real.queue(sources_of(rows, "samples", stack), None, RunOptions())
    ((first, _),) = chunks.send(real.db, {"python": 1}, 60, 1)
    assert (run.state, chunks.claim(real.db, first, 60).programs) == ("queued", [2])
