import csv
import dataclasses
import functools
import http.server
import threading

import pytest

import proctor
from proctor.benchmarks import choice_sets
from proctor.errors import Unavailable
from tests.commands import run

HEADER = (
    ",video-id,fold-ind,startphrase,sent1,sent2,gold-source,ending0,ending1,ending2,ending3,label\n"
)
MADE_UP = HEADER + "".join(
    f'{n},v,1,A b. He,A b.,He,gold,sits.,"runs, fast.",naps.,eats.,{n % 4}\n' for n in range(8)
)
ID_OF_MADE_UP = "58c205f941c6567e1756bcee27c04768d5065d84"  # By `git hash-object`.


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Has a loopback server give a file in place of the real one, and pins it as git would."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/val.csv"

        def publish(content, git_blob_id):
            file = dataclasses.replace(choice_sets.SWAG_FILE, url=url, git_blob_id=git_blob_id)
            monkeypatch.setattr(choice_sets, "SWAG_FILE", file)
            (tmp_path / "val.csv").write_bytes(content)
            return tmp_path / "val.csv"

        yield publish
        server.shutdown()


def score(choices):
    return proctor.evaluate(
        [{"row": n, "choice": one} for n, one in enumerate(choices)], benchmark="swag"
    )


def test_it_is_downloaded_once(publish, tmp_path):
    published = publish(MADE_UP.encode(), ID_OF_MADE_UP)
    assert score([0] * 8).metrics["acc"].value == 0.25
    published.unlink()
    run("benchmarks", "pull", "swag", "--to", tmp_path / "carried")
    assert (tmp_path / "carried" / "swag" / "val.csv").read_text() == MADE_UP


@pytest.mark.parametrize("content", ["<html>Sign in</html>", MADE_UP])
def test_any_other_file_than_the_published_one_is_refused(publish, home, content):
    publish(content.encode(), choice_sets.SWAG_FILE.git_blob_id)
    with pytest.raises(Unavailable, match="should be c354e30c3a6a13a4bc1cf914b63b1655f35a1288"):
        score([0])
    assert not list(home.rglob("val.csv"))


def test_a_set_that_a_user_added_as_swag_is_still_the_one_meant(tmp_path, monkeypatch):
    monkeypatch.setenv("PROCTOR_OFFLINE", "1")
    (tmp_path / "own.csv").write_text(MADE_UP)
    run("benchmarks", "add", "swag", tmp_path / "own.csv")
    assert score([0, 1, 2, 3] * 2).warnings == []
    assert run("benchmarks", "list").stdout.count("\nswag ") == 1


def test_real_rows(publish, reference_data):
    content = (reference_data / "tasks" / "swag-11.csv").read_bytes()
    published = publish(content, "d79acac70cf470099d75126de84aea3961352095")
    with published.open(newline="") as file:
        labels = [int(row["label"]) for row in csv.DictReader(file)]
    report = score([(labels[0] + 1) % 4, *labels[1:]])
    assert (report.samples.passed, report.tasks.total) == (10, 11)
