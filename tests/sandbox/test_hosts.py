"""Pythons, kernels and libraries that are not this machine's."""

import importlib.util
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy
import pytest

import proctor
from proctor.environments.backends import head_start, open_pool
from proctor.errors import Unavailable
from proctor.model import Limits, Status
from proctor.sandbox import backend, child
from proctor.sandbox.bubblewrap.mounts import read_only_view
from proctor.settings import Settings
from tests.conftest import need_sandbox
from tests.sandbox.conftest import Box
from tests.support import ADD, RIGHT, samples

ON_THIS_PYTHON = pytest.mark.parametrize("kind", ["native", "bubblewrap"])
INVERTS = "import numpy; answer = int(numpy.linalg.inv([[0.5]])[0, 0])"


def edit_guest(monkeypatch, module, edit):
    name, real = f"guest.jail.{module}", backend.GUEST_SOURCES
    assert edit(real[name]) != real[name]
    monkeypatch.setitem(real, name, edit(real[name]))


def test_a_python_that_lacks_the_newer_wrappers_grades(monkeypatch):
    names = ("memfd_create", "MFD_CLOEXEC", "O_PATH", "O_TMPFILE", "pidfd_open", "getrandom")
    remove = f"import os\nfor name in {names}: vars(os).pop(name, None)\n"
    edit_guest(monkeypatch, "kernel", lambda source: remove + source)
    with closing(Box("native")) as box:
        assert box.run("pass").status is Status.PASSED
        assert box.script("print(input())", stdin="a").output == b"a\n"


def test_landlock_steps_down_to_what_the_kernel_accepts(monkeypatch, native_box):
    def version_in(box):
        with box.pool.borrow(box.pool.spec_for(1, "python", Limits())) as sandbox:
            return sandbox.landlock_abi

    if version_in(native_box) < 6:
        pytest.skip("this kernel's Landlock has no scopes")
    # A scope that no kernel knows gets the EINVAL that some of RHEL 9's give to signals.
    edit_guest(
        monkeypatch,
        "landlock",
        lambda source: source.replace("0b11 if version >= 6", "1 << 60 if version >= 6"),
    )
    with closing(Box("native")) as box:
        assert version_in(box) == 5
        assert box.successes(f"open({__file__!r})") == []


@pytest.fixture
def blas(tmp_path, monkeypatch):
    """Gives the sandbox a numpy whose libraries are elsewhere, as a cluster's module has them."""
    installed = Path(numpy.__file__).parents[1]
    if not (installed / "numpy.libs").is_dir():
        pytest.skip("this numpy does not bring its own BLAS")
    site, libraries = tmp_path / "site", tmp_path / "openblas-1.2" / "lib"
    shutil.copytree(installed / "numpy", site / "numpy", ignore=shutil.ignore_patterns("tests"))
    shutil.copytree(installed / "numpy.libs", libraries)
    (libraries / "notes.txt").write_text("private")
    (tmp_path / "openblas").symlink_to("openblas-1.2")
    spec = importlib.util.spec_from_file_location("numpy", site / "numpy" / "__init__.py")
    monkeypatch.setattr(numpy, "__spec__", spec)
    return tmp_path / "openblas" / "lib"


@ON_THIS_PYTHON
def test_numpy_finds_its_blas_through_the_library_path(kind, blas, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{blas}:{os.environ.get('LD_LIBRARY_PATH', '')}")
    with closing(Box(kind)) as box:
        assert box.value_of(INVERTS) == 2
        assert box.successes(f"open('{blas}/notes.txt')") == []


@ON_THIS_PYTHON
def test_a_numpy_that_cannot_load_is_our_fault(kind, blas):
    need_sandbox(kind)
    rows = samples(RIGHT + "import numpy")
    with pytest.raises(Unavailable, match=r"self-test.*import numpy.*cannot open shared object"):
        proctor.evaluate(rows, problems=[ADD], sandbox=kind)


def test_a_head_start_keeps_no_sandbox_whose_numpy_was_not_proved(blas):
    settings = Settings.load(sandbox="native", workers=2)
    with closing(head_start(settings)) as pool, pytest.raises(Unavailable, match="import numpy"):
        open_pool(settings, ["python"], print, prefer_docker=False, begun=pool)


def test_a_library_that_only_the_jail_keeps_out_is_our_fault(monkeypatch):
    grant_none = "\ndef _shared_libraries(*_): return []\n"
    edit_guest(
        monkeypatch, "readable", lambda source: source.replace(', "numpy.libs"', ",") + grant_none
    )
    with closing(Box("native")) as box, pytest.raises(Unavailable, match=r"self-test.*`import "):
        box.run("pass")


def test_too_little_memory_for_numpy_is_not_a_broken_runtime():
    with closing(Box("native")) as box:
        assert box.run("pass", memory_mb=64).status is Status.PASSED


@ON_THIS_PYTHON
def test_the_base_pythons_packages_are_hidden_though_site_does_not_name_them(kind, monkeypatch):
    packages = Path(os.__file__).with_name("site-packages")
    file = next((path for path in packages.rglob("*") if path.is_file()), None)
    if file is None:
        pytest.skip("the base Python has no packages")
    # As in a venv of Python 3.14.
    edit_guest(
        monkeypatch,
        "readable",
        lambda source: f"{source}\nsite.getsitepackages = lambda: ['/venv/site-packages']\n",
    )
    with closing(Box(kind)) as box:
        assert box.successes(f"open({str(file)!r})", "open(os.__file__)") == ["open(os.__file__)"]


def test_auto_picks_bubblewrap_with_neither_landlock_nor_docker(monkeypatch, tmp_path):
    need_sandbox("bubblewrap")
    monkeypatch.setenv("PROCTOR_MAX_LANDLOCK_ABI", "0")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    report = proctor.evaluate(samples(RIGHT), problems=[ADD])
    assert (report.provenance.sandbox, report.samples.passed) == ("bubblewrap", 1)


def test_with_no_user_namespaces_either_nothing_is_graded(stack, tmp_path):
    need_sandbox("bubblewrap")
    # In a namespace of the test's own, whose limit on further ones is none.
    forbid = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
    command = ["unshare", "--user", "--map-root-user", "sh", "-c", forbid, "sh", sys.executable]
    code = f"import proctor; proctor.evaluate({samples(RIGHT)}, problems=[{ADD}])"
    host = {"PROCTOR_MAX_LANDLOCK_ABI": "0", "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    done = subprocess.run(
        [*command, "-c", code], env=stack.environment | host, capture_output=True, text=True
    )
    assert done.returncode == 1
    for cause in ("no Landlock", "No Docker engine", "user.max_user_namespaces"):
        assert cause in done.stderr


@pytest.mark.parametrize("count", [3, 60], ids=["one by one", "folder at once"])
def test_bubblewrap_shows_only_the_paths_that_it_is_given(tmp_path, count):
    need_sandbox("bubblewrap")
    folder = tmp_path / "real"
    (folder / "private" / "inner").mkdir(parents=True)
    wanted = [*(f"lib{number}.so" for number in range(count)), "private/inner/wanted"]
    others = ["secret", "private/secret", "private/inner/secret"]
    for name in (*wanted, *others):
        (folder / name).write_text(f"{name}\n")
    (folder / "pointer").symlink_to("secret")
    (tmp_path / "link").symlink_to("real/private/..")
    shell = ["/usr", "/bin", "/lib", "/lib64"]
    view = read_only_view([*shell, *(f"{tmp_path}/link/{name}" for name in wanted)])
    script = f'cd {tmp_path}/link && cat "$@"; touch private/new lib0.so new && echo wrote'
    command = ["bwrap", "--unshare-user", "--cap-drop", "ALL", *view, "--remount-ro", "/"]
    command += ["/bin/sh", "-c", script, "sh", *wanted, *others, "pointer"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split() == wanted


def test_a_relative_library_path_means_the_same_in_the_scratch_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", "lib::/opt/lib")
    assert child.child_environment("/x")["LD_LIBRARY_PATH"] == f"{tmp_path}/lib:/opt/lib"


def test_a_scratch_folder_whose_time_never_changes_is_still_emptied(monkeypatch):
    frozen = "\nScratch._has_held_nothing = lambda self: True\n"
    edit_guest(monkeypatch, "scratch", lambda source: source + frozen)
    with closing(Box("native")) as box:
        assert box.run("open('note', 'w').close()").status is Status.PASSED
        assert box.value_of("import os; answer = os.listdir()") == []
