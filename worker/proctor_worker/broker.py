"""Both ends of Celery: the Publisher that sends a chunk's id, and the worker that takes it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery, bootsteps, signals
from kombu.exceptions import KombuError
from redis import RedisError

from proctor.errors import InputError, Unavailable
from proctor.service.process import Service

_TASK = "proctor.grade"
_QUEUE_PREFIX = "proctor."
SOCKET_SECONDS = 3
_QUEUE_NEWS_SECONDS = 0.25


def _queue_for(environment: str) -> str:
    return _QUEUE_PREFIX + environment


def checked_url(redis_url: str) -> str:
    """The URL for both Celery and the calls' line. With TLS, it says to verify the server.

    Left to themselves, kombu verifies nothing, and redis-py before 6 does not check the name.
    """
    try:
        parts = urlsplit(redis_url)
        valid = parts.scheme in ("redis", "rediss", "redis+socket") and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("PROCTOR_REDIS_URL should be like redis://host:6379/0.")
    options = dict(parse_qsl(parts.query))
    if parts.scheme != "rediss":
        if any(name.startswith("ssl_") for name in options):
            raise InputError(
                "PROCTOR_REDIS_URL has TLS options, so it should start with rediss://."
            )
        return redis_url
    # kombu also takes CERT_REQUIRED and the like, and redis-py does not.
    wanted = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if wanted not in ("required", "optional", "none"):
        raise InputError("In PROCTOR_REDIS_URL, ssl_cert_reqs should be required or none.")
    options["ssl_cert_reqs"] = wanted
    options.setdefault("ssl_check_hostname", "false" if wanted == "none" else "true")
    return parts._replace(query=urlencode(options)).geturl()


def make_app(redis_url: str) -> Celery:
    # Celery lets these override all that it is told, and another program's may well be set.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("proctor", broker=checked_url(redis_url), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,  # The dispatcher sends it again.
        # Together: a worker takes a message only when it has a free slot.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            # The store brings back lost chunks, so Redis need not know of acknowledgements. One
            # that failed while Redis was down would cost the worker that slot for good.
            "ack_emulation": False,
            "socket_timeout": SOCKET_SECONDS,
            "socket_connect_timeout": SOCKET_SECONDS,
            "socket_keepalive": True,
        },
    )
    return app


class RedisPublisher:
    def __init__(self, app: Celery) -> None:
        self._app = app

    def publish(self, chunk: int, environment: str) -> None:
        with naming_redis(), self._app.producer_or_acquire() as producer:
            # By itself kombu would go on trying to connect for ever.
            producer.connection.ensure_connection(max_retries=0)
            self._app.send_task(_TASK, (chunk,), queue=_queue_for(environment), producer=producer)

    def check(self) -> None:
        with naming_redis(), self._app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)


@contextmanager
def naming_redis() -> Iterator[None]:
    try:
        yield
    except (KombuError, RedisError, OSError) as error:
        raise _unavailable(error) from None


def _unavailable(error: Exception) -> Unavailable:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        reason = str(error).partition("verify failed: ")[2].partition(" (_ssl")[0].rstrip(".")
        return Unavailable(
            f"Redis's certificate was refused ({reason}). If your own authority signed it, "
            "add ?ssl_ca_certs=FILE to PROCTOR_REDIS_URL."
        )
    return Unavailable(
        f"Redis does not answer ({type(error.__cause__ or error).__name__}). "
        "Start it, or check PROCTOR_REDIS_URL."
    )


class _FollowQueues(bootsteps.StartStopStep):  # type: ignore[misc]
    """Joins and leaves queues as environments come and go. Celery starts it on each connection."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def __init__(self, consumer: Any, wanted_queues: Callable[[], set[str]], **_: object) -> None:
        self._wanted = wanted_queues
        self._timer: Any = None

    def start(self, consumer: Any) -> None:
        self._timer = consumer.timer.call_repeatedly(_QUEUE_NEWS_SECONDS, self._follow, (consumer,))

    def stop(self, consumer: Any) -> None:
        if self._timer:
            self._timer.cancel()

    def _follow(self, consumer: Any) -> None:
        wanted, joined = self._wanted(), {queue.name for queue in consumer.task_consumer.queues}
        for queue in wanted - joined:
            consumer.add_task_queue(queue)
        for queue in joined - wanted:
            consumer.cancel_task_queue(queue)


def consume(app: Celery, service: Service) -> None:
    """Until SIGTERM, which lets the chunks in hand finish, or Ctrl-C, which hands them back."""
    worker = service.worker
    assert worker

    def grade(task: Any, chunk: int) -> None:
        environment = task.request.delivery_info["routing_key"].removeprefix(_QUEUE_PREFIX)
        service.work(chunk, lambda: service.dispatcher.publisher.publish(chunk, environment))

    def shutting_down(sig: str, **_: object) -> None:
        service.drain()
        if sig != "SIGTERM":
            threading.Thread(target=worker.stop).start()  # Not inside a signal handler.

    app.task(name=_TASK, bind=True)(grade)
    app.steps["consumer"].add(_FollowQueues)
    signals.worker_shutting_down.connect(shutting_down, weak=False)
    signals.worker_ready.connect(lambda **_: service.hurry(), weak=False)
    # Having a receiver is what keeps Celery from setting up logging its own way.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Threads, since a slot only waits on its sandbox and the slots share one pool.
    app.Worker(
        hostname=worker.info.name,
        pool="threads",
        concurrency=service.settings.workers,
        queues=list(map(_queue_for, worker.info.queues)),
        wanted_queues=lambda: set(map(_queue_for, worker.info.queues)),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
