"""Verifies tasks with no server. Threads of this process do what a worker's call slots would."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import cast

import tenacity

from proctor.calls.messages import BatchConfig, Item, Judged
from proctor.calls.verify import VerifyCall
from proctor.environments.backends import open_pool
from proctor.errors import Unavailable
from proctor.files.limits import OF_A_CALL
from proctor.files.source import Source
from proctor.grading.caching import grade_with_cache
from proctor.grading.grader import Grader
from proctor.model import Work
from proctor.model.findings import Findings, VerifyOptions
from proctor.sandbox.pool import Pool
from proctor.service.workspace import Workspace
from proctor.store.packs import PackCache

_MOST_IN_A_BATCH, _BATCHES_PER_SLOT, _BATCH_SECONDS = 16, 4, 1.0
_PACK_BYTES = 64 << 20


class LocalVerifier:
    """Close it when done."""

    def __init__(self, workspace: Workspace, notify: Callable[[str], None]) -> None:
        self._workspace, self._notify = workspace, notify
        self._benchmark_named = cache(workspace.whole_benchmark)
        self._pool = Pool(workspace.settings)
        self._pool.on_too_large = notify
        self._threads = ThreadPoolExecutor(self._pool.slots)
        self._packs = PackCache(workspace.db, _PACK_BYTES)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._pool.close()

    def findings(self, rows: bytes, options: VerifyOptions) -> Findings:
        name, given = options.benchmark, Source("the rows", io.BytesIO(rows), OF_A_CALL)
        tasks = self._benchmark_named(name) if name else given
        call = VerifyCall(self._workspace.db, self._workspace.team, tasks, options, self._serve)
        while items := call.next_items():
            call.record(self._results(items))
        return call.findings()

    def _serve(self, environment: str) -> str:
        """Gives its queue."""
        if environment not in self._pool.backends:
            settings, team = self._workspace.settings, self._workspace.team
            open_pool(
                settings,
                [environment],
                self._notify,
                team=team,
                prefer_docker=False,
                begun=self._pool,
            )
        return environment

    def _results(self, items: Sequence[Item]) -> list[Judged]:
        by_config: defaultdict[BatchConfig, list[int]] = defaultdict(list)
        for number, item in enumerate(items):
            by_config[item.config].append(number)
        size = min(_MOST_IN_A_BATCH, 1 + len(items) // (_BATCHES_PER_SLOT * self._pool.slots))
        batches = [
            {number: cast(Work, items[number].work) for number in numbers[start : start + size]}
            for numbers in by_config.values()
            for start in range(0, len(numbers), size)
        ]
        configs = (items[min(batch)].config for batch in batches)
        results: dict[int, Judged] = {}
        for some in self._threads.map(self._graded, configs, batches):
            results |= some
        return [results[number] for number in range(len(items))]

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Unavailable),
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
    def _graded(self, config: BatchConfig, work: dict[int, Work]) -> dict[int, Judged]:
        grader = Grader(
            self._pool, config.grading, config.environment, pack_content=self._packs.content_of
        )
        results: dict[int, Judged] = {}
        while left := [number for number in work if number not in results]:
            batch = [work[number] for number in left]
            verdicts = grade_with_cache(self._workspace.db, grader, batch, _BATCH_SECONDS)
            for place, verdict in verdicts.items():
                if verdict.is_our_fault:
                    raise Unavailable(verdict.detail)
                results[left[place]] = Judged(verdict, config.grading.judge)
        return results
