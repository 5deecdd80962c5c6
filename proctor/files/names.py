"""Field names, as people really spell them."""

import re
from functools import lru_cache

# What names a row, most specific first, in `simple` spelling.
ID_KEYS = ("taskid", "customid", "problemid", "questionid", "task", "problem", "id")

_FILLER = re.compile(r"[\s_\-\ufeff]+")


@lru_cache(maxsize=1024)
def simple(name: str) -> str:
    """`Task ID`, `taskId` and `task_id` are one name."""
    return _FILLER.sub("", name[:200]).lower()
