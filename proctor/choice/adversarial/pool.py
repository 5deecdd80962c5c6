"""Writes the pool: for each context, the wrong endings that a language model gives it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from pathlib import Path

from proctor.choice.adversarial.endings import EndingForm, wording
from proctor.choice.adversarial.questions import Context
from proctor.errors import Conflict, InputError, from_extra
from proctor.generation.journal import Journal, OnProgress, Row, Tally
from proctor.generation.request import Sampling
from proctor.wording import counted

# What is unfinished or repeated is asked for again, in up to this many passes.
_PASSES = 3


class _Candidates:
    """One context's distinct endings so far."""

    def __init__(self, context: Context, wanted: int) -> None:
        self.form = EndingForm(context.ending)
        self._context, self._wanted = context, wanted
        self._found: dict[str, str] = {}

    def passes(self) -> Iterator[tuple[int, int]]:
        """Each pass's number, and how many endings it should ask for."""
        for number in range(_PASSES):
            if len(self._found) < self._wanted:
                yield number, self._wanted - len(self._found)

    def add(self, endings: Iterable[str | None]) -> None:
        for ending in filter(None, endings):
            self._found.setdefault(wording(ending), ending)
        self._found.pop(wording(self._context.ending), None)

    def as_row(self) -> Row:
        name, text, ending, _ = self._context
        candidates = list(self._found.values())[: self._wanted]
        return {"id": name, "context": text, "ending": ending, "candidates": candidates}


def write_pool(
    contexts: Sequence[Context],
    sampling: Sampling,
    n: int,
    out: Path,
    *,
    base_url: str | None,
    concurrency: int,
    retries: int,
    on_progress: OnProgress,
) -> Tally:
    """With no `base_url`, the model is loaded here."""
    if not sampling.temperature:
        raise InputError("At temperature 0 every ending is the same. Give a higher one.")
    settings = sampling.as_recorded() | {"n": n, "served": bool(base_url)}
    key = itemgetter("id", "context", "ending")
    with Journal(out, settings, key, first_field="id") as journal:
        to_do = [one for one in contexts if (one.id, one.text, one.ending) not in journal.done]
        tally = Tally(wanted=len(contexts), written=len(contexts) - len(to_do))
        if others := len(journal.done) - tally.written:
            raise Conflict(
                f"{out} has {counted(others, 'context')} that this command does not ask for, or "
                "whose text has changed. The file is unchanged; name another with --out."
            )
        on_progress(tally)
        if to_do and base_url:
            with from_extra("generate"):
                from proctor.generation.server import Job, ModelServer

            server, parameters = ModelServer(base_url, retries), sampling.parameters()

            async def ask(context: Context) -> Row:
                candidates = _Candidates(context, n)
                for number, count in candidates.passes():
                    for position in range(count):
                        seed = sampling.seed_for(context.id, number, position)
                        reply = await server.complete(context.text, parameters, stop=(), seed=seed)
                        ending = candidates.form.ending_in(
                            reply.text, ran_out_of_tokens=reply.finish_reason == "length"
                        )
                        candidates.add([ending])
                return candidates.as_row()

            jobs = (Job(one.id, partial(ask, one), journal, tally) for one in to_do)
            server.run(jobs, concurrency, on_progress)
        elif to_do:
            for row in _rows_from_local_model(to_do, sampling, n):
                journal.append(row)
                tally.written += 1
                on_progress(tally)
    return tally


def _rows_from_local_model(
    contexts: Sequence[Context], sampling: Sampling, n: int
) -> Iterator[Row]:
    with from_extra("transformers"):
        from proctor.choice.adversarial.local_writer import LocalWriter

    writer = LocalWriter(sampling)
    for context in contexts:
        candidates = _Candidates(context, n)
        for number, count in candidates.passes():
            seed = sampling.seed_for(context.id, number) or 0
            candidates.add(writer.endings(context.text, candidates.form, count, seed))
        yield candidates.as_row()
