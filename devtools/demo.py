"""`make demo`: starts the service, grades the example file through it, and stops it."""

import os
import sys
from pathlib import Path

from devtools.stack import Stack

_SAMPLES = Path(__file__).parents[1] / "examples" / "samples.jsonl"
_PASSED_ON = ("data", "offline", "sandbox", "image_prefix")


def main() -> int:
    print("Grading examples/samples.jsonl through the HTTP service.")
    print("Its 12 samples were written for this demo: right answers, wrong ones and a timeout.\n")
    with Stack(**{name: os.environ.get(f"PROCTOR_{name.upper()}") for name in _PASSED_ON}) as stack:
        try:
            stack.serve()
        except RuntimeError as error:
            sys.exit(str(error).partition("\n")[2])
        sys.stdout.flush()
        flags = ("--k", "1,3", "--name", "demo")
        return stack.proctor("submit", _SAMPLES, *flags, capture_output=False).returncode


if __name__ == "__main__":
    sys.exit(main())
