"""What each release offered and stored, as that release itself recorded it, still works."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from devtools.stack import Stack
from proctor.benchmarks.selection import load_whole, select
from proctor.service.local import Local
from proctor.settings import Settings
from tests.releases.interface import interface
from tests.releases.record import FOLDER, SAMPLES, TASK_SETS

RELEASES = sorted(path.parent.name for path in FOLDER.glob("*/store.sql"))


@pytest.fixture(params=RELEASES)
def recorded(request):
    return FOLDER / request.param


@pytest.fixture
def local(recorded, home):
    home.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as connection:
        connection.executescript((recorded / "store.sql").read_text())
    with Local(Settings.load()) as local:
        yield local


def stored_runs(recorded):
    return json.loads((recorded / "runs.json").read_text())


def test_every_name_flag_and_route_is_still_there(recorded):
    with Stack(offline=True) as stack:
        stack.serve()
        today = interface(stack.url)
    released = (recorded / "interface.txt").read_text().splitlines()
    assert len(released) > 500
    assert sorted(set(released) - set(today)) == []


def test_its_runs_have_the_same_reports_and_rows(recorded, local):
    runs = stored_runs(recorded)
    assert [run.to_dict() for run in local.runs()] == [run["report"] for run in runs]
    for run in runs:
        assert list(local.results(run["report"]["id"])) == run["results"]


def test_a_comparison_says_that_its_runs_have_no_causes(local):
    name = next(iter(TASK_SETS))
    (old,) = [run for run in local.runs() if run.name == name]
    comparison = local.compare(old.id, local.evaluate(SAMPLES, benchmark=name).id)
    assert comparison.causes == []
    assert "before proctor kept the causes" in comparison.warnings[-1]


def test_its_unfinished_runs_can_be_finished(local):
    cancelled = [run for run in local.runs() if run.state == "cancelled"]
    assert [local.retry(run.id).samples.passed for run in cancelled] == [1, 1, 1]


@pytest.mark.parametrize("name", TASK_SETS)
def test_its_benchmarks_have_the_same_digests_and_verdicts(recorded, local, name):
    (old,) = [run for run in stored_runs(recorded) if run["report"]["name"] == name]
    local.add_benchmark(name, TASK_SETS[name])  # Other content under that name would be refused.
    for given in ({"benchmark": name}, {"problems": TASK_SETS[name]}):
        new = local.evaluate(SAMPLES, **given)
        assert new.provenance.benchmark_sha256 == old["report"]["provenance"]["benchmark_sha256"]
        assert [verdict(row) for row in local.results(new.id)] == list(map(verdict, old["results"]))


def verdict(row):
    """All that the first release said of it, but for its time."""
    return {name: value for name, value in row.items() if name not in ("seconds", "failure")}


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
