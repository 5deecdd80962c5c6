"""What FastAPI lacks for reading a request: its path, query, id and body, and its client's end."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Annotated, Any
from urllib.parse import quote, unquote

import anyio
from fastapi import Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from proctor.errors import InputError, shown
from proctor.model.run import REQUEST_HEADER

RUNS_PATH = "/v1/runs"
WAYS_TO_NAME_A_RUN = "A run's id, the start of its id, its name, or SERIES@STEP."

RunName = Annotated[str, Path(description=WAYS_TO_NAME_A_RUN), AfterValidator(unquote)]
SMALL_BODY = 1 << 17  # Bytes, for a body that holds no samples.


class KeepRunNamesEncoded:
    """Lets a run's name hold a slash, which a path has as %2F.

    The server decodes a path before it is routed, which would split `org%2Fmodel` in two. So routes
    see each segment still encoded, and `RunName` then decodes it.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path", "").startswith(f"{RUNS_PATH}/"):
            segments = scope["raw_path"].split(b"/")
            scope["path"] = "/".join(quote(unquote(one), safe="") for one in segments)
        await self._app(scope, receive, send)


async def _refuse_unknown(request: Request) -> None:
    """A parameter that the route does not have. A misspelt filter would let all through."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            raise InputError(f"There is no parameter {shown(name)}. Use {', '.join(known)}.")


KnownQueryOnly = Depends(_refuse_unknown)


class RepeatRequestId:
    """In the reply, so that a client can tell that the reply is its own."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get(REQUEST_HEADER, "") if scope["type"] == "http" else ""

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[REQUEST_HEADER] = given
            await send(message)

        await self._app(scope, receive, send_with_id if given.isalnum() else send)


def limited(request: Request, most_bytes: int, fault: str = "") -> Request:
    """The same request, which answers 413 if more than this is read of its body.

    vLLM holds FastAPI below the release that has a `max_body_size`.
    """
    too_large = HTTPException(413, fault or f"The body is larger than {most_bytes} bytes.")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > most_bytes:
        raise too_large
    size = 0

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        if size > most_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)


class SmallBodyRoute(APIRoute):
    """Limits a body that the route declares. A route that reads its own sets its own limit."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(limited(request, SMALL_BODY) if self.body_field else request)

        return handle


@contextmanager
def while_connected(request: Request) -> Iterator[None]:
    """If the client hangs up, cancels the block and raises ClientDisconnect. Read a body first."""

    async def cancel_on_leaving() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    with anyio.CancelScope() as scope:
        watching = asyncio.ensure_future(cancel_on_leaving())
        try:
            yield
        finally:
            watching.cancel()
    if scope.cancelled_caught:
        raise ClientDisconnect
