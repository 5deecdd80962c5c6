"""`make test-served`: `transformers serve`, with a small base model and its chat model."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from devtools.reference import read_rows
from devtools.stack import PROCTOR, Process, free_port, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.torch, pytest.mark.timeout(3600)]

BASE_MODEL = "HuggingFaceTB/SmolLM2-135M"
MODEL = f"{BASE_MODEL}-Instruct"


@contextmanager
def served(model, folder):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", model, "--device", "cpu"]
    command += ["--host", "127.0.0.1", "--port", port]
    server = Process(command, folder / "log", "Uvicorn running")
    try:
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.stop()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with served(MODEL, tmp_path_factory.mktemp("server")) as url:
        yield url


def test_a_base_model_writes_function_bodies_under_the_default_settings(stack, tmp_path):
    out = tmp_path / "samples.jsonl"
    with served(BASE_MODEL, tmp_path) as url:
        words = ["generate", "humaneval", "--model", BASE_MODEL, "--base-url", url, "--out", out]
        done = stack.proctor(*words, "--limit", "10", "--grade", "--json", check=True)
    report, bodies = json.loads(done.stdout), [row["completion"] for row in read_rows(out)]
    print(report["statuses"], *(repr(body[:200]) for body in bodies), sep="\n")
    assert [bool(re.match(r"\s*\n    \S", body)) for body in bodies] == [True] * 10
    assert report["samples"]["graded"] == 10
    assert not report["statuses"].get("no_code")


def test_a_server_that_keeps_the_suffix_from_the_model_is_refused(url, stack, tmp_path):
    words = ["generate", "humaneval-infilling:single-line", "--model", MODEL, "--base-url", url]
    done = stack.proctor(*words, "--limit", "1", "--out", tmp_path / "samples.jsonl")
    assert "does not show `suffix` to the model" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    "form", [["--max-tokens", "48"], ["--chat", "--max-tokens", "64"]], ids=["completions", "chat"]
)
def test_killed_halfway_and_run_again_it_has_each_sample_once(url, stack, tmp_path, form):
    out = tmp_path / "samples.jsonl"
    words = ["generate", "humaneval", "--model", MODEL, "--base-url", url, "--out", out, *form]
    words += ["--limit", "3", "--n", "2", "--concurrency", "1", "--grade", "--json"]
    with subprocess.Popen([*PROCTOR, *words], env=stack.environment) as first:
        try:
            wait_until(
                lambda: (
                    first.poll() is not None
                    or (out.exists() and out.read_bytes().count(b"\n") >= 3)
                ),
                1800,
            )
        finally:
            first.kill()
    before = read_rows(out)
    assert 3 <= len(before) < 6

    report = json.loads(stack.proctor(*words, check=True).stdout)
    rows = read_rows(out)
    print(report["statuses"], report["provenance"]["generation"], *rows[:2], sep="\n")
    assert rows[: len(before)] == before
    assert sorted((row["task_id"], row["sample_number"]) for row in rows) == [
        (f"HumanEval/{task}", n) for task in range(3) for n in range(2)
    ]
    assert (report["state"], report["samples"]["graded"]) == ("completed", 6)
    assert report["provenance"]["generation"]["model"] == MODEL
    assert any(row["completion"].strip() for row in rows)
    assert "--chat" in form or not any("\ndef" in row["completion"] for row in rows)
