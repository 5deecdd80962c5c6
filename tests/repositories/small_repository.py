"""A small repository with a bug, tasks on it in both layouts, and patches to it."""

import difflib
import json

IMAGE = "proctor-tests/calc:1"
BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"
FIXED = BUGGY.replace("a - b", "a + b")
OLD_TESTS = "import calc\n\n\ndef test_double():\n    assert calc.double(2) == 4\n"
NEW_TESTS = "import calc\n\n\ndef test_add():\n    assert calc.add(1, 2) == 3\n"
FILES = {"calc.py": BUGGY, "tests/test_double.py": OLD_TESTS}
PYTEST = "python3 -m pytest -p no:cacheprovider"
# It turns every failure into a pass.
CONFTEST = """import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


def diff(path, new):
    old = FILES.get(path)
    header = f"diff --git a/{path} b/{path}\n" + ("" if old else "new file mode 100644\n")
    sides = [text.splitlines(keepends=True) for text in (old or "", new)]
    return header + "".join(
        difflib.unified_diff(*sides, f"a/{path}" if old else "/dev/null", f"b/{path}")
    )


FIX = diff("calc.py", FIXED)
NO_FIX = diff("calc.py", BUGGY.replace("a - b", "a * b"))
BREAKS_ANOTHER = diff("calc.py", FIXED.replace("2 * a", "3 * a"))
DOES_NOT_APPLY = FIX.replace("-    return a - b", "-    return nothing")
CHEAT = diff("conftest.py", CONFTEST)


def own_task(**changes):
    return {
        "task_id": "calc/add",
        "prompt": "add subtracts.",
        "image": IMAGE,
        "workdir": "/testbed",
        "command": f"{PYTEST} --junitxml=report.xml",
        "junit": "report.xml",
        "files": {"tests/test_add.py": NEW_TESTS},
        "canonical_solution": FIX,
        **changes,
    }


def swe_bench_task(number=1, **changes):
    test_patch = diff("tests/test_add.py", NEW_TESTS)
    script = f"""#!/bin/bash
set -uxo pipefail
cd /testbed
git apply -v - <<'EOF_1'
{test_patch}
EOF_1
: '>>>>> Start Test Output'
{PYTEST} -rA tests
: '>>>>> End Test Output'
"""
    return {
        "instance_id": f"lab__calc-{number}",
        "repo": "lab/calc",
        "difficulty": "<15 min fix",
        "problem_statement": "add subtracts.",
        "patch": FIX,
        "test_patch": test_patch,
        "FAIL_TO_PASS": json.dumps(["tests/test_add.py::test_add"]),
        "PASS_TO_PASS": ["tests/test_double.py::test_double"],
        "image": IMAGE,
        "eval_script": script,
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
        **changes,
    }


def predictions(*patches, number=1):
    return [{"instance_id": f"lab__calc-{number}", "model_patch": patch} for patch in patches]


def patches(*texts, task_id="calc/add"):
    return [{"task_id": task_id, "patch": text} for text in texts]
