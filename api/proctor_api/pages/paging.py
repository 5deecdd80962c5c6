"""The part of a long list that a page shows, and the links to the other parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request

from proctor.model.options import RunOptions

T = TypeVar("T")

Position = Annotated[int | None, Query(ge=0, lt=2**31)]
PageNumber = Annotated[int, Query(ge=1, lt=2**31)]


class Paged(Generic[T]):
    """A page number past the end gives the last page."""

    def __init__(self, items: Sequence[T], number: int, size: int) -> None:
        self.total = len(items)
        self.last = max(1, -(-self.total // size))
        self.number = min(number, self.last)
        self.start = (self.number - 1) * size
        self.items = items[self.start : self.start + size]


def link(path: str, /, **query: object) -> str:
    """A parameter that is None or empty is left out, and a list is repeated."""
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    encoded = urlencode(given, doseq=True, errors="replace")
    return f"{path}?{encoded}" if encoded else path


class Here:
    """Makes links to the page that was asked for, with some of its parameters changed."""

    def __init__(self, request: Request) -> None:
        self._path: str = request.scope["path"]
        self._query = {name: request.query_params.getlist(name) for name in request.query_params}

    def has(self, name: str) -> bool:
        return name in self._query

    def __call__(self, /, **changes: object) -> str:
        return link(self._path, **(self._query | changes))


@dataclass
class Search:
    """The form above a list of runs."""

    q: Annotated[str, Query(max_length=1000)] = ""
    label: Annotated[list[str] | None, Query()] = None
    before: Position = None

    @property
    def labels(self) -> list[str]:
        """Each as KEY=VALUE."""
        return self.label or []

    @property
    def is_narrowed(self) -> bool:
        return bool(self.q or self.label or self.before)

    def filters(self) -> dict[str, Any]:
        return {"search": self.q, "labels": RunOptions.parse({"labels": self.label}).labels}


TheSearch = Annotated[Search, Depends()]
