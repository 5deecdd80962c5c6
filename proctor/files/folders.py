"""Finds the samples in a folder of EvalPlus, MultiPL-E or lm-eval, and APPS's tasks."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from proctor.errors import InputError, TooLarge
from proctor.files.names import is_multipl_e_name

# lm-eval names a folder after the model's path, so ./model gives the hidden folder .__model.
_LM_EVAL_LOGS = ("samples_*.jsonl", "*/samples_*.jsonl", "*/*/samples_*.jsonl")
_MOST_LISTED = 5
_MULTIPL_E_FILE = re.compile(r"(?P<task>.+?)(?P<results>(?:\.json)?\.results)?\.json(?:\.gz)?")


def naturally(path: Path | str) -> list[int | str]:
    """A key by which part-2 comes before part-10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def evalplus_programs(folder: Path) -> list[Path]:
    """EvalPlus's layout: a folder for each task, and in it a whole program in each file."""
    files = [path.relative_to(folder) for path in folder.glob("*/*.py")]
    shown = [path for path in files if not any(part.startswith(".") for part in path.parts)]
    return sorted(shown, key=naturally)


def apps_problems(folder: Path) -> list[Path]:
    """APPS's layout: a folder for each problem, named by its number."""
    found = (path.parent for path in folder.glob("*/question.txt"))
    return sorted(problem for problem in found if problem.name.isdecimal())


def apps_row(problem: Path) -> dict[str, object]:
    """As in APPS's JSON Lines."""
    files = ("question.txt", "input_output.json", "solutions.json", "starter_code.py")
    row: dict[str, object] = {"problem_id": int(problem.name), "input_output": ""}
    for path in filter(Path.is_file, (problem / name for name in files)):
        row[path.stem] = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    return row


def rows_of(folder: Path, programs: list[Path], most_bytes: int) -> Iterator[dict[str, str]]:
    for path in programs:
        if (folder / path).stat().st_size > most_bytes:
            raise TooLarge(f"{folder / path} is larger than 4 MiB, the limit for one sample.")
        data = (folder / path).read_bytes()
        yield {
            "task_id": path.parent.name,
            "file": path.as_posix(),
            "solution": data.decode(json.detect_encoding(data), "replace"),
        }


def multipl_e_files(folder: Path) -> list[Path]:
    """One for each task: its completions, or else its results, which hold them too."""
    by_task: dict[str, Path] = {}
    for path in sorted(folder.glob("*.json*"), key=lambda path: (".results." in path.name, path)):
        found = _MULTIPL_E_FILE.fullmatch(path.name)
        if found and is_multipl_e_name(found["task"]):
            by_task.setdefault(found["task"], path)
    return [by_task[task] for task in sorted(by_task)]


def object_in(path: Path, most_bytes: int) -> Any:
    try:
        with path.open("rb") as file:
            is_zipped = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if is_zipped else file).read(most_bytes + 1)
        if len(data) > most_bytes:
            raise TooLarge(f"{path} is larger than 4 MiB, the limit for one row.")
        return json.loads(data)
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short ({error}).") from None


def refuse_results_beside_completions(names: Sequence[str]) -> None:
    """As `*.json.gz` gives them, in a folder that MultiPL-E has graded."""
    files = [found for name in names if (found := _MULTIPL_E_FILE.fullmatch(name))]
    with_completions = {found["task"] for found in files if not found["results"]}
    for found in files:
        is_multipl_es = is_multipl_e_name(Path(found["task"]).name)
        if is_multipl_es and found["results"] and found["task"] in with_completions:
            raise InputError(
                f"{found[0]} repeats the samples of the file beside it, which would count each "
                "twice. Give their folder instead."
            )


def refuse_raw_beside_sanitized(names: Sequence[str]) -> None:
    """As `*.jsonl` gives them, in a folder that EvalPlus has generated samples into."""
    given = set(names)
    for name in names:
        sanitized = name.removesuffix(".raw.jsonl") + ".jsonl"
        if name.endswith(".raw.jsonl") and sanitized in given:
            raise InputError(
                f"EvalPlus writes the same samples to {sanitized} and to {name}, so each would "
                "count twice. Give one of the two files."
            )


def lm_eval_log(folder: Path) -> Path:
    """Several logs are of other tasks, models or days, and so are never read as one run."""
    logs = sorted(path for pattern in _LM_EVAL_LOGS for path in folder.glob(pattern))
    if not logs:
        raise InputError(
            f"{folder} is a folder with no samples like HumanEval_0/0.py in it, none of "
            "MultiPL-E's files, and none of the logs that lm-eval writes with --log_samples. "
            "To grade other files in it, name them."
        )
    if len(logs) > 1:
        names = ", ".join(map(str, logs[:_MOST_LISTED]))
        more = ", and more" if len(logs) > _MOST_LISTED else ""
        raise InputError(f"{folder} holds {len(logs)} logs of lm-eval: {names}{more}. Name one.")
    return logs[0]
