import json
import socket

import httpx
import pytest

from proctor_api.requests import SMALL_BODY


@pytest.mark.parametrize("declares_its_length", [True, False])
@pytest.mark.parametrize(
    ("method", "path", "most"),
    [
        ("PATCH", "/v1/runs/none", SMALL_BODY),
        ("PUT", "/v1/series/none", SMALL_BODY),
        ("POST", "/v1/webhooks", SMALL_BODY),
        ("POST", "/ui/sign-in", 1000),
    ],
)
def test_a_body_that_is_read_whole_is_bounded(http, method, path, most, declares_its_length):
    def status_for(size):
        content = json.dumps({}).ljust(size).encode()
        sent = content if declares_its_length else iter([content])
        headers = {"Content-Type": "application/json"}
        return http.request(method, path, content=sent, headers=headers).status_code

    assert status_for(most) in (303, 404, 422)
    assert status_for(most + 1) == 413


@pytest.mark.parametrize("before", [b"", b"Transfer-Encoding: chunked\r\n\r\n0\r\n"])
def test_headers_or_trailers_that_never_end_are_refused(server, before):
    start = b"POST /v1/grade HTTP/1.1\r\nHost: localhost\r\n" + before + b"Padding: "
    url = httpx.URL(server.url)
    connection = socket.create_connection((url.host, url.port), timeout=30)
    with connection, pytest.raises(ConnectionError):
        connection.sendall(start + b"x" * (64 << 20))
