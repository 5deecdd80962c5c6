import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from devtools.stack import clean_environment
from proctor.service.local import Local
from proctor.settings import Settings

ROOT = Path(__file__).parents[1]


@pytest.mark.thorough
def test_the_demo_grades_two_whole_sets_with_no_warning_and_compares_them(tmp_path, data_folder):
    environment = clean_environment(data=data_folder) | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-m", "devtools.demo"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "warning" not in (done.stdout + done.stderr).lower()
    assert "step-1000 to step-2000, on 164 tasks" in done.stdout
    assert "PROCTOR_HOME=demo/home .venv/bin/proctor serve" in done.stdout
    with Local(Settings.load(home=tmp_path / "demo" / "home")) as local:
        assert [(run.samples.graded, run.warnings) for run in local.runs()] == [(820, [])] * 2


def test_the_wheel_grades_a_file_away_from_the_checkout(tmp_path, home, data_folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert (tmp_path / "site/proctor/sandbox-images/python/Dockerfile").is_file()

    environment = clean_environment(home=home, data=data_folder) | {
        "PYTHONPATH": str(tmp_path / "site")
    }
    code = "import proctor, sys; print(proctor.__file__, proctor.evaluate(sys.argv[1], timeout=0.5).samples.passed)"
    command = [sys.executable, "-c", code, ROOT / "examples" / "samples.jsonl"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert printed.split() == [str(tmp_path / "site/proctor/__init__.py"), "6"]
