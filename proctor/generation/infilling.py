"""Asking for a gap with a model's own fill-in-the-middle tokens, and finding out which it has."""

from collections.abc import Callable
from typing import NamedTuple

from proctor.errors import InputError

# From a prompt and perhaps a suffix to the tokens that the server counts in them. None if it
# counts none, and 0 if it refuses.
CountTokens = Callable[[str, str | None], int | None]

_REPEATS = 10


class Markers(NamedTuple):
    before: str
    between: str
    after: str
    # What it may write once the gap is filled, besides the end of its text.
    ends: tuple[str, ...] = ()
    suffix_comes_first: bool = False

    def around(self, template: str) -> str:
        """The template for a gap, from that for the text before it."""
        texts = [template, "{{ suffix }}"]
        first, second = reversed(texts) if self.suffix_comes_first else texts
        return self.before + first + self.between + second + self.after


MARKERS = {
    "qwen": Markers(
        "<|fim_prefix|>",
        "<|fim_suffix|>",
        "<|fim_middle|>",
        ("<|endoftext|>", "<|fim_pad|>", "<|file_sep|>", "<|file_separator|>", "<|fim_prefix|>"),
    ),
    "starcoder": Markers(
        "<fim_prefix>", "<fim_suffix>", "<fim_middle>", ("<|endoftext|>", "<file_sep>", "<fim_pad>")
    ),
    "santacoder": Markers("<fim-prefix>", "<fim-suffix>", "<fim-middle>", ("<|endoftext|>",)),
    "deepseek": Markers(
        "<\uff5cfim\u2581begin\uff5c>", "<\uff5cfim\u2581hole\uff5c>", "<\uff5cfim\u2581end\uff5c>"
    ),
    "codellama": Markers("<PRE> ", " <SUF>", " <MID>", (" <EOT>", "<EOT>")),
    "codestral": Markers("[SUFFIX]", "[PREFIX]", "", suffix_comes_first=True),
    "seed": Markers("<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>", suffix_comes_first=True),
}


def markers_to_use(count_tokens: CountTokens, notify: Callable[[str], None]) -> str | None:
    """None where the server itself puts `suffix` before the model.

    Some servers drop it without a word, and their model would see half of each task.
    """
    short, long = (count_tokens("x = ", "\nprint(x)" * lines) for lines in (1, 20))
    if short is None or long is None:
        notify(
            "Warning: the server did not count a trial prompt's tokens, so proctor cannot tell "
            "whether it reads `suffix`. If it does not, the score will be too low: give --fim."
        )
        return None
    if 0 < short < long:
        return None
    if plain := count_tokens("x", None):
        for name, markers in MARKERS.items():
            # A model's name says little. But only its own marker is a single token to it.
            added = (count_tokens("x" + markers.between * _REPEATS, None) or 0) - plain
            if _REPEATS <= added < 1.5 * _REPEATS:
                notify(f"The server does not read `suffix`, so gaps are asked for as {name}'s are.")
                return name
    raise InputError(
        "The server does not show `suffix` to the model, and proctor found none of the "
        f"fill-in-the-middle tokens that it knows. Name them with --fim ({', '.join(MARKERS)}), "
        "write them in a --template, or use --chat."
    )
