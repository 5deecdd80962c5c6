"""One program of a call, on its way through its tests.

A slot gives a program with many cases only a short turn, so that slow ones hold up nobody. What
is left comes back, and goes out again in the call's next round, cut finer.
"""

from collections.abc import Iterator

from proctor.calls.messages import BatchConfig, Item, Judged
from proctor.grading.grader import NO_CODE
from proctor.harnesses import harness_for
from proctor.model import Judge, Status, Task, Verdict, Work


class Progress:
    def __init__(self, config: BatchConfig, work: Work, parts_wanted: int) -> None:
        self._config, self._work, self._parts_wanted = config, work, parts_wanted
        self._stops_early = config.grading.stop_early
        # In the order of the tests. A task is a part that has no verdict yet.
        self._pieces: list[Task | Judged] = [Judged(NO_CODE, config.grading.judge)]
        self._sent = 0
        harness, judge = harness_for(work.task), config.grading.judge
        if judge is Judge.STRICT and (why_not := harness.why_not_strictly):
            self._pieces = [Judged(Verdict.on_unsuited_task(why_not), judge)]
        elif work.program.code:
            # Most wrong programs fail early on, and then their other parts are never needed.
            first_cut = 1 if self._stops_early else parts_wanted
            self._pieces = [*harness.split(first_cut)]

    @property
    def is_over(self) -> bool:
        return not any(isinstance(piece, Task) for piece in self._pieces)

    def next_items(self) -> list[Item]:
        parts = [piece for piece in self._pieces if isinstance(piece, Task)]
        if self._stops_early:
            parts = parts[: self._parts_wanted if self._sent else 1]
        self._sent = len(parts)
        return list(map(self._item_for, parts))

    def _item_for(self, part: Task) -> Item:
        program, config = self._work.program, self._config
        if harness_for(part).runs_tests_together:
            config = config._replace(may_run_long=True)
        size = len(program.code) + len(program.fallback or "") + part.size_in_memory
        return Item(config, Work(part, program), size, part.tests.count)

    def record(self, results: Iterator[Judged]) -> None:
        """Takes a result for each item that `next_items` gave."""
        pieces: list[Task | Judged] = []
        to_take = self._sent
        for piece in self._pieces:
            if not (isinstance(piece, Task) and to_take):
                pieces.append(piece)
                continue
            judged, to_take = next(results), to_take - 1
            pieces.append(judged)
            if rest := harness_for(piece).rest_after(judged.verdict):
                pieces += harness_for(rest).split(self._parts_wanted)
        failures = (n for n, piece in enumerate(pieces) if _has_failed(piece))
        end = next(failures, len(pieces)) + 1 if self._stops_early else len(pieces)
        self._pieces = pieces[:end]

    def result(self) -> Judged:
        """Once `next_items` gives none."""
        judged = [piece for piece in self._pieces if isinstance(piece, Judged)]
        verdict = harness_for(self._work.task).combined([one.verdict for one in judged])
        return Judged(verdict, judged[0].judge)


def _has_failed(piece: Task | Judged) -> bool:
    return isinstance(piece, Judged) and piece.verdict.status is not Status.PASSED
