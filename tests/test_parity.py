"""Real model output gets human-eval's verdicts. CI runs the whole CodeGen file."""

import json
import subprocess

import pytest

import proctor
from devtools.reference import CODEGEN, disagreements, read_rows, with_verdicts, write_rows
from tests.conftest import need_sandbox

FIGURES = {"pass@1": 0.221159, "pass@10": 0.503794, "pass@100": 0.737805}
SIZES = ["slice", pytest.param("whole", marks=[pytest.mark.alone, pytest.mark.timeout(1200)])]


def codegen(tmp_path, size):
    rows = with_verdicts(CODEGEN)
    return write_rows(tmp_path / "samples.jsonl", rows if size == "whole" else rows[::20])


def check(report, results, size):
    assert len(results) == report["samples"]["total"] == (16400 if size == "whole" else 820)
    assert disagreements(results) == []
    values = {name: metric["value"] for name, metric in report["metrics"].items()}
    passed = sum(row["reference"] == "P" for row in results)
    assert values == pytest.approx(
        FIGURES if size == "whole" else {"pass@1": passed / 820}, abs=5e-7
    )


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("sandbox", "judge"),
    [
        ("native", "standard"),
        ("docker", "standard"),
        ("bubblewrap", "standard"),
        ("native", "strict"),
    ],
)
@pytest.mark.thorough
def test_through_eval(reference_data, stack, tmp_path, size, sandbox, judge):
    need_sandbox(sandbox)
    if sandbox == "bubblewrap":
        stack.settings["max_landlock_abi"] = 0
    flags = ("--extract", "none", "--sandbox", sandbox, "--judge", judge, "--json")
    done = stack.proctor(
        "eval", codegen(tmp_path, size), *flags, "--out", tmp_path / "out", check=True
    )
    check(json.loads(done.stdout), read_rows(tmp_path / "out"), size)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.thorough
def test_through_curl_redis_two_workers_and_docker(
    reference_data, redis_installed, docker, stack, tmp_path, size
):
    def curl(path, *flags):
        return subprocess.check_output(
            ["curl", "-sS", "--fail-with-body", *flags, stack.url + path]
        )

    stack.redis()
    stack.serve()
    stack.worker("--workers", 1)
    stack.worker("--workers", 1)
    run = json.loads(curl("/v1/runs?extract=none", "--data-binary", f"@{codegen(tmp_path, size)}"))
    report = json.loads(curl(f"/v1/runs/{run['id']}?wait=1000"))
    results = [json.loads(line) for line in curl(f"/v1/runs/{run['id']}/results").splitlines()]
    assert report["provenance"]["sandbox"] == "docker"
    check(report, results, size)


@pytest.mark.parametrize("name", ["gpt-4", "gpt-3.5", "bard", "starcoder2-instruct"])
def test_other_models(reference_data, with_humaneval, tmp_path, name):
    # Those that timed out are right but slow, so their verdict depends on the processor.
    rows = [row for row in with_verdicts(f"{name}.jsonl") if row["reference"] != "T"]
    proctor.evaluate(rows, extract="none", out=tmp_path / "out")
    assert disagreements(read_rows(tmp_path / "out")) == []


@pytest.mark.parametrize(
    ("name", "mode", "passed"),
    [
        ("starcoder2-instruct_eval_results.json", "none", 119),
        ("bigcode-generations.json", "none", 40),
        # Its authors' cut passes 348, and leaves a stray import or assert after 8 right bodies.
        ("codegen-16b-n10-uncut.jsonl.gz", "base", 356),
    ],
)
@pytest.mark.thorough
def test_other_harnesses(reference_data, with_humaneval, name, mode, passed):
    assert (
        proctor.evaluate(reference_data / "samples" / name, extract=mode).samples.passed == passed
    )
