"""Puts the API together, and runs it on uvicorn."""

import signal
import socket
import sys
from types import FrameType

import anyio
import uvicorn
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from proctor.errors import InputError, Unavailable
from proctor.service.admin import Admin
from proctor.service.process import Service
from proctor.version import __version__
from proctor_api import benchmarks, calls, history, runs, status
from proctor_api.budget import CallBudget
from proctor_api.guard import STATIC_PATH, Guard, is_loopback
from proctor_api.pages import routes as pages
from proctor_api.requests import KeepRunNamesEncoded, RepeatRequestId
from proctor_api.responses import answer_errors_as_problems
from proctor_api.watching import Watcher

_MOST_HEADER_BYTES = 64 << 10


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="proctor",
        summary="Grades model-written code in a sandbox, and gives pass@k.",
        version=__version__,
        redoc_url=None,
        static_url=STATIC_PATH,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.watcher = Watcher(service.admin)
    app.state.call_budget = CallBudget(service.settings.calls_in_memory_mb << 20)
    app.state.small_uploads = anyio.CapacityLimiter(4)
    app.state.large_uploads = anyio.CapacityLimiter(2)
    app.state.calls = anyio.CapacityLimiter(4)
    app.state.large_call_previews = anyio.CapacityLimiter(1)
    app.add_middleware(KeepRunNamesEncoded)
    app.add_middleware(Guard, admin=service.admin)
    app.add_middleware(RepeatRequestId)
    answer_errors_as_problems(app)
    app.include_router(calls.router)  # First, since routes are tried in order.
    app.include_router(runs.router)
    app.include_router(benchmarks.router)
    app.include_router(status.router)
    app.include_router(history.router)
    app.include_router(pages.router)
    return app


def listen(admin: Admin, host: str, port: int) -> socket.socket:
    if not is_loopback(host) and not admin.any_key_was_made():
        raise InputError(
            f"With no keys the server listens on loopback only, not on {host}, since it runs the "
            "code that it is sent. Make a key first: `proctor keys add default`."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port."
        ) from None
    # asyncio sets this only on sockets of its own; without it each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Http(HttpToolsProtocol):
    """uvicorn's quick parser, which by itself would keep headers and trailers of any size."""

    _header_bytes = 0  # Received since the last headers ended, or the last piece of a body came.

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too large.")


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
            http=_Http,
            log_config=None,
            access_log=False,
            lifespan="off",
            timeout_graceful_shutdown=10,
            # Longer than clients keep an idle connection, or one is reset just as it is reused.
            timeout_keep_alive=75,
        )
        super().__init__(config)
        self._state = app.state

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._state.watcher.is_stopping = True  # Long polls and event streams end now.
        # One of several processes may get a SIGTERM twice: from its parent, and from systemd.
        self.force_exit, self.should_exit = self.should_exit and sig == signal.SIGINT, True


def serve(service: Service, listener: socket.socket) -> None:
    # Taking in a large run keeps one thread busy, and every other waits this long for each turn.
    sys.setswitchinterval(0.001)
    _Server(create_app(service)).run([listener])
