"""A trial, the job of a repository task: what it is to do, and the ways in which it can end."""

from collections.abc import Mapping
from typing import NamedTuple

from proctor.model import Status

# Outside the repository, where no `git clean` or test runner comes across them.
FOLDER = "/.proctor"
PATCH, SCRIPT = f"{FOLDER}/patch.diff", f"{FOLDER}/tests.sh"
NOT_APPLIED, APPLIED_LOOSELY = 90, 91


class BadImage(Exception):
    """The task's fault: trying again will not help. Its text says why."""


class PastALimit(Exception):
    """The sample's doing. The container can run nothing more."""

    def __init__(self, status: Status, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.status, self.cause = status, cause


class InDoubt(Exception):
    """The machine may have caused this, or the sample. A try in a new container will tell."""


class Trial(NamedTuple):
    image: str
    user: str  # Empty for the image's own.
    workdir: str
    patch: str
    applying: str  # Shell code that applies PATCH, and exits with 0 or one of the two statuses.
    files: Mapping[str, str]  # To put in after the patch, by path in the repository.
    script: str
    command: str  # It runs SCRIPT.
    report: str = ""  # The path of a file that it writes.


class Tried(NamedTuple):
    log: str
    seconds: float = 0
    is_applied: bool = True
    is_applied_exactly: bool = False
    status: int = 0  # The command's.
    report: bytes | None = None
    stopped: PastALimit | None = None
    ran_out_of_memory: bool = False  # Some process did. The tests may have passed all the same.
    broken: str = ""  # Why no patch can be tried.
