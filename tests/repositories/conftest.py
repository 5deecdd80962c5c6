import pytest

from proctor.sandbox.docker import engine, images, orphans
from tests.conftest import need_docker, one_build_at_a_time
from tests.repositories.small_repository import FILES, IMAGE

RECIPE = """ARG BASE
FROM $BASE
USER root
RUN apt-get update && apt-get install -y --no-install-recommends git patch && rm -rf /var/lib/apt/lists/*
COPY repository /testbed
RUN cd /testbed && git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm first
"""


@pytest.fixture(autouse=True)
def _no_pulls(monkeypatch):
    monkeypatch.setenv("PROCTOR_OFFLINE", "1")


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """The engine, with the small repository's image."""
    need_docker()
    folder = tmp_path_factory.mktemp("image")
    texts = {"Dockerfile": RECIPE} | {f"repository/{path}": FILES[path] for path in FILES}
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    api = engine.connect()
    with one_build_at_a_time("python"):
        files = {path: folder / path for path in texts}
        images.build_from(api, files, IMAGE, base=images.name_of("python", None))
    return api


def containers_of(api, pid):
    owned = api.containers(all=True, filters={"label": orphans.OWNER_LABEL})
    image = api.inspect_image(IMAGE)["Id"]
    of_tasks = (one for one in owned if one["ImageID"] in image)
    return [one for one in of_tasks if one["Labels"][orphans.OWNER_LABEL].endswith(f" {pid}")]
