"""Where a benchmark's own judge departs from the plain way, and that decides its scores.

docs/contests.md and docs/environments.md list these, and where proctor differs on purpose.
"""

from typing import NamedTuple

from proctor.model.config import Limits


class CaseHabits(NamedTuple):
    set_up: str = ""  # Python that runs before the prelude.
    # These three are as in `PythonScriptJob`.
    wraps_program: bool = False
    refuses_future_imports: bool = False
    exact_values: bool = False
    takes_last_block: bool = False  # Of a reply, whatever that block defines.
    stop_words: tuple[str, ...] = ()
    protocol: str = ""  # As in `Tests`.


class SuiteHabits(NamedTuple):
    # The name of one module that holds both the program and the tests, whose TestCases is run.
    shared_module: str = ""
    set_up: str = ""  # Python that runs in it first.
    environment: str = ""
    limits: Limits = Limits(seconds=15)  # A runner takes a moment to start, and has many tests.
    is_published: bool = False
    protocol: str = ""


LIVECODEBENCH = CaseHabits(
    set_up="__import__('builtins').quit = __import__('sys').modules['resource'] = None",
    wraps_program=True,
    refuses_future_imports=True,  # Its imports come first.
    exact_values=True,
    takes_last_block=True,
    stop_words=("\n###", "\n```"),
    protocol="livecodebench",
)

BIGCODEBENCH = SuiteHabits(
    shared_module="__test__",
    set_up="""
try:
    import matplotlib.pyplot  # Its judge has done so, and some tests rely on that.
    del matplotlib
except ImportError:
    pass
import os, sys
from os import environ
environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")
vars(__builtins__).update(exit=None, quit=None)
""",
    environment="bigcodebench",
    # Its judge allows 30 GiB, far more than any of its tasks needs.
    limits=Limits(seconds=241, memory_mb=8192, scratch_mb=512),
    is_published=True,
    protocol="bigcodebench",
)
