"""What a program can do with runs, whether they are on a server or in the local store."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

from proctor.files.inputs import Input
from proctor.model.comparison import Comparison, Series
from proctor.model.report import Report
from proctor.model.score_table import ScoreTable


class AnyClient(Protocol):
    """`Client` and `Local` are both this. After `submit` or `retry`, call `wait`."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...

    def submit(self, samples: Input, *, problems: Input | None = ..., **options: Any) -> Report: ...

    def evaluate(
        self,
        samples: Input,
        *,
        problems: Input | None = ...,
        on_progress: Callable[[Report], None] | None = ...,
        **options: Any,
    ) -> Report: ...

    def retry(self, run_id: str) -> Report: ...

    def wait(self, run_id: str) -> Report: ...

    def report(self, run_id: str) -> Report: ...

    def runs(
        self,
        *,
        series: str | None = ...,
        benchmark: str | None = ...,
        labels: Mapping[str, str] | None = ...,
    ) -> Iterator[Report]: ...

    def results(
        self,
        run_id: str,
        *,
        status: str | None = ...,
        task_id: str | None = ...,
        cause: str | None = ...,
    ) -> Iterator[dict[str, Any]]: ...

    def add_labels(self, run_id: str, labels: Mapping[str, str]) -> Report: ...

    def cancel(self, run_id: str) -> Report: ...

    def delete(self, run_id: str) -> None: ...

    def compare(self, base: str, new: str, *, task: str | None = ...) -> Comparison: ...

    def table(
        self,
        runs: Sequence[str] = ...,
        *,
        by: Sequence[str] = ...,
        series: Sequence[str] = ...,
        labels: Mapping[str, str] | None = ...,
        benchmarks: Sequence[str] = ...,
        metrics: Sequence[str] = ...,
    ) -> ScoreTable: ...

    def all_series(self) -> dict[str, int]: ...

    def series(self, name: str) -> Series: ...

    def pin(self, series: str, run_id: str | None) -> Series: ...

    def benchmarks(self) -> list[dict[str, str]]: ...

    def add_benchmark(
        self,
        name: str,
        tasks: Input,
        *,
        mapping: Mapping[str, str] | None = ...,
        replace: bool = ...,
    ) -> dict[str, str]: ...
