"""Errors that are meant for a person. Each says what is wrong, where, and what to do."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class ProctorError(Exception):
    """proctor could not do what was asked."""


class InputError(ProctorError, ValueError):
    """A file or an option is wrong. `problems` lists the first several faults."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems: Sequence[str] = problems


class TooLarge(InputError):
    """The input is past a stated limit."""


class NotFound(InputError):
    """There is no such thing, or it is another team's."""


class Conflict(InputError):
    """The request does not fit the state that things are in."""


class Refused(InputError):
    """The key is missing or wrong, or may not do this."""


class OverQuota(ProctorError):
    """The team has too many samples waiting. The same request will succeed later."""

    @classmethod
    def of(cls, samples: int, waiting: int, quota: int) -> ProctorError:
        if samples > quota:
            return TooLarge(
                f"The run has {samples:,} samples, and the team's quota is {quota:,}. "
                "Split it, or ask an admin for a larger quota."
            )
        return cls(
            f"The team has {waiting:,} samples waiting, and {samples:,} more would pass "
            f"its quota of {quota:,}. Try again when some have been graded."
        )


class Unavailable(ProctorError):
    """A part that proctor needs is missing or down. Never a sample's fault."""


class BadRow(ValueError):
    """A row of a file is wrong. Whoever catches this adds which row it is."""


def shown(value: object, limit: int = 60) -> str:
    """A user's value as it appears in a message: quoted, escaped and short."""
    text = repr(value[: limit + 1] if isinstance(value, str) else value)
    return text if len(text) <= limit else text[: limit - 1] + "…"


@contextmanager
def from_extra(extra: str) -> Iterator[None]:
    """Around imports that need one of proctor's extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise Unavailable(
            f"This needs the package {error.name}. Install proctor with its `{extra}` extra: "
            f"pip install '.[{extra}]' in proctor's folder."
        ) from None
