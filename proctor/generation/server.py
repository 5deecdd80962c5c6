"""Asks an OpenAI-compatible server for text, many requests at a time.

Each request is for one reply. Servers differ on `n`: some honour it, some ignore it and some refuse
it. Those that matter for speed cache a prompt that comes again.
"""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import aiohttp
import openai

from proctor.errors import InputError, ProctorError, Refused, Unavailable
from proctor.files.limits import MAX_ROW_BYTES, in_words
from proctor.generation.journal import Journal, OnProgress, Row, Tally
from proctor.generation.replies import BadReply, Reply, read_reply
from proctor.generation.request import NEUTRAL_GROUPS, Parameters

KEY_VARIABLE = "OPENAI_API_KEY"
_STOP_WORDS_OF_OPENAI = 4  # It refuses more, and so do servers that copy it closely.
_WORTH_ASKING_AGAIN = (408, 409, 429)  # And every 5xx.
_FEWEST_FAILURES_TO_GIVE_UP = 16
_LONGEST_CAUSE = 300
_LONGEST_BODY = 4 * MAX_ROW_BYTES  # It may hold thoughts, and more escapes than a row does.
# The package lets some of its transport's errors through, such as a reply that is not HTTP.
_NO_ANSWER = (openai.APIConnectionError, aiohttp.ClientError, TimeoutError)
# With its retries. A reasoning model on a busy server can take far longer than ten minutes.
_SECONDS_FOR_A_REPLY = 3600
_SECONDS_TO_LIST_MODELS = 20
_UNSUPPORTED = re.compile(r"unsupported|not (?:currently )?support", re.IGNORECASE)
# An error that names one of these may be about one task alone.
_NAMED_IN_PASSING = {"model", "prompt", "messages", "stop"}


class Job(NamedTuple):
    name: str
    make_row: Callable[[], Awaitable[Row]]
    journal: Journal
    tally: Tally


class RequestFailed(Exception):
    """For good: any retries have been used up."""

    def __init__(self, cause: str, *, is_refusal: bool = False) -> None:
        super().__init__(cause)
        self.is_refusal = is_refusal  # The same request would meet it again.


class _ParameterRefused(InputError):
    """Every request has it, so none would fare better."""


class _TemperatureRefused(_ParameterRefused):
    """As OpenAI's reasoning models refuse any but their own."""


class DefaultsRefused(InputError):
    """No sample has been written with them, so generation can start again without."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = sorted(names)
        super().__init__(f"The server refuses proctor's default {', '.join(self.names)}")


class _Client(openai.AsyncOpenAI):
    def platform_headers(self) -> dict[str, str]:
        """They describe this machine, which no server needs, and each slows every request."""
        return {}


class ModelServer:
    """An OpenAI-compatible server, and what it has shown of its ways."""

    def __init__(self, base_url: str, retries: int) -> None:
        self._address = _checked_address(base_url)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds a character that no key has.")
        self._retries = retries
        self._most_stop_words: int | None = None
        self._limit_is_named = "max_tokens"
        self._takes: set[str] = set()  # Defaults that a request has succeeded with.
        self._causes_not_of_defaults: set[str] = set()

    def run(self, jobs: Iterable[Job], concurrency: int, on_progress: OnProgress) -> None:
        """Appends each job's row as it comes. A job whose request fails leaves no row."""
        most_failures = max(concurrency, _FEWEST_FAILURES_TO_GIVE_UP)

        async def work(job: Job) -> None:
            tally = job.tally
            try:
                job.journal.append(await job.make_row())
                tally.written += 1
                tally.failures_in_a_row = 0
            except RequestFailed as error:
                tally.failed[job.name] += 1
                tally.causes[str(error)] += 1
                tally.refused += error.is_refusal
                # A server that has given samples refuses only some prompts, such as long ones.
                tally.failures_in_a_row += not (error.is_refusal and tally.written)
            on_progress(tally)

        async def work_together() -> None:
            places = asyncio.Semaphore(concurrency)
            in_flight: set[asyncio.Task[None]] = set()
            async with self._connected(), asyncio.TaskGroup() as group:
                for job in jobs:
                    await places.acquire()
                    if job.tally.failures_in_a_row >= most_failures and not job.tally.gave_up:
                        if in_flight:
                            await asyncio.wait(in_flight)  # Failures come sooner than samples do.
                        job.tally.gave_up = job.tally.failures_in_a_row >= most_failures
                    if job.tally.gave_up:  # Another file's prompts may fare better.
                        places.release()
                        continue
                    in_flight.add(task := group.create_task(work(job)))
                    task.add_done_callback(in_flight.discard)
                    task.add_done_callback(lambda _: places.release())

        try:
            asyncio.run(work_together())
        except* (ProctorError, OSError, KeyboardInterrupt) as errors:
            raise errors.exceptions[0] from None

    def count_tokens(self, model: str, prompt: str, suffix: str | None) -> int | None:
        """In a trial request. None if the server does not say, and 0 if it refuses the suffix."""

        async def trial() -> Reply:
            asked = {"model": model, "prompt": prompt, "max_tokens": 1}
            async with self._connected():
                return await self._post("/completions", asked | _present(suffix=suffix))

        try:
            return (asyncio.run(trial()).usage or {}).get("prompt_tokens") or None
        except (RequestFailed, _ParameterRefused) as error:
            if suffix and (_is_refusal(error) or "suffix" in str(error)):
                return 0
            raise Unavailable(f"A trial request to {self._address} failed: {error}") from None

    async def complete(
        self,
        prompt: str,
        parameters: Parameters,
        *,
        stop: Sequence[str],
        seed: int | None,
        suffix: str | None = None,
    ) -> Reply:
        """The text may run past a stop word, since not every server takes them all."""
        sent = list(stop[: self._most_stop_words])
        asked = _present(prompt=prompt, suffix=suffix, stop=sent or None, seed=seed)
        try:
            return await self._ask("/completions", asked | parameters.given, parameters.defaults)
        except RequestFailed as error:
            is_about_stop_words = error.is_refusal and "stop" in str(error).lower()
            if not (is_about_stop_words and len(sent) > _STOP_WORDS_OF_OPENAI):
                raise
        self._most_stop_words = _STOP_WORDS_OF_OPENAI
        return await self.complete(prompt, parameters, stop=stop, seed=seed, suffix=suffix)

    async def chat(
        self, message: str, parameters: Parameters, *, system: str, seed: int | None
    ) -> Reply:
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": message})
        asked = _present(messages=messages, seed=seed) | parameters.given
        if limit := asked.pop("max_tokens", None):
            asked[self._limit_is_named] = limit
        try:
            return await self._ask("/chat/completions", asked, parameters.defaults)
        except _ParameterRefused as error:
            # Not the newer name from the start, since a server that lacks it may ignore it.
            if not ("max_tokens" in asked and "max_completion_tokens" in str(error)):
                raise
        self._limit_is_named = "max_completion_tokens"
        return await self.chat(message, parameters, system=system, seed=seed)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        async with _Client(
            base_url=self._address,
            api_key=self._key or "none",  # The package insists on one.
            max_retries=self._retries,
            timeout=openai.Timeout(None, connect=10),
            # The default transport takes twice the CPU with 64 connections.
            http_client=openai.DefaultAioHttpClient(event_hooks={"response": [_bound_body]}),
        ) as self._client:
            self._one_trial_at_a_time = asyncio.Lock()
            await self._check_that_it_listens()
            yield

    async def _check_that_it_listens(self) -> None:
        """So that a wrong address is known at once, and not after every retry."""
        try:
            async with asyncio.timeout(_SECONDS_TO_LIST_MODELS):
                await self._client.get("/models", cast_to=bytes, options={"max_retries": 0})
        except (openai.APIStatusError, BadReply):
            return
        except _NO_ANSWER as error:
            cause = self._why_no_answer(error, _SECONDS_TO_LIST_MODELS)
            raise Unavailable(
                f"Nothing answers at {self._address}: {cause}. "
                "Is the server up, and is this its address?"
            ) from None

    async def _ask(self, path: str, asked: Row, defaults: Row) -> Reply:
        try:
            try:
                reply = await self._post(path, defaults | asked)
            except (RequestFailed, _ParameterRefused) as error:
                async with self._one_trial_at_a_time:
                    await self._try_without_neutral_defaults(path, asked, defaults, error)
                raise
        except _TemperatureRefused:
            if "temperature" in defaults.keys() - self._takes:
                raise DefaultsRefused(["temperature"]) from None
            raise
        self._takes |= defaults.keys()
        return reply

    async def _try_without_neutral_defaults(
        self, path: str, asked: Row, defaults: Row, error: Exception
    ) -> None:
        """Servers word a refusal in too many ways to tell from it alone whether they caused it."""
        groups = [found for one in NEUTRAL_GROUPS if (found := one.keys() & defaults.keys())]
        in_doubt = set().union(*groups) - self._takes
        named = in_doubt.intersection(re.findall(r"\w+", str(error)))
        is_new = str(error) not in self._causes_not_of_defaults
        if not (in_doubt and is_new and (named or _is_refusal(error))):
            return
        others = {name: value for name, value in defaults.items() if name not in in_doubt}
        try:
            await self._post(path, others | asked)
        except RequestFailed as again:
            self._causes_not_of_defaults.add(str(again))
            raise
        if not in_doubt & self._takes:
            raise DefaultsRefused(max(groups, key=lambda group: bool(group & named)))

    async def _post(self, path: str, body: Row) -> Reply:
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_REPLY):
                # Not `completions.create`, whose typed models cost more than the rest of a request.
                content = await self._client.post(self._address + path, body=body, cast_to=bytes)
            return read_reply(content)
        except openai.APIStatusError as error:
            raise self._error_for(error, path, body) from None
        except _NO_ANSWER as error:
            cause = self._why_no_answer(error, _SECONDS_FOR_A_REPLY)
            raise RequestFailed(f"no answer: {cause}") from None
        except (BadReply, UnicodeEncodeError) as error:  # A prompt may hold half a character.
            raise RequestFailed(self._cause(error)) from None

    def _error_for(self, error: openai.APIStatusError, path: str, body: Row) -> Exception:
        """A fault that every request would meet ends the generation."""
        status, said = error.status_code, error.body
        if isinstance(said, dict):
            said = said.get("message") or said.get("detail") or json.dumps(said)
        cause = f"HTTP {status}: {self._cause(said or error.response.reason_phrase)}"
        if status == 401:
            state = "Check" if self._key else "Set"
            return Refused(f"{self._address} answered {cause}. {state} {KEY_VARIABLE}.")
        if status in (404, 405):
            return InputError(
                f"{self._address}{path} answered {cause}. Is the model's name right, does the "
                "address end in /v1, and does the server offer this route?"
            )
        if status >= 500 or status in _WORTH_ASKING_AGAIN:
            return RequestFailed(cause)
        named = {error.param, *re.findall(r"\w+", cause)} & body.keys() - _NAMED_IN_PASSING
        refusal = f"{self._address} answered {cause}. Change that setting, or leave it out."
        is_unsupported, may_echo_request = _UNSUPPORTED.search(cause), "{" in cause
        if "temperature" in named and (is_unsupported or not may_echo_request):
            return _TemperatureRefused(refusal)
        if named and is_unsupported:
            return _ParameterRefused(refusal)
        return RequestFailed(cause, is_refusal=True)

    def _why_no_answer(self, error: Exception, seconds: float) -> str:
        if type(error) is TimeoutError:
            return f"proctor waited for {seconds:,} s"
        return self._cause(error.__cause__ or error)

    def _cause(self, said: object) -> str:
        """A server may repeat the key in its error."""
        text = str(said) or type(said).__name__
        if self._key:
            text = text.replace(self._key, "[key]")
        return " ".join(text.split())[:_LONGEST_CAUSE].rstrip(".")


def _present(**parameters: Any) -> Row:
    return {name: value for name, value in parameters.items() if value is not None}


def _is_refusal(error: Exception) -> bool:
    return not isinstance(error, RequestFailed) or error.is_refusal


async def _bound_body(response: Any) -> None:
    """The package reads each body whole, an error's too, and has no limit of its own."""
    unbounded = response.aiter_bytes

    async def bounded() -> AsyncIterator[bytes]:
        size = 0
        async for piece in unbounded():
            size += len(piece)
            if size > _LONGEST_BODY:
                raise BadReply(f"the reply went on past {in_words(_LONGEST_BODY)}")
            yield piece

    response.aiter_bytes = bounded


def _checked_address(url: str) -> str:
    """No error repeats it, since it may hold a password."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not (is_valid and url.isprintable()) or parts.query or parts.fragment:
        raise InputError("The server's address should be like http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc:
        raise InputError(f"The server's address holds a user. Give the key in {KEY_VARIABLE}.")
    return url.strip().rstrip("/")
