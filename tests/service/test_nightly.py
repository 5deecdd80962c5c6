import http.server
import json
import shutil
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import httpx
import pytest
import standardwebhooks

import proctor
from devtools.reference import write_rows
from devtools.stack import wait_until
from proctor.nightly.files import digest
from tests.support import ENDLESS, RIGHT, samples
from tests.test_comparing import TASKS, model

pytestmark = pytest.mark.thorough

CONFIG = """
settle_seconds = 0.2
[[entry]]
series = "model/own"
problems = "tasks.jsonl"
files = "step-*.jsonl"
[[entry]]
series = "other"
problems = "tasks.jsonl"
files = "other/*.jsonl"
"""


@pytest.fixture
def receiver():
    """Redirects its first request, and accepts the rest."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(
                (
                    self.path,
                    dict(self.headers),
                    self.rfile.read(int(self.headers["Content-Length"])),
                )
            )
            self.send_response(307 if len(requests) == 1 else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_three_nights(stack, tmp_path, receiver):
    address, requests = receiver
    stack.settings["webhook_hosts"] = address
    stack.serve()
    assert stack.proctor("webhooks", "add", "http://127.0.0.1:1/").returncode == 2
    secret = stack.proctor("webhooks", "add", f"http://{address}/hook", check=True).stdout.strip()
    write_rows(tmp_path / "tasks.jsonl", TASKS)
    (tmp_path / "nightly.toml").write_text(CONFIG)
    (tmp_path / "other").mkdir()

    def night():
        done = stack.proctor("nightly", tmp_path / "nightly.toml")
        lines = json.loads((tmp_path / "nightly" / "summary.json").read_text())
        return done.returncode, [line["outcome"] for line in lines], done.stdout

    write_rows(tmp_path / "step-2.jsonl", model(24))
    write_rows(tmp_path / "step-1.jsonl", model(25))
    assert night()[:2] == (0, ["steady", "no baseline", "no new file"])

    write_rows(tmp_path / "step-3.jsonl", model(10))
    assert night()[:2] == (1, ["regressed", "no new file"])
    suite = ElementTree.parse(tmp_path / "nightly" / "junit.xml").getroot()
    assert (suite.get("failures"), suite.find("testcase/failure").get("message")[:15]) == (
        "1",
        "regressed -46.7",
    )
    assert "| regressed |" in (tmp_path / "nightly" / "summary.md").read_text()
    why = "14 more samples fail with wrong answer (see Own/10, Own/11, Own/12)."
    assert why in (tmp_path / "nightly" / "summary.md").read_text()

    (tmp_path / "step-4.jsonl").write_text('{"task_id": "Own/0", "compl')
    write_rows(tmp_path / "other" / "a.jsonl", model(3))
    with (tmp_path / "other" / "b.jsonl").open("w"):
        status, outcomes, said = night()
    assert (status, outcomes) == (2, ["bad input", "no baseline", "still being written"])
    assert "cut short" in said

    for name in ("step-4.jsonl", "other/b.jsonl"):
        (tmp_path / name).unlink()
    (tmp_path / "step-3.jsonl").rename(tmp_path / "step-33.jsonl")
    status, outcomes, said = night()
    assert (status, outcomes, "No new file tonight" in said) == (0, ["no new file"] * 2, True)
    assert len(json.loads(stack.proctor("runs", "list", "--json").stdout)) == 4

    wait_until(lambda: len(requests) == 6)
    assert {path for path, _, _ in requests} == {"/hook"}
    verify = standardwebhooks.Webhook(secret).verify
    events = {headers["webhook-id"]: verify(body, headers) for _, headers, body in requests}
    assert sorted(event["type"] for event in events.values()) == ["run.completed"] * 4 + [
        "series.regressed"
    ]
    assert any("pass@1 fell from 80.0% to 33.3%" in event["text"] for event in events.values())
    assert any(event["text"].endswith(why) for event in events.values())


def test_with_no_server_a_night_is_graded_here_and_a_bad_entry_stops_nothing(stack, tmp_path):
    write_rows(tmp_path / "tasks.jsonl", TASKS)
    write_rows(tmp_path / "step-1.jsonl", model(25))
    (tmp_path / "nightly.toml").write_text(CONFIG.replace('files = "other', 'flies = "other'))
    done = stack.proctor("nightly", tmp_path / "nightly.toml")
    assert (done.returncode, "pass@1 83.3%" in done.stdout, "flies" in done.stdout) == (
        2,
        True,
        True,
    )


@pytest.fixture
def night(stack, tmp_path):
    """Takes each entry's further keys, and gives the exit status and the outcomes."""
    write_rows(tmp_path / "tasks.jsonl", TASKS)
    entry = '[[entry]]\nseries = "s"\nproblems = "tasks.jsonl"\nfiles = "step*.jsonl"\n'

    def night(*entries):
        config = "settle_seconds = 0\n" + "".join(f"{entry}{more}\n" for more in entries or [""])
        (tmp_path / "nightly.toml").write_text(config)
        status = stack.proctor("nightly", tmp_path / "nightly.toml").returncode
        lines = json.loads((tmp_path / "nightly" / "summary.json").read_text())
        return status, *(line["outcome"] for line in lines)

    return night


def runs_of(stack):
    return json.loads(stack.proctor("runs", "list", "--json").stdout)


def test_a_run_that_was_graded_but_not_gated_is_gated_the_next_time(stack, tmp_path, night):
    stack.serve()
    write_rows(tmp_path / "step_900k.jsonl", model(25))
    assert night("baseline = 'pinned'") == (0, "no baseline")
    write_rows(tmp_path / "step_1M.jsonl", model(10))
    assert night("baseline = 'pinned'") == night("metric = 'pass1'") == (2, "bad input")
    for path in "/ui/series", "/ui/series?name=s":
        page = httpx.get(stack.url + path).text
        assert (">not gated<" in page, ">regressed<" in page) == (True, False)
    assert "not gated" in stack.proctor("series", "show", "s").stdout
    assert night() == (1, "regressed")
    assert night() == (1, "regressed", "no new file")
    assert [run["labels"]["gate"] for run in runs_of(stack)] == ["regressed", "no baseline"]


def test_a_file_is_not_its_own_baseline_and_a_few_tasks_are_not_steady(stack, tmp_path, night):
    write_rows(tmp_path / "step-1.jsonl", model(25))
    assert night() == (0, "no baseline")
    second = write_rows(tmp_path / "step-2.jsonl", model(10))
    flags = ("--problems", tmp_path / "tasks.jsonl", "--series", "s", "--label", "step=2")
    stack.proctor("eval", second, *flags, check=True)
    assert night("", "baseline = 'best'") == (1, "regressed", "regressed")
    assert len(runs_of(stack)) == 3
    write_rows(tmp_path / "step-3.jsonl", model(0, tasks=3))
    assert night() == (2, "incomplete")


def summary_of(tmp_path):
    return json.loads((tmp_path / "nightly" / "summary.json").read_text())


def junit_of(tmp_path):
    suite = ElementTree.parse(tmp_path / "nightly" / "junit.xml").getroot()
    return [verdict.tag for case in suite for verdict in case]


@pytest.mark.parametrize("baseline", ["previous", "best", "pinned"])
def test_a_series_on_a_fixed_subset_is_gated(stack, tmp_path, night, baseline):
    entry = f"baseline = '{baseline}'"
    write_rows(tmp_path / "step-1.jsonl", model(16, tasks=16))
    assert (night(entry), junit_of(tmp_path)) == ((0, "no baseline"), ["skipped"])
    stack.proctor("series", "pin", "s", summary_of(tmp_path)[0]["run"], check=True)
    write_rows(tmp_path / "step-2.jsonl", model(15, tasks=16))
    assert (night(entry), junit_of(tmp_path)) == ((0, "steady"), [])
    write_rows(tmp_path / "step-3.jsonl", model(2, tasks=16))
    assert (night(entry), junit_of(tmp_path)) == ((1, "regressed"), ["failure"])


def test_a_subset_may_grow_but_one_that_shrinks_stays_incomplete(tmp_path, night):
    for step, (right, tasks) in enumerate([(15, 15), (2, 16), (2, 8), (3, 8), (3, 16)]):
        write_rows(tmp_path / f"step-{step}.jsonl", model(right, tasks))
    night()
    lines = sorted(summary_of(tmp_path), key=lambda line: line["file"])
    outcomes = ["no baseline", "regressed", "incomplete", "incomplete", "steady"]
    assert [line["outcome"] for line in lines] == outcomes
    assert lines[4]["baseline"] == lines[1]["run"]


def test_a_drop_on_too_few_tasks_to_ever_be_significant_is_not_steady(tmp_path, night):
    write_rows(tmp_path / "step-1.jsonl", model(4, tasks=5))
    assert night() == (0, "no baseline")
    write_rows(tmp_path / "step-2.jsonl", model(5, tasks=5))
    assert night() == (0, "steady")
    write_rows(tmp_path / "step-3.jsonl", model(0, tasks=5))
    assert (night(), junit_of(tmp_path)) == ((2, "inconclusive"), ["error"])
    assert night() == (2, "inconclusive", "no new file")


def test_an_entry_has_no_baseline_only_once(tmp_path, night):
    write_rows(tmp_path / "step-9.jsonl", model(25))
    assert night() == (0, "no baseline")
    assert night() == (0, "no new file")
    write_rows(tmp_path / "step-8.jsonl", model(3))
    assert night() == (2, "inconclusive")


def test_a_job_that_loses_its_store_each_night_does_not_pass(stack, tmp_path, night):
    write_rows(tmp_path / "step.jsonl", model(25))
    assert night() == (0, "no baseline")
    shutil.rmtree(stack.folder / "home")
    write_rows(tmp_path / "step.jsonl", model(3))
    assert night() == (2, "inconclusive")
    assert "The store must outlast the job" in summary_of(tmp_path)[0]["notes"][-1]


def test_a_webhook_tells_of_a_regression_on_a_subset_among_runs_of_other_tasks(stack, receiver):
    address, requests = receiver
    stack.settings["webhook_hosts"] = address
    stack.serve()
    other = TASKS[0] | {"task_id": "Other/0"}
    with proctor.Client(stack.url) as client:
        client.add_webhook(f"http://{address}/hook")
        client.evaluate(model(16, tasks=16), problems=TASKS, series="s")
        client.evaluate(samples(RIGHT, task_id="Other/0"), problems=[other], series="s")
        client.evaluate(model(2, tasks=16), problems=TASKS, series="s")
        wait_until(lambda: any(b"fell from 100.0% to 12.5%" in body for _, _, body in requests))


def test_a_webhook_follows_the_gate(stack, tmp_path, night, receiver):
    address, requests = receiver
    stack.settings["webhook_hosts"] = address
    stack.serve()
    stack.proctor("webhooks", "add", f"http://{address}/hook", check=True)
    write_rows(tmp_path / "step-1.jsonl", model(30))
    write_rows(tmp_path / "step-2.jsonl", model(16))  # Beyond noise, and let through.
    write_rows(tmp_path / "step-3.jsonl", model(14))  # Within noise of the step before.
    assert night('baseline = "best"\nmin_drop = 0.5') == (1, "no baseline", "steady", "regressed")
    wait_until(lambda: len(requests) >= 5)  # The receiver turns the first away.
    events = {headers["webhook-id"]: json.loads(body) for _, headers, body in requests}
    [told] = [one["text"] for one in events.values() if one["type"] == "series.regressed"]
    assert "fell from 100.0% to 46.7%" in told


def test_a_rerun_keeps_the_nights_regression_and_the_next_night_starts_afresh(tmp_path, night):
    write_rows(tmp_path / "step-1.jsonl", model(25))
    write_rows(tmp_path / "step-2.jsonl", model(10))
    assert night() == (1, "no baseline", "regressed")
    assert night() == night() == (1, "regressed", "no new file")
    assert "| regressed |" in (tmp_path / "nightly" / "summary.md").read_text()
    assert ElementTree.parse(tmp_path / "nightly" / "junit.xml").getroot().get("failures") == "1"

    tonight = json.dumps(summary_of(tmp_path))
    yesterday = (datetime.now(UTC) - timedelta(hours=23)).isoformat()
    last_night = [line | {"reported_at": yesterday} for line in summary_of(tmp_path)]
    (tmp_path / "nightly" / "summary.json").write_text(json.dumps(last_night))
    assert night() == (0, "no new file")

    (tmp_path / "nightly" / "summary.json").write_text(tonight)
    write_rows(tmp_path / "step-3.jsonl", model(11))
    assert night() == (0, "steady")
    assert "was reported as regressed" in summary_of(tmp_path)[0]["notes"][-1]


def test_entries_that_grade_one_file_differently_each_have_their_own_runs(stack, tmp_path, night):
    def in_two_fields(step, good, bad):
        rows = zip(model(good), model(bad), strict=True)
        both = [row | {"other": other["completion"]} for row, other in rows]
        write_rows(tmp_path / f"step-{step}.jsonl", both)

    entries = ("", "options = {field = 'other'}")
    in_two_fields(1, 12, 27)
    assert night(*entries) == (0, "no baseline", "no baseline")
    first = summary_of(tmp_path)
    assert [line["score"] for line in first] == [0.4, 0.9]

    in_two_fields(2, 12, 13)
    assert night(*entries) == (1, "steady", "regressed")
    assert [line["baseline"] for line in summary_of(tmp_path)] == [line["run"] for line in first]

    stack.proctor("series", "pin", "s", first[0]["run"], check=True)
    in_two_fields(3, 12, 14)
    assert night(*entries) == (1, "steady", "regressed")
    assert [line["baseline"] for line in summary_of(tmp_path)] == [line["run"] for line in first]


def test_a_file_is_graded_anew_once_its_broken_tasks_are_mended(tmp_path, night):
    broken = [task | {"test": f"import absent_module\n{task['test']}"} for task in TASKS[:2]]
    write_rows(tmp_path / "tasks.jsonl", broken)
    write_rows(tmp_path / "step-1.jsonl", model(2, 2))
    assert night() == (3, "not graded")
    write_rows(tmp_path / "tasks.jsonl", TASKS[:2])
    assert night() == (0, "no baseline")


def test_a_change_of_options_does_not_cost_the_baseline(tmp_path, night):
    first = write_rows(tmp_path / "step-1.jsonl", model(25))
    assert night() == (0, "no baseline")
    first.unlink()
    write_rows(tmp_path / "step-2.jsonl", model(10))
    assert night("options = {timeout = 9}") == (1, "regressed")


def test_a_run_with_no_recorded_setup_is_the_first_entrys(stack, tmp_path, night):
    file = write_rows(tmp_path / "step-1.jsonl", model(25))
    labels = ("--label", f"sha256={digest(file)}", "--label", "gate=no baseline")
    flags = ("--problems", tmp_path / "tasks.jsonl", "--series", "s")
    stack.proctor("eval", file, *flags, *labels, check=True)
    assert night("", "options = {timeout = 9}") == (0, "no new file", "no baseline")


def test_the_run_of_a_killed_night_is_taken_up(stack, tmp_path, night):
    assert night() == (0, "no new file")
    write_rows(tmp_path / "step-1.jsonl", model(25))
    killed_once_published = """
import os, signal, sys
from proctor.service import local
from proctor_cli.main import main
local.Local._grade = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
sys.argv[1:] = ["nightly", sys.argv[1]]
main()
"""
    command = [sys.executable, "-c", killed_once_published, tmp_path / "nightly.toml"]
    assert subprocess.run(command, env=stack.environment).returncode == -signal.SIGKILL
    (left,) = runs_of(stack)
    assert left["state"] == "queued"
    assert night() == (0, "no baseline")
    assert [(run["id"], run["samples"]["passed"]) for run in runs_of(stack)] == [(left["id"], 25)]


def test_a_regression_is_announced_once_though_its_baseline_ends_after_it(stack, receiver):
    address, requests = receiver
    stack.settings["webhook_hosts"] = address
    stack.serve("--workers", 2)

    def events():
        return sorted(json.loads(body)["type"] for body in {body for _, _, body in requests})

    with proctor.Client(stack.url) as client:
        client.add_webhook(f"http://{address}/hook")
        options = {"problems": TASKS, "series": "s", "timeout": 300}
        client.evaluate(model(25), labels={"step": 1}, **options)
        slow = client.submit(samples(ENDLESS), labels={"step": 2}, **options)
        client.evaluate(model(10), labels={"step": 3}, **options)
        wait_until(lambda: events().count("run.completed") == 2)
        assert events() == ["run.completed"] * 2
        client.cancel(slow.id)
        wait_until(lambda: len(events()) == 4)
        assert events() == ["run.cancelled", *["run.completed"] * 2, "series.regressed"]


def test_a_pin_is_not_lost_to_a_request_that_names_none(stack):
    stack.serve()
    with proctor.Client(stack.url) as client:
        run = client.evaluate(model(25), problems=TASKS, series="a/b")
        assert client.pin("a/b", run.id).pinned == run.id
        assert httpx.put(f"{stack.url}/v1/series/a/b", json={"pin": "x"}).status_code == 422
        assert client.series("a/b").pinned == run.id
        assert client.pin("a/b", None).pinned is None


def test_deleting_an_unfinished_step_does_not_lose_the_next_ones_regression(stack, receiver):
    address, requests = receiver
    stack.settings["webhook_hosts"] = address
    stack.serve("--workers", 2)

    def events():
        return sorted(json.loads(body)["type"] for body in {body for _, _, body in requests})

    with proctor.Client(stack.url) as client:
        client.add_webhook(f"http://{address}/hook")
        options = {"problems": TASKS, "series": "s", "timeout": 300}
        client.evaluate(model(25), labels={"step": 1}, **options)
        slow = client.submit(samples(ENDLESS), labels={"step": 2}, **options)
        client.evaluate(model(10), labels={"step": 3}, **options)
        wait_until(lambda: events().count("run.completed") == 2)
        client.delete(slow.id)
        wait_until(lambda: "series.regressed" in events())
        assert events() == ["run.completed", "run.completed", "series.regressed"]


def test_a_pin_of_the_other_judge_neither_replaces_a_gates_pin_nor_stands_in(
    stack, tmp_path, night
):
    write_rows(tmp_path / "step-1.jsonl", model(30))
    write_rows(tmp_path / "step-2.jsonl", model(29))
    night()
    first, second = (line["run"] for line in summary_of(tmp_path))
    flags = ("--problems", tmp_path / "tasks.jsonl", "--series", "s", "--judge", "strict")
    stack.proctor("eval", write_rows(tmp_path / "x.jsonl", model(5)), *flags, "--name", "low")
    stack.proctor("series", "pin", "s", "low", check=True)
    write_rows(tmp_path / "step-3.jsonl", model(10))
    assert night() == (1, "regressed")
    [line] = summary_of(tmp_path)
    assert line["baseline"] == second
    assert "the strict judge graded that" in " ".join(line["notes"])

    for run in first, "low":
        stack.proctor("series", "pin", "s", run, check=True)
    write_rows(tmp_path / "step-4.jsonl", model(11))
    assert night() == (1, "regressed")
    [line] = summary_of(tmp_path)
    assert line["baseline"] == first
    assert "the strict judge graded that" not in " ".join(line["notes"])
    shown = stack.proctor("series", "show", "s").stdout
    assert (shown.count("(pinned)"), shown.count("strict judge")) == (2, 1)
    assert "was a pinned baseline of s" in stack.proctor("runs", "delete", first).stderr
    assert "pinned" not in stack.proctor("runs", "delete", second).stderr


def test_a_better_model_at_a_step_with_a_comma_is_no_regression(tmp_path, night):
    for step, right in ("500", 5), ("1,000", 20), ("2,000", 30):
        write_rows(tmp_path / f"step-{step}.jsonl", model(right))
    assert night() == (0, "no baseline", "steady", "steady")


def test_a_step_pattern_that_finds_nothing_is_not_ignored(tmp_path, night):
    write_rows(tmp_path / "step_epoch_2.jsonl", model(30))
    write_rows(tmp_path / "step_final.jsonl", model(29))
    assert night(r"step = 'epoch-(\d+)'") == (2, "bad input")
    assert night(r"step = 'epoch_(\d+)'") == (0, "no baseline", "steady")
    notes = [" ".join(line["notes"]) for line in summary_of(tmp_path)]
    assert ["finds nothing in" in one for one in notes] == [False, True]


def test_a_step_whose_file_repeats_an_older_one_is_named(tmp_path, night):
    write_rows(tmp_path / "step-1.jsonl", model(10))
    write_rows(tmp_path / "step-2.jsonl", model(30))
    night()
    for step, right in (3, 10), (4, 29):
        write_rows(tmp_path / f"step-{step}.jsonl", model(right))
        assert night()[0] == 0
        assert "step-3.jsonl is not graded, since it is the same" in str(summary_of(tmp_path))
    assert night() == (0, "no new file")
    assert "the same" not in str(summary_of(tmp_path))
