import base64
import json
import pickle
import zlib

import pytest

from proctor.service.local import Local
from proctor.settings import Settings


@pytest.fixture
def local():
    with Local(Settings.load()) as local:
        yield local


@pytest.fixture
def grade(local):
    """The result rows of some programs on one task."""

    def grade(task, *programs, **options):
        task_id = task.get("question_id") or task.get("task_id", "0")
        rows = [{"task_id": task_id, "completion": code} for code in programs]
        report = local.evaluate(rows, problems=[task], **options)
        assert report.state == "completed", report.error
        return list(local.results(report.id))

    return grade


def statuses(rows):
    return [row["status"] for row in rows]


def stdin_task(*pairs, **fields):
    return {"task_id": "t", "cases": [{"stdin": i, "stdout": o} for i, o in pairs], **fields}


def function_task(*pairs, **fields):
    cases = [{"args": args, "expected": expected} for args, expected in pairs]
    return {"task_id": "t", "entry_point": "f", "cases": cases, **fields}


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def livecodebench_row(name, *pairs, function=None, day="2024-08-01T00:00:00", **fields):
    """The first case is public, and the rest are hidden."""
    kind = "functional" if function else "stdin"
    cases = [{"input": given, "output": output, "testtype": kind} for given, output in pairs]
    return {
        "question_title": name,
        "question_content": f"The statement of {name}.",
        "platform": "leetcode" if function else "atcoder",
        "question_id": name,
        "contest_date": day,
        "starter_code": f"class Solution:\n    def {function}(self):\n" if function else "",
        "difficulty": "easy",
        "public_test_cases": json.dumps(cases[:1]),
        "private_test_cases": packed(json.dumps(cases[1:])),
        "metadata": json.dumps({"func_name": function} if function else {}),
        **fields,
    }
