"""Starts pytest once, before any sample's fork. That takes longer than most suites do."""

import contextlib
import io
import os
import sys
from importlib import import_module

_UNUSED_PLUGINS = ("cacheprovider", "faulthandler", "doctest", "junitxml", "pastebin", "stepwise")
_ARGUMENTS = [
    *("test_solution.py", "-c", "pytest.ini", "--noconftest", "--capture=sys", "--tb=no", "-q"),
    *("--basetemp=../pytest", *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS)),
]


def start_session() -> None:
    """Leaves it as `pytest.ready_session`, about to collect work/test_solution.py."""
    pytest, streams, finders = sys.modules["pytest"], (sys.stdin, sys.stderr), sys.meta_path[:]
    os.mkdir("work")
    os.chdir("work")
    with open("pytest.ini", "w", encoding="utf-8") as file:
        file.write("[pytest]\n")
    with contextlib.redirect_stdout(io.StringIO()):
        config = import_module("_pytest.config")._prepareconfig(_ARGUMENTS)
        session = vars(pytest)["ready_session"] = pytest.Session.from_config(config)
        config._do_configure()
        config.hook.pytest_sessionstart(session=session)
    # A fork loses the descriptor, and its number may then be that of a sample's own file.
    config.pluginmanager.get_plugin("logging-plugin").log_file_handler.close()
    os.chdir("..")
    sys.stdin, sys.stderr = streams
    session.finders = [finder for finder in sys.meta_path if finder not in finders]
    sys.meta_path[:] = finders
