"""A task's own files, in the tester. The sample can change those on the disk."""

import builtins
import io
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn


def guard(files: Mapping[str, str], give_up: Callable[[str], NoReturn]) -> Callable[..., Any]:
    """From now on its modules come from memory, and a file is read only as the task gave it.

    A task may want the sample to change a file, so a change is no failure. Gives the new `open`.
    """
    sys.meta_path.append(_Modules(files))
    given = {
        os.path.abspath(path): text.encode("utf-8", "surrogatepass") for path, text in files.items()
    }
    real_open = builtins.open

    def guarded(file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        path = None if isinstance(file, int) else os.path.abspath(os.fsdecode(file))
        if path not in given or set(mode) - set("rbt"):
            given.pop(path or "", None)  # The tests are writing it themselves.
            return real_open(file, mode, *args, **keywords)
        with real_open(path, "rb") as on_disk:
            if on_disk.read(len(given[path]) + 1) != given[path]:
                give_up(f"its tests read {os.path.basename(path)}, which the sample has changed")
        content = io.BytesIO(given[path])
        content.name = os.fspath(file)
        keywords.pop("buffering", None)
        return content if "b" in mode else io.TextIOWrapper(content, *args[1:4], **keywords)

    vars(builtins)["open"] = vars(io)["open"] = guarded
    return guarded


class _Modules:
    def __init__(self, files: Mapping[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        stem: str = name.replace(".", "/")
        loader: Any = self
        if f"{stem}.py" in self._files:
            return ModuleSpec(name, loader, origin=f"{stem}.py")
        if any(path.startswith(f"{stem}/") for path in self._files):
            return ModuleSpec(name, loader, origin=f"{stem}/__init__.py", is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = str(module.__spec__ and module.__spec__.origin)
        module.__file__ = os.path.abspath(path)
        exec(compile(self._files.get(path, ""), path, "exec", dont_inherit=True), vars(module))
