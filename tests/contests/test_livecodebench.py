import functools
import hashlib
import http.server
import json
import pickle
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import proctor
from devtools.reference import read_rows
from proctor.benchmarks import catalogue
from proctor.benchmarks.fetch import DataFile
from tests.contests.conftest import livecodebench_row, packed, statuses
from tests.support import lines

ECHO = [("1 2\n", "3\n"), ("2 2\n", "4\n"), ("4 3", "7")]
SUM = "print(sum(map(int, input().split())))"
BUSY = "import time\n    while time.thread_time() < 0.5: pass"
OF_STDIN = {
    "print(float(reduce(add, map(int, input().split()))))": "passed",
    f"def main(): {SUM}\nif __name__ == '__main__': main()": "passed",
    f"if __name__ == '__main__': {SUM}\nimport os": "wrong_answer",
    f"{SUM}\nexit(3)": "passed",
    f"{SUM}\nquit()": "runtime_error",
    "n = 0\ndef add(k):\n    global n\n    n += k\nfor k in input().split(): add(int(k))\nprint(n)": "runtime_error",
    "n = 0\ndef add(k):\n    nonlocal n\n    n += k\nfor k in input().split(): add(int(k))\nprint(n)": "passed",
    f"from __future__ import annotations\n{SUM}": "compile_error",
    f"import resource\n{SUM}": "runtime_error",
    "sys.stdout.buffer.write(b'3')": "runtime_error",
    f"def deep(n): return n and deep(n - 1)\ndeep(40_000)\nstr(10**40_000)\n{SUM}": "passed",
    f"import threading\ndef main():\n    {BUSY}\n    {SUM}\nthreading.Thread(target=main).start()": "wrong_answer",
    f"import threading\ndef main(): {SUM}\nt = threading.Thread(target=main)\nt.start()\nt.join()": "passed",
    # These need a real stdin.
    "print(sum(map(int, open(0).read().split())))": "passed",
    "print(sum(map(int, open('/dev/stdin').read().split())))": "passed",
    "print(sum(map(int, sys.stdin.buffer.readline().split())))": "passed",
    "for line in sys.stdin: print(sum(map(int, line.split())))": "passed",
}  # fmt: skip
METHOD = "class Solution:\n    def pair(self, a: List[int], b):\n        {}"
OF_A_METHOD = {
    METHOD.format("return [a, [b]]"): "passed",
    METHOD.format("return a, [b]"): "passed",
    METHOD.format("return [a, (b,)]"): "wrong_answer",
    METHOD.format("return [a, [b + 1e-9]]"): "wrong_answer",
    METHOD.format("self.a = getattr(self, 'a', a); return [self.a, [b]]"): "wrong_answer",
    "def pair(a, b): return [a, [b]]": "passed",
}


def test_the_judges_habits_decide_verdicts(grade):
    rows = grade(livecodebench_row("abc1_a", *ECHO), *OF_STDIN)
    assert dict(zip(OF_STDIN, statuses(rows), strict=True)) == OF_STDIN
    task = livecodebench_row("7", ("[1]\n2", "[[1], [2]]"), ("[]\n3", "[[], [3]]"), function="pair")
    rows = grade(task, *OF_A_METHOD)
    assert dict(zip(OF_A_METHOD, statuses(rows), strict=True)) == OF_A_METHOD


RIGHT_BUT_FAILED_BY_THE_OFFICIAL_JUDGE = [
    "read = sys.stdin.buffer.readline\nprint(sum(int(read()) for _ in range(int(read()))))",
    "input()\nprint(sum(map(int, sys.stdin.read().split())))",
    "sys.stdin.readline()\nprint(sum(map(int, sys.stdin.readlines())))",
    "lines = sys.stdin.readlines()\nprint(sum(int(line[:-1]) for line in lines[1:]))",
    "n = int(input())\nlast = sys.stdin.readlines()[-1]\nprint(int(last[:-1]) + (10 if n > 1 else 0))",
    "import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split()[1:])))",
    "from sys import stdin\nprint(sum(map(int, list(stdin)[1:])))",
]


def test_right_programs_that_the_official_judges_stdin_fails_pass(grade):
    task = livecodebench_row("abc1_b", ("2\n10\n25\n", "35"), ("1\n42\n", "42"))
    rows = grade(task, *RIGHT_BUT_FAILED_BY_THE_OFFICIAL_JUDGE)
    assert statuses(rows) == ["passed"] * len(RIGHT_BUT_FAILED_BY_THE_OFFICIAL_JUDGE)


def test_the_manual_lists_each_of_those_ways_of_reading():
    manual = (Path(__file__).parents[2] / "docs" / "contests.md").read_text()
    listed = manual.partition("### What differs on purpose")[2].partition("\n## ")[0]
    ways = ("sys.stdin.buffer.readline", "sys.stdin.read()", "readlines()[-1]", "os.read")
    assert [way for way in ways if way not in listed] == []


class Writes:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_that_names_a_global_is_refused_unrun(grade, tmp_path):
    canary = tmp_path / "canary"
    with pytest.raises(
        proctor.InputError, match=r"line 1: its private_test_cases .* might run code"
    ):
        grade(livecodebench_row("a", *ECHO, private_test_cases=packed(Writes(canary))), SUM)
    assert not canary.exists()
    pickle.loads(pickle.dumps(Writes(canary))).close()
    assert canary.exists()
    with pytest.raises(proctor.InputError, match="cut short"):
        grade(livecodebench_row("a", *ECHO, private_test_cases=packed("[]")[:-8]), SUM)


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Six files on a loopback server, with one task in each. Gives their folder."""
    folder, entry = tmp_path / "site", catalogue.CATALOGUE["livecodebench"]
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        files = {}
        for month, name in enumerate(entry.releases["release_v6"], 1):
            padded = [(given + " " * 3000, output) for given, output in ECHO]
            about = {"day": f"2024-0{month}-15T07:30:00", "difficulty": ["easy", "hard"][month % 2]}
            content = lines([livecodebench_row(f"q{7 - month}", *padded, **about)]).encode()
            (folder / name).write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            files[name] = DataFile(entry.files[name].path, url, hashlib.sha256(content).hexdigest())
        served = replace(entry)
        vars(served)["files"] = files
        monkeypatch.setitem(catalogue.CATALOGUE, "livecodebench", served)
        yield folder
        server.shutdown()


OWN_FILE = [
    {"question_id": f"q{n}", "output_list": ["words"], "code_list": [SUM if n > 2 else "print(3)"]}
    for n in range(1, 7)
]


def test_a_release_is_downloaded_and_read_once(published, local, home):
    report = local.evaluate(OWN_FILE, benchmark="livecodebench")
    assert (report.benchmark, report.samples.passed) == ("livecodebench:release_v6", 4)
    assert {name: one.tasks.total for name, one in report.slices.items()} == {
        "atcoder": 6,
        "easy": 3,
        "hard": 3,
    }
    assert report.provenance.limits["seconds"] == 6
    for file in (*published.iterdir(), *(home / "benchmarks" / "livecodebench").iterdir()):
        file.unlink()
    for name, ids in (("release_v2", ["q5", "q6"]), ("v2", ["q5"]), ("v2_v3", ["q4", "q5"])):
        assert [
            task.task_id for task in local.whole_benchmark(f"livecodebench:{name}").tasks
        ] == ids
    assert [one["name"] for one in local.benchmarks()].count("livecodebench") == 1
    with pytest.raises(proctor.InputError, match="no release 'v7'"):
        local.whole_benchmark("livecodebench:v7")


def test_a_window_includes_both_its_days(published, local):
    window = {"benchmark": "livecodebench", "since": "2024-04-15", "until": "2024-05-15"}
    report = local.evaluate(OWN_FILE, **window)
    assert (report.tasks.total, report.samples.total, report.complete) == (2, 2, True)
    assert (report.provenance.since, report.provenance.until) == ("2024-04-15", "2024-05-15")
    assert "leaves out 4 tasks of another date" in report.warnings[0]
    # With no ids, the lists are in the order of the window's ids.
    bare = local.evaluate([["print(3)"], [SUM]], **window)
    assert [(row["task_id"], row["passed"]) for row in local.results(bare.id)] == [
        ("q2", False),
        ("q3", True),
    ]
    with pytest.raises(proctor.InputError, match="2 lists and no ids, for 6 tasks"):
        local.evaluate([["print(3)"], [SUM]], benchmark="livecodebench")
    with pytest.raises(proctor.InputError, match="dated 2024-01-15 to 2024-06-15"):
        local.evaluate(OWN_FILE, benchmark="livecodebench", since="2025-01-01")
    with pytest.raises(proctor.InputError, match="should be a date"):
        local.evaluate(OWN_FILE, benchmark="livecodebench", since="May")


def test_its_file_of_samples_does_not_start_a_download_by_guessing(local):
    with pytest.raises(proctor.InputError, match="--benchmark livecodebench:release_v6"):
        local.evaluate(OWN_FILE)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("model", ["o1-mini", "o1-preview"])
def test_published_verdicts_hold(reference_data, local, model):
    file = reference_data / "samples" / "contests" / f"{model}-decided.jsonl"
    report = local.evaluate(file, problems=reference_data / "tasks" / "livecodebench-partial.jsonl")
    rows = list(local.results(report.id))
    assert len(rows) == len(read_rows(file))
    differ = [row for row in rows if row["passed"] != row["graded_list"] and not row.get("note")]
    # The official judge fails these for its stand-in for stdin.
    unexplained = [row for row in differ if not (row["passed"] and "open(0)" in row["completion"])]
    assert json.dumps([row["task_id"] for row in unexplained]) == "[]"
