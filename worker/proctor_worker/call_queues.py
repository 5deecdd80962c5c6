"""The CallQueues for calls, on Redis.

Calls do not go through Celery: its one prefetch window is shared by all of a worker's queues, so
it cannot keep a slot free for them.

Batches wait in a sorted set, by start-time fair queueing. Each team has a clock, which every batch
moves on by its cost, and a batch's place is the time on that clock. So teams share the slots by
their weights, however many API processes each of them reaches.
"""

import queue
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from redis import ConnectionError as RedisConnectionError
from redis import ConnectionPool

from proctor.calls.messages import WAIT_SECONDS, Share
from proctor_worker.broker import SOCKET_SECONDS, checked_url, naming_redis

# Whatever a dead process leaves in Redis goes after this long.
_KEEP_SECONDS = 60
_BEAT_SECONDS = 3

_SEND = f"""
local queue, clocks, key = unpack(KEYS)
local name, batch, team, cost = unpack(ARGV)
redis.call('SET', key, batch, 'EX', {_KEEP_SECONDS})
if not redis.call('ZSCORE', queue, name) then
    -- A team that has had nothing waiting goes first. With nobody waiting, old debts are dropped.
    local first = redis.call('ZRANGE', queue, 0, 0, 'WITHSCORES')[2]
    if not first then redis.call('DEL', clocks) end
    local now = (first or 0) - 1e-6
    local place = math.max(redis.call('HGET', clocks, team) or now, now)
    redis.call('HSET', clocks, team, place + cost)
    redis.call('ZADD', queue, place, name)
end
redis.call('EXPIRE', queue, {_KEEP_SECONDS})
redis.call('EXPIRE', clocks, {_KEEP_SECONDS})
"""
_TAKE = """
for _, queue in ipairs(KEYS) do
    local name = redis.call('ZPOPMIN', queue)[1]
    if name then return redis.call('GETDEL', 'proctor.batch.' .. name) end
end
"""
_ANSWER = f"""
redis.call('LPUSH', KEYS[1], ARGV[1])
redis.call('EXPIRE', KEYS[1], {_KEEP_SECONDS})
"""


class RedisCallQueues:
    def __init__(self, redis_url: str) -> None:
        url = checked_url(redis_url)
        url = url.replace("redis+socket://", "unix://").replace("virtual_host=", "db=")
        self._pool = ConnectionPool.from_url(
            url,
            decode_responses=True,
            socket_timeout=WAIT_SECONDS + SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
            max_connections=4096,
        )
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def send(self, environment: str, name: str, batch: str, share: Share) -> None:
        keys = [_queue_of(environment), f"proctor.clocks.{environment}", f"proctor.batch.{name}"]
        self._ask("EVAL", _SEND, len(keys), *keys, name, batch, *share)

    def withdraw(self, name: str) -> bool:
        self._ask("SET", f"proctor.withdrawn.{name}", 1, "EX", _KEEP_SECONDS)
        return bool(self._ask("DEL", f"proctor.batch.{name}"))

    def withdrawn(self, names: Sequence[str]) -> list[str]:
        marks = self._ask("MGET", *(f"proctor.withdrawn.{name}" for name in names))
        return [name for name, mark in zip(names, marks, strict=True) if mark]

    def take(self, environments: Sequence[str]) -> str | None:
        queues = list(map(_queue_of, environments))
        # One round trip where work is waiting. A script cannot wait for any.
        batch: str | None = self._ask("EVAL", _TAKE, len(queues), *queues)
        if batch is None and (found := self._ask("BZPOPMIN", *queues, WAIT_SECONDS)):
            batch = self._ask("GETDEL", f"proctor.batch.{found[1]}")
        return batch

    def answer(self, scheduler: str, answer: str) -> None:
        self._ask("EVAL", _ANSWER, 1, f"proctor.answers.{scheduler}", answer)

    def next_answer(self, scheduler: str) -> str | None:
        found = self._ask("BRPOP", f"proctor.answers.{scheduler}", WAIT_SECONDS)
        return str(found[1]) if found else None

    def beat(self, environments: Collection[str]) -> None:
        for environment in environments:
            self._ask("SET", f"proctor.beat.{environment}", 1, "EX", _BEAT_SECONDS)

    def has_beaten(self, environment: str) -> bool:
        return bool(self._ask("EXISTS", f"proctor.beat.{environment}"))

    def _ask(self, *command: object) -> Any:
        """On a bare connection, since redis-py's client would double the cost of a command."""
        try:
            connection = self._idle.get_nowait()
        except queue.Empty:
            connection = self._pool.make_connection()
        try:
            with naming_redis():
                # After an error a connection is closed, and connects again when it is next used.
                with suppress(RedisConnectionError):  # As when a restart has closed it.
                    connection.send_command(*command)
                    return connection.read_response()
                connection.send_command(*command)
                return connection.read_response()
        finally:
            self._idle.put(connection)


def _queue_of(environment: str) -> str:
    return f"proctor.turns.{environment}"
