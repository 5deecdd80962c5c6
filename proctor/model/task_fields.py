"""The fields of a task's row: where published sets keep things, and those that say how to grade.

Files, calls and the reward functions all go by these. `benchmarks/loaders/shapes.py` reads them.
"""

from typing import NamedTuple


class Shape(NamedTuple):
    """Where a set keeps a task. What the tests are is then told from their content."""

    tests: str  # A field; or a field, a dot and its member.
    # Beside those in PROMPTS and SOLUTIONS: names that mean this only beside such tests.
    prompt: str = ""
    solution: str = ""
    further: tuple[str, ...] = ()  # Other fields that its verdicts depend on.


SHAPES = {
    "APPS and TACO": Shape("input_output", further=("starter_code",)),
    "NeMo Gym": Shape("verifier_metadata.unit_tests"),
    "verl": Shape("reward_model.ground_truth"),
    "PrimeIntellect and Open R1": Shape("verification_info.test_cases"),
    "rllm": Shape("ground_truth", further=("metadata",)),
    "MBPP and MapCoder": Shape(
        "test_list", "text", "code", further=("test_imports", "test_setup_code")
    ),
    "KodCode, LeetCodeDataset and SandboxFusion": Shape("test", "query", "completion"),
    "KodCode's pipeline": Shape("test_code"),
    "DeepCoder": Shape("tests"),
    "AceCode": Shape("test_cases", solution="inferences"),
    "OpenCodeInstruct": Shape("unit_tests", "input", "output"),
    "Open R1's Codeforces": Shape(
        "official_tests", further=("examples", "input_mode", "interaction_format")
    ),
    "rStar-Coder": Shape("inputs", further=("outputs",)),
    "CodeContests": Shape("public_tests", further=("private_tests", "generated_tests")),
    "LiveCodeBench": Shape("public_test_cases", further=("private_test_cases",)),
}
IDS = ("task_id", "problem_id", "question_id", "id", "hash_id", "instance_id")
PROMPTS = ("prompt", "question", "description", "content", "problem", "problem_statement")
SOLUTIONS = ("canonical_solution", "solution", "gold_standard_solution")
# Those that hold tests, or a part of them.
OF_TESTS = (
    *("cases", *(shape.tests.partition(".")[0] for shape in SHAPES.values())),
    *("outputs", "private_tests", "generated_tests", "private_test_cases"),
)

OF_CASES = ("compare", "tolerance", "checker", "prelude")
OF_ANY_TASK = ("timeout", "memory", "environment")
OF_PYTHON_TESTS = ("module", "files")
_OF_REPOSITORIES = 'It is for a repository task, which has an "image".'
# Refused, since they would change a verdict if they were obeyed; and what to do instead.
NOT_TAKEN = {
    **dict.fromkeys(("command", "junit", "must_pass", "workdir"), _OF_REPOSITORIES),
    **dict.fromkeys(("judge", "extract", "stop_early"), "Give it as an option, for all samples."),
    "generated_checker": 'Give a "checker" that defines check(stdin, expected, output).',
    "interactor": "proctor does not grade interactive problems.",
}
# Published sets have these, and their own judges use or ignore them as their loaders do.
NOT_TAKEN_BESIDE_OURS = {
    "time_limit": 'Give "timeout", in seconds.',
    "memory_limit": 'Give "memory", in MiB.',
    "atol": 'Give "tolerance", with cases.',
    "stdin": 'Give it in "cases".',
    "suffix": 'Infilling needs a file of tasks, with "prompt", "test" and "entry_point".',
    **dict.fromkeys(("tests", "test_cases"), "It has other tests too: keep one kind."),
    **dict.fromkeys(("fn_name", "func_name"), 'Give "entry_point".'),
    **dict.fromkeys(
        ("test_setup_code", "test_imports", "test_setup", "setup_code"), 'Put it in "test".'
    ),
}
NOT_TAKEN_IN_A_REPOSITORY = {
    **dict.fromkeys(("test", "cases", "runner", "module", *OF_CASES), 'Use "files" and "command".'),
    **{name: NOT_TAKEN[name] for name in ("judge", "extract", "stop_early")},
    **{name: NOT_TAKEN_BESIDE_OURS[name] for name in ("time_limit", "memory_limit")},
    "environment": 'Its "image" is its environment.',
}
# All that says how to grade, beside the tests themselves.
HOW_TO_GRADE = (
    *("language", "entry_point", "runner", "test_list", *OF_CASES, *OF_ANY_TASK, *OF_PYTHON_TESTS),
    *(*NOT_TAKEN, *NOT_TAKEN_BESIDE_OURS),
)
