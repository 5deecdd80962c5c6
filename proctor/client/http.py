"""The client that talks to a server over HTTP."""

import json
import logging
import os
import secrets
import time
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self
from urllib.parse import quote

import httpx

from proctor import errors
from proctor.client import verifying
from proctor.client.splitting import Calls, Rows
from proctor.client.transport import Patience, Transport, json_of
from proctor.files.inputs import Input, problems_of, sources_of
from proctor.model.comparison import Comparison, Series
from proctor.model.findings import Findings, VerifyOptions
from proctor.model.options import RunOptions, listed
from proctor.model.report import Report
from proctor.model.run import ROWS_HEADER
from proctor.model.score_table import ScoreTable

log = logging.getLogger("proctor")

_DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """`url` and `api_key` default to PROCTOR_URL and PROCTOR_API_KEY.

    Every request is safe to repeat. One that meets a full quota waits its turn, and one that meets
    a server that is down is tried again for `patience` seconds, and so outlasts a restart.

    A `run_id` may also be the start of an id, a run's name, or SERIES@STEP.

    One client may be shared by threads, event loops and forked processes, and may be pickled.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        patience: float = 120,
        notify: Callable[[str], None] = log.warning,
    ) -> None:
        # Not through Settings, whose imports would be a burden in a trainer's process.
        address = os.environ.get("PROCTOR_URL") if url is None else url
        key = os.environ.get("PROCTOR_API_KEY", "") if api_key is None else api_key
        self._server = Transport(address or _DEFAULT_URL, key.strip(), Patience(patience, notify))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._server.close()

    def submit(
        self,
        samples: Input,
        *,
        problems: Input | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Report:
        """Start a run, and return its report so far. The arguments are `proctor.evaluate`'s."""
        given = RunOptions.parse(options).model_dump(exclude_defaults=True)
        with ExitStack() as stack:
            parts = [("file", one) for one in sources_of(samples, "samples", stack)]
            if tasks := problems_of(problems, stack):
                parts.append(("problems", tasks))
            report = self._server.ask(
                "POST",
                "/v1/runs",
                data={"options": json.dumps(given)},
                files=[(part, (_printable(one.name), one.file)) for part, one in parts],
                headers={"Idempotency-Key": idempotency_key or secrets.token_hex(16)},
            )
        return Report(**report)

    def evaluate(
        self, samples: Input, *, on_progress: Callable[[Report], None] | None = None, **options: Any
    ) -> Report:
        """`submit`, then `wait`."""
        return self.wait(self.submit(samples, **options).id, on_progress=on_progress)

    def wait(
        self,
        run_id: str,
        *,
        timeout: float | None = None,
        on_progress: Callable[[Report], None] | None = None,
    ) -> Report:
        """The report once the run has ended. Raises TimeoutError after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            seconds = min(0.5 if on_progress else 30, max(deadline - time.monotonic(), 0))
            report = Report(**self._server.ask("GET", _path(run_id), params={"wait": seconds}))
            if report.state.ended:
                return report
            run_id = report.id  # Meanwhile, another run may be given the same name.
            if on_progress:
                on_progress(report)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"Run {run_id} is still {report.state}.")

    def grade(
        self, samples: Rows, *, problems: Rows | None = None, **options: Any
    ) -> list[dict[str, Any]]:
        """A result row for each sample, now and ahead of all runs. Nothing is stored.

        A sample has `task_id` and `completion`; or `code`, `language`, and `test` or `cases`.
        """
        calls = Calls(samples, problems, options)
        for body in calls:
            with calls.sending():
                calls.record(self._server.ask("POST", "/v1/grade", content=body)["results"])
        return calls.rows

    async def grade_async(
        self, samples: Rows, *, problems: Rows | None = None, **options: Any
    ) -> list[dict[str, Any]]:
        """`grade`, for asyncio."""
        calls = Calls(samples, problems, options)
        for body in calls:
            with calls.sending():
                response = await self._server.send_async("POST", "/v1/grade", content=body)
                calls.record(json_of(response)["results"])
        return calls.rows

    def run_code(self, code: str, language: str = "python", **fields: Any) -> dict[str, Any]:
        """Run one program. `fields` and the reply are those of /run_code, but for files.

        Those are given as text or bytes, and fetched as bytes.
        """
        files = {
            path: b64encode(one.encode() if isinstance(one, str) else one).decode()
            for path, one in (fields.pop("files", None) or {}).items()
        }
        body = _body(code=code, language=language, files=files, **fields)
        reply: dict[str, Any] = self._server.ask("POST", "/run_code", **body)
        return reply | {"files": {path: b64decode(one) for path, one in reply["files"].items()}}

    def report(self, run_id: str) -> Report:
        return Report(**self._server.ask("GET", _path(run_id)))

    def swe_bench_summary(self, run_id: str) -> dict[str, Any]:
        """The file that SWE-bench's harness writes at the end of a run."""
        return dict(self._server.ask("GET", _path(run_id, "/swe-bench")))

    def runs(
        self,
        *,
        series: str | None = None,
        benchmark: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Iterator[Report]:
        """The team's runs, newest first."""
        query = _given(series=series, benchmark=benchmark, label=_label_pairs(labels))
        while True:
            page = self._server.ask("GET", "/v1/runs", params=query)
            yield from (Report(**report) for report in page["runs"])
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def compare(self, base: str, new: str, *, task: str | None = None) -> Comparison:
        query = _given(base=_printable(base), new=_printable(new), task=task)
        return Comparison(**self._server.ask("GET", "/v1/compare", params=query))

    def table(
        self,
        runs: Sequence[str] = (),
        *,
        by: Sequence[str] = (),
        series: Sequence[str] = (),
        labels: Mapping[str, str] | None = None,
        benchmarks: Sequence[str] = (),
        metrics: Sequence[str] = (),
        rows: Sequence[str] = (),
    ) -> ScoreTable:
        """Scores of models by benchmarks. The arguments are those of `proctor table`."""
        asked = {
            "run": runs,
            "by": by,
            "series": series,
            "label": _label_pairs(labels),
            "benchmark": benchmarks,
            "metric": metrics,
            "row": rows,
        }
        query = {name: list(map(_printable, listed(values))) for name, values in asked.items()}
        return ScoreTable(**self._server.ask("GET", "/v1/table", params=query))

    def all_series(self) -> dict[str, int]:
        """How many runs each series has."""
        return dict(self._server.ask("GET", "/v1/series")["series"])

    def series(self, name: str) -> Series:
        return Series(**self._server.ask("GET", f"/v1/series/{_quoted(name)}"))

    def pin(self, series: str, run_id: str | None) -> Series:
        """Make a run the series' baseline. None takes the pin away."""
        path = f"/v1/series/{_quoted(series)}"
        return Series(**self._server.ask("PUT", path, **_body(pinned=run_id)))

    def webhooks(self) -> list[dict[str, str]]:
        return list(self._server.ask("GET", "/v1/webhooks"))

    def add_webhook(self, url: str) -> dict[str, str]:
        """Its `id`, and the `secret` that signs its messages."""
        return dict(self._server.ask("POST", "/v1/webhooks", **_body(url=url)))

    def remove_webhook(self, webhook_id: str) -> None:
        self._server.send("DELETE", f"/v1/webhooks/{_quoted(webhook_id)}")

    def results(
        self,
        run_id: str,
        *,
        status: str | None = None,
        task_id: str | None = None,
        cause: str | None = None,
    ) -> Iterator[dict[str, Any]]:
        """The result rows, in input order."""
        return self._rows(run_id, "/results", _given(status=status, task_id=task_id, cause=cause))

    def results_by_task(self, run_id: str) -> Iterator[dict[str, Any]]:
        """Each task's pass rate, and the `completion` and `code` of one sample that passed."""
        return self._rows(run_id, "/tasks", {})

    def _rows(self, run_id: str, path: str, query: dict[str, Any]) -> Iterator[dict[str, Any]]:
        received = 0
        try:
            with self._server.stream(_path(run_id, path), params=query) as response:
                for line in response.iter_lines():
                    yield json.loads(line)
                    received += 1
        except (httpx.TransportError, json.JSONDecodeError):
            is_whole = False
        else:
            # A proxy may end a broken reply as if it were whole.
            is_whole = received == int(response.headers.get(ROWS_HEADER, received))
        if not is_whole:
            raise errors.Unavailable(
                f"The results broke off after {received:,} rows. Was the run deleted? "
                "If not, ask again."
            )

    def add_labels(self, run_id: str, labels: Mapping[str, str]) -> Report:
        """They replace any of the same name."""
        return Report(**self._server.ask("PATCH", _path(run_id), **_body(labels=dict(labels))))

    def cancel(self, run_id: str) -> Report:
        return Report(**self._server.ask("POST", _path(run_id, "/cancel")))

    def retry(self, run_id: str) -> Report:
        """Queue what a failed, cancelled or killed run left ungraded."""
        return Report(**self._server.ask("POST", _path(run_id, "/retry")))

    def delete(self, run_id: str) -> None:
        self._server.send("DELETE", _path(run_id))

    def benchmarks(self) -> list[dict[str, str]]:
        """Those that the team may name, each with `name`, `kind` and `about`."""
        return list(self._server.ask("GET", "/v1/benchmarks")["benchmarks"])

    def verify(
        self,
        benchmark: str | None = None,
        *,
        problems: Input | None = None,
        keep: str | os.PathLike[str] | None = None,
        on_progress: verifying.OnProgress | None = None,
        **options: Any,
    ) -> Iterator[dict[str, Any]]:
        """A finding for each task, in order. Once all are read, `keep` has the sound rows.

        `options` are repeat, judge, timeout, memory, environment and map.
        """

        def ask(body: bytes, asked: VerifyOptions) -> Findings:
            query, path = asked.model_dump(exclude_defaults=True), "/v1/benchmarks/verify"
            return Findings(**self._server.ask("POST", path, params=query, content=body))

        return verifying.verify(ask, benchmark, problems, keep, on_progress, options)

    def add_benchmark(
        self,
        name: str,
        tasks: Input,
        *,
        mapping: Mapping[str, str] | None = None,
        replace: bool = False,
    ) -> dict[str, str]:
        """Register code tasks or a multiple-choice set, for this team alone."""
        pairs = [f"{ours}={theirs}" for ours, theirs in (mapping or {}).items()]
        with ExitStack() as stack:
            source = problems_of(tasks, stack)
            assert source
            query = {"name": _printable(name), "map": pairs, "replace": replace}
            files = {"file": (_printable(source.name), source.file)}
            return dict(self._server.ask("POST", "/v1/benchmarks", params=query, files=files))

    def remove_benchmark(self, name: str) -> None:
        """One that this team has added. The runs that used it stay whole."""
        self._server.send("DELETE", f"/v1/benchmarks/{_quoted(name)}")


def _path(run_id: str, rest: str = "") -> str:
    return f"/v1/runs/{_quoted(run_id)}{rest}"


def _quoted(name: str) -> str:
    """Dots too, or a name such as `..` would be a step up the path."""
    return quote(name or " ", safe="", errors="replace").replace(".", "%2E")


def _body(**fields: object) -> dict[str, Any]:
    # Not httpx's `json`, which fails on a lone surrogate.
    return {"content": json.dumps(fields), "headers": {"Content-Type": "application/json"}}


def _label_pairs(labels: Mapping[str, str] | None) -> list[str]:
    return [f"{key}={value}" for key, value in (labels or {}).items()]


def _given(**query: Any) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value}


def _printable(name: str) -> str:
    return name.encode("utf-8", "replace").decode()
