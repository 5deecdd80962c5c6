"""Real processes on loopback: Redis, PostgreSQL, `proctor serve` and `proctor worker`."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

PROCTOR = (sys.executable, "-m", "proctor_cli")
T = TypeVar("T")


def free_port() -> int:
    """Left in TIME_WAIT, so that a server can bind it but the kernel hands it to nobody else."""
    with (
        socket.create_server(("127.0.0.1", 0)) as probe,
        socket.create_connection(probe.getsockname()),
    ):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], T | None], seconds: float = 60, what: str = "") -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what or condition}")
        time.sleep(0.02)
    return result


def clean_environment(**settings: object) -> dict[str, str]:
    """This process's environment, with no PROCTOR_* variable but the given ones."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PROCTOR_")}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed proctor is not compiled at each start.
    return kept | {f"PROCTOR_{k.upper()}": str(v) for k, v in settings.items() if v is not None}


class Process:
    """A child that is ready once its log matches `ready`. It can be killed and started again."""

    def __init__(self, command: Sequence[object], log: Path, ready: str, **popen: Any) -> None:
        self._command, self._ready, self._popen = [str(word) for word in command], ready, popen
        self.log = log
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            offset = log.tell()
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._popen
            )

        def is_ready() -> bool:
            ended = self.process.poll() is not None
            output = self.log.read_bytes()[offset:].decode(errors="replace")
            if ended:
                raise RuntimeError(f"{self._command} ended:\n{output}")
            return bool(re.search(self._ready, output))

        try:
            wait_until(is_ready, 600, f"{self._command} to start")
        except BaseException:
            self.stop()
            raise

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGINT)
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.kill()


def postgres_programs() -> Path | None:
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


class Stack:
    """Stops all that it started, and removes its folder, on leaving the `with`.

    It runs the installed proctor, or else the one whose source is in `checkout`.
    """

    def __init__(self, checkout: Path | None = None, /, **settings: object) -> None:
        self._checkout = checkout
        self.folder = Path(tempfile.mkdtemp(prefix="proctor-stack-"))
        self.settings: dict[str, object] = {"home": self.folder / "home", **settings}
        self._processes: list[Process] = []

    def __enter__(self) -> "Stack":
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes):
            process.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def environment(self) -> dict[str, str]:
        environment = clean_environment(**self.settings)
        if self._checkout:
            roots = (str(self._checkout / part) for part in ("", "cli", "api", "worker"))
            # The current folder would otherwise come first, and may be another checkout.
            environment |= {"PYTHONPATH": ":".join(roots), "PYTHONSAFEPATH": "1"}
        return environment

    @property
    def url(self) -> str:
        return str(self.settings["url"])

    def _start(self, command: Sequence[object], ready: str, **popen: Any) -> Process:
        log = self.folder / f"{len(self._processes)}.log"
        self._processes.append(Process(command, log, ready, **popen))
        return self._processes[-1]

    def redis(self) -> Process:
        port = free_port()
        self.settings["redis_url"] = f"redis://127.0.0.1:{port}/0"
        command = ("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
        return self._start(command, "Ready to accept", cwd=self.folder)

    def postgres(self) -> Process:
        programs, data, port = postgres_programs(), self.folder / "postgres", free_port()
        assert programs, "PostgreSQL is not installed"
        data.mkdir()
        user: dict[str, Any] = {"cwd": data}
        if os.geteuid() == 0:  # It refuses to run as root.
            user["user"] = "nobody"
            self.folder.chmod(0o711)
            shutil.chown(data, "nobody")
        initdb: list[Any] = [
            programs / "initdb",
            "-D",
            data,
            "-U",
            "proctor",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(initdb, check=True, capture_output=True, **user)
        self.settings["database_url"] = f"postgresql://proctor@127.0.0.1:{port}/postgres"
        command = (programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "")
        return self._start(command, "ready to accept connections", **user)

    def serve(self, *flags: object, before: Sequence[object] = ()) -> Process:
        """`before` is a command that ends by running the rest of its words."""
        port = free_port()
        self.settings["url"] = f"http://127.0.0.1:{port}"
        command = (*before, *PROCTOR, "serve", "--port", port, *flags)
        return self._start(command, "Serving on", env=self.environment)

    def worker(self, *flags: object, before: Sequence[object] = (), **settings: object) -> Process:
        """`settings` are for this one alone."""
        own = {f"PROCTOR_{name.upper()}": str(value) for name, value in settings.items()}
        command = (*before, *PROCTOR, "worker", *flags)
        # Tests count workers and look at their processes, on hosts of any size.
        environment = {"PROCTOR_PROCESSES": "1"} | self.environment | own
        return self._start(command, "is ready", env=environment)

    def proctor(self, *words: object, **run: Any) -> "subprocess.CompletedProcess[str]":
        command = [*PROCTOR, *map(str, words)]
        run = {"capture_output": True, "env": self.environment, **run}
        return subprocess.run(command, text=True, **run)
