"""HumanEval+ and MBPP+: inputs, on which a sample must do as the canonical solution does.

EvalPlus's judge keeps rules for single tasks in its code. Here each rule is an expression, which
becomes data on the task.
"""

import json
from collections.abc import Mapping
from dataclasses import replace

from proctor.benchmarks.loaders import mbpp
from proctor.benchmarks.loaders.loader import Loader, TaskRow
from proctor.model import AnswerForm, Task
from proctor.model.tests import Inputs

_IS_A_ROOT = "abs(sum(c * math.pow(output, n) for n, c in enumerate(args[0]))) <= atol"
_MBPP_PREFIX = "Mbpp/"

# JSON has no tuples, sets or complex numbers. By the numbers of MBPP+'s tasks:
_CONVERSIONS = {
    "[tuple(one) for one in args]": (
        *(2, 116, 132, 143, 222, 261, 273, 394, 399, 421, 424, 429, 470, 560, 579, 596, 616, 630),
        *(726, 740, 744, 809),
    ),
    "[list(map(tuple, one)) for one in args]": (
        *(63, 64, 70, 94, 120, 237, 272, 299, 400, 409, 417, 438, 473, 614, 780),
    ),
    "[tuple(map(tuple, one)) for one in args]": (259, 401, 445),
    "[list(map(tuple, args[0])), args[1]]": (75, 413, 444, 753),
    "[tuple(args[0]), *args[1:]]": (250, 307, 405, 446, 617, 720, 763, 808),
    "[args[0], tuple(args[1])]": (106, 750),
    "(deep := lambda x: tuple(map(deep, x)) if type(x) is list else x)(args)": (580, 615, 791),
    "[tuple(tuple(x) if type(x) is list else x for x in args[0])]": (278,),
    "[[set(x) if x and type(x) is list else {} for x in args[0]]]": (115,),
    "[{key: tuple(value) for key, value in args[0].items()}, *args[1:]]": (722,),
    "[float(args[0]), complex(args[1])]": (124,),
    "[complex(args[0])]": (252,),
}
_CONVERSION_OF = {
    f"{_MBPP_PREFIX}{number}": rule for rule, numbers in _CONVERSIONS.items() for number in numbers
}

_AS_SETS = "set(output) == set(expected)"
_FOUND_A_MATCH = (
    "(output if type(output) is bool else output is not None) == (expected is not None)"
)
# The second argument may be read as the pyramid's vertical height.
_OR_BY_HEIGHT = (
    "output == expected or abs(output - round("
    "args[0] ** 2 + 2 * args[0] * math.sqrt((args[0] / 2) ** 2 + args[1] ** 2))) <= atol"
)
# The shorter number may be given leading zeros.
_OR_WITH_ZEROS = (
    "output == expected or output == sum(abs(int(a) - int(b)) for a, b in zip("
    "*(str(n).zfill(max(len(str(one)) for one in args)) for n in args)))"
)
# What stands in for `==`. By the functions' names:
_MATCHES = {
    **dict.fromkeys(("similar_elements", "find_char_long", "common_in_nested_lists"), _AS_SETS),
    **dict.fromkeys(("extract_singly", "larg_nnum", "find_dissimilar", "Diff"), _AS_SETS),
    **dict.fromkeys(("check_str", "text_match_three", "text_starta_endb"), _FOUND_A_MATCH),
    "surface_Area": _OR_BY_HEIGHT,
    "digit_distance_nums": _OR_WITH_ZEROS,
    # Tasks that only its earlier releases have.
    "intersection_array": _AS_SETS,
    "sum_div": "output in (expected, 0)",
    "are_equivalent": "True",
}


def _task_with_rules(row: TaskRow, rules: Mapping[str, str]) -> Task:
    """`harnesses/in_sandbox/outputs.py` says which rules there are."""
    row.require_text("task_id", "prompt", "entry_point", "canonical_solution")
    base, atol = row.get("base_input"), row.get("atol") or 0
    plus = row.get("plus_input") or []  # One task has an empty object here.
    if not (isinstance(base, list) and isinstance(plus, list) and isinstance(atol, int | float)):
        raise ValueError("base_input and plus_input should be lists of argument lists.")
    if not (base or plus):
        raise ValueError("it has no inputs, so any code would pass.")
    return Task(
        task_id=row.text("task_id"),
        prompt=row.text("prompt"),
        tests=Inputs(json.dumps({"base": base, "plus": plus, "atol": atol, **rules})),
        entry_point=row.text("entry_point").strip(),
        solution=row.text("canonical_solution"),
    )


def _task_from(row: TaskRow) -> Task:
    has_many_answers = (row.get("task_id"), row.get("entry_point")) == ("HumanEval/32", "find_zero")
    return _task_with_rules(row, {"accept": _IS_A_ROOT} if has_many_answers else {})


LOADER = Loader(
    fields=("task_id", "prompt", "entry_point", "canonical_solution", "base_input", "plus_input"),
    recognises=lambda row: (
        row.get("plus_input") is not None and bool(row.text("canonical_solution"))
    ),
    task_from=_task_from,
)


def _of_mbpp(row: TaskRow) -> Task:
    rules = {
        "convert": _CONVERSION_OF.get(row.text("task_id")),
        "match": _MATCHES.get(row.text("entry_point")),
    }
    task = _task_with_rules(row, {name: rule for name, rule in rules.items() if rule})
    return replace(task, form=AnswerForm.PROGRAM, stop_words=mbpp.STOP_WORDS)


MBPP_PLUS = Loader(
    fields=LOADER.fields,
    recognises=lambda row: row.text("task_id").startswith(_MBPP_PREFIX) and LOADER.recognises(row),
    task_from=_of_mbpp,
)
