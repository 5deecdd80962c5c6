"""The strict judge's trusted half: runs the tests against a proxy, and none of the sample.

A fork costs more than most tests do. So where the host has seen that a task's tests can keep no
state, one process tests several of its samples in turn, each over a socket of its own.
"""

import builtins
import gc
import marshal
import mmap
import os
import resource
import sys
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NoReturn

from .. import wire
from ..jobs import StrictJob
from . import calls, codec, findings, watching
from .standard import compile_source, compile_watched, empty_globals

_PROMPT_FILE = "<prompt>"
# What a sample may say of itself. Anything else would let it pass, or blame us.
_FAILURES = (wire.NOT_COMPILED, wire.RAISED, wire.EXHAUSTED, wire.CALLED_EXIT, wire.NOT_PLAIN)
# A process that has grown more might have too little memory left for the next sample's answers.
_MOST_GROWTH_KIB = 6 << 10


def serve(page: mmap.mmap, fds: Sequence[int], job: StrictJob) -> NoReturn:
    try:
        helpers = _compile_prompt(job.helpers)
        bytecode = job.tests_bytecode
        checks = marshal.loads(bytecode) if bytecode else compile_watched(job.tests)
    except BaseException as error:
        _refuse_to_start(page, error)
    modules, peak = len(sys.modules), _peak_kib()
    for fd in fds:
        os.read(fd, 1)  # The supervisor has taken the last report.
        finding, values = Tester(page, fd).judge(helpers, checks, job.entry_point)
        has_changed = len(sys.modules) != modules or _peak_kib() > peak + _MOST_GROWTH_KIB
        if has_changed or finding[0] == wire.EXHAUSTED or fd == fds[-1]:
            break
        gc.collect()
        sys.modules["random"].seed(job.seed)
        findings.leave(page, finding, values, wire.TESTER_STAYS)
        os.close(fd)
    findings.report(page, finding, values)


def _peak_kib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _refuse_to_start(page: mmap.mmap, error: BaseException) -> NoReturn:
    reason = f"its prompt and tests do not run without a sample ({error})"
    findings.report(page, (wire.INAPPLICABLE, 0, 0, "", reason))


class _FailedAtItsStart(BaseException):
    """Its argument is the sample's finding."""


class RemoteIterator:
    def __init__(self, tester: "Tester", position: int) -> None:
        self._tester, self._position = tester, position

    def __iter__(self) -> "RemoteIterator":
        return self

    def __next__(self) -> Any:
        return self._tester.ask(calls.NEXT, (self._position,), {})


class Tester:
    def __init__(self, page: mmap.mmap, fd: int) -> None:
        self._page, self._fd = page, fd
        self._namespace = empty_globals()
        self._has_started = self._sample_has_answered = False
        self._crossed: tuple[BaseException, findings.Finding] | None = None

    def judge(
        self, prompt: CodeType, tests: CodeType, entry_point: str
    ) -> tuple[findings.Finding, bytes]:
        """Gives the finding and the values seen, unless it has to end the process."""
        try:
            exec(prompt, self._namespace)
        except BaseException as error:
            _refuse_to_start(self._page, error)
        try:
            self._reply([])
        except _FailedAtItsStart as failure:
            return failure.args[0], b""
        self._has_started = True

        def candidate(*args: object, **keywords: object) -> Any:
            return self.ask(calls.CALL, args, keywords)

        candidate.__name__ = candidate.__qualname__ = entry_point
        self._namespace["candidate"] = self._namespace[entry_point] = candidate
        seen = self._namespace[watching.NAME] = watching.Seen()
        try:
            exec(tests, self._namespace)
        except BaseException as error:
            values = seen.values(error, findings.TESTS_FILE)
            return self._explain(error), values
        return findings.PASSED, b""

    def ask(self, tag: bytes, args: tuple[object, ...], keywords: dict[str, object]) -> Any:
        request = codec.Encoder()
        try:
            request.value((args, tuple(keywords.items())))
        except codec.NotPlain as error:
            self._refuse(f"its tests pass the sample a {error}, which is not plain data")
        except codec.TooLarge:
            if self._sample_has_answered:  # The data may then be of the sample's own making.
                self._end_with((wire.EXHAUSTED, 0, 0, "", "a call's arguments grew too large"))
            self._refuse("its tests pass the sample more data than can cross")
        self._sample_has_answered = True
        try:
            calls.send(self._fd, tag, request.data)
        except OSError:
            os._exit(0)
        return self._reply(request.containers)

    def _reply(self, arguments: list[Any]) -> Any:
        # Failures end the process here, where no `except` in the tests can swallow them.
        try:
            tag, payload = calls.receive(self._fd)
            reply = codec.Decoder(payload, arguments, self._remote_iterator)
            if tag == calls.FAILED and not self._has_started:
                raise _FailedAtItsStart(_checked(reply.value()))
            if tag == calls.FAILED:
                self._end_with(_checked(reply.value()))
            for container in arguments:
                reply.refill(container)
            if tag == calls.RETURNED:
                return reply.value()
            finding, ancestry, args = reply.value()
            self._crossed = (self._rebuild(ancestry, args), _checked(finding))
        except (EOFError, OSError):
            os._exit(0)  # The supervisor knows how the sample's process ended.
        except MemoryError:
            self._end_with((wire.EXHAUSTED, 0, 0, "MemoryError", ""))
        except Exception:
            self._end_with((wire.RAISED, 0, 0, "", "it garbled its answer to the tests"))
        if self._crossed[1][0] == wire.CALLED_EXIT:
            self._end_with(self._crossed[1])
        raise self._crossed[0]

    def _remote_iterator(self, position: int) -> Iterator[Any]:
        return RemoteIterator(self, position)

    def _rebuild(self, ancestry: list[tuple[str, str]], args: tuple[object, ...]) -> BaseException:
        """An exception of the nearest class that this process knows too."""
        for module, name in ancestry:
            # A class that the prompt defines calls its module "builtins", as the real ones do.
            scope = vars(builtins) | self._namespace if module == "builtins" else {}
            kind = (scope or getattr(sys.modules.get(module), "__dict__", {})).get(name)
            if isinstance(kind, type) and issubclass(kind, BaseException):
                try:
                    error = kind.__new__(kind)
                except TypeError:
                    continue
                error.args = tuple(args)
                return error
        return Exception(*args)

    def _explain(self, error: BaseException) -> findings.Finding:
        finding = findings.of_exception(error)
        if self._crossed and self._crossed[0] is error:
            kind, _, *rest = self._crossed[1]
            return (kind, finding[1], *rest)  # type: ignore[return-value]
        name = error.name if isinstance(error, NameError) else None
        if name and self.ask(calls.DEFINES, (name,), {}) is True:
            self._refuse(f"its tests use {name}, which only the sample defines")
        return finding

    def _end_with(self, finding: findings.Finding) -> NoReturn:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != findings.TESTS_FILE:
            frame = frame.f_back
        kind, _, line, name, message = finding
        findings.report(self._page, (kind, frame.f_lineno if frame else 0, line, name, message))

    def _refuse(self, reason: str) -> NoReturn:
        findings.report(self._page, (wire.INAPPLICABLE, 0, 0, "", reason))


def _checked(finding: Any) -> findings.Finding:
    kind, _, line, name, message = finding
    if tuple(map(type, finding)) != (int, int, int, str, str) or kind not in _FAILURES:
        raise codec.Malformed("not a failure")
    return (kind, 0, line if 0 <= line < 1 << 31 else 0, name, message)


def _compile_prompt(prompt: str) -> CodeType:
    try:
        return compile_source(prompt, _PROMPT_FILE)
    except SyntaxError:
        # It ends with a signature that has no docstring under it.
        return compile_source(prompt + "\n" + " " * 32 + "pass", _PROMPT_FILE)
