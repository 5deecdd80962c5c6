"""Runs a file as `python FILE` would, in a process that is already started and jailed."""

import atexit
import builtins
import contextlib
import gc
import os
import sys
from typing import Any, NoReturn


def run_as_main(file: str) -> NoReturn:
    streams: dict[str, Any] = {
        "stdin": open(0, encoding="utf-8", errors="surrogateescape", closefd=False),  # noqa: SIM115
        "stdout": open(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False),  # noqa: SIM115
        "stderr": open(2, "w", 1, "utf-8", "backslashreplace", closefd=False),  # noqa: SIM115
    }
    vars(sys).update(streams, **{f"__{name}__": one for name, one in streams.items()})
    sys.argv[:] = [file]
    sys.path.insert(0, os.getcwd())
    namespace = vars(sys.modules["__main__"])
    namespace.update(__file__=os.path.abspath(file), __builtins__=builtins)
    status = 1
    try:
        status = _execute(file, namespace)
        if threading := sys.modules.get("threading"):
            threading._shutdown()  # Solutions that recurse deeply do their work in a thread.
        atexit._run_exitfuncs()
        # Files that were left open are written out as their objects go.
        _flush(sys.stdout, sys.stderr)
        namespace.clear()
        gc.collect()
        _flush(sys.stdout, sys.stderr, *streams.values())
    finally:
        os._exit(status)


def _execute(file: str, namespace: dict[str, Any]) -> int:
    try:
        with open(file, "rb") as source:
            code = compile(source.read(), file, "exec", dont_inherit=True)
        exec(code, namespace)
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return (leaving.code or 0) & 0xFF
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        trace = error.__traceback__ and error.__traceback__.tb_next  # Without our own frame.
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        return 1
    return 0


def _flush(*streams: Any) -> None:
    for stream in streams:
        with contextlib.suppress(Exception):
            stream.flush()
