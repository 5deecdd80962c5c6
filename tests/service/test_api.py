import csv
import gzip
import io
import json
import socket

import httpx
import pytest

import proctor
from devtools.stack import wait_until
from proctor.errors import NotFound
from tests.service.conftest import body
from tests.support import ADD, ENDLESS, RIGHT, WRONG, distinct, lines, samples

ROWS = samples("    return x + y\n", "    return x - y\n", task_id="HumanEval/53")
FILE = lines(ROWS).encode()
SUMMARY = {"task": "humaneval", "model": "m", "benchmark": "HE", "total": 2, "samples": ROWS}


def ended(http, response):
    assert response.status_code == 202, response.text
    return http.get(response.headers["Location"], params={"wait": 60}).json()


@pytest.mark.parametrize(
    "parts",
    [
        {"json": {"samples": ROWS, "benchmark": "humaneval", "k": [1, 2]}},
        {"content": json.dumps({"k": "1,2", "samples": ROWS})},
        {"content": FILE, "params": {"k": "1,2"}},
        {"content": FILE, "params": {"k": [1, 2]}, "headers": {"Content-Type": "application/json"}},
        {"content": gzip.compress(FILE), "params": {"k": "1,2"}},
        {
            "content": gzip.compress(FILE),
            "params": {"k": "2,1"},
            "headers": {"Content-Encoding": "gzip"},
        },
        {"files": [("file", lines([row]).encode()) for row in ROWS], "data": {"k": "1,2"}},
        {"files": {"file": json.dumps(SUMMARY)}, "data": {"k": "1,2"}},
    ],
    ids=[
        "JSON",
        "JSON with no type",
        "file",
        "file as JSON",
        "gzip",
        "gzip encoding",
        "shards",
        "a summary",
    ],
)
def test_each_way_of_sending_gives_the_same_report(http, parts):
    report = ended(http, http.post("/v1/runs", **parts))
    assert (report["state"], report["benchmark"]) == ("completed", "humaneval")
    assert [metric["value"] for metric in report["metrics"].values()] == [0.5, 1]
    assert (report["tasks"], report["complete"]) == ({"attempted": 1, "total": 164}, False)


@pytest.mark.parametrize(
    ("parts", "status", "said"),
    [
        ({"content": b""}, 422, "empty"),
        ({"content": FILE + b"{oops}\n"}, 422, "line 3"),
        ({"json": {"samples": [*ROWS, {"task_id": "X/1", "completion": ""}]}}, 422, "item 3"),
        ({"json": {"samples": []}}, 422, "no samples"),
        ({"json": {"benchmark": "humaneval"}}, 422, 'needs "samples"'),
        ({"json": {"samples": ROWS, "benchmark": "nope"}}, 422, "no benchmark 'nope'"),
        ({"json": {"samples": ROWS, "timout": 1}}, 422, "Did you mean timeout"),
        ({"json": {"samples": ROWS, "k": [0]}}, 422, "Option k"),
        ({"json": {"samples": ROWS, "k": [1]}, "params": {"k": 2}}, 422, "given twice"),
        ({"content": FILE, "params": {"timout": 1}}, 422, "Did you mean timeout"),
        ({"content": FILE, "params": {"expect_samples": 2}}, 422, "HumanEval/0 has 0"),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 422, "multipart"),
        ({"json": {"samples": samples("x" * (5 << 20))}}, 413, "4 MiB"),
    ],
)
def test_bad_input_is_a_problem_document_and_leaves_no_run(http, parts, status, said):
    before = http.get("/v1/runs").json()["runs"][:1]
    response = http.post("/v1/runs", **parts)
    assert (response.status_code, response.json()["status"]) == (status, status)
    assert response.headers["Content-Type"] == "application/problem+json"
    assert said in response.json()["detail"]
    assert http.get("/v1/runs").json()["runs"][:1] == before


def test_a_body_past_the_limit_is_refused_unread(http):
    with socket.create_connection((http.base_url.host, http.base_url.port), timeout=20) as raw:
        raw.sendall(
            b"POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 3000000000\r\n\r\n"
        )
        assert raw.recv(100).startswith(b"HTTP/1.1 413")


def test_results_keep_the_inputs_order_and_text(http):
    odd = "    return a + b # \0 \ud83d \u2028"
    rows = [row | {"n": n} for n, row in enumerate(samples(WRONG, RIGHT, odd, WRONG, None))]
    report = ended(http, http.post("/v1/runs", content=json.dumps(body(rows, name=odd))))
    assert report["name"] == odd

    def results(**query):
        response = http.get(f"/v1/runs/{report['id']}/results", params=query)
        return [json.loads(line) for line in response.text.splitlines()]

    assert [{key: row[key] for key in rows[0]} for row in results()] == rows
    assert [row["n"] for row in results(status="wrong_answer", task_id="Own/0")] == [0, 3]
    assert results(task_id="Own/9")[0]["status"] == 404


def test_events_follow_a_run_to_its_end(http):
    rows = samples(*distinct(RIGHT + "import time; time.sleep(0.05)\n", 24))
    run = http.post("/v1/runs", json=body(rows)).json()
    response = http.get(f"/v1/runs/{run['id']}/events")
    events = [block.split("\ndata: ") for block in response.text.strip().split("\n\n")]
    assert response.headers["Content-Type"].startswith("text/event-stream")
    assert {name for name, _ in events[:-1]} == {"event: progress"}
    assert (events[-1][0], json.loads(events[-1][1])["samples"]["passed"]) == ("event: end", 24)


def test_an_idempotency_key_makes_one_run(http):
    def post(content):
        return http.post("/v1/runs", content=content, headers={"Idempotency-Key": "tonight"})

    assert post(FILE).json()["id"] == post(FILE).json()["id"]
    assert post(FILE + FILE).status_code == 409


@pytest.mark.alone
def test_a_runs_life_through_the_client(server):
    with proctor.Client(server.url) as client:
        run = client.submit(samples(RIGHT, *distinct(ENDLESS, 8)), problems=[ADD], timeout=0.3)
        with pytest.raises(TimeoutError):
            client.wait(run.id, timeout=0.01)
        wait_until(lambda: client.report(run.id).samples.graded)
        cancelled = client.cancel(run.id)
        assert (cancelled.state, cancelled.metrics["pass@1"].value) == ("cancelled", None)
        ungraded = list(client.results(run.id, status="ungraded"))
        assert len(ungraded) == cancelled.statuses["ungraded"] > 0
        assert client.wait(client.retry(run.id).id).statuses == {"passed": 1, "timeout": 8}
        assert next(client.runs()).id == run.id
        client.delete(run.id)
        with pytest.raises(NotFound):
            client.report(run.id)
        with pytest.raises(proctor.InputError, match="samples, line 1: custom has no task"):
            client.submit(ROWS, problems=[ADD])


def test_the_list_comes_in_pages(http):
    made = [http.post("/v1/runs", content=FILE).json()["id"] for _ in range(3)]
    first = http.get("/v1/runs", params={"limit": 2}).json()
    second = http.get("/v1/runs", params={"limit": 1, "cursor": first["next"]}).json()
    assert [run["id"] for run in first["runs"] + second["runs"]] == made[::-1]


def test_the_documentation_needs_no_internet_and_its_example_works(http):
    page = http.get("/docs").text
    assert "https://" not in page
    assert http.get("/static/swagger-ui-bundle.js").status_code == 200
    submit = http.get("/openapi.json").json()["paths"]["/v1/runs"]["post"]
    example = submit["requestBody"]["content"]["application/json"]["example"]
    assert ended(http, http.post("/v1/runs", json=example))["samples"]["passed"] == 1
    assert http.get("/healthz").status_code == http.get("/readyz").status_code == 200


@pytest.mark.parametrize(
    "headers",
    [{"Host": "rebound.example"}, {"Origin": "http://page.example"}, {"Origin": "null"}],
)
def test_a_web_page_cannot_drive_a_server_with_no_keys(http, headers):
    assert http.post("/v1/runs", content=FILE, headers=headers).status_code == 403
    own = {"Origin": str(httpx.URL(http.base_url)).rstrip("/")}
    assert http.get("/v1/runs", headers=own).status_code == 200


def test_with_no_keys_it_listens_on_loopback_only(server):
    done = server.proctor("serve", "--host", "0.0.0.0", "--port", 0, timeout=60)
    assert (done.returncode, "proctor keys add" in done.stderr) == (2, True)


def test_predictions_are_scored_in_the_request_and_kept_as_a_run(http):
    rows = [{"row": 0, "choice": 3}, {"row": 1, "choice": 0}]
    for parts in ({"json": {"predictions": rows, "name": "night"}}, {"content": lines(rows)}):
        response = http.post("/v1/hellaswag/score", **parts)
        assert (response.status_code, response.json()["metrics"]["acc"]["value"]) == (200, 0.5)
    assert http.get("/v1/runs").json()["runs"][0] == response.json()
    assert http.post("/v1/hellaswag/score", content=FILE).status_code == 422


def test_the_labels_of_a_registered_set_are_never_served(server):
    with proctor.Client(server.url) as client:
        client.add_benchmark("secret", [{"endings": ["a", "b"], "label": n % 2} for n in range(6)])
        runs = [
            client.evaluate([{"row": n, "choice": c} for n in range(6)], benchmark="secret")
            for c in (0, 1)
        ]
        assert runs[0].metrics["acc"].value == 0.5
        rows = [row | {"row": None} for row in client.results(runs[0].id)]
        assert rows == [rows[0]] * 6
        with pytest.raises(proctor.InputError, match="its rows have no status"):
            list(client.results(runs[0].id, status="passed"))
        assert client.compare(runs[0].id, runs[1].id).gained == []


def test_own_tasks_are_registered_with_a_mapping(server):
    theirs = {"name": "Own/0", "stub": ADD["prompt"], "test": ADD["test"], "entry_point": "add"}
    with proctor.Client(server.url) as client:
        client.add_benchmark("ours", [theirs], mapping={"task_id": "name", "prompt": "stub"})
        assert client.evaluate(samples(RIGHT, WRONG), benchmark="ours").samples.passed == 1
        with pytest.raises(proctor.InputError, match="--replace"):
            client.add_benchmark("ours", [ADD | {"task_id": "Own/1"}])


def test_csv_is_safe_in_a_spreadsheet(http):
    rows = [
        row | {"note": note}
        for row, note in zip(samples(RIGHT, "=1+1"), ["@x", "é;\ud83d"], strict=True)
    ]
    run = ended(http, http.post("/v1/runs", content=json.dumps(body(rows, name="=cmd()"))))["id"]

    def table(path):
        text = http.get(f"/v1/runs/{run}{path}", params={"format": "csv"}).content.decode(
            "utf-8-sig"
        )
        return list(csv.DictReader(io.StringIO(text)))

    assert [(row["completion"], row["note"]) for row in table("/results")] == [
        (RIGHT, "'@x"),
        ("'=1+1", "é;\\ud83d"),
    ]
    assert [(row["name"], row["value"]) for row in table("")] == [("'=cmd()", "0.5")]


@pytest.mark.parametrize("path", ["/v1/runs", "/v1/hellaswag/score"])
def test_a_table_of_predictions_is_scored(http, path):
    report = http.post(path, content="row,choice\n0,D\n1,A\n").json()
    assert report["metrics"]["acc"]["value"] == 0.5


def test_a_worker_lists_its_environments_as_languages(http):
    (worker,) = http.get("/v1/workers").json()["workers"]
    assert worker.keys() == {"name", "slots", "languages", "sandbox", "builds", "memory_mb"}
    assert "python" in worker["languages"]
