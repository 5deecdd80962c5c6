"""The manual's configuration for verl. `make test-verl` installs verl, for the slow tests."""

import asyncio
import pkgutil
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

MANUAL = (Path(__file__).parents[1] / "docs" / "training.md").read_text()
TESTS = '{"inputs": ["2", "3"], "outputs": ["4", "6"]}'
REWARDS = {"```python\nprint(2 * int(input()))\n```": 1, "```python\nprint(4)\n```": 0}


def block(language, url):
    blocks = re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)
    (text,) = [text for text in blocks if "custom_reward_function" in text]
    return text.replace("http://localhost:8000", url)


def test_the_manual_names_our_function_under_the_key_that_verl_reads(stack):
    stack.serve()
    named = yaml.safe_load(block("yaml", stack.url))["reward"]["custom_reward_function"]
    function = pkgutil.resolve_name(f"{named['path'].removeprefix('pkg://')}:{named['name']}")
    rewards = {one: function("taco", one, TESTS, **named["reward_kwargs"]) for one in REWARDS}
    assert {reply: reward["score"] for reply, reward in rewards.items()} == REWARDS


def loaded_by_verl(language, url):
    import hydra
    from omegaconf import OmegaConf

    text = block(language, url)
    overrides = [word for word in shlex.split(text) if "=" in word] if language == "sh" else []
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        config = hydra.compose("ppo_trainer", overrides)
    if language == "sh":
        return config
    OmegaConf.set_struct(config, False)  # As Hydra does while it merges a user's file.
    return OmegaConf.merge(config, yaml.safe_load(text))


@pytest.mark.slow
@pytest.mark.torch
@pytest.mark.parametrize("language", ["yaml", "sh"])
def test_verl_gets_its_rewards_from_the_server(stack, language):
    import torch
    from verl import DataProto
    from verl.trainer.ppo.reward import get_custom_reward_fn, load_reward_manager

    stack.serve()
    config = loaded_by_verl(language, stack.url)
    assert get_custom_reward_fn(config), "verl would run the replies on this host"
    tokenizer = SimpleNamespace(decode=lambda ids, **_: bytes(ids.tolist()).decode())

    async def reward(reply):
        ids = torch.tensor([list(reply.encode())])
        row = DataProto.from_dict(
            {"responses": ids, "attention_mask": torch.ones_like(ids)},
            {"data_source": ["taco"], "reward_model": [{"ground_truth": TESTS}]},
        )
        return (await load_reward_manager(config, tokenizer).run_single(row))["reward_score"]

    assert {reply: asyncio.run(reward(reply)) for reply in REWARDS} == REWARDS
