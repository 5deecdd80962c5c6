"""Spreads one command over several processes, since one Python can feed only so many sandboxes.

Each child is a new Python: a fork is unsafe beside threads, and `multiprocessing` would run the
user's script again. It gets its job on stdin, and ends at once when that pipe does, so a parent
that is killed leaves nothing behind. It has a session of its own, and gets signals from its parent.
"""

import atexit
import gc
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple, cast

from proctor.errors import InputError, ProctorError, Unavailable
from proctor.sandbox.memory import PROCESS_MB, memory_limit
from proctor.settings import Settings, usable_cores

_MAIN = "from proctor.service.children import _be_a_child; _be_a_child()"
_STOPPING_SECONDS = 40
# A process can feed over eight cores with the quickest samples. It is kept short of that.
_CORES_A_PROCESS = 6

Tell = Callable[[object], None]
# It must pickle. It tells its parent `Ready` once it has started, and may tell it more.
Job = Callable[[Tell], None]


def shares_of(settings: Settings, most_by_default: int | None = None) -> list[Settings]:
    """For each process that is to grade: the same settings, with its share of the slots."""
    count = settings.processes
    if count is None:
        count = math.ceil(min(settings.workers, usable_cores()) / _CORES_A_PROCESS)
        count = min(count, most_by_default or count)
        if limit := memory_limit(settings):  # The processes themselves take a quarter at most.
            count = min(count, max(limit.mb // (4 * PROCESS_MB), 1))
    if count > settings.workers:
        raise InputError(
            f"{count} processes cannot share {settings.workers} slots. "
            "Give fewer --processes, or more --workers."
        )
    each, left = divmod(settings.workers, count)
    return [settings.model_copy(update={"workers": each + (n < left)}) for n in range(count)]


class Ready(NamedTuple):
    description: str = ""


class _Ended(NamedTuple):
    status: int


class _Child:
    def __init__(
        self, job: Job, shared: Sequence[int], news: "queue.SimpleQueue[tuple[_Child, object]]"
    ) -> None:
        self.job, self.is_ready = job, False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=shared,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,
        )
        threading.Thread(target=self._attend, args=(news,), daemon=True).start()

    def _attend(self, news: "queue.SimpleQueue[tuple[_Child, object]]") -> None:
        orders, answers = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        with suppress(OSError, EOFError, pickle.UnpicklingError), orders, answers:
            _send(orders, pickle.dumps(self.job))
            while True:
                news.put((self, pickle.load(answers)))
        news.put((self, _Ended(self.process.wait())))


class Children:
    """One that dies is replaced. One that cannot start, or that raises, is an error of them all.

    They inherit the descriptors in `shared`. Call `stop` when done.
    """

    def __init__(self, notify: Callable[[str], None], shared: Sequence[int] = ()) -> None:
        self._notify, self._shared = notify, shared
        self._news: queue.SimpleQueue[tuple[_Child, object]] = queue.SimpleQueue()
        self._alive: list[_Child] = []
        self._ending_signal = 0

    def start(self, job: Job) -> None:
        self._alive.append(_Child(job, self._shared, self._news))
        if self._ending_signal:  # It came a moment ago.
            self._alive[-1].process.send_signal(self._ending_signal)

    def next_message(self, seconds: float | None = None) -> object:
        """What a child has told, or None."""
        try:
            child, message = self._news.get(timeout=seconds)
        except queue.Empty:
            return None
        if isinstance(message, ProctorError):
            raise message
        if isinstance(message, _Ended):
            self._replace(child, message.status)
            return None
        child.is_ready = child.is_ready or isinstance(message, Ready)
        return message

    def _replace(self, child: _Child, status: int) -> None:
        self._alive.remove(child)
        if self._ending_signal:
            return
        how = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        if status > 0 or not child.is_ready:
            raise Unavailable(f"One of proctor's processes {how}.")
        self._notify(f"Process {child.process.pid} {how}. Another takes its place.")
        self.start(child.job)

    def serve(self, jobs: Sequence[Job], on_ready: Callable[[str], None]) -> None:
        """Until a signal, which is passed on, has ended them all.

        The first starts alone, so that only one builds what is missing, or says what is wrong. A
        single job needs no child, and is done here.
        """
        if len(jobs) == 1:
            jobs[0](lambda ready: on_ready(cast(Ready, ready).description))
            return
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: self._end(number))
        unready = len(jobs)
        try:
            self.start(jobs[0])
            while self._alive:
                if isinstance(message := self.next_message(), Ready):
                    for job in jobs[1:] if unready == len(jobs) else ():
                        self.start(job)
                    if (unready := unready - 1) == 0:
                        on_ready(message.description)
        finally:
            self.stop()

    def _end(self, number: int) -> None:
        self._ending_signal = number
        for child in self._alive:
            child.process.send_signal(number)

    def stop(self) -> None:
        # Windows cannot interrupt a process. There it is ended, and its sandboxes follow.
        self._end(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        try:
            for child in self._alive:
                with suppress(subprocess.TimeoutExpired):
                    child.process.wait(_STOPPING_SECONDS)
        finally:
            for child in self._alive:
                child.process.kill()


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _be_a_child() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    to_parent = open(os.dup(1), "wb", closefd=False)  # noqa: SIM115
    os.dup2(2, 1)

    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    # Imports make many objects and little garbage, and looking for it is slow.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    failure = None
    with suppress(KeyboardInterrupt, EOFError):
        try:
            pickled_job = pickle.load(sys.stdin.buffer)
            threading.Thread(target=end_with_parent, daemon=True).start()
            job = pickle.loads(pickled_job)  # This does the imports.
            gc.freeze()
            job(lambda message: _send(to_parent, message))
        except ProctorError as error:
            kind = InputError if isinstance(error, InputError) else Unavailable
            failure = kind(str(error))  # Not every subclass pickles.
        finally:
            # It is ending anyway, and its parent answers a failure by interrupting them all.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
    if failure:
        _send(to_parent, failure)
        sys.exit(1)
