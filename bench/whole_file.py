"""The whole CodeGen file beside human-eval, and how soon its endless loops are proved.

It downloads the samples, and takes its verdicts from human-eval, which runs inside bubblewrap.
"""

import argparse
import re
import statistics
import sys
import time
from pathlib import Path

from bench.peers import HumanEval
from bench.timing import TODAY, checkout_of, print_row, time_eval
from devtools.reference import CODEGEN, DATA, Rows, read_rows, write_rows
from devtools.stack import Stack
from proctor import Client, ProctorError
from proctor.benchmarks.catalogue import CATALOGUE
from proctor.benchmarks.fetch import DataFile, fetch
from proctor.settings import Settings

_CODET = (
    "https://raw.githubusercontent.com/microsoft/CodeT/"
    "35f54d60b152cc31d134b788e702878ad613d9f7/CodeT/data"
)
SAMPLES = DataFile(
    "codet/codegen-16b.jsonl",
    f"{_CODET}/generated_data/"
    "HumanEval_codegen16B_temp0.8_topp0.95_num100_max300_code_solution.jsonl",
    "239b84349993c19a98bc4bf96a9a9ac47908125b3242db72788471e6c58728d5",
)
PROMPTS = DataFile(
    "codet/prompts.jsonl",
    f"{_CODET}/dataset/HumanEval_for_code_generation.jsonl",
    "882c3d56432b2b5b9e568398d7ebdf54f2c84fdb05fef3b833a3d935ad71861c",
)
_STOP_WORD = re.compile(r"\n(?:class|def|#|if|print)")
_SOON = 0.1


def codegen_samples() -> Rows:
    """CodeT's file has a row for each prompt, with no id, and its samples run on past their end."""
    if (at_hand := DATA / "samples" / CODEGEN).is_file():
        return read_rows(at_hand)
    ids = {row["prompt"]: row["task_id"] for row in read_rows(_fetched(PROMPTS))}
    rows = [
        {"task_id": ids[row["prompt"]], "completion": _STOP_WORD.split(text)[0]}
        for row in read_rows(_fetched(SAMPLES))
        for text in row["samples"]
    ]
    return sorted(rows, key=lambda row: int(row["task_id"].partition("/")[2]))


def folder_with_humaneval() -> Path:
    """Fetched beforehand, so that no download is timed."""
    if (DATA / "benchmarks").is_dir():
        return DATA / "benchmarks"
    return _fetched(CATALOGUE["humaneval"].files[""]).parents[1]


def _fetched(file: DataFile) -> Path:
    return fetch(file, Settings.load(), print)


def beside_human_eval(rows: Rows, data: Path) -> None:
    with Stack(data=data) as stack:
        samples = write_rows(stack.folder / "samples.jsonl", rows)
        human_eval = HumanEval(stack.folder)
        theirs, results = human_eval.grade(samples, human_eval.best_workers(rows))
        print(f"{'human-eval 1.0.3':<44}{theirs:8.1f} s", flush=True)
        rows = [
            row | {"reference": _letter_of(result)}
            for row, result in zip(rows, results, strict=True)
        ]
        write_rows(samples, rows)
        print_row("proctor eval", time_eval(stack, samples, "--no-cache"), theirs)
        strictly = time_eval(stack, samples, "--no-cache", "--judge", "strict")
        print_row("proctor eval --judge strict", strictly, theirs)
        proofs(stack, [row for row in rows if row["reference"] == "T"])


def _letter_of(result: dict[str, object]) -> str:
    return "P" if result["passed"] else "T" if result["result"] == "timed out" else "F"


def proofs(stack: Stack, timeouts: Rows) -> None:
    """By the wall clock of a call, since a row's `seconds` leaves out the prover's own time."""
    stack.serve()
    with Client(stack.url) as client:
        for judge in ("standard", "strict"):
            warming = {"task_id": "HumanEval/0", "completion": "    pass\n"}
            client.grade([warming], benchmark="humaneval", judge=judge)
            seconds = []
            for row in timeouts:
                started = time.perf_counter()
                (result,) = client.grade([row], benchmark="humaneval", judge=judge)
                if result["status"] == "timeout" and result["failure"]["cause"] == "endless loop":
                    seconds.append(time.perf_counter() - started)
            print(
                f"{judge} judge: {len(seconds)} of {len(timeouts)} timeouts are proved, "
                f"{sum(one <= _SOON for one in seconds)} within {_SOON} s; "
                f"the median takes {statistics.median(seconds):.3f} s"
            )


def beside_commit(rows: Rows, data: Path, commit: str, rounds: int) -> None:
    """They take turns, so that a change in the machine's speed falls on both."""
    with (
        checkout_of(commit) as checkout,
        Stack(checkout, data=data) as earlier,
        Stack(TODAY, data=data) as today,
    ):
        samples = write_rows(today.folder / "samples.jsonl", rows)
        for stack in (earlier, today):  # This makes the store, and compiles the source.
            time_eval(stack, write_rows(stack.folder / "one.jsonl", rows[:1]))
        ratios = []
        for _ in range(rounds):
            old_seconds, old_rows = time_eval(earlier, samples, "--no-cache")
            new_seconds, new_rows = time_eval(today, samples, "--no-cache")
            pairs = zip(old_rows, new_rows, strict=True)
            differing = sum(old["passed"] != new["passed"] for old, new in pairs)
            print(
                f"{commit} {old_seconds:.1f} s, this tree {new_seconds:.1f} s; "
                f"{differing} of {len(rows)} verdicts differ",
                flush=True,
            )
            ratios.append(new_seconds / old_seconds)
    print(
        f"This tree takes {statistics.median(ratios):.2f} times the time of {commit} "
        f"(median of {len(ratios)}; {min(ratios):.2f} to {max(ratios):.2f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="COMMIT", help="time that, in place of human-eval")
    parser.add_argument("--rounds", type=int, help="how many turns --beside takes (3)")
    asked = parser.parse_args()
    if asked.rounds is not None and (asked.rounds < 1 or not asked.beside):
        parser.error("--rounds needs --beside, and must be at least 1.")
    try:
        rows, data = codegen_samples(), folder_with_humaneval()
    except ProctorError as error:
        sys.exit(str(error))
    if asked.beside:
        beside_commit(rows, data, asked.beside, asked.rounds or 3)
    else:
        beside_human_eval(rows, data)


if __name__ == "__main__":
    main()
