"""Slots as threads of this process: how a chunk travels when there is no Redis."""

import queue
import threading
from collections.abc import Callable


class Slots:
    """A Publisher that is its own queue."""

    def __init__(self) -> None:
        self._queue: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._stopping = False

    def publish(self, chunk: int, environment: str) -> None:
        self._queue.put(chunk)

    def check(self) -> None:
        pass

    def start(self, count: int, work: Callable[[int], None]) -> None:
        def serve() -> None:
            while (chunk := self._queue.get()) is not None and not self._stopping:
                work(chunk)

        self._threads = [threading.Thread(target=serve, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()

    def stop(self, end_work_in_hand: Callable[[], None]) -> None:
        self._stopping = True
        for _ in self._threads:
            self._queue.put(None)
        end_work_in_hand()
        for thread in self._threads:
            thread.join(timeout=10)
