"""Writes files of samples, one for each benchmark, from a served model."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import NamedTuple

from proctor.errors import Conflict, from_extra
from proctor.files.limits import MAX_ROW_BYTES, in_words
from proctor.generation.forms import form_of
from proctor.generation.infilling import MARKERS, markers_to_use
from proctor.generation.journal import Journal, OnProgress, Row, Tally, first_settings
from proctor.generation.prompts import NAMING_FIELDS, Prompt, Wording, answer_in
from proctor.generation.replies import Reply
from proctor.generation.request import NEUTRAL_GROUPS, SKIP_SPECIAL_TOKENS, Parameters, Request
from proctor.generation.targets import Target
from proctor.model import AnswerForm, Task
from proctor.wording import counted

with from_extra("generate"):
    from proctor.generation.server import DefaultsRefused, Job, ModelServer, RequestFailed

OnEnd = Callable[[Target, Tally], None]

_ABOUT_ROLES = re.compile(r"system (?:role|message)|'system'.*support|roles must", re.IGNORECASE)


def write_samples(
    targets: Sequence[Target],
    request: Request,
    on_end: OnEnd,
    notify: Callable[[str], None],
    on_progress: OnProgress = lambda _: None,
) -> None:
    """Asks only for the samples that each file lacks, and tells `on_end` of each file once.

    The next file's requests start as the last one's run out, so that the server stays busy.
    """
    server = ModelServer(request.base_url, request.retries)
    count_tokens = partial(server.count_tokens, request.model)
    servers_markers = cache(partial(markers_to_use, count_tokens, notify))
    refused: set[str] = set()
    tasks = (task for target in targets for task in target.benchmark.tasks)
    if request.fim and not any(
        map(Wording(template=request.template).leaves_out_the_suffix, tasks)
    ):
        notify("Warning: --fim has no effect. No task has a gap, or the template marks it itself.")
    unfinished = {target.out: target for target in targets}

    def end(file: _File) -> None:
        if unfinished.pop(file.target.out, None):
            on_end(file.target, file.tally)

    def write(files: list[_File]) -> None:
        def advance(_: Tally | None = None) -> None:
            on_progress(Tally.of_all([file.tally for file in files]))
            for file in files:
                if file.tally.has_all_its_answers or file.tally.gave_up:
                    end(file)

        advance()
        if unfinished:
            jobs = (job for file in files for job in file.jobs(server))
            server.run(jobs, request.concurrency, advance)
            advance()

    while unfinished:
        with ExitStack() as stack:
            opening = (_File(one, request, refused, servers_markers) for one in unfinished.values())
            try:
                write([stack.enter_context(file) for file in opening])
            except DefaultsRefused as error:
                refused.update(error.names)
                notify(f"{error}, so it is left to the server.")


class _Wanted(NamedTuple):
    task: Task
    prompt: Prompt
    number: int

    @property
    def naming(self) -> Row:
        return self.prompt.naming | {"sample_number": self.number}


class _File:
    """One benchmark's file: how it is asked for, and what it lacks."""

    def __init__(
        self,
        target: Target,
        request: Request,
        refused: set[str],
        servers_markers: Callable[[], str | None],
    ) -> None:
        self.target, self._request, self._servers_markers = target, request, servers_markers
        self._earlier = first_settings(target.out)
        tasks = target.benchmark.tasks
        self._sampling = request.sampling(max(form_of(task).max_tokens for task in tasks))
        wording = Wording(request.chat, self._system(refused), request.template, request.stop)
        if not request.chat and any(map(wording.leaves_out_the_suffix, tasks)):
            wording = replace(wording, fim=request.fim or self._markers())
        self._wording = wording
        self._parameters = self._with_defaults(refused)
        self._prompts = [wording.prompt_for(task, target.benchmark.name) for task in tasks]

    def _with_defaults(self, refused: set[str]) -> Parameters:
        """Without those that the server has refused, in this sitting or the file's first."""
        given = self._sampling.parameters().given
        defaults = {name: value for group in NEUTRAL_GROUPS for name, value in group.items()}
        if not (self._wording.fim or self._wording.stop_words):
            del defaults[SKIP_SPECIAL_TOKENS]
        if self._request.temperature is None:
            defaults["temperature"] = given.pop("temperature")
        names = defaults.keys() - given.keys() - refused
        if self._earlier is not None:
            names &= self._earlier.keys()
        return Parameters(given, {name: one for name, one in defaults.items() if name in names})

    def _system(self, refused: set[str]) -> str | None:
        """The benchmark's own message is a default too. Some chat templates have no such role."""
        began_without = self._earlier is not None and "system" not in self._earlier
        is_left_out = began_without or "system" in refused
        return "" if self._request.system is None and is_left_out else self._request.system

    def _markers(self) -> str | None:
        if self._earlier is None:
            return self._servers_markers()
        return next((name for name in MARKERS if name == self._earlier.get("fim")), None)

    def _settings(self) -> Row:
        benchmark, wording = self.target.benchmark, self._wording
        sampling = self._sampling.model_copy(update={"temperature": self._request.temperature})
        words = {
            "system": _each_once(map(wording.system_for, benchmark.tasks)),
            "stop": wording.stop_words and list(wording.stop_words),
            "fim": wording.fim,
        }
        # The digest of the prompts guards a file whose rows do not have their template.
        if self._earlier is None or "template" in self._earlier:
            words["template"] = _each_once(map(wording.template_for, benchmark.tasks))
        return (
            sampling.as_recorded()
            | self._parameters.defaults
            | {name: value for name, value in words.items() if value}
            | {"benchmark": benchmark.name, "prompts": _digest(self._prompts)}
        )

    def __enter__(self) -> "_File":
        with ExitStack() as stack:
            self._journal = stack.enter_context(Journal(self.target.out, self._settings(), _key))
            self._find_what_it_lacks()
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _find_what_it_lacks(self) -> None:
        request, out, done = self._request, self.target.out, self._journal.done
        benchmark = self.target.benchmark
        by_part = defaultdict(list)
        for task, prompt in zip(benchmark.tasks, self._prompts, strict=True):
            # These parts ask the same questions in two ways, and are read side by side.
            is_paired = benchmark.paired_parts or task.form is AnswerForm.EXPRESSION
            by_part[task.part if is_paired else ""].append((task, prompt))
        chosen = [one for of_a_part in by_part.values() for one in of_a_part[: request.limit]]
        # Every task's first sample before any second, so that a file cut short is still even.
        wanted = (_Wanted(*one, number) for number in range(request.n) for one in chosen)
        self._to_do = [one for one in wanted if _key(one.naming) not in done]
        total = len(chosen) * request.n
        self.tally = Tally(wanted=total, written=total - len(self._to_do))
        if others := len(done) - self.tally.written:
            raise Conflict(
                f"{out} has {counted(others, 'sample')} beyond this --n and --limit, which would "
                "count in its score. The file is unchanged; name another with --out."
            )
        if any(one.prompt.suffix for one in self._to_do) and self._servers_markers():
            raise Conflict(
                f"{out} was begun on a server that reads `suffix`, and this one does not. "
                "The file is unchanged; name another with --out."
            )

    def jobs(self, server: ModelServer) -> Iterator[Job]:
        for one in self._to_do:
            make_row = partial(self._sample, server, one)
            yield Job(one.naming["task_id"], make_row, self._journal, self.tally)

    async def _sample(self, server: ModelServer, wanted: _Wanted) -> Row:
        prompt, seed = wanted.prompt, self._sampling.seed_for(*_key(wanted.naming))
        if self._wording.chat:
            reply = raw = await self._chat(server, wanted, seed)
        else:
            raw = await server.complete(
                prompt.text,
                self._parameters,
                suffix=prompt.suffix,
                stop=prompt.stop_words,
                seed=seed,
            )
            reply = answer_in(raw, wanted.task, prompt)
        row = wanted.naming | {"completion": reply.text, "finish_reason": reply.finish_reason}
        if raw.thoughts:
            row["reasoning"] = raw.thoughts
        if raw.usage:
            row["usage"] = raw.usage
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return _fitted(row | {"raw_reply": raw.text, "generated_at": now}, self._journal)

    async def _chat(self, server: ModelServer, wanted: _Wanted, seed: int | None) -> Reply:
        system = self._wording.system_for(wanted.task)
        try:
            return await server.chat(wanted.prompt.text, self._parameters, system=system, seed=seed)
        except RequestFailed as error:
            may_go_without = system and self._request.system is None and not self.tally.written
            if may_go_without and _ABOUT_ROLES.search(str(error)):
                raise DefaultsRefused(["system"]) from None
            raise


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


def _each_once(texts: Iterable[str]) -> str | list[str]:
    """A list only where the tasks are of several kinds."""
    distinct = list(dict.fromkeys(texts))
    return distinct[0] if len(distinct) == 1 else distinct


def _digest(prompts: list[Prompt]) -> str:
    digest = hashlib.sha256()
    for prompt in prompts:
        digest.update(json.dumps(prompt).encode())
    return digest.hexdigest()[:16]
