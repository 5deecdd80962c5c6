"""Real chat replies to MultiPL-E: their statuses, and time beside a plain compile-and-run."""

import argparse
from pathlib import Path

import proctor
from bench.languages import beside_plain
from devtools.reference import DATA, read_rows
from proctor.benchmarks.task_files import read_tasks
from proctor.extraction.extract import extract
from proctor.files.source import Source
from proctor.model import Extraction, Limits, Sample, Work
from proctor.settings import Settings

_REPLY = "gpt_solution"
_TIMED_SAMPLES = 20
# As MultiPL-E's runners do it.
_PLAIN = {
    "cpp": "g++ -std=c++17 main.cpp -o main && ./main",
    "rs": "rustc main.rs -o main && ./main",
    "sh": "bash main.sh",
}


def _file_of(language: str, source: str = "humaneval") -> Path:
    """It holds each task, and a reply to it."""
    return DATA / "tasks" / "multipl-e" / f"{source}-{language}.jsonl"


def score(language: str, source: str, every: int) -> None:
    rows = read_rows(_file_of(language, source))[::every]
    report = proctor.evaluate(rows, problems=rows, field=_REPLY)
    print(f"{language:<6}run {report.id} {report.statuses}", flush=True)


def speed(language: str) -> None:
    path = _file_of(language)
    with path.open("rb") as file:
        tasks = read_tasks(Source(str(path), file)).tasks
    work = [
        Work(task, extract(Sample(0, row[_REPLY], {}), task, Extraction.CHAT)[0])
        for task, row in zip(tasks, read_rows(path), strict=True)
    ]
    beside_plain(work, _TIMED_SAMPLES, _PLAIN[language], Limits(seconds=15), Settings.load())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["score", "speed"])
    parser.add_argument("languages", nargs="*")
    parser.add_argument("--source", choices=["humaneval", "mbpp"], default="humaneval")
    parser.add_argument("--every", type=int, default=1, help="Score only every Nth task.")
    asked = parser.parse_args()
    files = _file_of("*", asked.source)
    present = sorted(path.stem.partition("-")[2] for path in files.parent.glob(files.name))
    if asked.what == "score" and not present:
        parser.error(f"there are no files {files}")
    for language in asked.languages or (present if asked.what == "score" else _PLAIN):
        score(language, asked.source, asked.every) if asked.what == "score" else speed(language)


if __name__ == "__main__":
    main()
