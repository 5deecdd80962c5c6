"""Real steps of GRPO. `make test-trl` installs what it needs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.reference import write_rows
from proctor.rewards import AsyncReward

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.slow
@pytest.mark.torch
@pytest.mark.timeout(1800)
def test_a_step_of_grpo_awaits_its_rewards_from_the_server(stack, tmp_path):
    import datasets
    import trl

    stack.serve()
    request = "Write a Python program that prints hello. Reply with one code block."
    # So small a model prints one of these now and then, which is enough for a gradient.
    cases = [{"stdin": "", "stdout": text} for text in ("hello", "Hello", "Hello, World!")]
    rows = [{"prompt": [{"role": "user", "content": request}], "cases": cases}] * 8
    settings = trl.GRPOConfig(
        output_dir=str(tmp_path),
        max_steps=1,
        per_device_train_batch_size=8,
        num_generations=8,
        max_completion_length=24,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
        seed=0,
    )
    trainer = trl.GRPOTrainer(
        MODEL,
        reward_funcs=AsyncReward(stack.url),
        args=settings,
        train_dataset=datasets.Dataset.from_list(rows),
    )
    trainer.train()
    logged = trainer.state.log_history[0]
    print(
        {
            name: logged[name]
            for name in ("rewards/proctor/mean", "rewards/proctor/std", "grad_norm")
        }
    )
    assert trainer.state.global_step == 1
    assert logged["rewards/proctor/mean"] > 0
    assert logged["grad_norm"] > 0


@pytest.mark.slow
@pytest.mark.torch
@pytest.mark.timeout(3600)
def test_the_guide_goes_from_rows_of_kodcode_to_a_step(stack, reference_data, tmp_path):
    stack.serve()
    rows = json.loads((reference_data / "tasks/training/kodcode-algorithm.json").read_text())
    # So small a model earns a share only on the easiest.
    easiest = min(rows, key=lambda row: len(row["question"] + row["solution"]))
    given = write_rows(tmp_path / "given.jsonl", [easiest, easiest | {"solution": ""}])
    kept = tmp_path / "kept.jsonl"
    stack.proctor("benchmarks", "verify", "--problems", given, "--judge", "strict", "--keep", kept)
    assert kept.read_text() == json.dumps(easiest) + "\n"
    command = [sys.executable, Path(__file__).parents[1] / "examples" / "grpo.py", MODEL, kept]
    printed = subprocess.check_output(command, env=stack.environment, cwd=tmp_path, text=True)
    print(easiest["question_id"], printed)
    reward, gradient = re.search(r"Mean reward: (\S+) Gradient: (\S+)", printed).groups()
    assert float(reward) > 0
    assert float(gradient) > 0
