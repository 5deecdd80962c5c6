"""Finds, in a run's rows, the settings that they were generated with, and the tokens used."""

import json
from typing import Any

from proctor.model.options import MAX_TEXT, RunOptions
from proctor.model.report import Tokens
from proctor.model.run import MAX_LABELS, MODEL_LABEL
from proctor.wording import first_few

SETTINGS_FIELD = "generation_settings"
# As JSON. They are repeated in every report, and anybody may write the field.
_LONGEST = 64_000
_MAY_DIFFER_BETWEEN_SHARDS = {"seed", "benchmark", "prompts"}


class SettingsOfRows:
    def __init__(self) -> None:
        self._first: dict[str, Any] | None = None
        self._differing: set[str] = set()
        self._some_have_none = False
        self._tokens = Tokens(prompt=0, completion=0, samples=0)

    def add(self, fields: dict[str, Any]) -> None:
        settings = fields.get(SETTINGS_FIELD)
        if settings is not None:  # Another tool's row may give one count for several samples.
            self._count(fields.get("usage"))
        if settings is not None and settings == self._first:
            return
        if not (isinstance(settings, dict) and _is_small_json(settings)):
            self._some_have_none = True
        elif self._first is None:
            self._first = settings
        else:
            first = self._first
            self._differing |= {name for name in first if first[name] != settings.get(name)}
            self._differing |= settings.keys() - first.keys()

    def _count(self, usage: object) -> None:
        match usage:
            case {"prompt_tokens": int(prompt), "completion_tokens": int(completion)}:
                self._tokens.prompt += prompt
                self._tokens.completion += completion
                self._tokens.samples += 1

    def tokens(self) -> Tokens | None:
        return self._tokens if self._tokens.samples else None

    def with_model_label(self, options: RunOptions) -> RunOptions:
        """A label that the user gave stands."""
        model = (self.shared() or {}).get("model")
        if not (model and isinstance(model, str) and len(options.labels) < MAX_LABELS):
            return options
        labels = {MODEL_LABEL: model[-MAX_TEXT:]} | options.labels
        return options.model_copy(update={"labels": labels})

    def shared(self) -> dict[str, Any] | None:
        """Those that hold for every sample."""
        if self._first is None or self._some_have_none:
            return None
        return {name: value for name, value in self._first.items() if name not in self._differing}

    def warnings(self) -> list[str]:
        names = sorted(name[:40] for name in self._differing - _MAY_DIFFER_BETWEEN_SHARDS)
        if not names:
            return []
        return [
            f"The samples were generated with different settings ({first_few(names)}), "
            "so the score is of a mixture. Are the files all of one run?"
        ]


def _is_small_json(settings: dict[str, Any]) -> bool:
    try:
        return len(json.dumps(settings, allow_nan=False, ensure_ascii=False)) <= _LONGEST
    except (TypeError, ValueError):
        return False
