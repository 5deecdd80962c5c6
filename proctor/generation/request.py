"""What a user may ask of a generation. The command and a nightly entry both check it here."""

import hashlib
import json
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from proctor.errors import InputError
from proctor.generation.infilling import MARKERS
from proctor.model import Extraction
from proctor.model.options import MAX_SAMPLES

Checked = TypeVar("Checked", bound=BaseModel)

# These are proctor's to set, or would change the shape of the reply.
_OWN_PARAMETERS = {
    *("model", "prompt", "messages", "suffix", "n", "stream", "echo"),
    *("temperature", "top_p", "max_tokens", "seed"),
}
_TEMPERATURE_FOR_SEVERAL = 0.8
_MOST_SYSTEM_CHARS = 20_000
# vLLM and SGLang leave those tokens out of the text, and then cannot stop at one.
SKIP_SPECIAL_TOKENS = "skip_special_tokens"
# vLLM, SGLang and llama.cpp fill in these from the model's own file, or with their own values,
# unless a request turns them off. A server that refuses one of a group knows none of it.
NEUTRAL_GROUPS: tuple[dict[str, Any], ...] = (
    {"top_k": -1, "min_p": 0, "repetition_penalty": 1},
    {"top_p": 1},
    {SKIP_SPECIAL_TOKENS: False},
)


class Parameters(NamedTuple):
    """What every request for a file has."""

    given: dict[str, Any]
    defaults: dict[str, Any]  # proctor's own choices, which it leaves out if a server refuses them.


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

    def parameters(self) -> Parameters:
        own = {"model", "temperature", "max_tokens", "top_p"}
        given = self.model_dump(include=own, exclude_none=True)
        return Parameters(given | (self.extra_body or {}), {})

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
        raise InputError(*map(_fault, error.errors())) from None


def _fault(error: Mapping[str, Any]) -> str:
    message = error["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list")
    return f"{'.'.join(map(str, error['loc']))}: {message}."


def _refuse(value: object) -> None:
    raise ValueError(f"{value} is not JSON data")


class Request(Sampling):
    """With where to ask, and for how much. Here None leaves a setting to `sampling`."""

    base_url: str = Field(repr=False)  # It may hold a password.
    n: int = Field(default=1, ge=1, le=MAX_SAMPLES)
    limit: int | None = Field(default=None, ge=1)  # Only the first tasks.
    concurrency: int = Field(default=16, ge=1, le=1000)
    retries: int = Field(default=8, ge=0)
    system: str | None = Field(default=None, max_length=_MOST_SYSTEM_CHARS)
    template: str | None = None  # Its text.
    stop: tuple[Annotated[str, Field(min_length=1)], ...] | None = None
    fim: str | None = None

    @field_validator("system", "stop", "fim")
    @classmethod
    def _fits_the_kind_of_model(cls, given: object, about: ValidationInfo) -> object:
        needs_chat = about.field_name == "system"
        if about.data.get("chat") != needs_chat:
            raise ValueError("it needs --chat" if needs_chat else "it is not for --chat")
        if about.field_name == "fim" and given not in MARKERS:
            raise ValueError(f"it should be one of {', '.join(MARKERS)}")
        return given

    def sampling(self, usual_max_tokens: int) -> Sampling:
        given = self.model_dump(include=set(Sampling.model_fields))
        if self.temperature is None:
            given["temperature"] = 0 if self.n == 1 else _TEMPERATURE_FOR_SEVERAL
        if self.max_tokens is None and not self.chat:  # With none, /completions writes 16 tokens.
            given["max_tokens"] = usual_max_tokens
        return Sampling(**given)

    @property
    def extraction(self) -> Extraction:
        """How its samples should be graded."""
        return Extraction.CHAT if self.chat else Extraction.AUTO
