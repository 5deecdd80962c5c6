"""A cached verdict is one that grading again would give."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import proctor
from proctor.languages import LANGUAGES
from proctor.model import Limits, Status, Verdict
from proctor.sandbox.jobs import Ending, Finding, Outcome
from proctor.store import cache
from tests.store.conftest import database_url, db, postgres_server  # noqa: F401
from tests.support import ADD, RIGHT, samples


def test_a_fix_to_a_harness_or_a_flag_is_not_hidden_by_old_verdicts(tmp_path):
    copy = shutil.copytree(Path(proctor.__file__).parent, tmp_path / "proctor")
    code = f"import proctor; print(proctor.evaluate({samples(RIGHT)}, problems=[{ADD}]).to_json())"

    def cached():
        printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
        return json.loads(printed)["provenance"]["cached"]

    assert [cached(), cached()] == [0, 1]
    for name in ("languages/commands/compiled.py", "harnesses/check.py"):
        (copy / name).write_text((copy / name).read_text() + "FIXED = True\n")
        assert cached() == 0


@pytest.mark.parametrize(
    ("language", "ending", "output", "status"),
    [
        ("java", Ending.REPORTED, "\n\nThe system is out of resources.\nConsult the following stack trace", "resource_limit"),
        ("kotlin", Ending.REPORTED, "exception: java.lang.OutOfMemoryError: Java heap space", "resource_limit"),
        ("scala", Ending.REPORTED, 'Exception in thread "main" java.lang.OutOfMemoryError: Metaspace', "resource_limit"),
        ("go", Ending.REPORTED, "fatal error: runtime: out of memory", "resource_limit"),
        ("go", Ending.REPORTED, "Killed\n", "resource_limit"),
        ("go", Ending.REPORTED, "link: write main: no space left on device", "resource_limit"),
        ("typescript", Ending.SIGNALLED, "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory", "resource_limit"),
        ("java", Ending.REPORTED, "Main.java:1: error: ';' expected\nIt avoids a java.lang.OutOfMemoryError\n^", "compile_error"),
        ("go", Ending.REPORTED, "main.go:3:1: syntax error: unexpected out of memory", "compile_error"),
    ],
)  # fmt: skip
def test_a_compiler_that_runs_out_of_room_is_a_resource_limit(language, ending, output, status):
    outcome = Outcome(ending, 6, 0.0, Finding.NOT_COMPILED, body=output.encode())
    assert (
        LANGUAGES[language].verdict(LANGUAGES[language].known_pass(), outcome, Limits()).status
        == status
    )


def test_a_verdicts_extras_are_kept_but_for_a_private_task(db):  # noqa: F811
    verdict = Verdict(Status.WRONG_ANSWER).with_extras(log="nul \0").with_extras(names=["a"])
    cache.remember(db, {b"key": verdict})
    row = cache.look_up(db, [b"key"])[b"key"].row_fields()
    assert (row["log"], row["names"]) == ("nul \0", ["a"])
    assert "log" not in verdict.without_secrets("").row_fields()
