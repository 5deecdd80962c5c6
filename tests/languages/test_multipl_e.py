"""MultiPL-E's layouts, graded in each language's sandbox."""

import pytest

import proctor
from devtools.reference import read_rows
from tests.languages.conftest import each, need_image
from tests.languages.multipl_e_tasks import LAYOUTS, NAME

pytestmark = [pytest.mark.thorough, pytest.mark.timeout(900)]


def results_of(tmp_path, language, texts, **options):
    need_image(language)
    rows = [{"name": NAME, "completions": texts}]
    proctor.evaluate(
        rows, problems=[LAYOUTS[language].task], out=tmp_path / "out", timeout=30, **options
    )
    return read_rows(tmp_path / "out")


@pytest.mark.parametrize("language", each(LAYOUTS))
def test_each_kind_of_sample_gets_its_status(tmp_path, language):
    layout = LAYOUTS[language]
    statuses = {
        layout.right: "passed",
        f"Here's how:\n```{language}\n{layout.reply}\n```\nIt's O(1).": "passed",
        layout.wrong: "wrong_answer",
        # Bash's tests call the function in a subshell, which is all that it can end.
        layout.exits: "wrong_answer" if language == "bash" else "early_exit",
        f") (\n{layout.right}": "compile_error",
    }
    results = results_of(tmp_path, language, list(statuses))
    assert [row["status"] for row in results] == list(statuses.values()), results


@pytest.mark.parametrize(
    ("language", "body", "status", "detail"),
    [
        ("typescript", "  const m: string = 2 * n;\n  return m;\n}", "compile_error", "TS2322"),
        ("go", "\treturn 2*n + 0*len(string(n))\n}", "compile_error", "vet error"),
        ("cpp", "#define NDEBUG\n#include <cassert>\n    return n;", "wrong_answer", "candidate(2)"),
        ("bash", "    :\n}\nexit 0\nf() {\n    :", "early_exit", "status 0"),
        ("php", "    return 0;\n}\n?>", "early_exit", "status 0"),
    ],
)  # fmt: skip
def test_what_only_seems_to_pass_fails(tmp_path, language, body, status, detail):
    (row,) = results_of(tmp_path, language, [body], extract="none")
    assert row["status"] == status
    assert detail in row["detail"]


@pytest.mark.slow
def test_gpt_4s_rust_gets_its_published_verdicts_but_for_false_passes(reference_data, tmp_path):
    need_image("rust")
    samples = reference_data / "samples" / "multipl-e" / "gpt-4-rust.jsonl"
    tasks = reference_data / "tasks" / "multipl-e" / "humaneval-rs.jsonl"
    # Task 39's is right but slow, so its verdict depends on the machine.
    rows = [row for row in read_rows(samples) if not row["name"].startswith("HumanEval_39_")]
    proctor.evaluate(rows, problems=tasks, timeout=30, out=tmp_path / "out")
    differing = {
        int(row["name"].split("_")[1]): row["status"]
        for row in read_rows(tmp_path / "out")
        if row["passed"] != row["is_solved"]
    }
    # Each is published as solved, and fails in the same way under plain rustc.
    assert differing == {
        **dict.fromkeys((68, 116, 118, 124, 129, 154, 162), "compile_error"),
        **dict.fromkeys((115, 130), "runtime_error"),
        84: "wrong_answer",
    }
