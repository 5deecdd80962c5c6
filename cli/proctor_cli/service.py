"""`proctor serve` and `proctor worker`: processes that run for months, and keep a log."""

import ctypes
import gc
import json
import logging
import socket
import sys
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from proctor.errors import InputError, Unavailable
from proctor_cli import flags
from proctor_cli.clients import load_settings

if TYPE_CHECKING:
    from proctor.service.children import Tell
    from proctor.settings import Settings

_CONTEXT = ("run", "team", "chunk", "chunks", "samples")
# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def serve(
    host: Annotated[
        str, Option(help="Any address but loopback needs a key to exist.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
    processes: Annotated[
        int | None, Option(min=1, metavar="N", help="On the one port. It needs Redis. Default: 1.")
    ] = None,
) -> None:
    """Run the HTTP API. It grades by itself unless PROCTOR_REDIS_URL is set."""
    from proctor.service.admin import Admin
    from proctor.service.children import Children
    from proctor_api import server

    log = _start_logging()
    settings = load_settings(sandbox=sandbox, workers=workers, processes=processes)
    count = settings.processes or 1
    if count > 1 and not settings.redis_url:
        raise InputError(
            "Several processes share their work through Redis. Set PROCTOR_REDIS_URL and "
            "start `proctor worker`, or leave out --processes and PROCTOR_PROCESSES."
        )
    if count > 1 and sys.platform == "win32":
        raise InputError("On Windows, several processes cannot share a port. Run several servers.")
    with closing(Admin.open(settings, log.info)) as admin:
        listener = server.listen(admin, host, port)
    address = f"[{host}]" if ":" in host else host
    where = f"http://{address}:{listener.getsockname()[1]}" + f" in {count} processes" * (count > 1)

    def announce(doing: str) -> None:
        log.info("Serving on %s, and %s.", where, doing)

    descriptor = listener.detach()
    jobs = [partial(_serve, settings, descriptor, n == 0) for n in range(count)]
    Children(log.warning, [descriptor]).serve(jobs, announce)


def _serve(settings: "Settings", listener: int, is_first: bool, tell: "Tell") -> None:
    from proctor.service.admin import Admin
    from proctor.service.children import Ready
    from proctor.service.process import Service
    from proctor_api import server

    log = _start_logging()
    publisher = queues = None
    if settings.redis_url:
        from proctor_worker.broker import RedisPublisher, make_app
        from proctor_worker.call_queues import RedisCallQueues

        publisher = RedisPublisher(make_app(settings.redis_url))
        queues = RedisCallQueues(settings.redis_url)
    db = Admin.open(settings).db
    service = Service(db, settings, log.info, publisher, queues=queues, tends_store=is_first)
    service.take_requests()
    with service, socket.socket(fileno=listener) as listening:
        listening.set_inheritable(False)
        doing = "sending the work to Redis"
        if worker := service.worker:
            doing = f"grading in {worker.info.slots} {worker.info.sandbox} sandboxes"
        tell(Ready(doing))
        _keep_memory_flat()
        server.serve(service, listening)


def worker(
    environments: Annotated[
        list[str] | None,
        Option(
            "--languages", "--environments", metavar="A,B", help="Default: all that this host has."
        ),
    ] = None,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
    processes: flags.Processes = None,
    check: Annotated[
        bool, Option("--check", help="Only ask whether a worker of this host is able to grade.")
    ] = False,
) -> None:
    """Grade the work that a server queues at PROCTOR_REDIS_URL."""
    if check:
        _check_own_worker()
        return
    from proctor.environments import added
    from proctor.languages import LANGUAGES, language_named
    from proctor.model.images import REPOSITORIES
    from proctor.service.admin import Admin
    from proctor.service.children import Children, shares_of

    log = _start_logging()
    settings = load_settings(sandbox=sandbox, workers=workers, processes=processes)
    if not settings.redis_url:
        raise InputError(
            "A worker needs PROCTOR_REDIS_URL, such as redis://127.0.0.1:6379/0. "
            "Without Redis, `proctor serve` grades by itself."
        )
    shares = shares_of(settings)
    Admin.open(settings, log.info).close()  # This migrates the store, if need be.
    given = [name for names in environments or [] for name in names.replace(",", " ").split()]
    known = [*added.names(settings), REPOSITORIES]
    if unknown := [name for name in given if not (language_named(name) or name in known)]:
        choices = ", ".join([*LANGUAGES, *known])
        raise InputError(f"There is no language or environment {unknown[0]}. Use {choices}.")
    names = list(dict.fromkeys(language_named(name) or name for name in given))

    def announce(sandboxes: str) -> None:
        where = f" in {len(shares)} processes" * (len(shares) > 1)
        log.info("The worker is ready, with %d %s%s.", settings.workers, sandboxes, where)

    jobs = [partial(_work, share, names, n == 0) for n, share in enumerate(shares)]
    Children(log.warning).serve(jobs, announce)


def _work(settings: "Settings", names: list[str], is_first: bool, tell: "Tell") -> None:
    from proctor.service.admin import Admin
    from proctor.service.children import Ready
    from proctor.service.process import Service
    from proctor_worker.broker import RedisPublisher, consume, make_app
    from proctor_worker.call_queues import RedisCallQueues

    log = _start_logging()
    assert settings.redis_url
    app, queues = make_app(settings.redis_url), RedisCallQueues(settings.redis_url)
    db = (Admin.open(settings) if is_first else Admin.open_beside_others(settings)).db
    with Service(
        db, settings, log.info, RedisPublisher(app), names, queues, tends_store=is_first
    ) as service:
        assert service.worker
        info = service.worker.info
        log.info("Process %s has joined.", info.name)
        tell(Ready(f"{info.sandbox} sandboxes for {', '.join(info.environments)}"))
        _keep_memory_flat()
        consume(app, service)


def _check_own_worker() -> None:
    from proctor.scheduling.worker import host_name
    from proctor.service.admin import Admin

    alive = Admin.open(load_settings()).live_workers()
    if not any(one.slots and one.name.rsplit("-", 2)[0] == host_name() for one in alive):
        raise Unavailable("No worker of this host is alive and able to grade.")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        context = {name: getattr(record, name) for name in _CONTEXT if hasattr(record, name)}
        if record.exc_info:
            context["traceback"] = self.formatException(record.exc_info)
        if self._as_json:
            head = {"time": time, "level": record.levelname.lower(), "message": record.getMessage()}
            return json.dumps(head | context)
        details = "".join(f" {name}={value}" for name, value in context.items())
        return f"{time[11:19]} {record.getMessage()}{details}"


def _start_logging() -> logging.Logger:
    """A JSON object a line, or words on a terminal. No keys, and no samples."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=not sys.stderr.isatty()))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    log = logging.getLogger("proctor")
    for logger in (log, logging.getLogger("proctor_api")):
        logger.setLevel(logging.INFO)
    return log


def _keep_memory_flat() -> None:
    """Keeps the memory of a process that runs for months in step with what it is doing now."""
    gc.freeze()  # What start-up made stays, and need not be looked through again.
    # Python's own threshold. An exception and its frames are a cycle, and can hold a whole request.
    gc.set_threshold(700)
    # Left alone, glibc soon keeps large blocks in each thread's heap, and doubles the process.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 512 << 10)
        mallopt(_M_TRIM_THRESHOLD, 2 << 20)
