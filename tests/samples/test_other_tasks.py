"""A file of other tasks is refused, though its ids fit. A weak model's file is not."""

import json

import pytest

from proctor.benchmarks.benchmark import Benchmark
from proctor.benchmarks.selection import load, select
from proctor.errors import InputError
from proctor.model import Task
from proctor.model.tests import Check
from proctor.samples.reader import SampleReader
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import lines, source

NUMBERS = range(11, 31)


def function(name):
    return f"def {name}(x):\n    return x\n"


def mbpp_log(numbers=NUMBERS):
    return lines(
        {
            "doc_id": n - 11,
            "doc": {"task_id": n, "text": "Write it.", "test_list": [f"assert f_{n}(1) == 1"]},
            "filtered_resps": ["Sorry."],
        }
        for n in numbers
    )


@pytest.fixture
def read(humaneval):
    def read(content, benchmark=None):
        reader = SampleReader([source(content)], None, benchmark, lambda _: humaneval)
        return len(list(reader)), reader.warnings

    return read


@pytest.mark.parametrize("task_id", ["Mbpp/2", "Mbpp_2"])
@pytest.mark.parametrize("named", ["mbxp", "mbxp:python"])
def test_evalplus_mbpp_is_not_mbxp(read, task_id, named):
    benchmark = load(select(named), Settings.load(offline=True), print)
    with pytest.raises(InputError, match=r"line 1: .*wrong score.*--benchmark mbpp-plus"):
        read(lines([{"task_id": task_id, "completion": ""}]), benchmark)


@pytest.mark.parametrize("numbers", [NUMBERS, range(11, 511), [11]])
def test_an_lm_eval_log_of_mbpp_is_not_humaneval(read, humaneval, numbers):
    with pytest.raises(InputError, match=r"not of humaneval.*MBPP"):
        read(mbpp_log(numbers), humaneval)


def test_that_log_is_read_for_ones_own_copy_of_its_tasks(read):
    own = Benchmark.of(
        "own", [Task(str(n), "", Check("def check(f): 0"), f"f_{n}") for n in NUMBERS]
    )
    assert read(mbpp_log(), own)[0] == len(NUMBERS)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        (lambda n: {"entry_point": f"f_{n}"}, "entry_point.*'f_11'"),
        (lambda n: {"language": "java"}, "java"),
    ],
)
def test_rows_that_describe_other_tasks_are_refused(read, humaneval, row, said):
    content = lines({"task_id": f"HumanEval/{n}", "completion": "", **row(n)} for n in NUMBERS)
    with pytest.raises(InputError, match=said):
        read(content, humaneval)


def test_functions_of_neighbouring_tasks_are_refused(read, humaneval):
    content = lines(
        {"task_id": f"HumanEval/{n + 1}", "solution": function(humaneval.tasks[n].entry_point)}
        for n in NUMBERS
    )
    with pytest.raises(InputError, match=r"'HumanEval/11'.*start from 1"):
        read(content, humaneval)


@pytest.mark.parametrize(
    "content",
    [
        lines({"task_id": n, "completion": "\n" + function(f"f_{n}")} for n in NUMBERS),
        lines({"id": n, "response": f"So:\n```\n{function(f'f_{n}')}```"} for n in NUMBERS),
        lines({"id": n, "prompt": f"def f_{n}(x):\n", "code": "    return x"} for n in NUMBERS),
        json.dumps([[f'"""Write it."""\n{function(f"f_{n}")}'] for n in NUMBERS]),
    ],
    ids=["programs", "replies", "prompts", "bigcode"],
)
def test_bare_numbers_with_other_functions_need_the_benchmark_named(read, humaneval, content):
    with pytest.raises(InputError, match=r"'f_11'.*--benchmark humaneval"):
        read(content)
    count, (warning,) = read(content, humaneval)
    assert (count, "'f_11'" in warning) == (len(NUMBERS), True)


ORDINARY = {
    "a model that names functions as it likes": lambda n, task: {
        "task_id": task.task_id,
        "completion": function(f"f_{n}"),
    },
    "one that is seldom right": lambda n, task: {
        "id": n,
        "code": function(task.entry_point if n == 20 else f"f_{n}"),
    },
    "one that is right only in a later sample": lambda n, task: {
        "id": n,
        "completions": [function(f"f_{n}"), function(task.entry_point if n == 20 else "g")],
    },
    "one that always writes solution": lambda n, task: {"id": n, "code": function("solution")},
    "one that repeats an example": lambda n, task: {"id": n, "code": function("below_zero")},
    "bodies that run on": lambda n, task: {"id": n, "code": "\n    pass\n" + function(f"f_{n}")},
    "a reworded prompt": lambda n, task: {
        "id": n,
        "prompt": "Do.",
        "test": task.tests.source,
        "code": "",
    },
    "more tests": lambda n, task: {"id": n, "prompt": task.prompt, "test": "assert 1", "code": ""},
    "a natural language": lambda n, task: {"id": n, "language": "en", "code": ""},
    "its own entry point": lambda n, task: {"id": n, "entry_point": task.entry_point, "code": ""},
    "a blank entry point": lambda n, task: {"id": n, "entry_point": "", "code": ""},
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_ordinary_file_is_read(read, humaneval, kind):
    count, _ = read(lines(ORDINARY[kind](n, humaneval.tasks[n]) for n in NUMBERS))
    assert count >= len(NUMBERS)


def test_a_real_file_of_mbpp_with_mbxps_ids_is_refused_and_told_of_mbpp(reference_data):
    local = Local(Settings.load(data=reference_data / "benchmarks"))
    with (
        local,
        pytest.raises(InputError, match=r"(?s)not of mbxp.*prompt and tests.*also fit mbpp"),
    ):
        local.evaluate(reference_data / "samples" / "mbpp" / "starcoder.jsonl")
