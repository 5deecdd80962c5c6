"""Endings from a Hugging Face language model in this process."""

import torch
from transformers import AutoModelForCausalLM

from proctor.choice.adversarial.endings import EndingForm
from proctor.choice.adversarial.pretrained import load_model, load_tokenizer
from proctor.errors import InputError
from proctor.generation.request import Sampling

_TOP_K = 50  # As in transformers' own sampling.
_MOST_AT_ONCE = 64


class LocalWriter:
    def __init__(self, sampling: Sampling) -> None:
        assert sampling.max_tokens  # No server is there to choose these.
        assert sampling.temperature
        self._max_tokens, self._temperature = sampling.max_tokens, sampling.temperature
        self._tokenizer = load_tokenizer(sampling.model)
        # On a CPU that has instructions for it, bfloat16 nearly doubles the speed.
        dtype = torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else "auto"
        self._model = load_model(AutoModelForCausalLM, sampling.model, dtype=dtype).eval()
        window = getattr(self._model.config, "max_position_embeddings", None) or 1 << 20
        self._longest_prompt = window - sampling.max_tokens
        if self._longest_prompt < 1:
            raise InputError(f"--max-tokens should be below the model's window of {window:,}.")

    def endings(self, context: str, form: EndingForm, count: int, seed: int) -> list[str | None]:
        """A few more than `count`. Some will be of no use, and a second batch costs far more."""
        count += count // 3
        prompt = self._tokenizer(context).input_ids[-self._longest_prompt :]
        chance = torch.Generator().manual_seed(seed)
        endings = []
        for start in range(0, count, _MOST_AT_ONCE):
            with torch.inference_mode():
                endings += self._sample(prompt, form, min(_MOST_AT_ONCE, count - start), chance)
        return endings

    def _sample(
        self, prompt: list[int], form: EndingForm, count: int, chance: torch.Generator
    ) -> list[str | None]:
        """Not `model.generate`, which reads the prompt once for each row of a batch, and goes on
        computing every row until the longest has ended."""
        device = self._model.device
        output = self._model(torch.tensor([prompt], device=device), use_cache=True)
        written: list[list[int]] = [[] for _ in range(count)]
        endings: list[str | None] = [None] * count
        # For each unfinished ending, its row in the model's last batch.
        rows = dict.fromkeys(range(count), 0)
        while True:
            tokens = self._next_tokens(output.logits[list(rows.values()), -1], chance)
            for number, token in zip(list(rows), tokens, strict=True):
                written[number].append(token)
                text = self._tokenizer.decode(written[number], skip_special_tokens=True)
                if token == self._tokenizer.eos_token_id or form.is_complete(text):
                    endings[number] = form.ending_in(text, ran_out_of_tokens=False)
                    del rows[number]
                elif len(written[number]) == self._max_tokens:
                    del rows[number]
            if not rows:
                return endings
            output.cache.reorder_cache(torch.tensor(list(rows.values()), device=device))
            last_tokens = torch.tensor([written[number][-1:] for number in rows], device=device)
            output = self._model(last_tokens, cache=output.cache, use_cache=True)
            rows = {number: row for row, number in enumerate(rows)}

    def _next_tokens(self, logits: torch.Tensor, chance: torch.Generator) -> list[int]:
        likeliest = logits.topk(min(_TOP_K, logits.shape[-1]))
        weights = (likeliest.values.float().cpu() / self._temperature).softmax(-1)
        drawn = torch.multinomial(weights, 1, generator=chance)
        return list(likeliest.indices.cpu().gather(-1, drawn).flatten().tolist())
