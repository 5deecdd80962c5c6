"""JSON replies, and errors as RFC 9457 problem documents."""

import json
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Send

from proctor import errors
from proctor_api.pages.render import page

log = logging.getLogger(__name__)

PROBLEM_TYPE = "application/problem+json"
# The first that fits.
_STATUSES = (
    (errors.TooLarge, 413),
    (errors.NotFound, 404),
    (errors.Conflict, 409),
    (errors.Refused, 403),
    (errors.InputError, 422),
    (errors.OverQuota, 429),
    (errors.ProctorError, 503),
)
_RETRY_AFTER = {429: "5", 503: "1", 504: "1"}
# Their clients cannot set a header, and take every error but a 504 for a failed test.
FUSION_PATHS = ("/run_code", "/v1/ping")


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    detail: str = Field(examples=["the body, line 3: humaneval has no task 'HumanEval/200'."])
    errors: list[str] = Field(description="The first several faults, one by one.")


class Download(StreamingResponse):
    """If its content fails midway, the connection is broken off, so that it cannot look whole."""

    async def stream_response(self, send: Send) -> None:
        try:
            await super().stream_response(send)
        except errors.ProctorError as error:
            log.warning("a download was broken off: %s", error)


def reply(
    content: BaseModel | Mapping[str, Any],
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    media_type: str = "application/json",
) -> Response:
    """In ASCII, since FastAPI's own encoder fails on a lone surrogate."""
    data = content.model_dump() if isinstance(content, BaseModel) else content
    return Response(json.dumps(data) + "\n", status, headers, media_type)


def problem(
    status: int, faults: Sequence[str], headers: Mapping[str, str] | None = None
) -> Response:
    title = HTTPStatus(status).phrase
    document = Problem(title=title, status=status, detail="\n".join(faults), errors=list(faults))
    wait = {"Retry-After": _RETRY_AFTER[status]} if status in _RETRY_AFTER else {}
    return reply(document, status, wait | dict(headers or {}), PROBLEM_TYPE)


def is_page(path: str) -> bool:
    return path in ("/", "/table") or path.startswith("/ui/")


def status_of(error: errors.ProctorError) -> int:
    return next(status for kind, status in _STATUSES if isinstance(error, kind))


def problem_for(error: errors.ProctorError, path: str) -> Response:
    return problem(_server_fault(status_of(error), path), _faults_of(error))


def _faults_of(error: errors.ProctorError) -> Sequence[str]:
    return getattr(error, "problems", [str(error)])


def _problem_at(request: Request, status: int, faults: Sequence[str]) -> Response:
    path = request.scope["path"]
    if is_page(path):
        return page(request, "problem", status, heading=HTTPStatus(status).phrase, faults=faults)
    return problem(_server_fault(status, path), faults)


def _server_fault(status: int, path: str) -> int:
    return 504 if status >= 500 and path in FUSION_PATHS else status


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's documentation."""
    content = {PROBLEM_TYPE: {"schema": Problem.model_json_schema()}}
    return {one: {"description": HTTPStatus(one).phrase, "content": content} for one in statuses}


def answer_errors_as_problems(app: FastAPI) -> None:
    @app.exception_handler(errors.ProctorError)
    async def ours(request: Request, error: errors.ProctorError) -> Response:
        return _problem_at(request, status_of(error), _faults_of(error))

    @app.exception_handler(HTTPException)
    async def http(request: Request, error: HTTPException) -> Response:
        if error.status_code == 404 and is_page(request.scope["path"]):
            return _problem_at(request, 404, ["There is no such page."])
        return problem(error.status_code, [str(error.detail)], error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        faults = [f"{one['loc'][-1]}: {one['msg']}." for one in error.errors()[:10]]
        return _problem_at(request, 422, faults)

    @app.exception_handler(ClientDisconnect)
    async def gone(_: Request, __: ClientDisconnect) -> Response:
        return problem(400, ["The upload broke off."])

    @app.exception_handler(Exception)
    async def unexpected(request: Request, _: Exception) -> Response:
        status = _server_fault(500, request.scope["path"])
        return problem(status, ["The server failed. Its log has the cause."])
