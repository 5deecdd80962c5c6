"""Writes a file of samples for a benchmark, from a served model."""

import hashlib
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from proctor.benchmarks import library
from proctor.benchmarks.benchmark import Benchmark, within
from proctor.benchmarks.task_files import read_tasks
from proctor.errors import Conflict, InputError, from_extra
from proctor.files.inputs import problems_of
from proctor.files.limits import MAX_ROW_BYTES, in_words
from proctor.generation.journal import Journal, OnProgress, Row, Tally, first_settings
from proctor.generation.prompts import NAMING_FIELDS, Prompt, answer_in, prompt_for
from proctor.generation.request import Request, Sampling
from proctor.model import Task
from proctor.model.options import RunOptions
from proctor.wording import counted, first_few

with from_extra("generate"):
    from proctor.generation.server import Job, ModelServer, RequestFailed, TemperatureRefused


class _Wanted(NamedTuple):
    task: Task
    prompt: Prompt
    number: int

    @property
    def naming(self) -> Row:
        return self.prompt.naming | {"sample_number": self.number}


def benchmark_to_prompt(
    options: RunOptions, problems: str | Path | None, named: Callable[[str], Benchmark]
) -> Benchmark:
    """The tasks that a run with these options would have."""
    if options.benchmark and not problems:
        benchmark = named(options.benchmark)
    elif problems and not options.benchmark:
        with ExitStack() as stack:
            source = problems_of(problems, stack)
            assert source
            tasks = read_tasks(source, store=lambda packs: None)  # Prompts need no cases.
        benchmark = library.own_tasks(library.CUSTOM, tasks)
    else:
        raise InputError("Name either a benchmark, or your own problems.")
    return within(benchmark, options.since, options.until)


def write_samples(
    benchmark: Benchmark,
    request: Request,
    out: Path,
    on_progress: OnProgress,
    notify: Callable[[str], None],
) -> Tally:
    """Asks only for the samples that `out` lacks."""
    if blank := [task.task_id for task in benchmark.tasks if not (task.prompt + task.suffix)]:
        raise InputError(f"There is no prompt to generate from in {first_few(blank)}.")
    write = partial(_write_missing, benchmark, request, out, on_progress, notify)
    sampling = request.sampling()
    if request.temperature is not None:
        return write(sampling)
    earlier = first_settings(out)
    was_refused_before = isinstance(earlier, dict) and "temperature" not in earlier
    if not was_refused_before:
        with suppress(TemperatureRefused):
            return write(sampling)
    notify("The server refuses proctor's default temperature, so the model samples at its own.")
    return write(sampling.model_copy(update={"temperature": None}))


def _write_missing(
    benchmark: Benchmark,
    request: Request,
    out: Path,
    on_progress: OnProgress,
    notify: Callable[[str], None],
    sampling: Sampling,
) -> Tally:
    server = ModelServer(request.base_url, sampling, request.retries)
    prompts = [prompt_for(task, benchmark.name, chat=sampling.chat) for task in benchmark.tasks]
    settings = sampling.as_recorded() | {"benchmark": benchmark.name, "prompts": _digest(prompts)}
    chosen = list(zip(benchmark.tasks, prompts, strict=True))[: request.limit]

    async def sample(wanted: _Wanted) -> Row:
        prompt, seed = wanted.prompt, sampling.seed_for(*_key(wanted.naming))
        if sampling.chat:
            reply = raw = await server.chat(prompt.text, seed=seed)
        else:
            raw = await server.complete(
                prompt.text, suffix=prompt.suffix, stop=prompt.stop_words, seed=seed
            )
            reply = answer_in(raw, wanted.task, prompt)
        row = wanted.naming | {"completion": reply.text, "finish_reason": reply.finish_reason}
        if raw.thoughts:
            row["reasoning"] = raw.thoughts
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return _fitted(row | {"raw_reply": raw.text, "generated_at": now}, journal)

    with Journal(out, settings, _key) as journal:
        # Every task's first sample before any second, so that a file cut short is still even.
        wanted = (_Wanted(*one, number) for number in range(request.n) for one in chosen)
        to_do = [one for one in wanted if _key(one.naming) not in journal.done]
        total = len(chosen) * request.n
        tally = Tally(wanted=total, written=total - len(to_do))
        if others := len(journal.done) - tally.written:
            raise Conflict(
                f"{out} has {counted(others, 'sample')} beyond this --n and --limit, which would "
                "count in its score. The file is unchanged; name another with --out."
            )
        on_progress(tally)
        if any(one.prompt.suffix for one in to_do) and not server.confirms_suffixes():
            notify(
                "Warning: the server did not count a trial prompt's tokens, so proctor cannot "
                "tell whether it reads `suffix`. If it does not, the score will be too low."
            )
        if to_do:
            jobs = (Job(one.naming["task_id"], partial(sample, one)) for one in to_do)
            server.run(jobs, request.concurrency, journal, tally, on_progress)
    return tally


def _fitted(row: Row, journal: Journal) -> Row:
    """One row that is too large would keep the whole file from being graded."""
    ungraded = [name for name in ("raw_reply", "reasoning") if name in row]
    while not journal.has_room_for(row):
        if not ungraded:
            raise RequestFailed(f"the reply is larger than a row's {in_words(MAX_ROW_BYTES)}")
        name = ungraded.pop(0)
        del row[name]
        row.setdefault("left_out", []).append(name)
    return row


def _key(row: Row) -> tuple[object, ...]:
    return (*map(row.get, NAMING_FIELDS), row["sample_number"])


def _digest(prompts: list[Prompt]) -> str:
    digest = hashlib.sha256()
    for prompt in prompts:
        digest.update(json.dumps(prompt).encode())
    return digest.hexdigest()[:16]
