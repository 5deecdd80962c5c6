"""Each file of cases/files, in a shape that people have, gets its right result."""

import shutil

import pytest

import proctor
from devtools.reference import read_rows
from tests.languages.conftest import need_image
from tests.support import CASES

FILES = CASES / "files"
pytestmark = pytest.mark.usefixtures("with_humaneval")


@pytest.mark.parametrize(
    ("name", "options", "score", "warning"),
    [
        ("lm-eval-instruct-fence-first.jsonl", {}, (0, 2), "--field resps"),
        ("lm-eval-instruct-fence-first.jsonl", {"field": "resps"}, (1, 2), None),
        ("lm-eval-chat-cut-by-stop.jsonl", {}, (0, 2), "cut off"),
        ("all-empty.jsonl", {}, (0, 3), "empty in 3 samples"),
        ("api-error.jsonl", {}, (0, 2), "carries an `error`, such as '429 rate limit'"),
        ("summary-wrapper.json", {}, (1, 2), None),
        ("summary-wrapper.json", {"field": "raw_output"}, (1, 2), None),
        ("opencompass-predictions.json", {}, (1, 2), None),
        ("evalscope-predictions.jsonl", {}, (1, 2), None),
        ("gemini-batch.jsonl", {}, (1, 2), None),
        ("raw-response.jsonl", {}, (1, 2), None),
        ("escaped-newlines.jsonl", {}, (0, 2), "escaped twice"),
        ("hellaswag-thoughts.jsonl", {}, (2, 2), None),
        ("hellaswag-mean-scores.jsonl", {}, (40, 40), "means per token"),
        ("responses-null-text.jsonl", {}, (2, 2), None),
        ("mbpp-markers.jsonl", {"benchmark": "mbpp"}, (3, 3), None),
        ("opencompass-mbpp.json", {"benchmark": "mbpp"}, (1, 1), None),
        ("lost-first-space.jsonl", {"extract": "base"}, (2, 2), None),
        ("lost-first-space.jsonl", {}, (0, 2), "lost its first space"),
        ("method-task.jsonl", {"problems": FILES / "method-task.jsonl"}, (1, 1), None),
    ],
)
def test_a_file_gets_its_score_and_its_warning(request, name, options, score, warning):
    if options.get("benchmark") == "mbpp":
        request.getfixturevalue("reference_data")
    report = proctor.evaluate(FILES / name, **options)
    assert (report.samples.passed, report.samples.total) == score
    expected = ("missing", "Code was extracted")
    others = [one for one in report.warnings if not any(word in one for word in expected)]
    if warning:
        assert warning in " ".join(others)
    else:
        assert others == []


@pytest.mark.thorough
def test_a_replys_only_block_is_its_answer_whatever_its_label():
    need_image("php")
    report = proctor.evaluate(FILES / "php-replies.jsonl", problems=FILES / "php-tasks.jsonl")
    assert report.statuses == {"passed": 2}


def test_a_task_of_a_method_has_its_prompts_imports_however_the_class_comes():
    (task,) = read_rows(FILES / "method-task.jsonl")
    code = task["completion"]
    rows = [
        {"solution": code},
        {"response": f"```python\n{code}```"},
        {"response": f"Here it is:\n{code}That is all."},
        {"completion": code.replace("sum", "len")},
    ]
    report = proctor.evaluate([{"task_id": "total", **row} for row in rows], problems=[task])
    assert report.statuses == {"passed": 3, "wrong_answer": 1}


def test_asserts_in_gold_name_a_task_only_if_they_fit_one():
    tasks = [
        {"task_id": f"t{n}", "test_list": ["assert f(0) == 0", f"assert f(1) == {n}"]}
        for n in (1, 2)
    ]
    row = {"prediction": "def f(x): return 2 * x", "gold": tasks[1]["test_list"]}
    assert proctor.evaluate([row], problems=tasks).statuses == {"passed": 1}
    for gold, said in (("assert f(0) == 0", "several tasks"), ("assert g()", "no task")):
        with pytest.raises(proctor.InputError, match=said):
            proctor.evaluate([row | {"gold": gold}], problems=tasks)
    with pytest.raises(proctor.InputError, match="--benchmark mbpp"):
        proctor.evaluate([row])


@pytest.mark.parametrize("more", [{}, {"base_status": "pass", "plus_status": "fail"}])
def test_evalpluss_output_is_not_graded_as_humaneval_in_silence(more):
    rows = [{"task_id": "HumanEval/23", "solution": "strlen = len", **more}]
    assert "--benchmark humaneval-plus" in " ".join(proctor.evaluate(rows).warnings)
    assert "EvalPlus" not in " ".join(proctor.evaluate(rows, benchmark="humaneval").warnings)


def test_prose_is_no_code():
    assert proctor.evaluate(FILES / "prose.jsonl").statuses == {"no_code": 1}


def test_a_table_of_scores_is_asked_for_its_rows():
    with pytest.raises(proctor.InputError, match="`row` column"):
        proctor.evaluate(FILES / "hellaswag-no-row.csv", benchmark="hellaswag")


def test_an_lm_eval_folder_is_searched_for_its_one_log(tmp_path):
    folder = tmp_path / "out" / ".__model"
    folder.mkdir(parents=True)
    (folder / "results_2025-01-01.json").write_text("{}")
    log = FILES / "lm-eval-instruct-fence-first.jsonl"
    shutil.copy(log, folder / "samples_humaneval_2025-01-01.jsonl")
    for given in (tmp_path / "out", folder):
        assert proctor.evaluate(given, field="resps").samples.passed == 1

    shutil.copy(log, folder / "samples_humaneval_2025-01-02.jsonl")
    with pytest.raises(proctor.InputError, match=r"2 logs.*01-01\.jsonl.*01-02\.jsonl"):
        proctor.evaluate(tmp_path / "out")
