"""Pulls from a registry of the test's own, on loopback."""

import gzip
import hashlib
import io
import json
import secrets
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from proctor.errors import Unavailable
from proctor.repositories import pulled
from proctor.repositories.pulled import PulledImages
from proctor.repositories.trials import BadImage
from proctor.sandbox.docker import images
from proctor.settings import Settings

pytestmark = pytest.mark.thorough

MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
MEGABYTE = 1_000_000


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        status, body = 200, self.server.contents.get(name)
        if name == "busy":
            status, body = 429, b'{"errors": [{"code": "TOOMANYREQUESTS", "message": "later"}]}'
        elif body is None:
            unknown = {"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}
            status, body = 404, json.dumps({"errors": [unknown]}).encode()
        self.send_response(status)
        self.send_header("Content-Type", MANIFEST if status == 200 else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def add_image(contents, tag):
    """One of a megabyte."""
    layer, member = io.BytesIO(), tarfile.TarInfo("file")
    member.size = MEGABYTE
    with tarfile.open(fileobj=layer, mode="w") as tar:
        tar.addfile(member, io.BytesIO(secrets.token_bytes(MEGABYTE)))
    root = {"type": "layers", "diff_ids": [digest(layer.getvalue())]}
    config = json.dumps({"architecture": "amd64", "os": "linux", "rootfs": root}).encode()
    packed = gzip.compress(layer.getvalue(), 1)

    def described(kind, content):
        contents[digest(content)] = content
        kind = f"application/vnd.docker.{kind}"
        return {"mediaType": kind, "size": len(content), "digest": digest(content)}

    manifest = {
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": described("container.image.v1+json", config),
        "layers": [described("image.rootfs.diff.tar.gzip", packed)],
    }
    contents[tag] = json.dumps(manifest).encode()
    contents[digest(contents[tag])] = contents[tag]


@pytest.fixture
def name_of(api):
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        server.contents = {"": b"{}"}
        for tag in "abcd":
            add_image(server.contents, tag)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        repository = f"127.0.0.1:{server.server_port}/task"
        yield lambda tag: f"{repository}:{tag}"
        server.shutdown()
    for tag in "abcd":
        images.remove(api, f"{repository}:{tag}")


def test_only_pulled_images_are_removed_and_the_least_used_first(api, name_of, monkeypatch):
    monkeypatch.setattr(pulled, "_PROGRESS_SECONDS", 0)
    settings, said = Settings.load(offline=False, keep_images_gb=2.5 * MEGABYTE / 1e9), []

    def use(tags):
        kept = PulledImages(api, settings)  # As after a restart.
        kept.notify = said.append
        for tag in tags:
            with kept.using(name_of(tag), lambda: None):
                pass
        return "".join(tag for tag in "abcd" if images.find(api, name_of(tag)))

    images.pull(api, name_of("a"))  # The user's own.
    assert use("abc") == "abc"
    assert use("bd") == "abd"
    assert any(" of 1 MB so far" in line for line in said)


def test_an_image_in_use_stays_whatever_the_bound(api, name_of):
    kept = PulledImages(api, Settings.load(offline=False, keep_images_gb=0))
    with kept.using(name_of("a"), lambda: None), kept.using(name_of("b"), lambda: None):
        assert images.find(api, name_of("a"))
    kept.trim()
    assert not images.find(api, name_of("a"))


@pytest.mark.parametrize(("tag", "error"), [("missing", BadImage), ("busy", Unavailable)])
def test_only_a_missing_image_is_the_tasks_fault(api, name_of, tag, error):
    kept = PulledImages(api, Settings.load(offline=False))
    with pytest.raises(error, match=tag), kept.using(name_of(tag), lambda: None):
        pass
