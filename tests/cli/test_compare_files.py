"""`proctor compare` on files."""

import json

import pytest

from devtools.reference import write_rows
from proctor.errors import InputError
from proctor.service.local import Local
from proctor.settings import Settings
from tests.commands import run
from tests.test_comparing import TASKS, model


@pytest.fixture
def local(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "tasks.jsonl", TASKS[:8])
    for name, right in (("good", 8), ("bad", 1)):
        write_rows(tmp_path / f"{name}.jsonl", model(right, 8))
    with Local(Settings.load()) as local:
        yield local


def test_two_files_are_graded_alike_and_compared(local):
    flags = ("--problems", "tasks.jsonl", "--timeout", 7, "--json", "--fail-on-regression")
    done = run("compare", "good.jsonl", "bad.jsonl", *flags)
    found = json.loads(done.stdout)
    assert (done.exit_code, found["metrics"]["pass@1"]["difference"]) == (1, -7 / 8)
    assert [(one.name, one.provenance.limits["seconds"]) for one in local.runs()] == [
        ("file bad.jsonl", 7),
        ("file good.jsonl", 7),
    ]


def test_a_file_is_graded_as_the_run_beside_it_was(local):
    local.add_benchmark("ours", "tasks.jsonl")
    local.evaluate("bad.jsonl", benchmark="ours", judge="strict", timeout=7, name="before")
    found = json.loads(run("compare", "before", "good.jsonl", "--memory", 900, "--json").stdout)
    new = found["new"]["provenance"]
    assert (new["judge"], new["limits"]["seconds"], new["limits"]["memory_mb"]) == (
        "strict",
        7,
        900,
    )
    assert found["metrics"]["pass@1"]["difference"] == 7 / 8


def test_a_mistake_is_named_before_anything_is_graded(local):
    only = local.evaluate("bad.jsonl", problems="tasks.jsonl")
    mistakes = {
        ("good.jsonl", "absent.jsonl"): "no file 'absent.jsonl'",
        ("good.jsonl", "absent"): "no run 'absent'",
        ("good.jsonl", only.id): "Give it with --problems",
        (only.id, only.id, "--id-field", "x"): "--id-field is for grading a file",
    }
    for words, message in mistakes.items():
        with pytest.raises(InputError, match=message):
            run("compare", *words)
    assert list(local.runs()) == [only]
