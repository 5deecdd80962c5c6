import ast
import functools
import os
import subprocess
import sys
import textwrap
from contextlib import closing
from dataclasses import replace
from unittest import mock

import pytest

from proctor.environments.backends import backend_named
from proctor.environments.builtin import PYTHON
from proctor.grading.grader import Grader
from proctor.languages import LANGUAGES
from proctor.languages.language import Script
from proctor.model import GradingConfig, Judge, Limits, Program, SandboxChoice, Task, Work
from proctor.model.tests import Check
from proctor.sandbox.jobs import decode_steps
from proctor.sandbox.pool import Pool
from proctor.settings import Settings
from tests.conftest import need_sandbox

NOBODY = 65534
# `make test-vm` sets it, since an emulated processor does less within a time limit.
SLOWDOWN = int(os.environ.get("EMULATED_SLOWDOWN", "1"))
NO_TEST = Task("t", "", Check("def check(candidate):\n    pass\n"), "id")
# Back end, and the newest Landlock that it may use.
VARIANTS = {
    "native": ("native", 99),
    "native-other-user": ("native", 99),
    "native-landlock-1": ("native", 1),
    "native-landlock-3": ("native", 3),
    "docker": ("docker", 99),
    "docker-no-landlock": ("docker", 0),
    # With Landlock off, as on the hosts that need it.
    "bubblewrap": ("bubblewrap", 0),
    "bubblewrap-other-user": ("bubblewrap", 0),
    # In an added environment, whose packages are loaded.
    "native-added": ("native", 99),
    "docker-added": ("docker", 99),
    "bubblewrap-added": ("bubblewrap", 0),
}


class AsNobody:
    """A back end as an ordinary user would start it."""

    def __init__(self, backend):
        if os.geteuid():
            pytest.skip("only root can also run the sandbox as another user")
        self._backend, self.name, self.check = backend, backend.name, backend.check
        self.close = backend.close
        self._python = next(filter(self._may_run, (sys.executable, "/usr/bin/python3")), None)
        if self._python is None:
            pytest.skip("another user can run no Python of this version here")

    @staticmethod
    def _may_run(python):
        code = f"import sys; assert sys.version_info[:2] == {sys.version_info[:2]}"
        try:
            return subprocess.run([python, "-I", "-c", code], user=NOBODY, cwd="/").returncode == 0
        except OSError:
            return False

    def start(self, environment):
        real = subprocess.Popen

        def popen(command, **options):
            if self.name == "native":
                os.chown(options["cwd"], NOBODY, NOBODY)
            return real(command, **options, user=NOBODY, group=NOBODY, extra_groups=[])

        with (
            mock.patch.object(subprocess, "Popen", popen),
            mock.patch.object(sys, "executable", self._python),
        ):
            return self._backend.start(environment)


class Box:
    def __init__(self, name, environment=None, **settings):
        kind, abi = VARIANTS[name]
        need_sandbox(kind)
        settings = Settings.load(max_landlock_abi=abi, **settings)
        other_user = name.endswith("other-user")
        backend = backend_named(SandboxChoice(kind), settings)
        if other_user:
            backend = AsNobody(backend)
        self.kind = kind
        self.is_docker = kind == "docker"
        self.uid = NOBODY if other_user or (self.is_docker and not os.geteuid()) else os.geteuid()
        self.environment = environment.name if environment else "python"
        self.pool = Pool(settings)
        self.pool.serve(self.environment, environment or PYTHON, backend)

    def close(self):
        self.pool.close()

    def grader(self, judge="standard", team=1, seconds=Limits.seconds, **limits):
        limits["seconds"] = seconds * SLOWDOWN
        return Grader(
            self.pool,
            GradingConfig(team, Judge(judge), Limits(**limits), cache=False),
            self.environment,
        )

    def grade(self, code, task=NO_TEST, **config):
        return self.grader(**config).grade([Work(task, Program(code))], 60)[0]

    def run(self, code, **config):
        return self.grade(textwrap.dedent(code), **config)

    def script(self, code, stdin="", memory_mb=1024):
        """Runs a whole program, and gives back that step."""
        grader = self.grader(seconds=30, memory_mb=memory_mb)
        job = LANGUAGES["python"].job_for_script(Script(code, [stdin], 100), grader.config)
        (outcome,) = grader.runner.run([job], 60)
        (step,) = decode_steps(outcome.body)
        return step

    def value_of(self, code, **config):
        """Runs code that sets `answer`, and gives that back."""
        verdict = self.run(textwrap.dedent(code) + "\nraise LookupError(repr(answer))", **config)
        assert verdict.error == "LookupError", verdict
        return ast.literal_eval(verdict.message)

    def successes(self, *attempts, imports="os", **config):
        """Those of the statements that the sandbox let through."""
        code = f"""
            import {imports}
            answer = []
            for attempt in {attempts!r}:
                try:
                    exec(attempt)
                    answer.append(attempt)
                except (OSError, ValueError):
                    pass
        """
        return self.value_of(code, **config)


def _box(request):
    environment = None
    if request.param.endswith("-added"):
        kind = VARIANTS[request.param][0]
        need_sandbox(kind)
        usual = request.getfixturevalue("small_environment")(kind)
        environment = replace(usual, preloaded=usual.packages.preload)
    with closing(Box(request.param, environment)) as box:
        yield box


_fixture = functools.partial(pytest.fixture, _box, scope="session")
# Plain `make test` has each back end once.
_USUAL = ("native", "docker", "bubblewrap")
box = _fixture(
    name="box",
    params=[
        pytest.param(name, marks=() if name in _USUAL else pytest.mark.thorough)
        for name in VARIANTS
    ],
)
each_backend = _fixture(name="each_backend", params=_USUAL)
native_box = _fixture(name="native_box", params=["native"])
