"""Passed to `python -c`: reads the guest's modules from stdin and starts the supervisor."""

import json
import os
import sys
import types


def read(size: int) -> bytes:
    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit(0)
    return data


def boot() -> None:
    config = json.loads(read(int.from_bytes(read(4), "little")))
    package = sys.modules["guest"] = types.ModuleType("guest")
    package.__path__ = []
    for name, source in config.pop("modules"):
        module = sys.modules[f"guest.{name}"] = types.ModuleType(f"guest.{name}")
        module.__package__ = "guest"
        exec(compile(source, f"<guest/{name}>", "exec"), module.__dict__)
    sys.modules["guest.supervisor"].main(config)


if __name__ == "__main__":
    boot()
