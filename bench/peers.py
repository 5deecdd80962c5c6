"""human-eval 1.0.3, which has no sandbox, run inside bubblewrap."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from devtools.reference import Rows, read_rows

_SCRIPT = """
import sys
from human_eval.evaluation import evaluate_functional_correctness
evaluate_functional_correctness(sys.argv[1], [1], int(sys.argv[2]), ignore_incomplete=True)
"""


class HumanEval:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("bwrap"):
            sys.exit("The benchmark runs human-eval inside bubblewrap. Install `bubblewrap`.")
        self._packages = folder / "human-eval"
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        subprocess.run(
            [*pip, f"--dest={folder}", "human-eval==1.0.3", "tqdm"], check=True, capture_output=True
        )
        for wheel in folder.glob("*.whl"):
            shutil.unpack_archive(wheel, self._packages, "zip")

    def grade(self, samples: Path, workers: int = 4) -> tuple[float, Rows]:
        """Seconds taken, and the result rows. Four workers is its own default."""
        work = samples.with_name(f"{samples.stem}-human-eval")
        work.mkdir(exist_ok=True)
        copy = shutil.copy(samples, work)
        readable = ("/usr", "/lib", "/lib64", "/bin", "/etc/alternatives", "/etc/ld.so.cache")
        command: list[object] = [
            *("bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--clearenv"),
            *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", work, work),
        ]
        for path in (*readable, sys.base_prefix, sys.prefix, self._packages):
            command += ["--ro-bind-try", path, path]
        command += ["--setenv", "PYTHONPATH", self._packages]
        # A sample that eats memory must not take the machine with it.
        command += ["/usr/bin/prlimit", f"--as={4 << 30}", sys.executable, "-c", _SCRIPT]
        command += [copy, workers]
        started = time.perf_counter()
        subprocess.run([str(word) for word in command], check=True, capture_output=True)
        return time.perf_counter() - started, read_rows(Path(f"{copy}_results.jsonl"))
