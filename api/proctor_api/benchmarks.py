"""The routes of benchmarks, and of multiple choice."""

import asyncio
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from proctor.benchmarks import library
from proctor.calls.verify import VerifyCall
from proctor.errors import InputError
from proctor.files.limits import OF_A_CALL, OF_TASKS
from proctor.model.findings import Findings, VerifyOptions
from proctor.model.report import Report
from proctor_api import uploads
from proctor_api.guard import TheCaller, TheService, TheWorkspace
from proctor_api.requests import while_connected
from proctor_api.responses import problems, reply
from proctor_api.schemas import FILE, ScoreRequest, upload_documentation
from proctor_api.uploads import IdempotencyKey, limiter_for, take_in

router = APIRouter(prefix="/v1", tags=["benchmarks"], responses=problems(401, 403, 422, 503))

_EXAMPLE = {
    "predictions": [
        {"row": 0, "loglikelihoods": [-43.7, -33.9, -36.1, -30.2]},
        {"row": 1, "loglikelihoods": [-29.5, -31.0, -40.8, -44.3]},
    ]
}


class BenchmarkInfo(BaseModel):
    name: str
    kind: str = Field(examples=["code", "choice"])
    about: str


class BenchmarkList(BaseModel):
    benchmarks: list[BenchmarkInfo]


@router.get("/benchmarks")
def list_benchmarks(workspace: TheWorkspace) -> BenchmarkList:
    """The benchmarks that the team may name."""
    return BenchmarkList(benchmarks=[BenchmarkInfo(**one) for one in workspace.benchmarks()])


@router.post(
    "/benchmarks",
    status_code=201,
    responses=problems(409, 413),
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {"schema": FILE}}}},
)
async def add_benchmark(
    request: Request,
    workspace: TheWorkspace,
    name: str,
    mapping: Annotated[list[str], Query(alias="map", description="OURS=THEIRS")] = [],  # noqa: B006
    replace: bool = False,
) -> BenchmarkInfo:
    """Register a file of code tasks, or a multiple-choice set, for this team alone."""
    fields = library.parse_mapping(mapping)
    async with uploads.receive(request, of_a_run=False, limits=OF_TASKS) as upload:
        if len(upload.sources) > 1:
            raise InputError("Give the tasks as one file.")
        add = partial(
            workspace.register_benchmark, name, upload.sources[0], fields, replace=replace
        )
        added = await anyio.to_thread.run_sync(add, limiter=await limiter_for(request, upload))
    return BenchmarkInfo(**added)


@router.delete("/benchmarks/{name}", status_code=204, responses=problems(404, 409))
def remove_benchmark(workspace: TheWorkspace, name: str) -> None:
    """Remove a benchmark that this team has added. The runs that used it stay whole."""
    workspace.remove_benchmark(name)


@router.post(
    "/benchmarks/verify",
    response_model=Findings,
    responses=problems(400, 413),
    openapi_extra={"requestBody": {"content": {"application/octet-stream": {"schema": FILE}}}},
)
async def verify(
    request: Request,
    caller: TheCaller,
    service: TheService,
    options: Annotated[VerifyOptions, Query()],
) -> Response:
    """Find whether tasks are sound: up to 200 rows of the body, or of a benchmark from `start`.

    It may answer for fewer. Then ask again for the rest.
    """
    state = request.app.state

    def next_round(call: VerifyCall, results: list[Any]) -> Future[list[Any]] | None:
        call.record(results)
        items = call.next_items()
        return service.calls.submit(items, may_wait=True) if items else None

    async with uploads.receive(request, of_a_run=False, limits=OF_A_CALL) as upload:
        if len(upload.sources) > 1:
            raise InputError("Give the tasks as one file.")
        with while_connected(request):
            size = await anyio.to_thread.run_sync(upload.size)
            async with state.call_budget.holding(caller.team, size):
                in_a_thread = partial(anyio.to_thread.run_sync, limiter=state.calls)
                begin = partial(service.check_verification, caller.team, upload.sources[0], options)
                call, results = await in_a_thread(begin), list[Any]()
                while future := await in_a_thread(partial(next_round, call, results)):
                    results = await asyncio.wrap_future(future)
                return reply(call.findings())


@router.post(
    "/hellaswag/score",
    response_model=Report,
    responses=problems(400, 409, 413),
    openapi_extra=upload_documentation(ScoreRequest, _EXAMPLE),
)
async def score(
    request: Request, workspace: TheWorkspace, idempotency_key: IdempotencyKey = None
) -> Response:
    """Score multiple-choice predictions, and keep them as a run.

    Send JSON, or a file such as lm-eval's log. `benchmark` may name a registered set.
    """
    return reply(await take_in(request, workspace, idempotency_key, choices=True))
