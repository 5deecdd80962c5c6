"""BigCodeBench in its own environment. `make test-bigcodebench` runs the slow ones, in under an hour."""

import gzip
import json
import re

import pytest

from devtools.reference import read_rows
from proctor.environments import added, building
from proctor.environments.recipes import RECIPES
from proctor.errors import Unavailable
from proctor.service.local import Local
from proctor.settings import Settings

pytestmark = pytest.mark.timeout(7200)

NEEDS_A_NETWORK = re.compile(r"Connection|URLError|gaierror|urlopen")


@pytest.fixture(scope="module")
def local(docker, request):
    """Its home outlives the tests, since the image takes long to build."""
    settings = Settings.load(home=request.config.cache.mkdir("bigcodebench"))
    record = added.find("bigcodebench", settings)
    if not record or record.is_outdated:
        building.add("bigcodebench", RECIPES["bigcodebench"], settings, print, replace_old=True)
    with Local(settings) as local:
        yield local


def test_one_that_an_older_recipe_built_is_listed_but_grades_nothing(home):
    path = home / "environments" / "bigcodebench" / "environment.json"
    path.parent.mkdir(parents=True)
    as_released = {"name": "bigcodebench", "folder": "", "python": "cpython-311", "image": "old"}
    as_released |= {"preload": [], "allows_processes": True, "late_modules": [], "versions": {}}
    path.write_text(json.dumps(as_released | {"differences": ["there is no network"]}))
    assert added.find("bigcodebench", Settings.load()).image == "old"
    with pytest.raises(Unavailable, match="add bigcodebench --replace"):
        added.environment_named("bigcodebench", Settings.load())

    path.write_text(json.dumps(as_released | {"differences": []}))  # From a user's own file.
    assert added.environment_named("bigcodebench", Settings.load()).packages.image == "old"


@pytest.mark.slow
def test_tasks_that_need_commands_libraries_or_nltks_data_can_be_passed(local, reference_data):
    rows = read_rows(reference_data / "tasks" / "bigcodebench-v0.1.0.jsonl.gz")
    numbers = (14, 220, 562, 334, 376, 656, 726, 734, 808)
    tasks = [task for n, task in enumerate(rows) if n in numbers]
    canonical = [
        {"task_id": task["task_id"], "completion": task["canonical_solution"]} for task in tasks
    ]
    report = local.evaluate(canonical, problems=tasks)
    assert (report.broken_tasks, report.samples.passed) == (None, len(numbers))


@pytest.mark.slow
def test_canonical_solutions_pass_and_published_verdicts_hold(local, reference_data):
    count = 1140
    tasks = reference_data / "tasks" / "bigcodebench-v0.1.0.jsonl.gz"
    file = (
        reference_data
        / "samples"
        / "bigcodebench"
        / "qwen2.5-coder-7b-instruct_eval_results.json.gz"
    )
    report = local.evaluate(file, problems=tasks)
    offline = [cause for cause in report.broken_tasks.values() if not NEEDS_A_NETWORK.search(cause)]
    assert len(offline) <= 0.05 * (count - len(report.broken_tasks) + len(offline))
    published = json.loads(gzip.decompress(file.read_bytes()))["eval"]
    rows = list(local.results(report.id))
    agree = [row["passed"] == (published[row["task_id"]][0]["status"] == "pass") for row in rows]
    assert len(rows) == count
    assert sum(agree) >= 0.96 * count
