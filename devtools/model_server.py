"""A loopback stand-in for an OpenAI-compatible server, which answers as a function tells it to."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Asked(NamedTuple):
    path: str
    body: dict[str, Any]
    authorization: str


# A status, and a body as JSON data, as bytes or as an iterator of bytes. None drops the connection.
Answer = tuple[int, object] | None


def completion(text: str | None, finish_reason: str | None = "stop") -> Answer:
    return 200, {"choices": [{"index": 0, "text": text, "finish_reason": finish_reason}]}


def chat_reply(content: object, finish_reason: str = "stop", **others: str) -> Answer:
    message = {"role": "assistant", "content": content, **others}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def refusal(status: int, message: str = "no") -> Answer:
    return status, {"error": {"message": message}}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def model_server(
    answer: Callable[[Asked], Answer], models: Callable[[], object] = lambda: {"data": []}
) -> Iterator[str]:
    """Gives its base URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError):  # The client may have been killed.
                super().handle()

        def do_GET(self) -> None:
            self._send(200, models())

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if found := answer(Asked(self.path, body, self.headers["Authorization"])):
                self._send(*found)
            else:
                self.close_connection = True

        def _send(self, status: int, body: object) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Retry-After", "0.001")
            if isinstance(body, Iterator):
                self.send_header("Connection", "close")
            else:
                content = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_header("Content-Length", str(len(content)))
                body = iter([content])
            self.end_headers()
            self.wfile.writelines(body)

        def log_message(self, *_: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
