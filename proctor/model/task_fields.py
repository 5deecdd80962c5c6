"""The fields by which a row says how it is to be graded. Each is used, or is refused."""

OF_CASES = ("compare", "tolerance", "checker", "prelude")
OF_ANY_TASK = ("timeout", "memory", "environment")
_OF_REPOSITORIES = "proctor does not grade repositories."
# Fields that would change a verdict if they were obeyed, and what to do instead.
NOT_TAKEN = {
    "files": "Have the test write them.",
    "module": "Tests import the sample as `solution`.",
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
# All that says how to grade, beside the tests themselves.
HOW_TO_GRADE = (
    *("language", "entry_point", "runner", "test_list", *OF_CASES, *OF_ANY_TASK),
    *(*NOT_TAKEN, *NOT_TAKEN_BESIDE_OURS),
)
