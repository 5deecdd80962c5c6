import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from devtools.reference import write_rows
from devtools.stack import PROCTOR, clean_environment
from proctor.errors import Unavailable
from proctor.service.local import Local
from proctor.settings import Settings
from proctor.store import opening, tables
from tests.support import ADD, RIGHT, WRONG, samples

STORED = Path(__file__).parent / "formats"


def migrations():
    config = Config()
    config.set_main_option("script_location", "proctor.store:migrations")
    return sorted(
        script.revision for script in ScriptDirectory.from_config(config).walk_revisions()
    )


def test_the_migrations_make_the_tables(db):
    with db.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
    assert migrations()[-1] == opening.FORMAT


@pytest.mark.parametrize("version", migrations())
def test_a_store_of_each_format_opens_whole(home, version):
    """A new format needs its own pair of files: `python -m tests.store.record_format`."""
    home.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as connection:
        connection.executescript((STORED / f"{version}.sql").read_text())
    with Local(Settings.load()) as local:
        for stored in json.loads((STORED / f"{version}.json").read_text()):
            report = local.report(stored["report"]["id"])
            assert stored["report"].items() <= report.to_dict().items()
            assert list(local.results(report.id)) == stored["results"]
            if report.state == "cancelled":
                assert local.retry(report.id).state == "completed"


def test_an_older_program_refuses_a_newer_store(db):
    with db.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Unavailable, match="Upgrade proctor"):
        opening.migrate(db)


@pytest.mark.parametrize("jobs", [6, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.thorough
def test_many_jobs_may_start_together_on_a_new_store(database_url, tmp_path, home, jobs):
    problems = write_rows(tmp_path / "problems.jsonl", [ADD])
    environment = clean_environment(home=home, database_url=database_url)
    started = []
    for job in range(jobs):
        file = write_rows(tmp_path / f"{job}.jsonl", samples(*[RIGHT] * job, WRONG))
        command = [*PROCTOR, "eval", file, "--problems", problems, "--json", "--workers", "1"]
        started.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
    reports = [json.loads(process.communicate()[0]) for process in started]
    assert [report["samples"]["passed"] for report in reports] == list(range(jobs))


def test_sqlite_leaves_a_network_file_system(home, tmp_path, monkeypatch):
    mounts = tmp_path / "mounts"
    mounts.write_text(f"/dev/a / ext4 rw 0 0\nfiler:/home {home} nfs4 rw 0 0\n")
    assert opening.file_system_of(home / "deep", mounts) == "nfs4"
    assert opening.file_system_of(tmp_path, mounts) == "ext4"

    monkeypatch.setattr(opening, "file_system_of", lambda _: "nfs4")
    monkeypatch.setattr(opening, "_LOCAL_DISK", str(tmp_path))
    said = []
    with closing(opening.open_store(Settings.load(), said.append)) as db:
        assert Path(db.name).parent.parent == tmp_path
        assert str(Path(db.name).parent) in said[0]
    assert not (home / "store.db").exists()
