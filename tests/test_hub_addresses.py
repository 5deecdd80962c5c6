"""Tasks that are named by their address on the Hub, against a loopback server."""

import hashlib
import http.server
import io
import json
import re
import threading
from urllib.parse import unquote

import pytest
from pyarrow import Table, parquet

from devtools.stack import clean_environment
from tests.support import lines, samples

pytestmark = pytest.mark.thorough

NEW, OLD = "a" * 40, "b" * 40


def shard(*numbers):
    rows = [
        {"id": f"t{n}", "question": "?", "solution": f"f = lambda n: n + {n}", "test_cases": [f"assert f(0) == {n}"]}
        for n in numbers
    ]  # fmt: skip
    parquet.write_table(Table.from_pylist(rows), content := io.BytesIO())
    return content.getvalue()


FILES = {
    NEW: {
        "README.md": b"About it.",
        "data/train-00000-of-00002.parquet": shard(1, 2),
        "data/train-00001-of-00002.parquet": shard(3),
        "data/test-00000-of-00001.parquet": shard(4),
    },
    OLD: {"README.md": b"About it.", "train.parquet": shard(9)},
}


class Hub(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        about = re.fullmatch(r"/api/datasets/lab/set/revision/(\w+)\??", self.path)
        file = re.fullmatch(r"/datasets/lab/set/resolve/(\w+)/(.+)", unquote(self.path))
        commit = about and {"main": NEW, "v1": OLD}.get(about[1])
        if file:
            content = FILES[file[1]][file[2]]
            self.answer(
                200, content, {"X-Repo-Commit": file[1], "ETag": hashlib.sha1(content).hexdigest()}
            )
        elif commit:
            siblings = [{"rfilename": name} for name in FILES[commit]]
            self.answer(
                200, json.dumps({"id": "lab/set", "sha": commit, "siblings": siblings}).encode(), {}
            )
        else:
            self.answer(
                404, b"{}", {"X-Error-Code": "RevisionNotFound" if about else "RepoNotFound"}
            )

    do_HEAD = do_GET

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def run(stack, tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        mirror = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
        }

        def run(*words, **settings):
            environment = clean_environment(home=tmp_path / "home", **settings) | mirror
            return stack.proctor(*words, env=environment)

        yield run
        hub.shutdown()


def test_all_shards_are_read_and_the_commit_is_recorded(run, stack, tmp_path):
    stack.serve()
    address, pinned = (
        "hf://datasets/lab/set/data/train-*",
        f"hf://datasets/lab/set@{NEW}/data/train-*",
    )
    (file := tmp_path / "samples.jsonl").write_text(lines(samples("f = lambda n: 3", task_id="t3")))
    assert (
        f"Added 3 tasks from {pinned}."
        in run("benchmarks", "add", "ours", address, url=stack.url).stderr
    )
    here = run("eval", file, "--problems", address, "--json")
    there = run("submit", file, "--benchmark", "ours", "--json", url=stack.url)
    for report in map(json.loads, (here.stdout, there.stdout)):
        assert (report["tasks"]["total"], report["samples"]["passed"]) == (3, 1)
        assert report["provenance"]["benchmark_origin"] == pinned


def test_verify_goes_through_the_shards_of_a_revision(run, tmp_path):
    def ids(address):
        flags = ("--repeat", "1", "--out", tmp_path / "out.jsonl")
        assert run("benchmarks", "verify", "--problems", address, *flags).returncode == 0
        return re.findall(r'"row": (\d), "task_id": "(\w+)"', (tmp_path / "out.jsonl").read_text())

    assert ids("hf://datasets/lab/set/**/train*") == [("0", "t1"), ("1", "t2"), ("2", "t3")]
    assert ids("hf://datasets/lab/set@v1") == [("0", "t9")]


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("hf://datasets/lab/set", "several splits or subsets.*data/train\\*.parquet"),
        ("hf://datasets/lab/set/valid*", "names no file of data. The set has data/"),
        ("hf://datasets/lab/set@v2/x", "no such revision"),
        ("hf://datasets/lab/other/x", "no such data set.*HF_TOKEN"),
        ("hf://lab/set", "should be like"),
    ],
)
def test_an_address_that_names_no_one_set_of_files_is_refused(run, address, said):
    ended = run("benchmarks", "add", "ours", address)
    assert ended.returncode == 2
    assert re.search(said, ended.stderr)
