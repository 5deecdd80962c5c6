"""A proctor command whose sandboxes run nothing: `python stand_in.py SECONDS_A_SAMPLE worker`.

It is run by its path, so that it can stand in for the sandbox of another checkout too.
"""

import sys
import time
from collections.abc import Sequence
from typing import Any
from unittest import mock

from proctor.model import Runtime
from proctor.sandbox.jobs import Ending, Finding, Job, Outcome
from proctor.sandbox.sandbox import Sandbox
from proctor_cli.main import main

_SECONDS = float(sys.argv.pop(1))
_PROGRAM = "code" if hasattr(Job, "code") else "program"  # The first is its name in 0.2.0.


def run(_: Sandbox, jobs: Sequence[Job], budget: float) -> list[Outcome]:
    if _SECONDS:
        jobs = jobs[: 1 + int(budget / _SECONDS)]
        time.sleep(_SECONDS * len(jobs))
    are_wrong = ("0\n    # as" in getattr(job, _PROGRAM) for job in jobs)
    findings = [Finding.CHECK_FAILED if wrong else Finding.PASSED for wrong in are_wrong]
    return [Outcome(Ending.REPORTED, 0, _SECONDS, finding) for finding in findings]


def start(sandbox: Any, backend: object, spec: object, *_: object) -> None:
    sandbox.spec = spec  # The pool of 0.2.0 reads it.


def do_nothing(*_: object, **__: object) -> None:
    pass


if __name__ == "__main__":
    methods: dict[str, Any] = dict.fromkeys(("boot", "interrupt", "close"), do_nothing)
    methods["__init__"] = start
    runtime = Runtime("python", "native", "a stand-in", None, "none")
    with mock.patch.multiple(Sandbox, create=True, run=run, runtime=runtime, **methods):
        main()
