import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import proctor
from devtools.reference import read_rows
from proctor.extraction.extract import extract
from proctor.model import AnswerForm, Extraction, Sample, Task
from proctor.model.tests import RunToEnd
from tests.support import ADD, ADDING, RIGHT, WRONG, cases, samples

WHOLE = "def add(a, b):\n    return a + b\n"


def graded(tmp_path, rows, **options):
    report = proctor.evaluate(rows, out=tmp_path / "out", **options)
    return report, read_rows(tmp_path / "out")


@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_each_reply_behaves_as_it_says(with_humaneval, tmp_path, mode):
    _, rows = graded(tmp_path, cases("replies.jsonl"), extract=mode)
    assert [row["name"] for row in rows if row["passed"] != row[f"passes_{mode}"]] == []


REPLIES = [
    f"Here it is: ```python\n{WHOLE}```",
    "```python\ndef add(a, b):\n    return a + b```\nDone.",
    "```python def add(a, b):\n    return a + b\n```",
    f"````python\n{WHOLE}````",
    f"```python\n{WHOLE}```\nYour stub was:\n```python\ndef add(a, b):\n    pass\n```",
    f"```python\n{WHOLE}```\nOr:\n```python\ndef add(a, b):\n    total = sum([a,",
    f"```python\n{WHOLE}```\nTests:\n```python\nimport pytest\nassert add(1, 1) == 3\n```",
    "```python\ndef add(a, b):\n    return plus(a, b)\n```\nwith\n```python\nfrom operator import add as plus\n```",
    '```python\ndef add(a, b):\n    """Use:\n    ```\n    add(1, 2)\n    ```\n    """\n    return a + b\n```',
    f"```javascript\nfunction add(a, b) {{ return 0 }}\n```\n```python\n{WHOLE}```",
    f"```javascript\n{WHOLE}```",
    f"```python\n[BEGIN]\n{WHOLE}[DONE]\n```",
    "```python\nreturn a + b\n```",
    f"```python\n{WHOLE}x = int(input())\nprint(add(x, x))\n```",
    f"```python\n{WHOLE}def main():\n    assert add(1, 1) == 3\nmain()\n```",
    f"[PYTHON]\n{WHOLE}[/PYTHON]",
    f"<answer>\n{WHOLE}</answer>",
    f"It's easy (really:\n\nimport math\n{WHOLE}\n**Note**: it's O(1).\n1. First\n    - indented prose",
    f"以下是代码：\n{WHOLE}这个函数返回和。",  # noqa: RUF001
    "Like this:\n\n    def add(a, b):\n        return a + b\n\nThat's all.",
    f"<|channel|>analysis<|message|>hm<|end|><|channel|>final<|message|>```\n{WHOLE}```",
    f"{WHOLE}```\nThe prompt had opened that fence.",
    "```python\nadd = lambda a, b: a + b\n```",
    "```python\ndef add(a, b):\n    tag = '</think>'\n    return a + b\n```",
    f"<think>Use `sum`</think>```python\n{WHOLE}```",
    f'<think>\nIt says "sum"</think>\n```python\n{WHOLE}```',
    f"I need no <think> or `</think>` here.\n```python\n{WHOLE}```",
    f"<|im_start|>user\n```\ndef add(a, b): return 0\n```<|im_end|>\n<|im_start|>assistant\n```\n{WHOLE}```",
    f"<bos><start_of_turn>user\nAdd.<end_of_turn>\n<start_of_turn>model\n```\n{WHOLE}```<end_of_turn>",
    f"```\n{WHOLE}```<|im_end|><|im_start|>user\nNo.<|im_start|>assistant\n```\ndef add(a, b): return 0\n```",
    f"<|endoftext|><|endoftext|>Here:\n```python\n{WHOLE}```",
    f" ```python\n\n{RIGHT}```",
    f"    ```python\n{WHOLE}```",
    f"<answer>{WHOLE.strip()}</answer>",
    f"```python\n{WHOLE}```\nLet me check. <think>hm</think> It is right.",
    " ```python\n import operator\n ```\n ```python\n def add(a, b):\n     return operator.add(a, b)\n ```",
    *(
        f"```python\ndef add(a, b):\n    if not a:\n        a = 0\n    {RIGHT}add(1, 2)\n```\nFixed:\n```{fix}"
        for fix in (
            f"python\ndef add(a, b):\n    if not a:\n        a = 0\n{RIGHT}```",
            f"python\ndef add(a, b):\n    if not a:\n        return b\n    else:\n    {RIGHT}",
        )
    ),
    *(
        f"```python\ndef add(a, b):\n    if not a:\n        return b\n{RIGHT}```\nNote:\n```{later}"
        for later in (
            "python\ndef add(a, b):\n    if not a:\n        return b\n```",
            "python\ndef add(a, b):\n    if not b:\n        return a\n    # ... as before\n```",
            "python\ndef add(a, b):\n    if not b:\n        return a",
            "python\ndef add(a, b):\n    total = a + b\n    return",
            "text\ndef add(a, b):\n    return their sum\n```",
        )
    ),
    "```python\n    total = a + b\n    return total\n```\nLast:\n```python\nreturn total\n```",
    f"```python\nimport missing\n{WHOLE}```\nThat import is wrong:\n```python\n{WHOLE}```",
    f"```python\ndef add(a, b):\n    return a - b\n```\nNo, rather:\n```python\n{WHOLE}",
]
FOR_CHAT_ONLY = [
    "return a + b",
    "  total = a + b\n  return total",
    "for _ in [0]:\n    c = a + b\nreturn c",
    "for _ in [0]:\n        c = a + b\n    return c",
    "if a:\n    return a + b\nelse:\n    return b",
    "def plus(x):\n    return x + b\nreturn plus(a)",
    f"{RIGHT}\nThis returns the sum.",
    "```python\ndef add(a, b):\n    return a + b + ZERO\nZERO = 0\nadd(1)\n```",
    RIGHT[1:],
    *(
        f"```python\n{before}\n{WHOLE}{after}\n```"
        for before, after in (
            (
                "import pytest",
                "@pytest.mark.parametrize('a', [1])\ndef test_add(a):\n    add(a, 0)",
            ),
            ("from pytest import fixture", "class TestAdd:\n    @fixture\n    def one(self): ..."),
            ("import pytest\nslow = pytest.mark.slow", "@slow\ndef test_add(): ..."),
            ("", "three = add(1, 2)\ndef test_add(expected=three): ..."),
            ("", "from solution import add\nassert add(1, 2) == 3"),
        )
    ),
]


@pytest.mark.parametrize(
    ("mode", "replies"), [("auto", REPLIES), ("chat", REPLIES + FOR_CHAT_ONLY)]
)
def test_other_ways_of_replying(tmp_path, mode, replies):
    _, rows = graded(tmp_path, samples(*replies), problems=[ADD], extract=mode)
    assert [(row["completion"], row.get("graded_code")) for row in rows if not row["passed"]] == []


DOUBLE = "n = int(input())\nprint(2 * n)\n"
DOUBLING = {"task_id": "Own/0", "cases": [{"stdin": "4\n", "stdout": "8\n"}]}


@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_a_later_block_replaces_a_program_only_if_it_is_one(tmp_path, mode):
    pairs = [
        (DOUBLE, "print(2 * n)\n"),
        (DOUBLE, "# in: 4\n# out: 8\n"),
        (DOUBLE, "print(n + n)\n"),
        (DOUBLE, "n = int(input())  # The number.\n"),
        (DOUBLE, ">>> 2 * 4\n8\n"),
        ("def main():\n    print(2 * int(input()))\nmain()\n", "main()\n"),
        (DOUBLE.replace("2", "3"), DOUBLE),
        (f"{DOUBLE}print(n)\n", DOUBLE),
        ("print(2 * n)\n", DOUBLE),
    ]
    texts = [f"```python\n{first}```\nAnd:\n```python\n{later}```" for first, later in pairs]
    rows = samples(*texts, f"```ruby\n{DOUBLE}```")
    _, results = graded(tmp_path, rows, problems=[DOUBLING], extract=mode)
    assert [row["completion"] for row in results if not row["passed"]] == []


def test_a_reply_may_have_pytest_tests_of_its_own_beside_the_tasks_suite(tmp_path):
    own_test = "@pytest.mark.parametrize('a', [1])\ndef test_add(a):\n    assert add(a, 0) == a"
    suite = "from solution import *\ndef test_0():\n    assert add(1, 1) == 2\n"
    rows = samples(f"```python\nimport pytest\n{WHOLE}{own_test}\n```")
    task = {"task_id": "Own/0", "test": suite}
    assert graded(tmp_path, rows, problems=[task], extract="chat")[0].statuses == {"passed": 1}


def test_livecodebench_takes_the_last_block_as_its_publisher_does(tmp_path):
    case = '[{"input": "4", "output": "8", "testtype": "stdin"}]'
    task = {"question_id": "Own/0", "public_test_cases": case}
    text = f"```python\n{DOUBLE}```\nAnd:\n```python\nprint(2 * n)\n```"
    _, (row,) = graded(tmp_path, samples(text), problems=[task])
    assert (row["passed"], row["graded_code"]) == (False, "print(2 * n)\n")


def test_a_later_block_that_only_calls_the_function_does_not_replace_it():
    tests = RunToEnd("console.assert(two() === 2)")
    task = Task("t", "", tests, "", "javascript", form=AnswerForm.PROGRAM)
    code = "const two = () => 2;\n"
    text = f"```js\n{code}```\nUse it so:\n```js\nconst n = two();\nconsole.log(n);\n```"
    assert extract(Sample(0, text, {}), task, Extraction.AUTO)[0].code == code


def test_mbpps_markers_are_code_only_where_the_program_makes_them_so(tmp_path):
    texts = [
        f"{WHOLE}[DONE]\nYou are an expert. [BEGIN]\n",
        f"[BEGIN]\n '{WHOLE}'[DONE]",
        f"{WHOLE}note = '''\n[DONE]\n'''\n",
        f"DONE = 0\nstates = (\n[DONE]\n)\n{WHOLE}",
    ]
    task = {"task_id": "Own/0", "test_list": ["assert add(1, 2) == 3"]}
    _, rows = graded(tmp_path, samples(*texts), problems=[task])
    assert [row["passed"] for row in rows] == [True] * 4
    assert ["graded_code" in row for row in rows] == [True, True, False, False]


def test_base_leaves_a_body_that_is_all_indented_by_three_spaces():
    text = "   total = a + b\n   return total\n"
    assert extract(Sample(0, text, {}), ADDING, Extraction.BASE)[0].code == text


def test_auto_says_what_it_changed_and_shows_the_code(tmp_path):
    report, rows = graded(tmp_path, samples(RIGHT, f"```\n{WHOLE}```"), problems=[ADD])
    assert report.provenance.extracted == 1
    assert "extracted from 1 sample" in report.warnings[0]
    assert "graded_code" not in rows[0]
    assert rows[1]["graded_code"].endswith(WHOLE + "\n")


def test_base_cuts_at_stop_words_and_tokens(tmp_path):
    texts = [RIGHT + tail for tail in ("print(1/0)", "def add(): 0", "<|endoftext|>}{", "# )\n(")]
    _, rows = graded(
        tmp_path, samples(*texts, ADD["prompt"] + texts[0]), problems=[ADD], extract="base"
    )
    assert [row["passed"] for row in rows] == [True] * 5


def test_a_repeated_prompt_is_not_given_twice(tmp_path):
    task = ADD | {"prompt": "from __future__ import annotations\ndef add(a, b):\n"}
    _, rows = graded(tmp_path, samples(task["prompt"] + RIGHT), problems=[task], extract="none")
    assert rows[0]["passed"]


def test_a_whole_solution_keeps_the_helpers_that_the_tests_call(with_humaneval, tmp_path):
    solution = "def decode_shift(s):\n    return ''.join(chr((ord(c) - 102) % 26 + 97) for c in s)"
    _, rows = graded(tmp_path, [{"task_id": "HumanEval/50", "solution": solution}])
    assert rows[0]["passed"]


SENTENCES = st.sampled_from(
    [
        "Sure!",
        "Here's the code (in Python):",
        "It runs in O(n) time.",
        "## Idea",
        "- don't [sort",
        "",
    ]
)
PROSE = st.lists(SENTENCES, max_size=3).map("\n".join)
SIDE_BLOCKS = st.sampled_from(["", "```bash\npython x.py\n```", "```\n>>> f(1)\n2\n```"])


@st.composite
def clutter(draw):
    """A reply with a hole for a whole function."""
    thought = draw(st.sampled_from(["", "<think>\n{draft}\n</think>", "{draft}\n</think>"]))
    fence = draw(st.sampled_from(["```", "~~~", "````"]))
    block = f"{fence}{draw(st.sampled_from(['', 'python', 'Python', 'py']))}\n{{code}}\n{fence}"
    parts = [thought, draw(PROSE), draw(SIDE_BLOCKS), block, draw(PROSE), draw(SIDE_BLOCKS)]
    return "\n".join(parts) + draw(st.sampled_from(["", "<|im_end|>"])), draw(st.booleans())


@pytest.fixture(scope="module")
def solutions(data_folder):
    return read_rows(data_folder / "humaneval" / "HumanEval.jsonl.gz")


@settings(max_examples=4)
@given(st.lists(st.tuples(st.integers(0, 163), st.booleans(), clutter()), min_size=50, max_size=50))
@pytest.mark.parametrize("mode", ["auto", "chat"])
def test_a_solution_in_clutter_keeps_its_verdict(with_humaneval, tmp_path, solutions, mode, draws):
    rows = []
    for number, right, (reply, windows) in draws:
        task = solutions[number]
        bodies = ["    return ...\n", task["canonical_solution"]]
        code, draft = task["prompt"] + bodies[right], task["prompt"] + bodies[not right]
        text = reply.replace("{draft}", f"```python\n{draft}```").replace("{code}", code)
        text = text.replace("\n", "\r\n") if windows else text
        rows.append({"task_id": task["task_id"], "completion": text, "right": right})
    _, results = graded(tmp_path, rows, extract=mode)
    assert [row["completion"] for row in results if row["passed"] != row["right"]] == []


MARKS = st.lists(
    st.sampled_from(["```python", "```", "~~~", "<think>", "</think>", "Here it is.", WHOLE, WRONG])
).map("\n".join)


@settings(max_examples=4)
@given(st.lists(st.tuples(st.sampled_from([RIGHT, WRONG, WHOLE]), MARKS), min_size=40, max_size=40))
def test_auto_changes_no_sample_that_compiles(tmp_path, draws):
    texts = [f"{code}note = '''\n{marks}\n'''\n" for code, marks in draws]
    report, rows = graded(tmp_path, samples(*texts), problems=[ADD])
    assert report.provenance.extracted == 0
    assert [row["passed"] for row in rows] == [code != WRONG for code, _ in draws]


PIECES = [
    "```",
    "\n",
    "    ",
    "def add(",
    "):",
    "'''",
    '"',
    "\\",
    "(",
    "<think>",
    "return",
    "@",
    "x = ",
    "#",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join), st.booleans())
def test_any_text_gives_a_program(text, whole):
    for mode in Extraction:
        program, _ = extract(Sample(0, text, {}, whole), ADDING, mode)
        assert isinstance(program.code, str)


@pytest.mark.parametrize(
    "piece",
    ["```\n", "```python\nx = 1\n```\n", "def add(a):\n", "<think>", "x = y\n", "(\n", "@d\n"],
)
def test_extraction_takes_a_linear_number_of_steps(piece):
    def steps(count):
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            extract(Sample(0, piece * count, {}), ADDING, Extraction.CHAT)
        finally:
            sys.setprofile(None)
        return len(calls)

    assert steps(2000) < 11 * steps(200)
