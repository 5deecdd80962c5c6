"""The settings that decide what a model writes."""

import hashlib
import json
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from proctor.errors import InputError

Checked = TypeVar("Checked", bound=BaseModel)

# These are proctor's to set, or would change the shape of the reply.
_OWN_PARAMETERS = {
    *("model", "prompt", "messages", "suffix", "n", "stream", "echo"),
    *("temperature", "top_p", "max_tokens", "seed"),
}


class Sampling(BaseModel):
    """The server's address is not among them: a model may move between two sittings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str = Field(min_length=1, max_length=500)
    chat: bool = False
    # What is None is left to the server.
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, ge=1)
    top_p: float | None = Field(default=None, gt=0, le=1)
    seed: int | None = None
    extra_body: dict[str, Any] | None = None

    @field_validator("extra_body")
    @classmethod
    def _only_other_parameters(cls, given: dict[str, Any] | None) -> dict[str, Any] | None:
        if taken := _OWN_PARAMETERS & set(given or ()):
            raise ValueError(f"{min(taken)} is set by proctor")
        json.dumps(given, allow_nan=False, default=_refuse)
        return given or None

    def as_recorded(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def seed_for(self, *identity: object) -> int | None:
        """Each request has its own seed. With one for all, a task's samples would be the same."""
        if self.seed is None:
            return None
        digest = hashlib.sha256(json.dumps([self.seed, *identity]).encode()).digest()
        return int.from_bytes(digest[:4]) >> 1


def checked(kind: type[Checked], values: dict[str, Any]) -> Checked:
    """None means the default. No fault repeats its value, which may be an address's password."""
    try:
        return kind(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        faults = (
            (one["loc"][0], one["msg"].removeprefix("Value error, ")) for one in error.errors()
        )
        raise InputError(*(f"{name}: {message}." for name, message in faults)) from None


def _refuse(value: object) -> None:
    raise ValueError(f"{value} is not JSON data")
