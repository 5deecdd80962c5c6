"""SandboxFusion's protocol, for the trainers that were written against it."""

import asyncio
import json
from concurrent.futures import Future
from typing import Any, Literal

import anyio
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from proctor.errors import InputError, Unavailable
from proctor.files.source import MAX_DOCUMENT_BYTES
from proctor.runs.calls.messages import Unit
from proctor.runs.calls.run_code import RunCode
from proctor_api import uploads
from proctor_api.grade import while_connected
from proctor_api.guard import TheCaller, TheService
from proctor_api.responses import problems, reply
from proctor_api.schemas import inline

router = APIRouter(tags=["training"], responses=problems(401, 403, 504))

# verl gives up 10 s after the two time limits, and only a 504 before that is tried again.
_SPARE_SECONDS = 7
# In a crowd each program first gets this long, so that a few endless ones cannot starve the rest.
_FIRST_TRY_SECONDS = 0.5
_EXAMPLE = {"code": "print(input()[::-1])", "language": "python", "stdin": "abc"}


class StepResult(BaseModel):
    status: Literal["Finished", "TimeLimitExceeded", "Error"]
    execution_time: float
    return_code: int | None
    stdout: str
    stderr: str


class RunCodeReply(BaseModel):
    status: Literal["Success", "Failed"]
    message: str
    compile_result: StepResult | None
    run_result: StepResult | None
    executor_pod_name: None
    files: dict[str, str]


@router.get("/v1/ping")
async def ping(_: TheCaller) -> str:
    return "pong"


@router.post(
    "/run_code",
    response_model=RunCodeReply,
    responses=problems(400, 413, 422),
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": inline(RunCode), "example": _EXAMPLE}},
        }
    },
)
async def run_code(request: Request, caller: TheCaller, service: TheService) -> Response:
    """Run one program. Overload and our own faults are a 504, never a failed program."""
    arrived, desk = anyio.current_time(), service.desk

    async def in_thread(function: Any, *args: Any) -> Any:
        return await anyio.to_thread.run_sync(function, *args, limiter=request.app.state.calls)

    async def ran(seconds: float, *, slow: bool) -> Any:
        def submit(unit: Unit) -> Future[list[Any]]:
            return desk.submit([unit], may_wait=True, slow=slow)

        future = await in_thread(submit, asked.unit(caller.team, seconds))
        return (await asyncio.wrap_future(future))[0]

    async def result() -> Any:
        if asked.run_timeout <= _FIRST_TRY_SECONDS or not desk.is_crowded(asked.language):
            return await ran(asked.run_timeout, slow=False)
        first = await ran(_FIRST_TRY_SECONDS, slow=False)
        is_slow = first.get("run", {}).get("timed_out")
        return await ran(asked.run_timeout, slow=True) if is_slow else first

    asked: RunCode = await in_thread(_parsed, await uploads.whole_body(request, MAX_DOCUMENT_BYTES))
    with anyio.CancelScope(
        deadline=arrived + asked.compile_timeout + asked.run_timeout + _SPARE_SECONDS
    ):
        return reply(_as_reply(await while_connected(request, result())))
    raise Unavailable("The server is too busy to run it in time. Try again.")


def _parsed(body: bytes) -> RunCode:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    return RunCode.parse(fields)


def _as_reply(result: dict[str, Any]) -> dict[str, Any]:
    def step(name: str) -> dict[str, Any] | None:
        if (found := result.get(name)) is None:
            return None
        # Not "Error" for a program that broke a limit: clients take that for the server's fault.
        stopped = found["return_code"] is None and not found["timed_out"]
        return {
            "status": "TimeLimitExceeded" if found["timed_out"] else "Finished",
            "execution_time": found["seconds"],
            "return_code": -9 if stopped else found["return_code"],
            "stdout": found["stdout"],
            "stderr": found["stderr"],
        }

    compiled, ran = step("compile"), step("run")
    if not (compiled or ran):
        ran = {"status": "Finished", "execution_time": 0.0, "return_code": -9}
        ran |= {"stdout": "", "stderr": ""}
    return {
        "status": "Success" if ran and ran["return_code"] == 0 else "Failed",
        "message": result["message"].strip(),
        "compile_result": compiled,
        "run_result": ran,
        "executor_pod_name": None,
        "files": result["files"],
    }
