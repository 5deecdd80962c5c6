import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from devtools import reference
from devtools.stack import Stack, postgres_programs
from proctor.benchmarks import catalogue
from proctor.benchmarks.fetch import fetch
from proctor.benchmarks.selection import load_whole, select
from proctor.environments import added, building
from proctor.environments.recipes import Recipe
from proctor.errors import Unavailable
from proctor.settings import Settings

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")

NO_REFERENCE_DATA = f"no reference data at {reference.DATA}; set REFERENCE_DATA"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need but the reference data, so only that may be missing."""
    report = yield
    is_barred = report.skipped and os.environ.get("NO_SKIPS")
    if is_barred and not report.longrepr[-1].endswith(NO_REFERENCE_DATA):
        report.outcome = "failed"
        report.longrepr = f"NO_SKIPS is set, and this test was skipped: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_settings_only():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PROCTOR_")]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PROCTOR_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@contextmanager
def sole_use_of(recipe):
    """Tests run in several processes, and a second build would replace what the first one made."""
    with recipe.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def one_build_at_a_time(language):
    return sole_use_of(Path(__file__).parents[1] / "sandbox-images" / language / "Dockerfile")


@cache
def docker_fault():
    from proctor.sandbox.docker.containers import DockerBackend

    try:
        with one_build_at_a_time("python"):
            DockerBackend(Settings.load()).prepare(["python"], print)
    except Unavailable as error:
        return str(error)
    return None


def need_docker():
    if fault := docker_fault():
        pytest.skip(fault)


@cache
def bubblewrap_fault():
    """Asked of bubblewrap itself, so that a fault in our back end fails and does not skip."""
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    command = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc"]
    return subprocess.run([*command, "true"], capture_output=True, text=True).stderr


def need_sandbox(name):
    if name == "docker":
        need_docker()
    if name == "bubblewrap" and (fault := bubblewrap_fault()):
        pytest.skip(fault)


@pytest.fixture(scope="session")
def docker():
    need_docker()


@pytest.fixture(scope="session")
def redis_installed():
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")


def need_postgres():
    if not postgres_programs():
        pytest.skip("PostgreSQL is not installed")


@pytest.fixture(scope="session")
def reference_data():
    if not (reference.DATA / "samples").is_dir():
        pytest.skip(NO_REFERENCE_DATA)
    return reference.DATA


@pytest.fixture(scope="session")
def data_folder(request):
    """A folder to serve as PROCTOR_DATA, with HumanEval in it."""
    if (reference.DATA / "benchmarks").is_dir():
        return reference.DATA / "benchmarks"
    home = request.config.cache.mkdir("proctor")
    try:
        fetch(catalogue.CATALOGUE["humaneval"].files[""], Settings.load(home=home), print)
    except Unavailable as error:
        pytest.skip(str(error))
    return home / "benchmarks"


@pytest.fixture(scope="session")
def humaneval(data_folder):
    return load_whole(select("humaneval"), Settings.load(data=data_folder), print)


@pytest.fixture
def with_humaneval(data_folder, monkeypatch):
    monkeypatch.setenv("PROCTOR_DATA", str(data_folder))


@pytest.fixture
def stack(data_folder):
    with Stack(data=data_folder, offline=True) as stack:
        yield stack


@pytest.fixture(scope="session")
def environments_home(tmp_path_factory, request):
    """Shared by all of this run's processes, so that each environment is added once."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if hasattr(request.config, "workerinput") else base) / "environments-home"
    home.mkdir(exist_ok=True)
    return home


@pytest.fixture(scope="session")
def small_environment(environments_home):
    """Gives one for a kind of sandbox. That of "processes" is Docker's, and allows them."""

    def added_for(kind):
        name = "small-native" if kind in ("native", "bubblewrap") else f"small-{kind}"
        if name != "small-native":
            need_docker()
        settings = Settings.load(
            home=environments_home, sandbox=kind.replace("processes", "docker")
        )
        requirements = environments_home / f"{name}.txt"
        with requirements.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not added.find(name, settings):
                requirements.write_text("sortedcontainers==2.4.0\n")
                preload = ("sortedcontainers", "numpy.random", "xml.dom.minidom")
                recipe = Recipe(requirements, preload, allows_processes=kind == "processes")
                building.add(name, recipe, settings, print)
        return added.environment_named(name, settings)

    return added_for
