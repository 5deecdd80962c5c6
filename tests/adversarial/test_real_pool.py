"""`make test-pool`: from real contexts to a scored set, with distilgpt2."""

import json
import subprocess
import sys

import pytest

import proctor
from devtools.reference import read_rows
from devtools.stack import PROCTOR
from tests.commands import run

pytestmark = [pytest.mark.slow, pytest.mark.torch, pytest.mark.timeout(4 * 3600)]

MODEL = "distilbert/distilgpt2"


@pytest.fixture
def generate(reference_data):
    contexts = reference_data / "tasks" / "hellaswag-activitynet.jsonl"

    def generate(out, limit):
        words = ["adversarial", "generate", contexts, "--model", MODEL, "--out", out]
        subprocess.run([*PROCTOR, *words, "--limit", str(limit)], check=True)
        return out

    return generate


@pytest.fixture
def pool(generate, request):
    """Kept in pytest's cache, so that a later run goes on in it."""
    return generate(request.config.cache.mkdir("distilgpt2") / "pool.jsonl", 520)


def test_a_contexts_endings_depend_only_on_the_seed(generate, pool, tmp_path):
    assert read_rows(generate(tmp_path / "again.jsonl", 2)) == read_rows(pool)[:2]


def test_filtering_takes_an_ngram_discriminator_to_chance_and_lm_eval_reads_the_set(
    pool, folder, tmp_path
):
    result = json.loads(run("adversarial", "filter", pool, "--out", folder, "--json").stdout)
    print(
        result["before"],
        result["after"],
        run("adversarial", "audit", folder, "--seed", 1).stdout,
        sep="\n",
    )
    assert result["contexts"] >= 500  # A few have too few candidates.
    assert result["before"]["accuracy"] > 0.5
    assert result["after"]["accuracy"] <= 0.35
    subprocess.run(
        [*PROCTOR, "adversarial", "filter", pool, "--out", tmp_path / "again"], check=True
    )
    assert (tmp_path / "again" / "set.jsonl").read_bytes() == (folder / "set.jsonl").read_bytes()

    words = [
        "--model",
        "hf",
        "--model_args",
        f"pretrained={MODEL}",
        "--device",
        "cpu",
        "--limit",
        "40",
    ]
    words += ["--include_path", folder, "--tasks", "adversarial_hard", "--log_samples"]
    subprocess.run(
        [sys.executable, "-m", "lm_eval", *words, "--output_path", tmp_path / "log"], check=True
    )
    run("benchmarks", "add", "hard", folder / "set.jsonl")
    report = proctor.evaluate(tmp_path / "log", benchmark="hard")
    theirs = json.loads(next((tmp_path / "log").glob("*/results_*.json")).read_text())["results"]
    for metric in ("acc", "acc_norm"):
        assert report.metrics[metric].value == pytest.approx(
            theirs["adversarial_hard"][f"{metric},none"]
        )
