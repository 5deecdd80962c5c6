import itertools
from contextlib import ExitStack, closing

import psycopg
import pytest

from devtools.stack import Stack
from proctor.files.inputs import problems_of, sources_of
from proctor.model.options import RunOptions
from proctor.runs.intake import check_run
from proctor.settings import Settings
from proctor.store.opening import open_store
from tests.conftest import need_postgres
from tests.support import ADD, RIGHT, distinct, samples

_numbers = itertools.count()


@pytest.fixture(scope="session")
def postgres_server():
    need_postgres()
    with Stack() as stack:
        stack.postgres()
        yield stack.settings["database_url"]


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.db"
    server, name = request.getfixturevalue("postgres_server"), f"test{next(_numbers)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server.rpartition('/')[0]}/{name}"


@pytest.fixture
def db(database_url):
    with closing(open_store(Settings.load(database_url=database_url))) as db:
        yield db


def store_run(db, rows=None, team=1, count=24, request=None, embedded=False, slots=0, **options):
    with ExitStack() as stack:
        sources = sources_of(rows or samples(*distinct(RIGHT, count)), "samples", stack)
        checked = RunOptions.parse(options)
        tasks = problems_of([ADD], stack)
        with closing(check_run(db, team, sources, tasks, checked, Settings.load())) as intake:
            return intake.store(db, team, request=request, embedded=embedded, slots=slots)
