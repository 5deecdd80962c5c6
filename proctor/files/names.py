"""Field names, as people really spell them."""

import re
from functools import lru_cache

from proctor.model.task_fields import OF_TESTS

# What names a row, most specific first, in `simple` spelling.
ID_KEYS = ("taskid", "customid", "problemid", "questionid", "task", "problem", "id", "instanceid")
# The others may as well name a whole file, a run or a row.
SURE_ID_KEYS = ID_KEYS[:2]

TASK_ID = re.compile(r"[A-Za-z][\w+-]*/\d+")
_INSTANCE_ID = re.compile(r"[A-Za-z0-9][\w.-]*?__[\w.-]+-\d+")
_CRUXEVAL_ID = re.compile(r"sample_\d++")
_MULTIPL_E_NAME = re.compile(r"(?:HumanEval|mbpp)_\d++_[A-Za-z_]\w*+")

_MODELS_ANSWER = re.compile(
    r"(?:model|llm|generated|predicted|pred)"
    r"(?:answer|choice|code|completion|index|label|output|reply|response|solution|text)s?"
    r"|predictions?|predicted|pred"
)
_FILLER = re.compile(r"[\s_\-\ufeff]+")


@lru_cache(maxsize=1024)
def simple(name: str) -> str:
    """`Task ID`, `taskId` and `task_id` are one name."""
    return _FILLER.sub("", name[:200]).lower()


# The header of a table of tasks has one of these. The rows of some published sets have no ids.
KEYS_OF_TASKS = (*ID_KEYS, *map(simple, OF_TESTS))


def is_task_id(value: object) -> bool:
    return isinstance(value, str) and bool(TASK_ID.fullmatch(value[:200]))


def is_instance_id(value: object) -> bool:
    """As SWE-bench names a task: `owner__repository-123`."""
    return isinstance(value, str) and bool(_INSTANCE_ID.fullmatch(value[:200]))


def is_cruxeval_id(value: object) -> bool:
    return isinstance(value, str) and bool(_CRUXEVAL_ID.fullmatch(value[:200]))


def names_a_models_answer(name: str) -> bool:
    """Beside such a field, a `solution` or an `answer` may well be the reference."""
    return bool(_MODELS_ANSWER.fullmatch(simple(name)))


def is_multipl_e_name(value: object) -> bool:
    """MultiPL-E's files call a task's id `name`, as other files call other things."""
    return isinstance(value, str) and bool(_MULTIPL_E_NAME.fullmatch(value[:200]))
