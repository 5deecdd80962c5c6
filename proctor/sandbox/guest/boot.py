"""Passed to `python -c`: reads the guest's modules from stdin, and starts one of them."""

import json
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def read(size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit(0)
    return data


class Importer:
    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources
        # A copy, so that a sample that patches a builtin does not break the code that judges it.
        self._builtins = dict(vars(sys.modules["builtins"]))

    def find_spec(self, name: str, path: object, target: object = None) -> Any:
        is_package = f"{name}.__init__" in self._sources
        loader: Any = self
        if is_package or name in self._sources:
            return ModuleSpec(name, loader, is_package=is_package)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        source = self._sources.get(module.__name__, "")  # A package holds only its description.
        exec(compile(source, f"<{module.__name__}>", "exec"), vars(module))


def boot() -> None:
    sys.path[:] = filter(None, sys.path)  # What -P does, which Python 3.10 lacks.
    config = json.loads(read(int.from_bytes(read(4), "little")))
    sources = config.pop("modules")
    sys.meta_path.insert(0, Importer(sources))
    main = __import__(config["main"], fromlist=["main"]).main
    del sys.meta_path[0]
    sources.clear()
    main(config)


if __name__ == "__main__":
    boot()
