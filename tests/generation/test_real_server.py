"""`make test-served`: a small base model and its chat model, under transformers and llama.cpp."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from devtools.reference import read_rows
from devtools.stack import PROCTOR, Process, free_port, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.torch, pytest.mark.timeout(3600)]

BASE_MODEL = "HuggingFaceTB/SmolLM2-135M"
CHAT_MODEL = f"{BASE_MODEL}-Instruct"
BENCHMARKS = ("humaneval", "humaneval-plus", "mbpp")


@contextmanager
def served(server, model, folder, renamed_tokens=None):
    port = free_port()
    if server == "transformers":
        command = [Path(sys.executable).with_name("transformers"), "serve", model]
        command += ["--device", "cpu", "--dtype", "float32"]
    elif shutil.which("llama-server"):
        from tests.generation.gguf_file import write_gguf

        file = write_gguf(model, folder / "model.gguf", renamed_tokens or {})
        command = ["llama-server", "--model", file, "--ctx-size", 4096, "--threads", 1]
    else:
        pytest.skip("llama.cpp's llama-server is not installed")
    command += ["--host", "127.0.0.1", "--port", port]
    process = Process(command, folder / "log", "Uvicorn running|server is listening on")
    try:
        yield ["--model", model, "--base-url", f"http://127.0.0.1:{port}/v1"]
    finally:
        process.stop()


def test_a_base_models_greedy_texts_are_those_that_transformers_gives(stack, tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    out, tasks, tokens = tmp_path / "samples.jsonl", 20, 96
    with served("transformers", BASE_MODEL, tmp_path) as where:
        flags = ("--limit", tasks, "--max-tokens", tokens, "--concurrency", 1, "--out", out)
        stack.proctor("generate", "humaneval", *where, *flags, check=True)
    ours = [row["completion"] for row in read_rows(out)]

    tokenizer = AutoTokenizer.from_pretrained(BASE_MODEL)
    model = AutoModelForCausalLM.from_pretrained(BASE_MODEL, dtype="float32")
    direct = []
    for line in stack.proctor("benchmarks", "prompts", "humaneval").stdout.splitlines()[:tasks]:
        row = json.loads(line)
        given = tokenizer(row["prompt"], return_tensors="pt")
        ending = {"max_new_tokens": tokens, "stop_strings": row["stop"], "tokenizer": tokenizer}
        written = model.generate(**given, do_sample=False, **ending)[0, given.input_ids.shape[1] :]
        text = tokenizer.decode(written, skip_special_tokens=True)
        direct.append(re.split("|".join(map(re.escape, row["stop"])), text)[0])
    print(*map(repr, ours), sep="\n")
    assert ours == direct
    assert [bool(re.match(r"\s*\n    \S", body)) for body in ours[:10]] == [True] * 10


@pytest.mark.parametrize("server", ["transformers", "llama.cpp"])
@pytest.mark.parametrize("model", [BASE_MODEL, CHAT_MODEL], ids=["base", "chat"])
def test_three_benchmarks_give_a_row_after_a_kill_halfway(stack, tmp_path, server, model):
    files = [tmp_path / "out" / f"{name}.jsonl" for name in BENCHMARKS]
    with served(server, model, tmp_path) as where:
        words = ["generate", *BENCHMARKS, *where, "--out", tmp_path / "out", "--grade", "--json"]
        words += ["--limit", "4", "--max-tokens", "96", "--concurrency", "1"]
        words += ["--chat"] * (model == CHAT_MODEL)
        with subprocess.Popen([*PROCTOR, *words], env=stack.environment) as first:

            def is_halfway():
                return files[1].exists() and files[1].read_bytes().count(b"\n") >= 2

            try:
                wait_until(lambda: first.poll() is not None or is_halfway(), 1800)
            finally:
                first.kill()
        before = list(map(read_rows, files))
        assert 6 <= sum(map(len, before)) < 12
        done = stack.proctor(*words, check=True)
    table = json.loads(done.stdout)
    print(done.stderr, read_rows(files[0])[0], sep="\n")
    assert [column["benchmark"] for column in table["columns"]] == list(BENCHMARKS)
    [row] = table["rows"]
    assert row["names"] == [model]
    for file, earlier, score in zip(files, before, row["scores"], strict=True):
        rows = read_rows(file)
        assert (rows[: len(earlier)], len({one["task_id"] for one in rows})) == (earlier, 4)
        report = json.loads(stack.proctor("runs", "show", score["run"], "--json").stdout)
        assert report["samples"]["graded"] == report["tokens"]["samples"] == 4
        assert any(one["completion"].strip() for one in rows)


def fill_a_gap(stack, where, out):
    flags = ("--limit", 1, "--max-tokens", 8, "--out", out)
    return stack.proctor("generate", "humaneval-infilling:single-line", *where, *flags)


@pytest.mark.parametrize("server", ["transformers", "llama.cpp"])
def test_a_model_that_cannot_be_shown_a_suffix_is_refused(stack, tmp_path, server):
    with served(server, BASE_MODEL, tmp_path) as where:
        done = fill_a_gap(stack, where, tmp_path / "samples.jsonl")
    assert "does not show `suffix` to the model" in " ".join(done.stderr.split())


def test_a_real_tokenizers_markers_are_found(stack, tmp_path):
    """The model has none, so three of its other special tokens are given their names."""
    spare = ("<jupyter_start>", "<jupyter_text>", "<jupyter_code>")
    renamed = dict(zip(spare, ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"), strict=True))
    with served("llama.cpp", BASE_MODEL, tmp_path, renamed) as where:
        fill_a_gap(stack, where, tmp_path / "samples.jsonl").check_returncode()
    assert read_rows(tmp_path / "samples.jsonl")[0]["generation_settings"]["fim"] == "starcoder"
