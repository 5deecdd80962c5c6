"""Runs a Celery worker whose one task is to work on a chunk."""

import threading
from typing import Any

from celery import Celery, signals

from proctor.service.process import Service
from proctor_worker.broker import TASK, queue_for


def consume(app: Celery, service: Service) -> None:
    """Until SIGTERM, which lets the chunks in hand finish, or Ctrl-C, which hands them back."""
    worker = service.worker
    assert worker

    by_queue = {queue_for(environment): environment for environment in worker.info.environments}

    def grade(task: Any, chunk: int) -> None:
        environment = by_queue[task.request.delivery_info["routing_key"]]
        service.work(chunk, lambda: service.dispatcher.publisher.publish(chunk, environment))

    def shutting_down(sig: str, **_: object) -> None:
        service.drain()
        if sig != "SIGTERM":
            threading.Thread(target=worker.stop).start()  # Not inside a signal handler.

    app.task(name=TASK, bind=True)(grade)
    signals.worker_shutting_down.connect(shutting_down, weak=False)
    signals.worker_ready.connect(lambda **_: service.hurry(), weak=False)
    # Having a receiver is what keeps Celery from setting up logging its own way.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Threads, since a slot only waits on its sandbox and the slots share one pool.
    app.Worker(
        hostname=worker.info.name,
        pool="threads",
        concurrency=service.settings.workers,
        queues=list(by_queue),
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
