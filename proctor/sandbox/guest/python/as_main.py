"""Runs a Python program as `python FILE` would, in a process that is already started and jailed."""

import _ast
import _thread
import atexit
import builtins
import contextlib
import gc
import io
import marshal
import os
import sys
import time
from types import CodeType
from typing import Any, NoReturn

from ..jobs import PythonScriptJob
from . import findings
from .standard import as_bytecode, compile_source

FILE = "main.py"
_WRAPPER, _WRAPPERS_MODULE = "wrapped_function", "tmp_sol"
_TURN_SECONDS, _PAUSE_SECONDS, _MOST_PAUSES = 0.005, 0.0005, 400


class Program:
    """Made outside the jail, where it loads what the prelude imports. The rest is for the jail."""

    def __init__(self, job: PythonScriptJob) -> None:
        self.job, self.bytecode = job, b""
        self.prelude = compile_source(f"{job.set_up}\n{job.prelude}", findings.PRELUDE_FILE)
        if job.prelude:
            exec(job.prelude, {"__builtins__": builtins})

    def compiled(self, file: str) -> CodeType:
        job = self.job
        if not (job.wraps_program or job.refuses_future_imports):
            source = job.program.encode("utf-8", "surrogatepass")
            return compile(source, file, "exec", dont_inherit=True)
        tree = _parsed(job.program, file)  # As text, so that a coding comment means nothing.
        if job.wraps_program:
            tree.body = _in_a_function(tree.body)
        if job.refuses_future_imports:
            tree.body[:0] = _parsed("pass").body
        code: CodeType = compile(tree, file, "exec", dont_inherit=True)
        return code

    def print_bytecode(self) -> NoReturn:
        with open(1, "wb") as stdout:
            stdout.write(as_bytecode(self.compiled(FILE)))
        os._exit(0)

    def run(self) -> NoReturn:
        streams = open_streams()
        sys.argv[:] = [FILE]
        sys.path.insert(0, os.getcwd())
        namespace = vars(sys.modules["__main__"])
        namespace.update(__file__=os.path.abspath(FILE), __builtins__=builtins)
        status = 1
        try:
            status = self._execute(namespace)
            if threading := sys.modules.get("threading"):
                threading._shutdown()  # Solutions that recurse deeply do their work in a thread.
            atexit._run_exitfuncs()
            # Files that were left open are written out as their objects go.
            _flush(sys.stdout, sys.stderr)
            namespace.clear()
            gc.collect()
            _flush(sys.stdout, sys.stderr, *streams)
        finally:
            os._exit(status)

    def _execute(self, namespace: dict[str, Any]) -> int:
        try:
            code = marshal.loads(self.bytecode) if self.bytecode else self.compiled(FILE)
        except Exception as error:
            sys.excepthook(type(error), error.with_traceback(None), None)
            return 1
        try:
            exec(self.prelude, namespace)
            if self.job.wraps_program:
                _run_wrapped(code, namespace)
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


def open_streams() -> list[Any]:
    """In place of the stand-ins that the supervisor has."""
    streams: dict[str, Any] = {
        "stdin": open(0, encoding="utf-8", errors="surrogateescape", closefd=False),  # noqa: SIM115
        "stdout": open(1, "w", encoding="utf-8", errors="surrogateescape", closefd=False),  # noqa: SIM115
        "stderr": open(2, "w", 1, "utf-8", "backslashreplace", closefd=False),  # noqa: SIM115
    }
    vars(sys).update(streams, **{f"__{name}__": one for name, one in streams.items()})
    return list(streams.values())


def _flush(*streams: Any) -> None:
    for stream in streams:
        with contextlib.suppress(Exception):
            stream.flush()


def _parsed(text: str, file: str = "") -> Any:
    return compile(text, file, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)


def _in_a_function(statements: list[Any]) -> list[Any]:
    """Its imports stay outside, and a main guard at its end gives way to its body."""
    match statements[-1:]:
        case [
            _ast.If(
                test=_ast.Compare(
                    left=_ast.Name(id="__name__"),
                    ops=[_ast.Eq()],
                    comparators=[_ast.Constant(value="__main__")],
                ),
                body=body,
            )
        ]:
            statements = statements[:-1] + body
    (function,) = _parsed(f"def {_WRAPPER}(): pass").body
    imports: list[Any] = []
    for statement in statements:
        is_import = isinstance(statement, _ast.Import | _ast.ImportFrom)
        (imports if is_import else function.body).append(statement)
    return [*imports, function]


class _Printed(io.StringIO):
    def close(self) -> None:
        pass


def _run_wrapped(code: CodeType, namespace: dict[str, Any]) -> NoReturn:
    real_stdout = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    namespace["__name__"] = _WRAPPERS_MODULE
    exec(code, namespace)
    printed = sys.stdout = _Printed()
    with contextlib.suppress(SystemExit):  # Whatever its code.
        namespace[_WRAPPER]()
    _give_threads_one_turn()
    output = printed.getvalue()
    with open(real_stdout, "wb") as stdout:
        stdout.write(output.encode("utf-8", "surrogatepass"))
    os._exit(0)


def _give_threads_one_turn() -> None:
    """A function's caller waits for no thread, so one counts only if it ends within its turn.

    That would be a race. Here the turn is measured in CPU time, which load does not shorten.
    """
    sys.setswitchinterval(_PAUSE_SECONDS)
    for _ in range(_MOST_PAUSES):
        if not _thread._count() or time.process_time() - time.thread_time() > _TURN_SECONDS:
            return
        time.sleep(_PAUSE_SECONDS)
