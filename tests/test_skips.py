"""Which tests CI lets skip."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest
def test_needs_the_data(reference_data): pass
def test_needs_a_program(): pytest.skip("it is not installed")
"""


@pytest.mark.parametrize(("has_data", "outcome"), [(False, "SKIPPED"), (True, "PASSED")])
def test_only_missing_reference_data_excuses_a_skip(tmp_path, has_data, outcome):
    (tmp_path / "test_it.py").write_text(TESTS)
    if has_data:
        (tmp_path / "samples").mkdir()
    ours = {
        "NO_SKIPS": "1",
        "REFERENCE_DATA": str(tmp_path),
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-v", "-rs"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | ours, capture_output=True, text=True
    )
    assert f"test_needs_the_data {outcome}" in done.stdout
    assert (f"no reference data at {tmp_path}" in done.stdout) is not has_data
    assert "test_needs_a_program FAILED" in done.stdout
    assert done.returncode == 1
