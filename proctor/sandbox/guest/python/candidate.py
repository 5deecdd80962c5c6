"""The strict judge's untrusted half: runs the sample and answers the tester's calls."""

import marshal
import os
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from .. import wire
from . import calls, codec, findings
from .standard import compile_candidate, compile_source, empty_globals


def serve(fd: int, program: str, bytecode: bytes, prelude: str, entry_point: str) -> NoReturn:
    try:
        code = marshal.loads(bytecode) if bytecode else compile_candidate(program)
    except Exception as error:
        _fail(fd, findings.not_compiled(error))
    namespace = empty_globals()
    try:
        if prelude:
            exec(compile_source(prelude, findings.PRELUDE_FILE), namespace)
        exec(code, namespace)
        function = _value_of(entry_point, namespace)
    except BaseException as error:
        _fail(fd, findings.of_exception(error))
    calls.send(fd, calls.RETURNED, calls.encoded(None))

    iterators: list[Iterator[Any]] = []
    while True:
        tag, payload = calls.receive(fd)
        request = codec.Decoder(payload, arrays=True)
        args, keywords = request.value()
        actions: dict[bytes, Callable[..., object]] = {
            calls.CALL: function,
            calls.NEXT: lambda position: next(iterators[position]),
            calls.DEFINES: namespace.__contains__,
        }
        try:
            tag, result = calls.RETURNED, actions[tag](*args, **dict(keywords))
        except BaseException as error:
            tag, result = calls.RAISED, _describe(error)
        _answer(fd, tag, result, request.containers, iterators)


def _value_of(name: str, namespace: dict[str, Any]) -> Any:
    # `eval` would start the compiler, which the program's bytecode has spared us.
    return namespace[name] if name.isascii() and name in namespace else eval(name, namespace)


def _answer(
    fd: int, tag: bytes, result: object, arguments: list[Any], iterators: list[Iterator[Any]]
) -> None:
    reply = codec.Encoder(arguments, iterators)
    try:
        for container in arguments:
            reply.contents(container)
        reply.value(result)
    except codec.NotPlain as error:
        _fail(fd, (wire.NOT_PLAIN, 0, 0, str(error), ""))
    except codec.TooLarge:
        _fail(fd, (wire.EXHAUSTED, 0, 0, "", "its answer is too large or too deeply nested"))
    except BaseException as error:
        _fail(fd, findings.of_exception(error))
    calls.send(fd, tag, reply.data)


def _describe(error: BaseException) -> object:
    finding = findings.of_exception(error)
    ancestry = [(kind.__module__, kind.__name__) for kind in type(error).__mro__]
    try:
        codec.Encoder(iterators=[]).value(args := error.args)
    except Exception:
        args = (finding[-1],)
    return finding, ancestry, args


def _fail(fd: int, finding: findings.Finding) -> NoReturn:
    calls.send(fd, calls.FAILED, calls.encoded(finding))
    os._exit(0)
