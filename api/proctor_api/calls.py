"""The routes that trainers call: ours, and SandboxFusion's for those written against it."""

import asyncio
import hashlib
import json
from concurrent.futures import Future
from functools import partial
from typing import IO, Any

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from proctor.calls.grade import GradeCall
from proctor.calls.messages import Item
from proctor.calls.run_code import RunCode, RunCodeReply
from proctor.errors import InputError, Unavailable
from proctor.files.limits import MAX_DOCUMENT_BYTES, OF_A_CALL
from proctor.model.options import RunOptions
from proctor.service.process import Service
from proctor_api import uploads
from proctor_api.budget import SMALL_CALL_BYTES
from proctor_api.guard import Caller, TheCaller
from proctor_api.requests import while_connected
from proctor_api.responses import problems, reply
from proctor_api.schemas import GradeReply, GradeRequest, inline, upload_documentation

router = APIRouter(tags=["training"], responses=problems(401, 403))

_GRADE_EXAMPLE = {
    "samples": [
        {"code": "def add(a, b):\n    return a + b", "test": "assert add(2, 3) == 5"},
        {"code": "print(input()[::-1])", "cases": [{"stdin": "abc\n", "stdout": "cba\n"}]},
    ]
}
# verl gives up 10 s after the two time limits, and only a 504 before that is tried again.
_SPARE_SECONDS = 7
_NEEDS_A_KEY: dict[str, Any] = {"security": [{"HTTPBearer": []}]}
_RUN_CODE_EXAMPLE = {"code": "print(input()[::-1])", "language": "python", "stdin": "abc"}


@router.post(
    "/v1/grade",
    response_model=GradeReply,
    responses=problems(400, 413, 422, 503),
    openapi_extra=upload_documentation(GradeRequest, _GRADE_EXAMPLE) | _NEEDS_A_KEY,
)
async def grade(request: Request) -> Response:
    """Grade up to 512 samples now, ahead of all runs. Nothing is stored.

    The judge is strict wherever that applies, and the cache is off, unless asked otherwise.
    """
    caller, service = _caller_and_service(request)

    def begin() -> tuple[GradeCall, Future[list[Any]] | None]:
        upload.open_envelope()
        options = RunOptions.parse(upload.options)
        call = service.check_call(caller.team, upload.sources, upload.problems, options)
        items = call.next_items()
        return call, service.calls.submit(items) if items else None

    def items_after(call: GradeCall, results: list[Any]) -> list[Item]:
        call.record(results)
        return call.next_items()

    async def go_on(call: GradeCall, results: list[Any]) -> Future[list[Any]] | None:
        if len(results) == 1:  # A thread would cost more than the work.
            items = items_after(call, results)
        else:
            items = await anyio.to_thread.run_sync(items_after, call, results, limiter=limiter)
        if not items:
            return None
        submit = partial(service.calls.submit, items, may_wait=True)
        return await anyio.to_thread.run_sync(submit, limiter=limiter)

    async with uploads.receive(request, limits=OF_A_CALL) as upload:
        with while_connected(request):
            size = upload.size() if upload.is_small_json else await run_in_threadpool(upload.size)
            async with request.app.state.call_budget.holding(caller.team, size):
                limiter = request.app.state.calls
                call, future = await anyio.to_thread.run_sync(begin, limiter=limiter)
                while future:
                    future = await go_on(call, await asyncio.wrap_future(future))
                return reply(call.reply())


@router.get("/v1/ping", responses=problems(504))
async def ping(_: TheCaller) -> str:
    return "pong"


@router.post(
    "/run_code",
    response_model=RunCodeReply,
    responses=problems(400, 413, 422, 504),
    openapi_extra=_NEEDS_A_KEY
    | {
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": inline(RunCode), "example": _RUN_CODE_EXAMPLE}
            },
        }
    },
)
async def run_code(request: Request) -> Response:
    """Run one program. Overload and our own faults are a 504, never a failed program."""
    caller, service = _caller_and_service(request)
    arrived, state = anyio.current_time(), request.app.state

    def seconds_to_answer() -> float:
        asked = _parsed(body)
        return asked.compile_timeout + asked.run_timeout + _SPARE_SECONDS

    def begin() -> Future[list[Any]]:
        item = _parsed(body).item(caller.team, service.queue_for)
        body.seek(0)
        digest = hashlib.sha256(body.read()).digest() + str(caller.team).encode()
        return service.calls.submit([item], may_wait=True, request=digest)

    async with uploads.spooled_body(request, MAX_DOCUMENT_BYTES) as body:
        size = body.tell()
        with while_connected(request):
            # The body is read twice, so that it need not be in memory while it waits for room.
            if size <= uploads.BYTES_IN_MEMORY:
                seconds = seconds_to_answer()
            else:
                limiter = state.calls if size <= SMALL_CALL_BYTES else state.large_call_previews
                seconds = await anyio.to_thread.run_sync(seconds_to_answer, limiter=limiter)
            with anyio.CancelScope(deadline=arrived + seconds):
                async with state.call_budget.holding(caller.team, size):
                    future = await anyio.to_thread.run_sync(begin, limiter=state.calls)
                    (result,) = await asyncio.wrap_future(future)
                    return reply(result)
    raise Unavailable("The server is too busy to run it in time. Try again.")


def _caller_and_service(request: Request) -> tuple[Caller, Service]:
    """As FastAPI's dependencies, these two would be a tenth of a call's cost."""
    return request.state.caller, request.app.state.service


def _parsed(body: IO[bytes]) -> RunCode:
    body.seek(0)
    try:
        fields = json.load(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    return RunCode.parse(fields)
