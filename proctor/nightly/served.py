"""Tonight's samples from an entry's served model."""

import hashlib
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from proctor.errors import Unavailable
from proctor.generation.request import Request
from proctor.model.options import RunOptions
from proctor.nightly.config import ONE_NIGHT, Entry
from proctor.settings import Settings

_TIME_IN_NAME = "%Y-%m-%dT%H%M%SZ"
_NAMES = "????-??-??T??????Z"


def folder_for(entry: Entry, request: Request, out: Path) -> Path:
    """A change of model or settings starts a new folder."""
    identity = json.dumps([entry.series, entry.setup(), request.model])
    readable = re.sub(r"[^A-Za-z0-9.]+", "-", request.model).strip("-.")[-80:]
    return out / "samples" / f"{readable}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def generate_tonights(
    entry: Entry, request: Request, folder: Path, base: Path, notify: Callable[[str], None]
) -> None:
    """The file is named .jsonl only once it is whole. A rerun in the same night goes on in it.

    A later night does not, since the server may hold other weights under the same name by then.
    """
    from proctor.generation.samples import benchmark_to_prompt, write_samples
    from proctor.service.local import Local

    now = datetime.now(UTC)
    begun = max((path.stem for path in folder.glob(f"{_NAMES}.*")), default="")
    is_tonights = begun > (now - ONE_NIGHT).strftime(_TIME_IN_NAME)
    whole = folder / f"{begun if is_tonights else now.strftime(_TIME_IN_NAME)}.jsonl"
    if whole.exists():
        return
    problems = base / entry.problems if entry.problems else None
    options = RunOptions.parse(entry.run_options())
    with Local(Settings.load(), notify) as local:
        benchmark = benchmark_to_prompt(options, problems, local.whole_benchmark)
    unfinished = whole.with_suffix(".unfinished")
    notify(f"{entry.series}: generating {whole}")
    tally = write_samples(benchmark, request, unfinished, lambda _: None, notify)
    if tally.missing:
        raise Unavailable(" ".join(tally.what_is_missing("sample").split()))
    unfinished.rename(whole)
