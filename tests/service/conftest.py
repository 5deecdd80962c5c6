import httpx
import pytest

from devtools.stack import Stack
from tests.service.browser import browser, page, tab  # noqa: F401
from tests.store.conftest import database_url, postgres_server  # noqa: F401
from tests.support import ADD


@pytest.fixture(scope="module")
def server(data_folder):
    """With no keys and no Redis."""
    with Stack(data=data_folder, offline=True) as stack:
        stack.serve()
        yield stack


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        yield client


def body(rows, **options):
    return {"samples": rows, "problems": [ADD], **options}


def add_team(stack, name, *flags, admin=False):
    """Its key."""
    stack.proctor("teams", "add", name, *flags, check=True)
    return stack.proctor("keys", "add", name, *["--admin"] * admin, check=True).stdout.strip()


def bearer(key):
    return {"Authorization": f"Bearer {key}"}
