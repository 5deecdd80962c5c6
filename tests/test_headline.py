"""`bench.whole_file`, by which anyone can check the README's headline, with no reference data."""

import functools
import hashlib
import http.server
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from bench import whole_file
from bench.timing import TODAY
from devtools.reference import write_rows
from devtools.stack import Stack
from tests.conftest import need_sandbox
from tests.test_fetch import serving

RIGHT, WRONG, ENDLESS = "    return len(string)\n", "    return 0\n", "    while True: pass\n"
PROMPTS = [
    {"task_id": "HumanEval/23", "prompt": "len"},
    {"task_id": "HumanEval/3", "prompt": "below"},
]
PUBLISHED = [
    {"prompt": "len", "samples": [f"{RIGHT}\nprint(1 / 0)\ndef", f"{WRONG}\nclass A(", ENDLESS]},
    {"prompt": "below", "samples": [f"    if 1:\n    {WRONG}\n{word} ((" for word in ("def", "#", "if")]},
]  # fmt: skip
CUT = [
    *[{"task_id": "HumanEval/3", "completion": f"    if 1:\n    {WRONG}"}] * 3,
    *({"task_id": "HumanEval/23", "completion": text} for text in (RIGHT, WRONG, ENDLESS)),
]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The folder of a loopback server that stands in for the publisher's."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.setattr(whole_file, "DATA", tmp_path / "no-reference-data")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)) as server:
        for name, rows in (("PROMPTS", PROMPTS), ("SAMPLES", PUBLISHED)):
            sha256 = hashlib.sha256(write_rows(folder / name, rows).read_bytes()).hexdigest()
            url = f"http://127.0.0.1:{server.server_address[1]}/{name}"
            served = replace(getattr(whole_file, name), url=url, sha256=sha256)
            monkeypatch.setattr(whole_file, name, served)
        yield folder


@pytest.fixture
def run(site, with_humaneval, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr("sys.argv", ["whole_file", *words])
        whole_file.main()
        return capsys.readouterr().out

    return run


def test_the_samples_are_downloaded_once_and_cut_and_sorted(site):
    assert whole_file.codegen_samples() == CUT
    shutil.rmtree(site)
    assert whole_file.codegen_samples() == CUT


def test_a_file_that_is_not_the_published_one_is_refused(site, run):
    write_rows(site / "SAMPLES", PUBLISHED[:1])
    with pytest.raises(SystemExit, match="its sha256 should be"):
        run()


@pytest.mark.alone
def test_proctors_verdicts_are_compared_with_those_that_human_eval_gives(run):
    need_sandbox("bubblewrap")
    printed = run()
    assert printed.count(" 0 of 6 verdicts differ") == 2
    assert re.findall(r"(\w+) judge: 1 of 1 timeouts are proved", printed) == ["standard", "strict"]


@pytest.mark.thorough
def test_this_tree_is_timed_beside_a_commit_with_no_run_of_human_eval(run, tmp_path, monkeypatch):
    # A history of the test's own, since this tree may have come with none.
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "history"))
    monkeypatch.setenv("GIT_WORK_TREE", str(TODAY))
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for words in ("init", "add proctor cli api worker sandbox-images", "commit -m All"):
        subprocess.run([*git, *words.split()], cwd=TODAY, check=True, capture_output=True)
    monkeypatch.delattr(whole_file, "HumanEval")
    printed = run("--beside", "HEAD", "--rounds", "1")
    assert "0 of 6 verdicts differ" in printed
    assert "times the time of HEAD (median of 1;" in printed
    with pytest.raises(SystemExit, match="git cannot export no-such-commit"):
        run("--beside", "no-such-commit")


def test_a_checkouts_own_source_is_what_runs(tmp_path):
    for package in (tmp_path / "proctor", tmp_path / "cli/proctor_cli"):
        package.mkdir(parents=True)
        (package / "__init__.py").touch()
    (tmp_path / "cli/proctor_cli/__main__.py").write_text("import proctor; print(proctor.__file__)")
    with Stack(tmp_path) as stack:
        assert stack.proctor(cwd=TODAY).stdout == f"{tmp_path}/proctor/__init__.py\n"
