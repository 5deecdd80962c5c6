"""The other ways to grade. The two harnesses have no sandbox, so they run inside bubblewrap."""

import gzip
import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools.reference import DATA, HUMANEVAL, Rows, read_rows, write_rows
from proctor.sandbox.docker import images
from proctor.settings import usable_cores

_HUMAN_EVAL = """
import sys
from human_eval.evaluation import evaluate_functional_correctness
evaluate_functional_correctness(sys.argv[1], [1], int(sys.argv[2]), ignore_incomplete=True)
"""
_EVALPLUS = """
import sys, unittest.mock
# Only generating and downloading need these, and leaving them out makes it start sooner.
unused = ["evalplus.codegen", "datasets", "wget", "tempdir"]
sys.modules.update(dict.fromkeys(unused, unittest.mock.Mock()))
from evalplus.evaluate import evaluate
evaluate(sys.argv[4], sys.argv[1], base_only=sys.argv[3] == "True", parallel=int(sys.argv[2]))
"""


def in_bubblewrap(*also_readable: Path) -> list[object]:
    """The start of a command that can read only the system and this Python."""
    readable = ("/usr", "/lib", "/lib64", "/bin", "/etc/alternatives", "/etc/ld.so.cache")
    command: list[object] = [
        *("bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--clearenv"),
        *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
    ]
    for path in (*readable, sys.base_prefix, sys.prefix, *also_readable):
        command += ["--ro-bind-try", path, path]
    return command


class _Harness:
    def __init__(self, folder: Path, *wheels: str) -> None:
        if not shutil.which("bwrap"):
            sys.exit("The benchmark runs other harnesses inside bubblewrap. Install `bubblewrap`.")
        self._packages, self._work = folder / "packages", folder / "work"
        self._work.mkdir(parents=True)
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, f"--dest={folder}", *wheels], check=True, capture_output=True)
        for wheel in folder.glob("*.whl"):
            shutil.unpack_archive(wheel, self._packages, "zip")

    def _seconds(self, script: str, *arguments: object, **variables: object) -> float:
        command = [*in_bubblewrap(self._packages), "--bind", self._work, self._work]
        for name, value in {"PYTHONPATH": self._packages, "HOME": self._work, **variables}.items():
            command += ["--setenv", name, value]
        # A sample that eats memory must not take the machine with it.
        command += ["/usr/bin/prlimit", f"--as={4 << 30}", sys.executable, "-c", script, *arguments]
        started = time.perf_counter()
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr[-2000:])
        return time.perf_counter() - started


class HumanEval(_Harness):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder / "human-eval", "human-eval==1.0.3", "tqdm")

    def best_workers(self, rows: Rows) -> int:
        """Its own default or one for each core, whichever is quicker on a part of the rows."""
        trial = write_rows(self._work.parent / "trial.jsonl", rows[:: len(rows) // 800 or 1])
        best = min({4, usable_cores()}, key=lambda workers: self.grade(trial, workers)[0])
        print(f"human-eval is quickest with {best} workers.", flush=True)
        return best

    def grade(self, samples: Path, workers: int) -> tuple[float, Rows]:
        """Seconds taken, and the result rows."""
        copy = shutil.copy(samples, self._work)
        return self._seconds(_HUMAN_EVAL, copy, workers), read_rows(Path(f"{copy}_results.jsonl"))


class EvalPlus(_Harness):
    """The first `grade` computes the expected outputs, and later ones reuse them."""

    def __init__(self, folder: Path, dataset: str = "humaneval") -> None:
        needed = ("tqdm", "termcolor", "psutil", "appdirs")
        super().__init__(folder / "evalplus", "evalplus==0.3.1", *needed)
        self._dataset, self._tasks = dataset, self._work / "tasks.jsonl"
        (packed,) = (DATA / "benchmarks" / f"{dataset}-plus").glob("*.jsonl.gz")
        self._tasks.write_bytes(gzip.decompress(packed.read_bytes()))

    def grade(self, rows: Rows, *, base_only: bool = False) -> tuple[float, dict[str, Rows]]:
        """Seconds taken, and each task's results."""
        samples = write_rows(self._work / "samples.jsonl", rows)
        out = self._work / "samples_eval_results.json"
        out.unlink(missing_ok=True)
        tasks = {f"{self._dataset.upper()}_OVERRIDE_PATH": self._tasks}
        arguments = (samples, usable_cores(), base_only, self._dataset)
        seconds = self._seconds(_EVALPLUS, *arguments, **tasks)
        return seconds, json.loads(out.read_text())["eval"]


def docker_run(program: str) -> bool:
    """Whether it exits with 0, in a new container of proctor's own Python image."""
    command = ["docker", "run", "-i", "--rm", "--network=none", "--read-only", "--cap-drop=ALL"]
    command += ["--user=65534", "--memory=1g", "--pids-limit=64", images.name_of("python", None)]
    command += ["timeout", "10", "python3", "-"]
    return not subprocess.run(command, input=program.encode(), capture_output=True).returncode


def docker_run_each(rows: Rows) -> tuple[float, Rows]:
    tasks = {task["task_id"]: task for task in read_rows(HUMANEVAL)}

    def graded(row: dict[str, str]) -> dict[str, object]:
        task = tasks[row["task_id"]]
        program = (
            f"{task['prompt']}{row['completion']}\n{task['test']}\ncheck({task['entry_point']})"
        )
        return {**row, "passed": docker_run(program)}

    started = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        results = list(pool.map(graded, rows))
    return time.perf_counter() - started, results
