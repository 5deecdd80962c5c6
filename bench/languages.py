"""MBXP's real samples in each language: pass@1, and time beside a plain compile-and-run."""

import argparse
import json
import os
import subprocess
import time
from contextlib import closing
from itertools import islice

import proctor
from devtools.reference import DATA, Rows, read_rows
from proctor.benchmarks import catalogue
from proctor.benchmarks.selection import Selection, load_whole
from proctor.environments.backends import open_pool
from proctor.grading.grader import Grader
from proctor.languages import COMMAND_LANGUAGES
from proctor.model import GradingConfig, Judge, Limits, Program, Status, Work
from proctor.sandbox.docker import images
from proctor.settings import Settings

# From mxeval's README.
PUBLISHED = {
    "python": 82.24,
    "javascript": 78.67,
    "php": 72.77,
    "perl": 38.41,
    "ruby": 58.90,
    "go": 39.19,
    "typescript": 87.29,
    "java": 85.30,
    "csharp": 63.63,
    "swift": 29.40,
    "scala": 42.96,
    "kotlin": 63.77,
}
_SLOW, _SUBSET = ("kotlin", "scala", "swift"), 200
_TOOLS = "/opt/proctor"
# What one would type. Where the image has no wrapper script, it is the compiler's own command.
_PLAIN = {
    "java": "javac Main.java && java Main",
    "javascript": "node main.js",
    "typescript": "tsc --target es5 --lib es2016 main.ts >/dev/null; node main.js",
    "go": "go run main.go",
    "ruby": "ruby main.rb",
    "php": "php main.php",
    "perl": "perl main.pl",
    "csharp": f"{COMMAND_LANGUAGES['csharp'].compile} && sh {_TOOLS}/run.sh 1024",
    "kotlin": f"bash {_TOOLS}/lib/../bin/kotlinc -nowarn main.kt -d ."
    f" && java -cp .:{_TOOLS}/lib/kotlin-stdlib.jar MainKt",
    "scala": "scalac main.scala && scala Main",
    "swift": f"swiftc -module-cache-path {_TOOLS}/modules main.swift -o main && ./main",
}
_TIME_IN_CONTAINER = """
import json, subprocess, sys, time
file, command, programs = json.load(sys.stdin)
for program in [programs[0], *programs]:
    started = time.perf_counter()
    open(file, "w").write(program)
    subprocess.run(command, shell=True, check=True, capture_output=True)
    print(time.perf_counter() - started)
"""


def samples_of(language: str) -> Rows:
    prefix = catalogue.CATALOGUE["mbxp"].files[language].path.split("/")[1].partition("_")[0]
    return read_rows(DATA / "samples" / "mbxp" / f"{prefix}_samples.jsonl")


def score(language: str) -> None:
    rows = samples_of(language)
    if language in _SLOW:
        # By task number, since the files themselves list the passing samples first.
        rows.sort(key=lambda row: int(row["task_id"].partition("/")[2]))
        rows = [rows[n * len(rows) // _SUBSET] for n in range(_SUBSET)]
    report = proctor.evaluate(rows, benchmark=f"mbxp:{language}", extract="none")
    metric = report.metrics["pass@1"]
    low, high = metric.ci95 or (0, 0)
    print(
        f"{language:<11}{100 * (metric.value or 0):6.2f} ({100 * low:.1f} to {100 * high:.1f}) of "
        f"{len(rows)}; published {PUBLISHED[language]:.2f}; run {report.id} {report.statuses}",
        flush=True,
    )


def speed(language: str, settings: Settings) -> None:
    selection = Selection(catalogue.CATALOGUE["mbxp"], (language,))
    benchmark = load_whole(selection, settings, print)
    tasks = {task.task_id: task for task in benchmark.tasks}
    count = (
        2 if language in ("kotlin", "scala") else 8 if COMMAND_LANGUAGES[language].compile else 20
    )
    work = [Work(tasks[row["task_id"]], Program(row["completion"])) for row in samples_of(language)]
    beside_plain(work, count, _PLAIN[language], benchmark.limits or Limits(), settings)


def beside_plain(
    work: list[Work], count: int, plain_command: str, limits: Limits, settings: Settings
) -> None:
    """Times the first `count` samples that pass: graded, and then in a bare container."""
    language = work[0].task.language
    config = GradingConfig(1, Judge.STANDARD, limits, cache=False)
    with closing(
        open_pool(settings, [language], print, limits=config.limits, prefer_docker=True)
    ) as pool:
        grader = Grader(pool, config, language)
        passing = list(
            islice(
                (one for one in work if grader.grade([one], 0)[0].status is Status.PASSED), count
            )
        )
        started = time.perf_counter()
        grader.grade(passing, 600)
        ours = (time.perf_counter() - started) / count

    programs = [program.source(task) + task.tests.source for task, program in passing]
    variables = COMMAND_LANGUAGES[language].environment | {"HOME": "/tmp"}
    plain = subprocess.check_output(
        [
            *("docker", "run", "-i", "--rm", "--network=none", "--read-only", "--cap-drop=ALL"),
            *("--user=65534", "--cpus=1", "--memory=2g", "--tmpfs=/tmp:exec", "--workdir=/tmp"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            *(images.name_of(language, None), "python3", "-c", _TIME_IN_CONTAINER),
        ],
        input=json.dumps([COMMAND_LANGUAGES[language].file, plain_command, programs]).encode(),
    )
    theirs = sum(map(float, plain.split()[1:])) / count
    print(f"{language:<11}{ours * 1000:6.0f} ms a sample, {ours / theirs:.2f} of plain", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["score", "speed"])
    parser.add_argument("languages", nargs="*")
    asked = parser.parse_args()
    os.environ["PROCTOR_DATA"] = str(DATA / "benchmarks")
    for language in asked.languages or (PUBLISHED if asked.what == "score" else _PLAIN):
        score(language) if asked.what == "score" else speed(language, Settings.load())


if __name__ == "__main__":
    main()
