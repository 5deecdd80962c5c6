import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

import proctor
from devtools.stack import Stack
from proctor_api.guard import PUBLIC_PATHS
from tests.service.conftest import add_team, bearer, body
from tests.support import ADD, ENDLESS, RIGHT, WRONG, distinct, samples

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def lab(data_folder):
    # Native, so that it grades Python alone, whatever images the engine happens to have.
    settings = {"offline": True, "sandbox": "native", "webhook_hosts": "127.0.0.1:1"}
    with Stack(data=data_folder, **settings) as stack:
        keys = {"ada": add_team(stack, "ada", admin=True), "bo": add_team(stack, "bo")}
        log = stack.serve().log
        with httpx.Client(base_url=stack.url, timeout=60) as http:
            yield SimpleNamespace(stack=stack, http=http, log=log, **keys)


def operations(lab):
    paths = lab.http.get("/openapi.json").json()["paths"]
    return [(method, path) for path in paths for method in paths[path] if path not in PUBLIC_PATHS]


def graded_for(lab, key, *completions):
    with proctor.Client(lab.stack.url, key) as client:
        return client.evaluate(
            samples(*completions), problems=[ADD], series="adas-series" if key == lab.ada else None
        )


def test_every_route_refuses_no_key_and_a_wrong_key(lab):
    assert len(operations(lab)) > 10
    for method, path in operations(lab):
        for headers in ({}, bearer(lab.bo[:-1] + "x"), {"Authorization": "Basic !"}):
            response = lab.http.request(method, path, headers=headers)
            assert (method, path, response.status_code) == (method, path, 401)


def test_no_route_shows_or_touches_another_teams_work(lab):
    run = graded_for(lab, lab.ada, RIGHT)
    # A route with a new kind of parameter fails here until it is given one of Ada's things.
    adas = {"run_id": run.id, "base": run.id, "new": run.id, "series_name": "adas-series"}
    with proctor.Client(lab.stack.url, lab.ada) as client:
        adas["name"] = client.add_benchmark("adas-own", [ADD])["name"]
        adas["webhook_id"] = client.add_webhook("http://127.0.0.1:1/adas-own")["id"]

    def benchmarks_offered_to(key):
        refusal = lab.http.post("/v1/runs?benchmark=x", json=samples(RIGHT), headers=bearer(key))
        return refusal.json()["detail"] + lab.http.get("/v1/benchmarks", headers=bearer(key)).text

    assert benchmarks_offered_to(lab.ada).count("adas-own") == 2
    assert "adas-own" not in benchmarks_offered_to(lab.bo)
    document = lab.http.get("/openapi.json").json()
    for method, path in operations(lab):
        parameters = document["paths"][path][method].get("parameters", [])
        needed = {
            one["name"]: adas[one["name"]]
            for one in parameters
            if one.get("required") and (method, one["in"]) != ("post", "query")
        }
        query = {name: value for name, value in needed.items() if f"{{{name}}}" not in path}
        response = lab.http.request(
            method,
            path.format(**needed),
            params=query,
            headers=bearer(lab.bo),
            json={"put": {"pinned": None}, "patch": {"labels": {"by": "bo"}}}.get(method),
        )
        if needed:
            assert (method, path, response.status_code) == (method, path, 404)
        else:
            assert run.id not in response.text
            assert "adas-own" not in response.text
    assert lab.http.delete(f"/v1/webhooks/{adas['webhook_id']}", headers=bearer(lab.ada)).is_success
    assert lab.http.get(f"/v1/runs/{run.id}", headers=bearer(lab.ada)).json() == run.to_dict()


def test_the_key_is_checked_before_the_body_is_read(lab):
    with socket.create_connection((lab.http.base_url.host, lab.http.base_url.port), 20) as raw:
        raw.sendall(b"POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n")
        assert raw.recv(100).startswith(b"HTTP/1.1 401")


def test_the_cache_is_per_team(lab):
    code = RIGHT + "# only here"
    assert [graded_for(lab, key, code).provenance.cached for key in (lab.ada, lab.bo, lab.bo)] == [
        0,
        0,
        1,
    ]


def test_a_revoked_key_is_useless_at_once(lab):
    key = lab.stack.proctor("keys", "add", "bo").stdout.strip()
    assert lab.http.get("/v1/runs", headers=bearer(key)).status_code == 200
    key_id = lab.stack.proctor("keys", "list").stdout.splitlines()[-1].split()[0]
    lab.stack.proctor("keys", "revoke", key_id, check=True)
    assert lab.http.get("/v1/runs", headers=bearer(key)).status_code == 401


def test_no_key_or_sample_is_in_the_log_and_no_key_in_the_store(lab):
    run = graded_for(lab, lab.ada, "    raise ValueError('private words')")
    log = lab.log.read_text()
    assert any(json.loads(line).get("run") == run.id for line in log.splitlines())
    assert "private words" not in log
    stored = b"".join(
        path.read_bytes() for path in Path(lab.stack.settings["home"]).glob("store.db*")
    )
    assert lab.ada not in log
    assert lab.ada.rpartition("_")[2].encode() not in stored


@pytest.mark.alone
def test_a_full_quota_answers_429_and_the_client_waits_its_turn(lab):
    key = add_team(lab.stack, "cy", "--quota", 5)
    slow = body(samples(*distinct(ENDLESS, 4)), timeout=0.5)
    assert lab.http.post("/v1/runs", json=slow, headers=bearer(key)).status_code == 202
    refused = lab.http.post("/v1/runs", json=slow, headers=bearer(key))
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    said = []
    with proctor.Client(lab.stack.url, key, notify=said.append) as client:
        assert client.evaluate(samples(*[RIGHT] * 5), problems=[ADD]).samples.passed == 5
    assert "quota of 5" in said[0]


def test_metrics_are_for_admins_and_count_the_work(lab):
    def metrics():
        text = lab.http.get("/metrics", headers=bearer(lab.ada)).text
        found = [one for family in text_string_to_metric_families(text) for one in family.samples]
        return {one.name: one.value for one in found if one.labels.get("team", "bo") == "bo"}

    assert lab.http.get("/metrics", headers=bearer(lab.bo)).status_code == 403
    before = metrics()
    graded_for(lab, lab.bo, RIGHT, WRONG, WRONG)
    assert metrics()["proctor_samples_graded_total"] == before["proctor_samples_graded_total"] + 3
    assert before["proctor_slots"] >= 1

    deploy = Path(__file__).parents[2] / "deploy"
    for file in ("alerts.yml", "grafana-dashboard.json"):
        used = set(re.findall(r"proctor_\w+", (deploy / file).read_text()))
        assert used
        assert used <= before.keys()


# A language that no worker grades is answered with 503, or in SandboxFusion's protocol with 504.
NO_WORKER_IS_NO_FAULT = """
[[operations]]
include-path = "/v1/grade"
checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "503"]

[[operations]]
include-path = "/run_code"
checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "504"]
"""


@pytest.mark.slow
def test_schemathesis_finds_no_500(lab, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(NO_WORKER_IS_NO_FAULT)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{lab.stack.url}/openapi.json"]
    command += ["--checks", "not_a_server_error", "--seed", "0", "--max-examples", "25"]
    command += ["--header", f"Authorization: Bearer {lab.ada}", "--generation-database", "none"]
    command += ["--request-timeout", "120"]  # Its default, 10 s, would time the machine.
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "passed" in done.stdout


@pytest.mark.alone
def test_fifty_clients_at_once_get_no_5xx(stack, database_url, redis_installed):
    stack.settings["database_url"] = database_url
    stack.redis()
    urls = [stack.serve() and stack.url for _ in range(2)]
    stack.worker("--sandbox", "native")

    def client(number):
        rows = samples(*distinct(RIGHT, number + 1), WRONG)
        with httpx.Client(timeout=120) as http:
            replies = [http.post(f"{urls[number % 2]}/v1/runs", json=body(rows))]
            while replies[-1].is_success and replies[-1].json()["state"] != "completed":
                path = replies[0].headers["Location"]
                # Polling this fast for ever would starve the worker.
                wait = 0.3 if len(replies) <= 8 else 30
                replies.append(http.get(urls[len(replies) % 2] + path, params={"wait": wait}))
        return max(reply.status_code for reply in replies), replies[-1].json()["samples"]["passed"]

    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(client, range(50))) == [(202, number + 1) for number in range(50)]
