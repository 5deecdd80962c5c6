"""What a user may ask of a generation. The command and a nightly entry both check it here."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from proctor.generation.sampling import Sampling, checked
from proctor.model import Extraction
from proctor.model.options import MAX_SAMPLES

_TEMPERATURE_FOR_SEVERAL = 0.8
# With no limit, /completions writes 16 tokens. A chat has none, since thoughts may take any number.
_TOKENS_FOR_A_COMPLETION = 1024


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str
    base_url: str = Field(repr=False)  # It may hold a password.
    n: int = Field(default=1, ge=1, le=MAX_SAMPLES)
    limit: int | None = Field(default=None, ge=1)  # Only the first tasks.
    chat: bool = False
    temperature: float | None = None
    max_tokens: int | None = None
    top_p: float | None = None
    seed: int | None = None
    extra_body: dict[str, Any] | None = None
    concurrency: int = Field(default=16, ge=1, le=1000)
    retries: int = Field(default=8, ge=0)

    def sampling(self) -> Sampling:
        given = self.model_dump(include=set(Sampling.model_fields))
        if self.temperature is None:
            given["temperature"] = 0 if self.n == 1 else _TEMPERATURE_FOR_SEVERAL
        if self.max_tokens is None and not self.chat:
            given["max_tokens"] = _TOKENS_FOR_A_COMPLETION
        return checked(Sampling, given)

    @property
    def extraction(self) -> Extraction:
        """How its samples should be graded."""
        return Extraction.CHAT if self.chat else Extraction.AUTO
