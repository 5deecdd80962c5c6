"""A results file is whole, or it is an error."""

import subprocess
import tracemalloc

import httpx
import pytest

import proctor
from devtools.reference import write_rows
from devtools.stack import PROCTOR
from proctor.disks import write_lines
from proctor.errors import NotFound, Unavailable
from proctor.service.local import Local
from proctor.settings import Settings
from tests.conftest import need_sandbox
from tests.support import ADD, RIGHT, samples

pytestmark = pytest.mark.thorough

MEGABYTE = 1 << 20


def large_rows(count, size=MEGABYTE):
    return [row | {"reply": "x" * size} for row in samples(*[RIGHT] * count)]


def test_a_download_breaks_off_with_an_error_when_its_run_is_deleted(server):
    with proctor.Client(server.url) as client:
        run = client.evaluate(large_rows(1200, 40_000), problems=[ADD])
        rows = client.results(run.id)
        next(rows)
        with httpx.stream("GET", f"{server.url}/v1/runs/{run.id}/results?format=csv") as plain:
            client.delete(run.id)
            with pytest.raises(httpx.RemoteProtocolError):
                plain.read()
        with pytest.raises(Unavailable, match="broke off"):
            list(rows)


def test_local_results_of_a_run_that_is_deleted_meanwhile_are_an_error():
    with Local(Settings.load()) as local:
        run = local.evaluate(samples(*[RIGHT] * 5000), problems=[ADD])
        rows = local.results(run.id)
        next(rows)
        local.delete(run.id)
        with pytest.raises(NotFound, match="deleted"):
            list(rows)


def test_an_export_holds_only_a_part_of_the_run_at_a_time():
    with Local(Settings.load()) as local:
        run = local.evaluate(large_rows(60), problems=[ADD])
        tracemalloc.start()
        try:
            exported = sum(len(row["reply"]) for row in local.results(run.id))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert exported == 60 * MEGABYTE
    assert peak < exported / 2


def test_a_failed_write_leaves_the_old_file_and_no_fragment(tmp_path):
    def lines():
        yield "x" * MEGABYTE
        raise Unavailable("The server went away.")

    (tmp_path / "old.jsonl").write_text("last night's")
    for name in ("old.jsonl", "new.jsonl"):
        with pytest.raises(Unavailable):
            write_lines(tmp_path / name, lines())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "old.jsonl": "last night's"
    }


@pytest.mark.parametrize("full", ["home", "out", "temporary"])
def test_a_full_disk_is_named(stack, tmp_path, full):
    need_sandbox("bubblewrap")
    for name in ("home", "out", "temporary"):
        (tmp_path / name).mkdir(exist_ok=True)
    file = write_rows(tmp_path / "samples.jsonl", large_rows(6))
    problems = write_rows(tmp_path / "tasks.jsonl", [ADD])
    small_disk = ("bwrap", "--dev-bind", "/", "/", "--size", str(MEGABYTE), "--tmpfs")
    command = (*PROCTOR, "eval", "-", "--problems", problems, "--out", tmp_path / "out" / "rows")
    folders = {"PROCTOR_HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "temporary")}
    done = subprocess.run(
        [*small_disk, tmp_path / full, *command],
        input=file.read_text(),
        env=stack.environment | folders,
        capture_output=True,
        text=True,
    )
    said = done.stderr.splitlines()[-1]
    assert (done.returncode, "is full" in said, str(tmp_path / full) in said) == (3, True, True)
