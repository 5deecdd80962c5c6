"""From an upload to a stored run."""

from typing import Annotated

import anyio
from fastapi import Header, Request
from fastapi.concurrency import run_in_threadpool

from proctor.benchmarks.choice_sets import HELLASWAG
from proctor.model.options import RunOptions
from proctor.model.report import Report
from proctor.service.workspace import Repeatable, Workspace
from proctor_api import uploads

_SMALL_UPLOAD_BYTES = 4 << 20

IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="Repeating a request makes no second run.")
]


async def take_in(
    request: Request, workspace: Workspace, key: str | None, *, choices: bool = False
) -> Report:
    """With `choices` the upload must be multiple-choice predictions."""
    async with uploads.receive(request) as upload:
        limiter = await limiter_for(request, upload)
        return await anyio.to_thread.run_sync(
            _queue, workspace, upload, key, choices, limiter=limiter
        )


async def limiter_for(request: Request, upload: uploads.Upload) -> anyio.CapacityLimiter:
    """Large uploads take turns among themselves, which bounds memory and holds up no small one."""
    is_small = await run_in_threadpool(upload.size) <= _SMALL_UPLOAD_BYTES
    state = request.app.state
    limiter: anyio.CapacityLimiter = state.small_uploads if is_small else state.large_uploads
    return limiter


def _queue(workspace: Workspace, upload: uploads.Upload, key: str | None, choices: bool) -> Report:
    upload.open_envelope()
    if choices:
        upload.options["benchmark"] = upload.options.get("benchmark") or HELLASWAG
    options = RunOptions.parse(upload.options)
    repeatable = Repeatable(key, upload.digest(options)) if key else None
    return workspace.queue(
        upload.sources, upload.problems, options, repeatable, must_be_choices=choices
    )
