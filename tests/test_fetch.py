import functools
import hashlib
import http.server
import select
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager, suppress

import pytest

from devtools.stack import clean_environment
from proctor import disks
from proctor.benchmarks import fetch
from proctor.benchmarks.catalogue import CATALOGUE
from proctor.errors import Unavailable
from proctor.settings import Settings

CONTENT = b"the published file"
WHEEL = "some_data-1.0-py3-none-any.whl"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server that is also the only package index."""
    root = tmp_path / "site"
    (root / "simple" / "some-data").mkdir(parents=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
        for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
            monkeypatch.setenv(name, f"{url}/simple")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        wheel = fetch.InWheel("some-data", "1.0", "data/file")
        yield (
            root,
            fetch.DataFile("b/file", f"{url}/file", hashlib.sha256(CONTENT).hexdigest(), wheel),
        )
        server.shutdown()


def test_a_download_is_checked_and_kept(site):
    root, file = site
    (root / "file").write_bytes(CONTENT)
    assert fetch.fetch(file, Settings.load(), print).read_bytes() == CONTENT
    (root / "file").unlink()
    assert fetch.fetch(file, Settings.load(offline=True), print).read_bytes() == CONTENT


@pytest.mark.parametrize("unset", ["PIP_INDEX_URL", "UV_DEFAULT_INDEX"])
def test_the_wheel_stands_in_for_a_wrong_download(site, monkeypatch, unset):
    root, file = site
    (root / "file").write_bytes(b"a proxy's error page")
    with zipfile.ZipFile(root / "simple" / "some-data" / WHEEL, "w") as wheel:
        wheel.writestr("data/file", CONTENT)
        wheel.writestr(
            "some_data-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: some-data\nVersion: 1.0\n",
        )
        wheel.writestr("some_data-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    monkeypatch.delenv(unset)
    assert fetch.fetch(file, Settings.load(), print).read_bytes() == CONTENT


def test_each_failure_says_what_to_do(site, tmp_path):
    _, file = site
    with pytest.raises(Unavailable, match=r"answered 404.*set PROCTOR_DATA"):
        fetch.fetch(file, Settings.load(), print)
    with pytest.raises(Unavailable, match="PROCTOR_OFFLINE"):
        fetch.fetch(file, Settings.load(offline=True), print)
    with disks.writing(tmp_path / "data" / file.path) as copy:
        copy.write(b"edited")
    with pytest.raises(Unavailable, match="not the published file"):
        fetch.fetch(file, Settings.load(data=tmp_path / "data"), print)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Publisher(http.server.BaseHTTPRequestHandler):
    """Answers as the Hub does, but first has each of the server's `mishaps` for that method."""

    def do_GET(self):
        server, content = self.server, self.server.content
        server.asked.append((self.command, self.path, self.headers))
        mishaps = [404] if self.path.startswith("/api/") else server.mishaps.get(self.command)
        mishap = mishaps.pop(0) if mishaps else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.send_response(mishap if isinstance(mishap, int) else 206 if start else 200)
        body = b"" if isinstance(mishap, int) else content[start:]
        self.send_header("Retry-After", "0")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:-5] if mishap in ("broken", "reset") else body)
        if mishap == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
            self.rfile.close()

    do_HEAD = do_GET


REVISION = "a" * 40
ON_THE_HUB = f"/datasets/lab/set/resolve/{REVISION}/data/file"


@pytest.fixture
def publisher():
    with serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Publisher)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.content, server.mishaps, server.asked = CONTENT, {}, []
        yield server


@pytest.fixture
def pull(publisher, tmp_path, home):
    """Gives the file's size or the error, from a new process: the Hub's client reads its settings once."""
    code = """
import sys
from proctor.benchmarks.fetch import DataFile, fetch
from proctor.errors import Unavailable
from proctor.settings import Settings
try:
    print(fetch(DataFile("b/file", *sys.argv[1:]), Settings.load(), lambda _: None).stat().st_size)
except Unavailable as error:
    print(error)
"""

    def pull(source, content=CONTENT, **variables):
        url = {"hub": f"https://huggingface.co{ON_THE_HUB}", "elsewhere": f"{publisher.url}/file"}
        environment = {
            name: value
            for name, value in clean_environment(home=home).items()
            if not name.startswith("HF_") and not name.lower().endswith("_proxy")
        }
        environment |= {"HF_ENDPOINT": publisher.url, "HF_HOME": str(tmp_path / "hub")} | variables
        command = [sys.executable, "-c", code, url[source], hashlib.sha256(content).hexdigest()]
        printed = subprocess.check_output(command, env=environment, text=True)
        return int(printed) if printed.strip().isdecimal() else printed

    return pull


def test_every_file_on_the_hub_goes_through_its_client():
    urls = [file.url for entry in CATALOGUE.values() for file in entry.files.values()]
    on_the_hub = [url for url in urls if "huggingface" in url]
    assert on_the_hub == list(filter(fetch._ON_THE_HUB.fullmatch, urls)) != []


def test_the_hubs_mirror_token_and_cache_are_used(pull, publisher, home, tmp_path):
    assert pull("hub", HF_TOKEN="hf_made_up") == len(CONTENT)
    sent = {headers["Authorization"] for _, path, headers in publisher.asked if path == ON_THE_HUB}
    assert sent == {"Bearer hf_made_up"}
    publisher.asked.clear()
    shutil.rmtree(home)
    assert pull("hub", PROCTOR_OFFLINE="1") == len(CONTENT)
    shutil.rmtree(tmp_path / "hub")
    assert (pull("hub"), publisher.asked) == (len(CONTENT), [])


def test_the_token_goes_to_no_other_host(pull, publisher):
    assert pull("elsewhere", HF_TOKEN="hf_made_up") == len(CONTENT)
    assert [headers["Authorization"] for _, _, headers in publisher.asked] == [None]


def test_a_damaged_copy_in_the_hubs_cache_is_replaced(pull, home):
    pull("hub")
    (home / "benchmarks" / "b" / "file").write_bytes(b"damaged")
    assert pull("hub") == len(CONTENT)


def test_a_wrong_or_missing_file_on_the_hub_is_a_clear_error(pull, publisher, home):
    assert "PROCTOR_OFFLINE is set" in pull("hub", PROCTOR_OFFLINE="1")
    assert publisher.asked == []
    publisher.mishaps = {"HEAD": [403]}
    assert "Hub: 403 Forbidden" in pull("hub")
    assert "its sha256 should be" in pull("hub", b"other content")
    assert not (home / "benchmarks" / "b" / "file").exists()


@pytest.mark.parametrize("source", ["hub", "elsewhere"])
def test_a_download_survives_a_429_and_a_broken_connection(pull, publisher, source):
    publisher.mishaps = {"HEAD": [429], "GET": [429, "broken", "reset"]}
    assert (pull(source), publisher.mishaps["GET"]) == (len(CONTENT), [])


def test_a_large_file_on_the_hub_goes_on_where_it_broke(pull, publisher):
    publisher.content, publisher.mishaps = bytes(11 << 20), {"GET": ["broken"]}
    assert pull("hub", publisher.content) == 11 << 20
    assert publisher.asked[-1][2]["Range"] == f"bytes={10 << 20}-"


def test_a_server_that_stays_busy_is_given_up_on(publisher, monkeypatch):
    monkeypatch.setattr(fetch, "_LONGEST_WAIT_SECONDS", 0)
    publisher.mishaps = {"GET": [503] * 9}
    with pytest.raises(Unavailable, match="answered 503"):
        fetch.fetch(fetch.DataFile("b/file", publisher.url, "0"), Settings.load(), print)
    assert len(publisher.asked) == 5


class Socks(socketserver.BaseRequestHandler):
    """SOCKS 5, which leads to the server's `target` whatever is asked for."""

    def handle(self):
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(512)
            self.request.sendall(reply)
        self.server.used = True
        with socket.create_connection(self.server.target) as target, suppress(ConnectionError):
            other_end = {self.request: target, target: self.request}
            while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[ready].sendall(data)


@pytest.mark.parametrize("source", ["hub", "elsewhere"])
def test_a_socks_proxy_works_or_is_named_in_the_error(pull, publisher, source):
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)) as proxy:
        proxy.target, proxy.used = publisher.server_address, False
        address = f"127.0.0.1:{proxy.server_address[1]}"
        error = pull(source, ALL_PROXY=f"socks4://me:secret@{address}")
        assert ("ALL_PROXY" in error, "secret" in error) == (True, False)
        assert (pull(source, ALL_PROXY=f"socks5://{address}"), proxy.used) == (len(CONTENT), True)


def test_a_file_that_is_here_does_not_load_the_hubs_client(data_folder, home):
    code = "from proctor_cli.main import main; main()"
    printed = subprocess.check_output(
        [sys.executable, "-X", "importtime", "-c", code, "benchmarks", "pull", "humaneval"],
        env=clean_environment(home=home, data=data_folder),
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert "proctor.benchmarks.fetch" in printed
    assert "huggingface_hub" not in printed
