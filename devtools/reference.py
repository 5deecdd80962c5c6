"""Real model output and the reference tools' verdicts on it, which are kept outside the project."""

import gzip
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("REFERENCE_DATA") or Path(__file__).parents[2] / "shared" / "data")
HUMANEVAL = DATA / "benchmarks" / "humaneval" / "HumanEval.jsonl.gz"
CODEGEN = "codegen-16b-n100.jsonl.gz"

Rows = list[dict[str, Any]]


def read_rows(path: Path) -> Rows:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [json.loads(line) for line in file if line.strip()]


def write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def with_verdicts(name: str) -> Rows:
    """Each sample, with human-eval's verdict in `reference`: P passed, F failed, T timed out."""
    verdicts = json.loads((DATA / "expected" / "human-eval-verdicts.json").read_text())[name]
    rows = read_rows(DATA / "samples" / name)
    return [row | {"reference": verdict} for row, verdict in zip(rows, verdicts, strict=True)]


def disagreements(results: Iterable[dict[str, Any]]) -> Rows:
    return [row for row in results if row["passed"] is not (row["reference"] == "P")]
