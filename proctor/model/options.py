"""What a user may ask of a run. The command line, the API and the client all check it here."""

import difflib
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from proctor.errors import InputError, shown
from proctor.model import Extraction, Judge
from proctor.model.report import optional
from proctor.model.run import MAX_LABELS

MAX_SAMPLES = 2_000_000
MAX_CALL_SAMPLES = 512
ENVIRONMENT_NAME = r"[a-z0-9](?:[a-z0-9._-]{0,18}[a-z0-9])?"
MAX_TEXT = 200
MOST_SECONDS, MOST_REPOSITORY_SECONDS = 300, 14_400


def _short(value: object) -> object:
    # Not pydantic's max_length, which refuses a lone surrogate.
    if isinstance(value, str) and len(value) > MAX_TEXT:
        raise ValueError(f"should have at most {MAX_TEXT} characters")
    return value


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _as_day(value: object) -> str:
    try:
        return date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise ValueError("should be a date, such as 2024-08-01") from None


Day = Annotated[str, BeforeValidator(_as_day)]
Text = Annotated[str, BeforeValidator(_short)]
Count = Annotated[int, Field(ge=1, le=MAX_SAMPLES), BeforeValidator(_no_boolean)]
Seconds = Annotated[float, Field(gt=0, le=MOST_REPOSITORY_SECONDS), BeforeValidator(_no_boolean)]


class RunOptions(BaseModel):
    # A newer option is `optional`, so that a run without it is stored and hashed as it always was.
    model_config = ConfigDict(extra="forbid", frozen=True)

    benchmark: Text | None = Field(None, description="Default: inferred from the task ids.")
    k: list[Count] | None = Field(
        None, max_length=100, description="Default: those of 1, 10 and 100 that can be computed."
    )
    timeout: Seconds | None = Field(
        None, description="Seconds for each sample, or each case. Default: the benchmark's."
    )
    memory: int | None = Field(None, ge=64, le=65536, description="MiB for each sample.")
    judge: Judge = Field(Judge.STANDARD, description="`strict` keeps the tests from the sample.")
    cache: bool = Field(True, description="Reuse verdicts on programs that were graded before.")
    extract: Extraction = Field(Extraction.AUTO, description="How code is found in a sample.")
    field: Text | None = Field(
        None, description="The field that holds a sample's text: a name, or a path like a.b.0.c."
    )
    id_field: Text | None = optional(
        "The field that holds a sample's task id or row: a name, or a path."
    )
    environment: str | None = optional(
        "An added environment, for the Python tasks that name none.",
        pattern=f"^{ENVIRONMENT_NAME}$",
    )
    stop_early: bool | None = optional(
        "End a sample at its first failing case. Default: in a run without `feedback`."
    )
    feedback: bool | None = optional(
        "Add each test's result, the traceback and the output to each result row."
    )
    since: Day | None = optional("Keep the tasks of this day (YYYY-MM-DD) and later.")
    until: Day | None = optional("Keep the tasks of this day and earlier.")
    expect_samples: Count | None = Field(
        None, description="Refuse the run unless every task has this many samples."
    )
    name: Text | None = Field(None, description="A name to know the run by.")
    series: Text | None = Field(None, description="The history that the run belongs to.")
    labels: dict[Text, Text] = Field(
        default_factory=dict,
        max_length=MAX_LABELS,
        description="Free labels, such as the model's name.",
    )

    @field_validator("k", mode="before")
    @classmethod
    def _k_as_list(cls, value: object) -> object:
        items = value if isinstance(value, list | tuple) else [value]
        parts = [item.split(",") if isinstance(item, str) else [item] for item in items]
        return None if value is None else [k for part in parts for k in part] or None

    @field_validator("k")
    @classmethod
    def _k_in_order(cls, value: list[int] | None) -> list[int] | None:
        return value and sorted(set(value))

    @field_validator("series")
    @classmethod
    def _no_nameless_series(cls, value: str | None) -> str | None:
        return value or None

    @field_validator("labels", mode="before")
    @classmethod
    def _labels_as_text(cls, value: object) -> object:
        if isinstance(value, list):
            if not all(isinstance(item, str) and item.find("=") > 0 for item in value):
                raise ValueError("each label should be KEY=VALUE")
            return dict(item.split("=", 1) for item in value)
        if isinstance(value, dict):
            return {key: str(v) if isinstance(v, int | float) else v for key, v in value.items()}
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "RunOptions":
        """The options in `values`, where None means the default."""
        if unknown := [name for name in values if name not in cls.model_fields]:
            raise InputError(*map(_unknown_option, unknown[:10]))
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError(*map(_bad_option, error.errors()[:10])) from None


def listed(texts: Sequence[str]) -> list[str]:
    """One text stands for a list of itself, and not for a list of its letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def _unknown_option(name: str) -> str:
    near = difflib.get_close_matches(name[:MAX_TEXT], RunOptions.model_fields, n=1)
    hint = f"Did you mean {near[0]}?" if near else f"Use {', '.join(RunOptions.model_fields)}."
    return f"There is no option {shown(name)}. {hint}"


def _bad_option(fault: Mapping[str, Any]) -> str:
    message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"Option {fault['loc'][0]} is {shown(fault['input'])}: {message}."
