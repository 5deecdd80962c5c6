"""The CallQueues for calls, on Redis's blocking lists.

Calls do not go through Celery: its one prefetch window is shared by all of a worker's queues, so
it cannot keep a slot free for them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from proctor.calls.messages import WAIT_SECONDS
from proctor_worker.broker import SOCKET_SECONDS, checked_url, naming_redis

# Whatever a dead process leaves in Redis goes after this long.
_KEEP_SECONDS = 60


class RedisCallQueues:
    def __init__(self, redis_url: str) -> None:
        url = checked_url(redis_url)
        url = url.replace("redis+socket://", "unix://").replace("virtual_host=", "db=")
        self._redis: Any = Redis.from_url(
            url,
            decode_responses=True,
            socket_timeout=WAIT_SECONDS + SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
            retry=Retry(NoBackoff(), 1),  # For a connection that a restart has closed.
            max_connections=4096,
        )

    def send(self, environment: str, name: str, batch: str) -> None:
        with self._together() as commands:
            commands.set(f"proctor.batch.{name}", batch, ex=_KEEP_SECONDS)
            _push(commands, f"proctor.calls.{environment}", name)

    def withdraw(self, name: str) -> bool:
        with naming_redis():
            self._redis.set(f"proctor.withdrawn.{name}", 1, ex=_KEEP_SECONDS)
            return bool(self._redis.delete(f"proctor.batch.{name}"))

    def withdrawn(self, names: Sequence[str]) -> list[str]:
        with naming_redis():
            marks = self._redis.mget([f"proctor.withdrawn.{name}" for name in names])
        return [name for name, mark in zip(names, marks, strict=True) if mark]

    def take(self, environments: Sequence[str]) -> str | None:
        name = self._pop([f"proctor.calls.{environment}" for environment in environments])
        with naming_redis():
            batch: str | None = name and self._redis.getdel(f"proctor.batch.{name}")
        return batch

    def answer(self, scheduler: str, answer: str) -> None:
        with self._together() as commands:
            _push(commands, f"proctor.answers.{scheduler}", answer)

    def next_answer(self, scheduler: str) -> str | None:
        return self._pop([f"proctor.answers.{scheduler}"])

    def _pop(self, lists: Sequence[str]) -> str | None:
        with naming_redis():
            found = self._redis.brpop(lists, WAIT_SECONDS)
        return str(found[1]) if found else None

    @contextmanager
    def _together(self) -> Iterator[Any]:
        with naming_redis(), self._redis.pipeline(transaction=False) as commands:
            yield commands
            commands.execute()


def _push(commands: Any, key: str, value: str) -> None:
    commands.lpush(key, value)
    commands.expire(key, _KEEP_SECONDS)
