"""`proctor doctor`: tries each part for real."""

from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

import typer

from proctor.errors import ProctorError, Unavailable
from proctor.model import SandboxChoice
from proctor_cli.clients import load_settings
from proctor_cli.terminal import COULD_NOT_GRADE, printable

if TYPE_CHECKING:
    from proctor.settings import Settings


def doctor() -> None:
    """Show what works on this host, what does not, and the fix."""
    from proctor.environments.backends import candidates_for

    settings = load_settings()
    sandboxes = {
        choice: _check(f"{choice} sandbox", lambda choice=choice: _sandbox(choice, settings))  # type: ignore[misc]
        for choice in (SandboxChoice.NATIVE, SandboxChoice.DOCKER, SandboxChoice.BUBBLEWRAP)
    }
    needed = [_check("store", lambda: _store(settings)), _check("data", lambda: _data(settings))]
    _check("languages", lambda: _languages(settings))
    if settings.redis_url:
        needed.append(_check("Redis", lambda: _redis(settings.redis_url or "")))
    if settings.url:
        needed.append(_check("server", _server))
    usable = [one for one in candidates_for(settings, prefer_docker=False) if sandboxes[one]]
    if not (all(needed) and usable):
        print("\nThis host cannot grade as it is set up.")
        raise typer.Exit(COULD_NOT_GRADE)
    print(
        f"\nThis host can grade, {settings.workers} samples at a time, in the {usable[0]} sandbox."
    )


def _check(part: str, attempt: Callable[[], str]) -> bool:
    try:
        works, words = True, attempt()
    except ProctorError as error:
        works, words = False, str(error)
    print(f"{'ok' if works else 'NO':<4}{part:<20}{printable(words)}", flush=True)
    return works


def _sandbox(choice: SandboxChoice, settings: "Settings") -> str:
    from proctor.environments.backends import backend_named
    from proctor.environments.builtin import PYTHON
    from proctor.sandbox.pool import Pool, Spec

    backend = backend_named(choice, settings)
    backend.check()
    with closing(Pool(settings)) as pool, pool.borrow(Spec(0, backend, PYTHON)) as sandbox:
        abi = sandbox.landlock_abi
        files = f"Landlock {abi}" if abi else "no Landlock, so its own root is the file jail"
        words = f"{sandbox.runtime.description}; seccomp, {files}; passed its self-test"
    orphans = backend.reap()
    return f"{words}; removed {orphans} orphaned containers" if orphans else words


def _languages(settings: "Settings") -> str:
    from proctor.environments.backends import environments_at_hand
    from proctor.languages import LANGUAGES

    ready = environments_at_hand(settings)
    missing = " ".join(language for language in LANGUAGES if language not in ready)
    return ", ".join(ready) + (
        f"; `proctor images build {missing}` adds the rest" if missing else ""
    )


def _store(settings: "Settings") -> str:
    from proctor.service.admin import Admin

    notes: list[str] = []
    with closing(Admin.open(settings, notes.append)) as admin:
        free = admin.free_bytes()
        if free is not None and free < 100 << 20:
            raise Unavailable(f"The disk of {admin.store_name} has only {free >> 20} MiB free.")
        return " ".join([f"{admin.store_name}; live workers: {len(admin.live_workers())}", *notes])


def _data(settings: "Settings") -> str:
    from proctor.benchmarks.catalogue import CATALOGUE
    from proctor.benchmarks.fetch import fetch, locate

    file = CATALOGUE["humaneval"].files[""]
    found = fetch(file, settings, print) if settings.offline else locate(file, settings)
    return f"HumanEval is at {found}" if found else "HumanEval will be downloaded on first use"


def _redis(url: str) -> str:
    from proctor_worker.broker import RedisPublisher, make_app

    RedisPublisher(make_app(url)).check()
    return "it answers"


def _server() -> str:
    from proctor.client import Client

    with Client(patience=0) as client:
        next(client.runs(), None)
    return "it answers, and lets us in"
