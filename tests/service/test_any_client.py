"""The same calls give the same answers from a server and from the local store."""

import pytest

import proctor
from proctor.errors import Conflict, InputError, NotFound
from proctor.service.local import Local
from proctor.settings import Settings
from tests.support import ADD, RIGHT, WRONG, samples

pytestmark = pytest.mark.thorough


@pytest.fixture(params=["server", "local"])
def client(request):
    if request.param == "local":
        made = Local(Settings.load())
    else:
        made = proctor.Client(request.getfixturevalue("server").url)
    with made as client:
        yield client


def graded(client, *completions, **options):
    return client.wait(client.submit(samples(*completions), problems=[ADD], **options).id)


def test_a_run_is_graded_labelled_found_and_deleted(client):
    run = graded(client, RIGHT, WRONG)
    assert (run.state, run.metrics["pass@1"].value) == ("completed", 0.5)
    assert [row["passed"] for row in client.results(run.id)] == [True, False]
    assert [row["completion"] for row in client.results(run.id, status="passed")] == [RIGHT]
    labelled = client.add_labels(run.id, {"found": "by label"})
    assert list(client.runs(labels={"found": "by label"})) == [labelled] == [client.report(run.id)]
    assert client.cancel(run.id).state == "completed"
    with pytest.raises(Conflict):
        client.retry(run.id)
    client.delete(run.id)
    with pytest.raises(NotFound):
        client.report(run.id)


def test_runs_of_a_series_are_compared_and_pinned(client):
    first, second = (graded(client, code, series="any") for code in (RIGHT, WRONG))
    assert client.all_series()["any"] == 2
    assert [run.id for run in client.series("any").runs] == [first.id, second.id]
    assert client.compare(first.id, second.id).metrics["pass@1"].difference == -1
    assert client.pin("any", first.id).pinned == client.series("any").pinned == first.id
    with pytest.raises(NotFound):
        client.series("none")


def test_a_benchmark_is_added_and_used(client):
    renamed = {"unit_tests" if name == "test" else name: value for name, value in ADD.items()}
    added = client.add_benchmark("any", [renamed], mapping={"test": "unit_tests"})
    assert added in client.benchmarks()
    assert client.wait(client.submit(samples(RIGHT), benchmark="any").id).samples.passed == 1
    with pytest.raises(Conflict):
        client.add_benchmark("any", [ADD | {"prompt": "def add(a, b):\n"}])
    with pytest.raises(InputError, match="no task 'Own/9'"):
        client.submit(samples(RIGHT, task_id="Own/9"), benchmark="any")


def test_a_run_is_named_in_any_way_wherever_one_is_named(client):
    # A path would read each of these characters as its own.
    name, series = "org/model%2F?#/results", "by/name"
    first = graded(client, RIGHT, name=name, series=series, labels={"step": 1000})
    second = graded(client, WRONG, series=series, labels={"step": 2000})
    assert client.report(name) == client.wait(f"{series}@1k") == client.cancel(first.id[:11])
    assert [row["passed"] for row in client.results(name)] == [True]
    assert client.compare(name, f"{series}@2000").new == second
    assert client.pin(series, name).pinned == first.id
    moved = client.add_labels(f"{series}@2000", {"step": "1k"})
    assert moved.id == second.id
    with pytest.raises(Conflict, match=f"(?s)fits 2 runs.*{second.id}.*{first.id}"):
        client.delete(f"{series}@1000")
    client.delete(name)
    assert client.report(f"{series}@1000") == moved


def test_a_table_has_the_chosen_runs(client):
    for model, code in (("a", RIGHT), ("b", WRONG)):
        graded(client, code, series=f"table {model}", labels={"model": model, "for": "table"})
    table = client.table(labels={"for": "table"}, benchmarks="custom", metrics=["pass@1"])
    assert [(row.names, row.scores[0].value) for row in table.rows] == [(["a"], 1), (["b"], 0)]
    assert [row.names for row in client.table(series="table b").rows] == [["table b"]]
    named = client.table([table.rows[0].scores[0].run], by=["for", "series"])
    assert [row.names for row in named.rows] == [["table", "table a"]]
