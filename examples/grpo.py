"""One step of GRPO on rows of KodCode, with rewards from the server at PROCTOR_URL.

python examples/grpo.py MODEL kept.parquet
"""

import sys
from pathlib import Path
from typing import Any

from datasets import load_dataset
from trl import GRPOConfig, GRPOTrainer

from proctor.rewards import Reward


def with_a_prompt(row: dict[str, Any]) -> dict[str, Any]:
    """The tests call the functions by name, and not every question gives the names."""
    signatures = "\n".join(one["function_declaration"] for one in row["test_info"] or [])
    request = f"{row['question']}\n\n{signatures}\n\nReply with one block of Python."
    return {"prompt": [{"role": "user", "content": request}]}


def main(model: str, file: str) -> None:
    kind = "parquet" if Path(file).suffix == ".parquet" else "json"
    rows = load_dataset(kind, data_files=file, split="train").map(with_a_prompt)
    settings = GRPOConfig(
        "checkpoints",
        max_steps=1,
        logging_steps=1,
        max_completion_length=128,
        temperature=0.5,  # Above that, a very small model seldom earns anything.
        use_cpu=True,
        bf16=False,
        report_to="none",
    )
    trainer = GRPOTrainer(model, reward_funcs=Reward(), train_dataset=rows, args=settings)
    trainer.train()
    logged = trainer.state.log_history[0]
    print("Mean reward:", logged["rewards/proctor/mean"], "Gradient:", logged["grad_norm"])


if __name__ == "__main__":
    main(*sys.argv[1:])
