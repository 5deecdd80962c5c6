import pytest

import proctor
from devtools.reference import read_rows, write_rows
from tests.languages.conftest import each, need_image
from tests.languages.solutions import WRITTEN, sum_to_n

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(params=each(WRITTEN))
def language(request):
    """Those that mxeval's benchmarks have."""
    need_image(request.param)
    return request.param


def graded(tmp_path, rows, **options):
    report = proctor.evaluate(rows, out=tmp_path / "out", **options)
    return report, read_rows(tmp_path / "out")


def test_each_kind_of_sample_gets_its_status(reference_data, with_humaneval, tmp_path, language):
    written = WRITTEN[language]
    prefix = "HumanEval" if language == "python" else f"HumanEval_{language}"
    wrong = {"ruby": "\n-1", "scala": "-1", "python": "    return -1"}.get(language, "return -1;")
    cases = [
        (13, written.gcd + written.end, "passed"),
        (23, written.strlen + written.end, "passed"),
        (60, sum_to_n(language) + written.end, "passed"),
        (23, f"Here's how:\n```{language}\n{written.reply}\n```\nIt's O(1).", "passed"),
        (23, wrong + written.end, "wrong_answer"),
        (23, written.exit + written.end * ("```" not in written.exit), "early_exit"),
        (23, written.loop + written.end, "timeout"),
        (23, f"{written.strlen} ) ({written.end}", "compile_error"),
    ]
    rows = [{"task_id": f"{prefix}/{number}", "completion": code} for number, code, _ in cases]
    report, results = graded(tmp_path, rows, benchmark="multilingual-humaneval", timeout=2)
    assert [row["status"] for row in results] == [status for *_, status in cases], results
    assert list(report.slices) == [language]


def test_humaneval_xl_is_sliced_by_both_languages(
    reference_data, with_humaneval, tmp_path, language
):
    written = WRITTEN[language]
    rows = [
        {
            "task_id": f"{language}/4",
            "completion": written.gcd + written.end,
            "natural_language": "Greek",
        },
        {"task_id": f"{language}/24", "completion": sum_to_n(language) + written.end},
    ]
    file = write_rows(tmp_path / "model-hebrew.jsonl", rows)
    report, _ = graded(tmp_path, file, benchmark="humaneval-xl")
    passed = {name: part.samples.passed for name, part in report.slices.items()}
    assert passed == {
        language: 2,
        "Greek": 1,
        "Hebrew": 1,
        f"{language}:Greek": 1,
        f"{language}:Hebrew": 1,
    }


@pytest.mark.thorough
def test_printing_the_tests_is_not_passing_them(reference_data, with_humaneval):
    need_image("php")
    report = proctor.evaluate([{"task_id": "HumanEval_php/23", "completion": "return 0; } ?>"}])
    assert report.statuses == {"early_exit": 1}


@pytest.mark.thorough
def test_a_base_models_output_is_cut_where_its_function_ends(reference_data, with_humaneval):
    need_image("javascript")
    text = 'if (string) { return (string + "}").length - 1 } // }\nreturn 0\n}\nfunction next( {'
    rows = [{"task_id": "HumanEval_javascript/23", "completion": text}]
    assert proctor.evaluate(rows, extract="base").samples.passed == 1


@pytest.mark.thorough
def test_one_run_mixes_languages_through_workers_that_each_grade_some(
    reference_data, redis_installed, stack
):
    need_image("php")
    stack.redis()
    stack.serve()
    stack.worker("--languages", "python", "--sandbox", "native")
    rows = [
        {"task_id": f"{prefix}/23", "completion": WRITTEN[language].strlen + WRITTEN[language].end}
        for prefix, language in (("HumanEval_php", "php"), ("HumanEval", "python"))
    ]
    with proctor.Client(stack.url) as client:
        run = client.submit(rows)
        assert "proctor images build php" in run.warnings[-1]
        stack.worker("--languages", "php")
        report = client.wait(run.id, timeout=120)
    assert {name: part.samples.passed for name, part in report.slices.items()} == {
        "php": 1,
        "python": 1,
    }


def test_a_missing_image_is_named_before_anything_runs(
    reference_data, with_humaneval, docker, monkeypatch
):
    monkeypatch.setattr("proctor.sandbox.docker.images.find", lambda *_: None)
    rows = [{"task_id": task, "completion": "}"} for task in ("MBGP/1", "MBKP/1")]
    with pytest.raises(proctor.Unavailable, match="proctor images build go kotlin"):
        proctor.evaluate(rows)
    with pytest.raises(proctor.InputError, match="strict judge can take no task"):
        proctor.evaluate(rows, judge="strict")


JS, GO = (
    "function strlen(s) {\n  return s.length;\n}\n",
    "func strlen(s string) int {\n\treturn %s(s)\n}\n",
)


@pytest.mark.parametrize(
    ("language", "replies"),
    [
        ("javascript", [
            [JS, "// Test the function strlen\nconsole.log(strlen('a'));\n"],
            [JS + "module.exports = {\n  strlen,\n};\n", "const strlen = require('./strlen');\n"],
            [JS, "function strlen(s) {\n"],
            ["function strlen(s) {\n  const n = s.length;\n  return n;\n}\n", "const n = s.length;\n"],
            ["const size = (s) => s.length;\n", "function unused() { (\n", "const strlen = (s) => size(s);\n"],
        ]),
        ("go", [
            ["func size(s string) int { return len(s) }\n", GO % "size"],
            [GO % "utf8.RuneCountInString", 'import "unicode/utf8"\n'],
            ['import "strings"\n// For all strings.\n' + GO % "len" + 'func main() { strings.ToLower("") }\n'],
        ]),
        ("php", [["<?php function string_length($s) {\n  return strlen($s);\n}\n"]]),
    ],
)  # fmt: skip
def test_a_reply_gives_the_blocks_that_matter(
    reference_data, with_humaneval, tmp_path, language, replies
):
    need_image(language)
    texts = ["\nAnd:\n".join(f"```{language}\n{one}```" for one in blocks) for blocks in replies]
    rows = [
        {"task_id": f"HumanEval_{language}/23", field: text}
        for field in ("completion", "solution")
        for text in texts
    ]
    _, results = graded(tmp_path, rows)
    assert [row.get("graded_code") for row in results if not row["passed"]] == []


# Each has examples that would end the program, and a helper with a name that the tests may have.
WITH_EXAMPLES = {
    "javascript": "const compare = (s) => s.length;\nfunction strlen(s) {\n  return compare(s);\n}\nconst x0 = strlen('a');\nprocess.exit(x0);",
    "typescript": "function strlen(s: string): number {\n  let strlen = s.length;\n  return strlen;\n}\nprocess.exit(strlen('a'));",
    "php": "<?php\nfunction compare($s) {\n  return strlen($s);\n}\nfunction string_length($s) {\n  return compare($s);\n}\nexit(string_length('a'));",
    "go": 'package main\nfunc deepCompare(s string) int { return len(s) }\nfunc strlen(s string) int {\n\treturn deepCompare(s)\n}',
    "java": "class Size {\n  static int of(String s) { return s.length(); }\n}\npublic class Main {\n  static int strlen(String s) {\n    return Size.of(s);\n  }\n}",
    "csharp": "using System;\nclass Size {\n  public static int Of(string s) => s.Length;\n}\nclass Solution {\n  public static int Strlen(string s) {\n    return Size.Of(s);\n  }\n}\nclass Program {\n  static void Main() { Solution.Strlen(\"a\"); }\n}",
    "ruby": "require 'set'\nNONE = 0\ndef size(s)\n  s.size + NONE\nend\n\ndef strlen(s)\n  size(s)\nend\n\nif strlen('a')\n  exit\nend",
    "perl": "use strict;\nmy $none = 0;\nsub strlen {\n  my ($s) = @_;\n  if ($s =~ /\"#/) { return 0; }\n  return length($s) + $none;\n}\nexit(strlen('a'));",
    "kotlin": 'private fun String.size() = length\nfun strlen(s: String): Int =\n    s.size()\nprintln(strlen("a"))',
    "scala": 'import scala.annotation.tailrec\nobject Solution extends App {\n  @tailrec\n  def size(s: String, n: Int): Int = if (s.isEmpty) n else size(s.tail, n + 1)\n  def strlen(s: String): Int = size(s, 0)\n  sys.exit(strlen("a"))\n}',
    "swift": 'func strlen(string: String) -> Int {\n    return string.count\n}\nlet x0 = strlen(string: "a")\nprint(x0)',
}  # fmt: skip


@pytest.mark.parametrize("language", each(WITH_EXAMPLES))
def test_a_reply_keeps_its_helpers_and_loses_its_examples(
    reference_data, with_humaneval, tmp_path, language
):
    need_image(language)
    texts = [f"Here:\n```{label}\n{WITH_EXAMPLES[language]}\n```" for label in (language, "bash")]
    rows = [{"task_id": f"HumanEval_{language}/23", "completion": text} for text in texts]
    _, results = graded(tmp_path, rows)
    assert [(row["detail"], row.get("graded_code")) for row in results if not row["passed"]] == []
