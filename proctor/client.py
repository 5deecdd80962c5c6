"""The client of a proctor server."""

import asyncio
import json
import logging
import secrets
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from proctor import errors
from proctor.comparison import Comparison, Series
from proctor.files.source import plain
from proctor.inputs import Input, problems_of, sources_of
from proctor.options import MAX_CALL_SAMPLES, RunOptions
from proctor.report import Report
from proctor.retrying import Patience, Tries
from proctor.settings import Settings

log = logging.getLogger("proctor")

_DEFAULT_URL = "http://127.0.0.1:8000"
_MOST_CALL_CHARS = 32 << 20

Rows = Iterable[Mapping[str, Any]]


class Client:
    """`url` and `api_key` default to PROCTOR_URL and PROCTOR_API_KEY.

    Every request is safe to repeat. One that meets a full quota waits its turn, and one that meets
    a server that is down is tried again for `patience` seconds, and so outlasts a restart.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        patience: float = 120,
        notify: Callable[[str], None] = log.warning,
    ) -> None:
        settings = Settings.load(url=url, api_key=api_key)
        address = settings.url or _DEFAULT_URL
        key = (settings.api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise errors.InputError("The API key holds characters that no key has.")
        try:
            self._http = httpx.Client(
                base_url=address if "://" in address else f"http://{address}",
                headers={"Authorization": f"Bearer {key}"} if key else {},
                # Taking in the largest run that is allowed takes minutes.
                timeout=httpx.Timeout(900, connect=10),
            )
        except httpx.InvalidURL as error:
            raise errors.InputError(f"The server's address is not a URL: {error}.") from None
        self._patience = Patience(patience, notify)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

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
            response = self._send(
                "POST",
                "/v1/runs",
                data={"options": json.dumps(given)},
                files=[(part, (_printable(one.name), one.file)) for part, one in parts],
                headers={"Idempotency-Key": idempotency_key or secrets.token_hex(16)},
            )
        return Report(**_json(response))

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
            report = Report(**_json(self._send("GET", _path(run_id), params={"wait": seconds})))
            if report.state.ended:
                return report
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
        rows: list[dict[str, Any]] = []
        for body in _calls(samples, problems, options):
            with _counting_from(len(rows)):
                rows += _json(self._send("POST", "/v1/grade", content=body))["results"]
        return rows

    async def grade_async(
        self, samples: Rows, *, problems: Rows | None = None, **options: Any
    ) -> list[dict[str, Any]]:
        """`grade`, for asyncio."""
        rows: list[dict[str, Any]] = []
        for body in _calls(samples, problems, options):
            with _counting_from(len(rows)):
                rows += _json(await self._send_async("POST", "/v1/grade", content=body))["results"]
        return rows

    def report(self, run_id: str) -> Report:
        return Report(**_json(self._send("GET", _path(run_id))))

    def runs(
        self,
        *,
        series: str | None = None,
        benchmark: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> Iterator[Report]:
        """The team's runs, newest first."""
        pairs = [f"{key}={value}" for key, value in (labels or {}).items()]
        query = _given(series=series, benchmark=benchmark, label=pairs)
        while True:
            page = _json(self._send("GET", "/v1/runs", params=query))
            yield from (Report(**report) for report in page["runs"])
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    def compare(self, base: str, new: str, *, task: str | None = None) -> Comparison:
        query = _given(base=base, new=new, task=task)
        return Comparison(**_json(self._send("GET", "/v1/compare", params=query)))

    def all_series(self) -> dict[str, int]:
        """How many runs each series has."""
        return dict(_json(self._send("GET", "/v1/series"))["series"])

    def series(self, name: str) -> Series:
        return Series(**_json(self._send("GET", f"/v1/series/{_quoted(name)}")))

    def pin(self, series: str, run_id: str | None) -> Series:
        """Make a run the series' baseline. None takes the pin away."""
        path = f"/v1/series/{_quoted(series)}"
        return Series(**_json(self._send("PUT", path, **_body(pinned=run_id))))

    def webhooks(self) -> list[dict[str, str]]:
        return list(_json(self._send("GET", "/v1/webhooks")))

    def add_webhook(self, url: str) -> dict[str, str]:
        """Its `id`, and the `secret` that signs its messages."""
        return dict(_json(self._send("POST", "/v1/webhooks", **_body(url=url))))

    def remove_webhook(self, webhook_id: str) -> None:
        self._send("DELETE", f"/v1/webhooks/{_quoted(webhook_id)}")

    def results(
        self, run_id: str, *, status: str | None = None, task_id: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """The result rows, in input order."""
        query = _given(status=status, task_id=task_id)
        response = self._send("GET", _path(run_id, "/results"), params=query, stream=True)
        try:
            yield from map(json.loads, response.iter_lines())
        except httpx.TransportError as error:
            raise errors.Unavailable(f"The results broke off ({error}). Ask again.") from None
        finally:
            response.close()

    def add_labels(self, run_id: str, labels: Mapping[str, str]) -> Report:
        """They replace any of the same name."""
        return Report(**_json(self._send("PATCH", _path(run_id), **_body(labels=dict(labels)))))

    def cancel(self, run_id: str) -> Report:
        return Report(**_json(self._send("POST", _path(run_id, "/cancel"))))

    def retry(self, run_id: str) -> Report:
        """Queue what a failed or cancelled run left ungraded."""
        return Report(**_json(self._send("POST", _path(run_id, "/retry"))))

    def delete(self, run_id: str) -> None:
        self._send("DELETE", _path(run_id))

    def benchmarks(self) -> list[dict[str, str]]:
        """Those that the team may name, each with `name`, `kind` and `about`."""
        return list(_json(self._send("GET", "/v1/benchmarks"))["benchmarks"])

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
            return dict(_json(self._send("POST", "/v1/benchmarks", params=query, files=files)))

    def _send(self, method: str, path: str, stream: bool = False, **parts: Any) -> httpx.Response:
        tries = Tries(self._patience, self._http.base_url)
        while True:
            try:
                request = self._http.build_request(method, path, **parts)
                response = self._http.send(request, stream=stream)
                self._patience.has_answered = True
                if response.is_success:
                    return response
                response.read()
                time.sleep(tries.pause_after(response))
            except httpx.TransportError as error:
                time.sleep(tries.pause_after(error))

    async def _send_async(self, method: str, path: str, **parts: Any) -> httpx.Response:
        tries = Tries(self._patience, self._http.base_url)
        # A connection of its own, since one that is kept belongs to a single event loop.
        async with httpx.AsyncClient(verify=_certificates()) as http:
            while True:
                try:
                    response = await http.send(self._http.build_request(method, path, **parts))
                    self._patience.has_answered = True
                    if response.is_success:
                        return response
                    await asyncio.sleep(tries.pause_after(response))
                except httpx.TransportError as error:
                    await asyncio.sleep(tries.pause_after(error))


@contextmanager
def _counting_from(done: int) -> Iterator[None]:
    try:
        yield
    except errors.InputError as error:
        if done:
            raise type(error)(f"Of those after the first {done:,}:", *error.problems) from None
        raise


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _calls(samples: Rows, problems: Rows | None, options: dict[str, Any]) -> Iterator[str]:
    """The bodies that hold the samples, each within the limits of one call."""
    given = RunOptions.parse(options).model_dump(exclude_unset=True)
    if problems is not None:
        given["problems"] = list(problems.values() if isinstance(problems, Mapping) else problems)
    start = json.dumps(given | {"samples": []}, default=plain).removesuffix("]}")
    rows: list[str] = []
    chars = 0
    for sample in [samples] if isinstance(samples, Mapping) else samples:
        if not isinstance(sample, Mapping):
            raise errors.InputError(f"A sample should be a dict, not {errors.shown(sample)}.")
        rows.append(json.dumps(sample, default=plain))
        chars += len(rows[-1])
        if len(rows) == MAX_CALL_SAMPLES or chars > _MOST_CALL_CHARS:
            yield f"{start}{','.join(rows)}]}}"
            rows, chars = [], 0
    if rows:
        yield f"{start}{','.join(rows)}]}}"


def _path(run_id: str, rest: str = "") -> str:
    return f"/v1/runs/{_quoted(run_id)}{rest}"


def _quoted(name: str) -> str:
    """Dots too, or a name such as `..` would be a step up the path."""
    return quote(name or " ", safe="", errors="replace").replace(".", "%2E")


def _body(**fields: object) -> dict[str, Any]:
    # Not httpx's `json`, which fails on a lone surrogate.
    return {"content": json.dumps(fields), "headers": {"Content-Type": "application/json"}}


def _given(**query: Any) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value}


def _printable(name: str) -> str:
    return name.encode("utf-8", "replace").decode()


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise errors.Unavailable(f"{response.url.host} does not answer as proctor does.") from None
