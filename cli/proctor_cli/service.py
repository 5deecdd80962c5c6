"""`proctor serve` and `proctor worker`."""

from typing import Annotated

from typer import Option

from proctor.errors import InputError, Unavailable
from proctor_cli import flags
from proctor_cli.logs import start_logging
from proctor_cli.memory import keep_memory_flat


def serve(
    host: Annotated[
        str, Option(help="Any address but loopback needs a key to exist.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    sandbox: flags.Sandbox = None,
    workers: flags.Workers = None,
) -> None:
    """Run the HTTP API. It grades by itself unless PROCTOR_REDIS_URL is set."""
    from proctor.service.admin import Admin
    from proctor.service.process import Service
    from proctor.settings import Settings
    from proctor_api import server

    log = start_logging()
    settings = Settings.load(sandbox=sandbox, workers=workers)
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
        keep_memory_flat()
        server.serve(service, listener)


def worker(
    languages: Annotated[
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
    from proctor.settings import Settings
    from proctor_worker.broker import RedisPublisher, make_app
    from proctor_worker.call_queues import RedisCallQueues
    from proctor_worker.consumer import consume

    log = start_logging()
    settings = Settings.load(sandbox=sandbox, workers=workers)
    if not settings.redis_url:
        raise InputError(
            "A worker needs PROCTOR_REDIS_URL, such as redis://127.0.0.1:6379/0. "
            "Without Redis, `proctor serve` grades by itself."
        )
    app = make_app(settings.redis_url)
    admin = Admin.open(settings, log.info)
    given = [name for names in languages or [] for name in names.replace(",", " ").split()]
    known = added.names(settings)
    if unknown := [name for name in given if not (language_named(name) or name in known)]:
        choices = ", ".join([*LANGUAGES, *known])
        raise InputError(f"There is no language or environment {unknown[0]}. Use {choices}.")
    names = list(dict.fromkeys(language_named(name) or name for name in given))
    queues = RedisCallQueues(settings.redis_url)
    with Service(admin.db, settings, log.info, RedisPublisher(app), names, queues) as service:
        assert service.worker
        info = service.worker.info
        sandboxes = f"{info.slots} {info.sandbox} sandboxes for {', '.join(info.languages)}"
        log.info("Worker %s is ready, with %s.", info.name, sandboxes)
        keep_memory_flat()
        consume(app, service)


def _check_own_worker() -> None:
    from proctor.scheduling.worker import host_name
    from proctor.service.admin import Admin
    from proctor.settings import Settings

    alive = Admin.open(Settings.load()).live_workers()
    if not any(one.slots and one.name.rsplit("-", 2)[0] == host_name() for one in alive):
        raise Unavailable("No worker of this host is alive and able to grade.")
