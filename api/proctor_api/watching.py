"""Looks at the store once for all the clients that are waiting for runs."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi.concurrency import run_in_threadpool

from proctor.model.report import Report
from proctor.service.admin import Admin
from proctor.service.workspace import Workspace

# The pause between two looks is a small share of the shortest wait so far, so that a small run is
# answered at once. It grows with the runs that are watched, so that looking takes little of a core.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.25
_SHARE_OF_THE_WAIT, _PAUSE_PER_RUN = 0.05, 0.002


class Watch:
    """One run, for all who wait for it."""

    def __init__(self, workspace: Workspace, run: Report) -> None:
        self._workspace, self._run_id = workspace, run.id
        self.clients, self.begun = 0, time.monotonic()
        self.progress: tuple[str, int] | None = (run.state, run.samples.graded)
        # The run has ended or gone, the store has failed, or the server is stopping.
        self.over = asyncio.Event()
        self._reading = asyncio.Lock()
        self._last_report: tuple[float, Report] | None = None

    async def report(self) -> Report:
        """As it is now. Clients that ask together share one reading of the store."""
        asked = time.monotonic()
        async with self._reading:
            if self._last_report is None or self._last_report[0] < asked:
                started = time.monotonic()
                report = await run_in_threadpool(self._workspace.report, self._run_id)
                self._last_report = (started, report)
            return self._last_report[1]


class Watcher:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._watches: dict[str, Watch] = {}
        self._looking: asyncio.Task[None] | None = None
        self.is_stopping = False

    @contextmanager
    def watching(self, workspace: Workspace, run: Report) -> Iterator[Watch]:
        watch = self._watches.get(run.id)
        if watch is None or watch.over.is_set():
            watch = self._watches[run.id] = Watch(workspace, run)
        if run.state.ended:
            watch.over.set()
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._keep_looking())
        watch.clients += 1
        try:
            yield watch
        finally:
            watch.clients -= 1
            if not watch.clients and self._watches.get(run.id) is watch:
                del self._watches[run.id]

    async def _keep_looking(self) -> None:
        while self._watches:
            await asyncio.sleep(self._pause())
            watches = dict(self._watches)
            try:
                active = await run_in_threadpool(self._admin.progress_of_active, list(watches))
            except Exception:
                active = {}  # Each client then asks the store itself, and is told what is wrong.
            for run, watch in watches.items():
                watch.progress = active.get(run)
                if watch.progress is None or self.is_stopping:
                    watch.over.set()

    def _pause(self) -> float:
        shortest_wait = time.monotonic() - max(watch.begun for watch in self._watches.values())
        wanted = max(_SHARE_OF_THE_WAIT * shortest_wait, _PAUSE_PER_RUN * len(self._watches))
        return min(max(_SHORTEST_PAUSE, wanted), _LONGEST_PAUSE)
