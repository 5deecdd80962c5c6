"""What each release offered and stored, as that release itself recorded it, still works."""

import hashlib
import json
import sqlite3
from contextlib import closing, contextmanager

import pytest

import proctor
from devtools.stack import Stack
from proctor.benchmarks.selection import load_whole, select
from proctor.settings import Settings
from tests.releases.interface import interface
from tests.releases.record import FOLDER, PINNED_SERIES
from tests.releases.task_sets import BODIES, TASK_SETS

RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/store.sql"))


def recorded(release, name):
    return json.loads((FOLDER / release / name).read_text())


def as_reported_today(report):
    """The releases counted the replies that were cut off, and did not report them."""
    is_counted = report["state"] == "completed" and report["provenance"]["judge"]
    return {"cut_off": {"samples": 0, "share": 0}} | report if is_counted else report


@contextmanager
def serving_the_store_of(release):
    with Stack(offline=True, sandbox="native") as stack:
        home = stack.settings["home"]
        home.mkdir()
        with closing(sqlite3.connect(home / "store.db")) as connection:
            connection.executescript((FOLDER / release / "store.sql").read_text())
        stack.serve()
        with proctor.Client(stack.url) as client:
            yield client


def test_every_name_flag_and_route_is_still_there():
    with Stack(offline=True) as stack:
        stack.serve()
        today = set(interface(stack.url))
    for release in RELEASES:
        released = (FOLDER / release / "interface.txt").read_text().splitlines()
        assert len(released) > 500
        assert sorted(set(released) - today) == [], release


@pytest.mark.parametrize("release", RELEASES)
def test_its_runs_have_the_same_reports_and_rows_and_can_be_finished(release):
    runs = recorded(release, "runs.json")
    with serving_the_store_of(release) as client:
        reports = [as_reported_today(run["report"]) for run in runs]
        assert [run.to_dict() for run in client.runs()] == reports
        for run in runs:
            assert list(client.results(run["report"]["id"])) == run["results"]

        unfinished = [client.retry(run.id) for run in client.runs() if run.state == "cancelled"]
        passed = {run.benchmark: client.wait(run.id).samples.passed for run in unfinished}
        assert len(passed) >= 3
        assert passed == dict.fromkeys(passed, 1)


def test_a_comparison_says_that_the_first_releases_runs_have_no_causes():
    with serving_the_store_of("0.1.0") as client:
        comparison = client.compare("check", client.evaluate(BODIES, benchmark="check").id)
    assert comparison.causes == []
    assert "before proctor kept the causes" in comparison.warnings[-1]


@pytest.mark.parametrize("release", RELEASES[1:])
def test_its_series_keeps_its_baseline(release):
    series = recorded(release, "series.json")
    assert series["pinned"]
    series.setdefault("pins", [series["pinned"]])
    series["runs"] = list(map(as_reported_today, series["runs"]))
    with serving_the_store_of(release) as client:
        assert client.series(PINNED_SERIES).model_dump(mode="json") == series


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.thorough
def test_its_benchmarks_have_the_same_digests_and_verdicts(release):
    named = {run["report"]["name"]: run for run in recorded(release, "runs.json")}
    del named[None]
    with serving_the_store_of(release) as client:
        for name, old in named.items():
            tasks, samples, options = TASK_SETS[name]
            client.add_benchmark(name, tasks)  # Other content under that name would be refused.
            is_code = "completion" in samples[0]
            for given in [{"benchmark": name}, *([{"problems": tasks}] if is_code else [])]:
                new = client.evaluate(samples, **given, **options or {})
                digest = old["report"]["provenance"]["benchmark_sha256"]
                assert new.provenance.benchmark_sha256 == digest, name
                for row, stored in zip(client.results(new.id), old["results"], strict=True):
                    # A later release may add fields.
                    assert (stored | {"seconds": 0}).items() <= (row | {"seconds": 0}).items(), name


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("humaneval", "c23db23edac26835894cd7a1f095aa75"),
        ("humaneval-plus", "a0a559cf5015d403518ffea43d9b57f5"),
        ("mbxp:go", "fb0004be206c4902d1c02b45e9705b96"),
        ("mbxp:python", "980327063f1e9df82fc62f6704602e2c"),
    ],
)
def test_the_digests_of_tasks_are_those_of_the_first_release(reference_data, name, digest):
    settings = Settings.load(data=reference_data / "benchmarks")
    tasks = load_whole(select(name), settings, print).tasks
    together = "".join(task.digest for task in tasks)
    assert hashlib.sha256(together.encode()).hexdigest()[:32] == digest
