"""Runs the API on uvicorn."""

import socket
import sys
from types import FrameType

import uvicorn
from fastapi import FastAPI

from proctor.errors import InputError, Unavailable
from proctor.service.admin import Admin
from proctor.service.process import Service
from proctor_api.app import create_app
from proctor_api.guard import is_loopback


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


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app,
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
        self.force_exit, self.should_exit = self.should_exit, True


def serve(service: Service, listener: socket.socket) -> None:
    # Taking in a large run keeps one thread busy, and every other waits this long for each turn.
    sys.setswitchinterval(0.001)
    _Server(create_app(service)).run([listener])
