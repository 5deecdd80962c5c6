"""The images of repository tasks: their names, and which of them a server may run."""

import re
from collections.abc import Iterable

from proctor.errors import Refused
from proctor.wording import first_few

# The one queue that all repository tasks share, whatever their images.
REPOSITORIES = "repositories"

_WORD = r"[a-z0-9]++(?:(?:\.|__?|-++)[a-z0-9]++)*+"
_NAME = re.compile(
    rf"(?:[A-Za-z0-9][A-Za-z0-9.-]*+(?::\d++)?/)?{_WORD}(?:/{_WORD})*+"
    r"(?::\w[\w.-]{0,127})?(?:@sha256:[0-9a-f]{64})?",
    re.ASCII,
)


def is_image_name(name: str) -> bool:
    return len(name) <= 400 and bool(_NAME.fullmatch(name))


def refuse_unless_allowed(names: Iterable[str], allowed: str) -> None:
    if refused := sorted(name for name in set(names) if not is_allowed(name, allowed)):
        raise Refused(
            f"This server may not run the image {first_few(refused)}. An admin can add a prefix "
            "of its name to PROCTOR_ALLOWED_IMAGES, on the server and its workers."
        )


def is_allowed(name: str, allowed: str) -> bool:
    """`allowed` has prefixes with commas between. `lab/a` allows `lab/a:1`, and not `lab/ab`."""
    name = name.removeprefix("docker.io/")
    for prefix in (one.strip().removeprefix("docker.io/") for one in allowed.split(",")):
        ends_a_word = not prefix[-1:].isalnum() or name[len(prefix) :][:1] in ("", "/", ":", "@")
        if prefix and name.startswith(prefix) and ends_a_word:
            return True
    return False
