"""`POST /v1/grade`."""

import asyncio
from concurrent.futures import Future
from typing import Any

import anyio
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from proctor.calls.grade import GradeCall
from proctor.files.limits import OF_A_CALL
from proctor.model.options import RunOptions
from proctor_api import uploads
from proctor_api.connected import while_connected
from proctor_api.guard import TheCaller, TheService
from proctor_api.responses import problems, reply
from proctor_api.schemas import GradeReply, GradeRequest, upload_documentation

router = APIRouter(tags=["training"])

_EXAMPLE = {
    "samples": [
        {"code": "def add(a, b):\n    return a + b", "test": "assert add(2, 3) == 5"},
        {"code": "print(input()[::-1])", "cases": [{"stdin": "abc\n", "stdout": "cba\n"}]},
    ]
}


@router.post(
    "/v1/grade",
    response_model=GradeReply,
    responses=problems(400, 401, 403, 413, 422, 503),
    openapi_extra=upload_documentation(GradeRequest, _EXAMPLE),
)
async def grade(request: Request, caller: TheCaller, service: TheService) -> Response:
    """Grade up to 512 samples now, ahead of all runs. Nothing is stored.

    The judge is strict wherever that applies, and the cache is off, unless asked otherwise.
    """

    def begin() -> tuple[GradeCall, Future[list[Any]] | None]:
        upload.open_envelope()
        options = RunOptions.parse(upload.options)
        call = service.check_call(caller.team, upload.sources, upload.problems, options)
        return call, send_next_round(call, is_first=True)

    def go_on(call: GradeCall, results: list[Any]) -> Future[list[Any]] | None:
        call.record(results)
        return send_next_round(call, is_first=False)

    def send_next_round(call: GradeCall, *, is_first: bool) -> Future[list[Any]] | None:
        items = call.next_items()
        return service.calls.submit(items, may_wait=not is_first) if items else None

    async with uploads.receive(request, limits=OF_A_CALL) as upload:
        with while_connected(request):
            size = await run_in_threadpool(upload.size)
            async with request.app.state.call_budget.holding(caller.team, size):
                limiter = request.app.state.calls
                call, future = await anyio.to_thread.run_sync(begin, limiter=limiter)
                while future:
                    results = await asyncio.wrap_future(future)
                    future = await anyio.to_thread.run_sync(go_on, call, results, limiter=limiter)
                return reply(call.reply())
