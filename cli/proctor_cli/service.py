"""`proctor serve` and `proctor worker`: processes that run for months, and keep a log."""

import ctypes
import gc
import json
import logging
import sys
from datetime import UTC, datetime
from typing import Annotated

from typer import Option

from proctor.errors import InputError, Unavailable
from proctor_cli import flags
from proctor_cli.clients import load_settings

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
) -> None:
    """Run the HTTP API. It grades by itself unless PROCTOR_REDIS_URL is set."""
    from proctor.service.admin import Admin
    from proctor.service.process import Service
    from proctor_api import server

    log = _start_logging()
    settings = load_settings(sandbox=sandbox, workers=workers)
    admin = Admin.open(settings, log.info)
    listener = server.listen(admin, host, port)
    publisher = queues = None
    if settings.redis_url:
        from proctor_worker.broker import RedisPublisher, make_app
        from proctor_worker.call_queues import RedisCallQueues

        publisher = RedisPublisher(make_app(settings.redis_url))
        queues = RedisCallQueues(settings.redis_url)
    service = Service(admin.db, settings, log.info, publisher, queues=queues)
    service.take_requests()
    with service:
        worker = service.worker
        log.info(
            "Serving on http://%s:%d, and %s.",
            f"[{host}]" if ":" in host else host,
            listener.getsockname()[1],
            f"grading in {worker.info.slots} {worker.info.sandbox} sandboxes"
            if worker
            else "sending the work to Redis",
        )
        _keep_memory_flat()
        server.serve(service, listener)


def worker(
    environments: Annotated[
        list[str] | None,
        Option(
            "--languages", "--environments", metavar="A,B", help="Default: all that this host has."
        ),
    ] = None,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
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
    from proctor.service.admin import Admin
    from proctor.service.process import Service
    from proctor_worker.broker import RedisPublisher, consume, make_app
    from proctor_worker.call_queues import RedisCallQueues

    log = _start_logging()
    settings = load_settings(sandbox=sandbox, workers=workers)
    if not settings.redis_url:
        raise InputError(
            "A worker needs PROCTOR_REDIS_URL, such as redis://127.0.0.1:6379/0. "
            "Without Redis, `proctor serve` grades by itself."
        )
    app = make_app(settings.redis_url)
    admin = Admin.open(settings, log.info)
    given = [name for names in environments or [] for name in names.replace(",", " ").split()]
    known = added.names(settings)
    if unknown := [name for name in given if not (language_named(name) or name in known)]:
        choices = ", ".join([*LANGUAGES, *known])
        raise InputError(f"There is no language or environment {unknown[0]}. Use {choices}.")
    names = list(dict.fromkeys(language_named(name) or name for name in given))
    queues = RedisCallQueues(settings.redis_url)
    with Service(admin.db, settings, log.info, RedisPublisher(app), names, queues) as service:
        assert service.worker
        info = service.worker.info
        sandboxes = f"{info.slots} {info.sandbox} sandboxes for {', '.join(info.environments)}"
        log.info("Worker %s is ready, with %s.", info.name, sandboxes)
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
