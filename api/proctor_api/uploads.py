"""A request's samples, tasks and options, however they were sent, and the run made of them."""

import hashlib
import json
import os
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import IO, Annotated, Any

import anyio
from fastapi import Header, Request
from fastapi.concurrency import run_in_threadpool
from starlette.formparsers import MultiPartException, MultiPartParser

from proctor import disks
from proctor.benchmarks.choice_sets import HELLASWAG
from proctor.errors import InputError, shown
from proctor.files import source
from proctor.files.limits import OF_SAMPLES, OF_TASKS, FileLimits, in_words
from proctor.files.records import is_json, read_records
from proctor.files.source import Faults, Source
from proctor.model.options import RunOptions
from proctor.model.report import Report
from proctor.service.workspace import Repeatable, Workspace
from proctor_api.requests import limited

_MOST_OPTIONS_BYTES = 1 << 20
# Of each body or part, of which thousands may be arriving at once. The rest goes to disk.
BYTES_IN_MEMORY = 32 << 10
_SMALL_UPLOAD_BYTES = 4 << 20
_OPTIONS = frozenset(RunOptions.model_fields)

IdempotencyKey = Annotated[
    str | None, Header(max_length=255, description="Repeating a request makes no second run.")
]


@dataclass
class Upload:
    stack: AsyncExitStack
    options: dict[str, Any]
    sources: list[Source] = field(default_factory=list)
    problems: Source | None = None
    is_form: bool = False
    limits: FileLimits = OF_SAMPLES  # Of its sources.

    def size(self) -> int:
        """Unzipped."""
        return sum(one.size for one in filter(None, [*self.sources, self.problems]))

    @property
    def is_small_json(self) -> bool:
        """Then its `size` is found at once, with nothing to unpack."""
        if self.is_form:
            return False
        body = self.sources[0].file
        is_small = body.seek(0, os.SEEK_END) <= BYTES_IN_MEMORY
        body.seek(0)
        return is_small and body.read(1) in (b"{", b"[")

    def open_envelope(self) -> None:
        """Where the body is one JSON document, its other members are options or tasks."""
        if (options := self._options_of_a_plain_call()) is not None:
            self.add_options(options)
            return
        if len(self.sources) > 1 or not is_json(self.sources[0]):
            return
        envelope: dict[str, Any] = {}
        faults = Faults()
        problems = []
        for record in read_records(self.sources[0], faults, envelope=envelope):
            member = record.path[0] if record.path else None
            if member == "problems":
                problems.append(record.value)
            elif member not in ("samples", "predictions"):
                _refuse_envelope_without_rows(record.value)
                return
        if not envelope.keys() & {"samples", "predictions", "problems"}:
            return
        if problems or envelope.get("problems") is not None:
            self.problems = source.from_rows("problems", problems, OF_TASKS)
            self.stack.enter_context(self.problems.file)
        for name in ("samples", "predictions", "problems"):
            envelope.pop(name, None)
        # A file in a form may be some tool's summary, whose other members are not meant for us.
        if not self.is_form or envelope.keys() <= _OPTIONS:
            self.add_options(envelope)

    def _options_of_a_plain_call(self) -> dict[str, Any] | None:
        """A quick way for most calls' bodies: small, and only samples and options."""
        try:
            body = json.load(self.sources[0].content()) if self.is_small_json else None
        except (ValueError, RecursionError):
            return None
        match body:
            case {"samples": [dict(), *_], **rest} if rest.keys() <= _OPTIONS:
                return {str(name): value for name, value in rest.items()}
        return None

    def add_options(self, more: dict[str, Any]) -> None:
        if twice := self.options.keys() & more.keys():
            raise InputError(f"The option {shown(twice.pop())} is given twice.")
        self.options |= more

    def digest(self, options: RunOptions) -> str:
        digest = hashlib.sha256(json.dumps(options.model_dump()).encode())
        for one in filter(None, [*self.sources, self.problems]):
            for block in one.blocks():
                digest.update(block)
        return digest.hexdigest()


def _refuse_envelope_without_rows(value: object) -> None:
    if isinstance(value, dict) and value.keys() <= {"samples", *_OPTIONS}:
        raise InputError(
            'The body needs "samples": a list of objects, each with task_id and completion.'
        )


@asynccontextmanager
async def receive(
    request: Request, *, of_a_run: bool = True, limits: FileLimits = OF_SAMPLES
) -> AsyncIterator[Upload]:
    """Spools the body to disk. Its content decides its format, not its Content-Type."""
    async with AsyncExitStack() as stack:
        options = _options(request.query_params.multi_items()) if of_a_run else {}
        upload = Upload(stack, options, limits=limits)
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            stack.enter_context(disks.spooling())
            await _receive_parts(request, upload)
        else:
            spool = await stack.enter_async_context(spooled_body(request, limits.file_bytes))
            upload.sources.append(Source("the body", spool, limits))
        yield upload


@asynccontextmanager
async def spooled_body(request: Request, most_bytes: int) -> AsyncIterator[IO[bytes]]:
    """The file is left at its end."""
    with disks.spooling(), tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY) as spool:
        async for piece in _bounded(request, most_bytes):
            spool.write(piece)
            del piece  # It would stay for as long as the request.
        yield spool


def _bounded(request: Request, most_bytes: int) -> AsyncGenerator[bytes, None]:
    fault = f"The body is larger than {in_words(most_bytes)}. Split it."
    return limited(request, most_bytes, fault).stream()


async def _receive_parts(request: Request, upload: Upload) -> None:
    body = _bounded(request, upload.limits.file_bytes)
    parser = MultiPartParser(request.headers, body, max_fields=100)
    parser.spool_max_size = BYTES_IN_MEMORY
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise InputError(f"The multipart body cannot be read: {error}") from None
    upload.stack.push_async_callback(form.close)
    upload.is_form = True
    fields = []
    for name, value in form.multi_items():
        if name == "options":
            text = value if isinstance(value, str) else await value.read(_MOST_OPTIONS_BYTES)
            upload.add_options(_json_object(text))
        elif isinstance(value, str):
            fields.append((name, value))
        elif name != "problems":
            upload.sources.append(
                Source((value.filename or name)[-200:], value.file, upload.limits)
            )
        elif upload.problems:
            raise InputError("Give the problems as one file.")
        else:
            upload.problems = Source((value.filename or name)[:200], value.file, OF_TASKS)
    if not upload.sources:
        raise InputError("The form holds no file of samples. With curl, add -F file=@PATH.")
    upload.add_options(_options(fields))


def _json_object(text: str | bytes) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError("The part `options` should be a JSON object.")
    return value


def _options(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for given, value in pairs:
        name = "labels" if given == "label" else given.replace("-", "_")
        if name in ("k", "labels"):
            options.setdefault(name, []).append(value)
        elif options.setdefault(name, value) != value:
            raise InputError(f"The option {shown(name)} is given twice.")
    return options


async def take_in(
    request: Request, workspace: Workspace, key: str | None, *, choices: bool = False
) -> Report:
    """With `choices` the upload must be multiple-choice predictions."""
    async with receive(request) as upload:
        limiter = await limiter_for(request, upload)
        return await anyio.to_thread.run_sync(
            _queue, workspace, upload, key, choices, limiter=limiter
        )


async def limiter_for(request: Request, upload: Upload) -> anyio.CapacityLimiter:
    """Large uploads take turns among themselves, which bounds memory and holds up no small one."""
    is_small = await run_in_threadpool(upload.size) <= _SMALL_UPLOAD_BYTES
    state = request.app.state
    limiter: anyio.CapacityLimiter = state.small_uploads if is_small else state.large_uploads
    return limiter


def _queue(workspace: Workspace, upload: Upload, key: str | None, choices: bool) -> Report:
    upload.open_envelope()
    if choices:
        upload.options["benchmark"] = upload.options.get("benchmark") or HELLASWAG
    options = RunOptions.parse(upload.options)
    repeatable = Repeatable(key, upload.digest(options)) if key else None
    return workspace.queue(
        upload.sources, upload.problems, options, repeatable, must_be_choices=choices
    )
