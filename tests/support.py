"""Small tasks and helpers that many tests share."""

import io
import json
from contextlib import suppress
from pathlib import Path

from devtools.reference import read_rows
from proctor.files.source import Source
from proctor.model import Task
from proctor.model.tests import Check

CASES = Path(__file__).parent / "cases"

ADD = {
    "task_id": "Own/0",
    "prompt": 'def add(a, b):\n    """The sum."""\n',
    "test": "def check(candidate):\n    assert candidate(1, 2) == 3\n    assert candidate(0, 0) == 0\n",
    "entry_point": "add",
}
ADDING = Task(ADD["task_id"], ADD["prompt"], Check(ADD["test"]), ADD["entry_point"])
RIGHT, WRONG = "    return a + b\n", "    return a - b\n"
# It cannot be proved endless, and so takes all of its time.
ENDLESS = "    for _ in iter(int, 1): pass\n"


DOUBLE = {
    "task_id": "Own/double",
    "cases": [{"stdin": f"{n}\n", "stdout": f"{2 * n}\n"} for n in (0, 2, 3)],
}


def cases(name):
    return read_rows(CASES / name)


def samples(*completions, task_id="Own/0"):
    return [{"task_id": task_id, "completion": text} for text in completions]


def distinct(completion, count):
    return [f"{completion}# {number}\n" for number in range(count)]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def source(content, name="file"):
    return Source(name, io.BytesIO(content.encode() if isinstance(content, str) else content))


def descendants(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(") ")[2].split()[1])
        except OSError:
            continue
    found = [child for child, parent in parents.items() if parent == pid]
    for child in found:
        found += [other for other, parent in parents.items() if parent == child]
    return found


def own_children(pid):
    """A command's further processes of proctor's, without their sandboxes."""
    found = []
    for one in descendants(pid):
        with suppress(OSError):
            words = Path(f"/proc/{one}/cmdline").read_bytes()
            found += [one] * (b"proctor.service.children" in words)
    return found


def process_state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return None


def is_running(pid):
    return process_state(pid) not in (None, "Z")
