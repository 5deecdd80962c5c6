"""The search form above a list of runs."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query

from proctor.model.options import RunOptions
from proctor_api.pages.paging import Position


@dataclass
class Search:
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
