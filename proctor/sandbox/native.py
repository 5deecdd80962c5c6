"""The back end that needs no daemon and no root: the supervisor as a child of this process."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from proctor.errors import Unavailable
from proctor.sandbox.backend import Backend
from proctor.sandbox.child import ChildLink, python_command, runtime_config
from proctor.sandbox.environment import Environment
from proctor.sandbox.guest.jail.scratch import Scratch


class NativeBackend(Backend):
    name = "native"

    def __init__(self, hidden: Sequence[Path]) -> None:
        self._hidden = hidden

    def check(self) -> None:
        if sys.platform != "linux":
            raise Unavailable("The native sandbox needs Linux.")

    def start(self, environment: Environment) -> "NativeLink":
        try:
            return NativeLink(runtime_config(self._hidden, environment))
        except OSError as error:
            raise Unavailable(f"The native sandbox could not start: {error}.") from None


class NativeLink(ChildLink):
    def __init__(self, runtime: dict[str, Any]) -> None:
        self._scratch = tempfile.mkdtemp(prefix="proctor-scratch-")
        config = {"container": False, "scratch": self._scratch, **runtime}
        super().__init__(python_command(), config, cwd=self._scratch)

    def close(self) -> None:
        super().close()
        with contextlib.suppress(OSError):
            Scratch(self._scratch, 0, own_file_system=False).empty()
            os.rmdir(self._scratch)
