"""Workers that have different packages under one name, and environments that come and go."""

import secrets
from contextlib import closing

import httpx
import pytest

import proctor
from devtools.stack import wait_until
from proctor.environments import building
from proctor.environments.recipes import Recipe
from proctor.errors import Conflict
from proctor.model import Runtime
from proctor.runs.reporting import report_of
from proctor.sandbox.docker import engine, images
from proctor.scheduling import offering
from proctor.service.local import Local
from proctor.service.process import Service
from proctor.settings import Settings
from proctor.store import chunks, routing, stored_runs, workers
from proctor.store.opening import open_store
from proctor.store.workers import Build, WorkerInfo
from tests.conftest import need_postgres
from tests.environments.test_added import USES_IT, requirements
from tests.store.conftest import database_url, db, postgres_server, store_run  # noqa: F401
from tests.support import distinct, samples

OLD, NEW = Build("mine", "a", "tiny==1", added_at=1), Build("mine", "b", "tiny==2", added_at=2)
TASK = {"task_id": "t", "test": "assert version() == 1"}


def having(build, slots=2):
    return WorkerInfo(f"{build.digest}{slots}", slots, ["mine"], "native", None, {"mine": build})


def finish(store, lease):
    runtime = Runtime("mine", "native", "", None, OLD.packages, "")
    return chunks.finish(store, lease, chunks.Graded([], [runtime], 0), 45)


def test_new_work_goes_to_the_build_with_most_slots_or_else_to_the_newest():
    for alive, first in (([having(OLD), having(NEW)], NEW), ([having(OLD, 3), having(NEW)], OLD)):
        assert routing.offers(alive)["mine"][0].build == first


def test_a_run_leaves_its_build_only_while_it_has_no_verdict_from_it(db):  # noqa: F811
    def queues_among(*alive):
        routing.route_runs(db, alive)
        return chunks.environments_waiting(db, run.id)

    run = store_run(db, environment="mine")
    assert queues_among(having(NEW)) == {NEW.queue}
    late = chunks.take(db, run.id, [NEW.queue], 600)
    assert queues_among(having(OLD)) == {OLD.queue}
    assert finish(db, late) is None
    assert queues_among(having(OLD), having(NEW, 9)) == {OLD.queue}

    finish(db, chunks.take(db, run.id, [OLD.queue], 600))
    assert queues_among(having(NEW)) == {OLD.queue}
    workers.announce(db, having(NEW), 600)
    report = report_of(db, stored_runs.find(db, None, run.public_id))
    assert "packages in mine that no live worker has now" in report.warnings[-1]


def add(home, version, code=""):
    home.mkdir(exist_ok=True)
    settings = Settings.load(home=home, sandbox="native")
    recipe = Recipe(requirements(home, version, code))
    building.add("mine", recipe, settings, print, replace_old=True)


@pytest.mark.thorough
def test_neither_the_cache_nor_a_retry_mixes_two_builds_of_one_version(home):
    rows = samples(USES_IT, task_id="t")
    with Local(Settings.load(sandbox="native", workers=1)) as local:
        for code, passed in (("", 1), ("VERSION = 'edited'", 0)):
            add(home, 1, code)
            assert (
                local.evaluate(rows, problems=[TASK], environment="mine").samples.passed == passed
            )

        unbegun, begun = (store_run(local.db, count=2, environment="mine") for _ in range(2))
        routing.route_runs(local.db, [having(OLD)])
        finish(local.db, chunks.take(local.db, begun.id, [OLD.queue], 600))
        assert local.retry(local.cancel(unbegun.public_id).id).samples.passed == 2
        with pytest.raises(Conflict, match="began with other packages"):
            local.retry(local.cancel(begun.public_id).id)


@pytest.mark.parametrize("store", [pytest.param("sqlite", marks=pytest.mark.slow), "postgresql"])
@pytest.mark.thorough
def test_work_goes_to_one_build_as_environments_come_and_go(
    stack, redis_installed, tmp_path, store
):
    if store == "postgresql":
        need_postgres()
        stack.postgres()
    else:
        stack.settings["database_url"] = f"sqlite:///{tmp_path}/store.db"
    redis, first, second = stack.redis(), tmp_path / "first", tmp_path / "second"
    stack.serve()
    add(first, 2)
    for home in (first, second):
        stack.worker("--sandbox", "native", "--workers", 1, home=home)
    rows = samples(*distinct(USES_IT + "\n", 20), task_id="t")
    given = {"problems": [TASK], "environment": "mine", "cache": False}

    def once_builds_are(offered, different):
        def listing():
            listed = httpx.get(f"{stack.url}/v1/workers", timeout=60).json()
            builds = [one["builds"]["mine"] for one in listed["workers"] if one["builds"]]
            return (len(builds), len(set(builds))) == (offered, different) and listed

        return wait_until(listing, 120)

    def passes():
        in_a_run = client.evaluate(rows, **given).samples.passed
        return in_a_run, sum(row["passed"] for row in client.grade(rows, **given))

    with proctor.Client(stack.url) as client:
        add(second, 1)
        variants = once_builds_are(2, 2)["differences"]["mine"]
        assert [one["packages"] for one in variants] == [["tiny==1"], ["tiny==2"]]
        assert passes() == (20, 20)
        assert "tiny==2" in httpx.get(f"{stack.url}/ui/workers", timeout=60).text

        redis.kill(), redis.start()  # A queue that was joined late is joined again.
        assert passes() == (20, 20)

        building.remove("mine", Settings.load(home=second))
        assert once_builds_are(1, 1)["differences"] == {}
        assert passes() == (0, 0)

        add(second, 1)
        once_builds_are(2, 2)
        add(first, 1)
        assert once_builds_are(2, 1)["differences"] == {}
        assert passes() == (20, 20)


@pytest.mark.thorough
def test_a_language_is_offered_while_the_engine_has_its_image(docker, monkeypatch):
    monkeypatch.setattr(offering, "_IMAGE_NEWS_SECONDS", 0)
    prefix, api = f"proctor-test-{secrets.token_hex(4)}-", engine.connect()
    image, settings = images.name_of("lua", prefix), Settings.load(image_prefix=prefix, workers=1)

    def offers(*names):
        return [list(names)] == [one.environments for one in workers.alive(store)]

    with closing(open_store(settings)) as store, Service(store, settings, print):
        assert offers("python")
        api.tag(images.name_of("python", None), *image.split(":"))  # Nothing is run in it.
        try:
            wait_until(lambda: offers("python", "lua"))
        finally:
            api.remove_image(image)
        wait_until(lambda: offers("python"))
