"""The supervisor's side of a tester that serves several samples, each over a socket of its own."""

import _socket
import contextlib
import os


class SharedTester:
    def __init__(self) -> None:
        self.waiting = 0  # Its process's id, between two jobs.
        self._sample_ends: list[int] = []

    def open_sockets(self, count: int) -> list[int]:
        """For a new tester, whose ends are returned."""
        pairs = [[end.detach() for end in _socket.socketpair()] for _ in range(count)]
        tester_ends, self._sample_ends = map(list, zip(*pairs, strict=True))
        return tester_ends

    def take_waiting(self) -> int:
        pid, self.waiting = self.waiting, 0
        return pid

    def begin_sample(self) -> int:
        """Lets the tester go on, and gives the sample's end of their socket."""
        sample_end = self._sample_ends.pop(0)
        # A tester that has ended already has left its reason.
        with contextlib.suppress(BrokenPipeError):
            os.write(sample_end, b"!")
        return sample_end

    def close_sockets_unless_waiting(self) -> None:
        while self._sample_ends and not self.waiting:
            os.close(self._sample_ends.pop())
