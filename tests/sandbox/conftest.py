import ast
import functools
import os
import subprocess
import sys
import textwrap
from contextlib import closing
from unittest import mock

import pytest

from proctor.grading.grader import Grader, Work
from proctor.model import Judge, Limits, Program, SandboxChoice, Task, Terms
from proctor.sandbox import native
from proctor.sandbox.choice import backend_named
from proctor.sandbox.pool import Pool
from proctor.settings import Settings
from tests.conftest import need_docker

NOBODY = 65534
NO_TEST = Task("t", "", "def check(candidate):\n    pass\n", "id")
# Back end, and the newest Landlock that it may use.
VARIANTS = {
    "native": ("native", 99),
    "native-other-user": ("native", 99),
    "native-landlock-1": ("native", 1),
    "native-landlock-3": ("native", 3),
    "docker": ("docker", 99),
    "docker-no-landlock": ("docker", 0),
}


class AsNobody(native.NativeBackend):
    """The native back end as an ordinary user would start it."""

    def __init__(self):
        super().__init__([])
        if os.geteuid():
            pytest.skip("only root can also run the sandbox as another user")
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

    def start(self, spec):
        real = subprocess.Popen

        def popen(command, **options):
            os.chown(options["cwd"], NOBODY, NOBODY)
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            return real([self._python, *command[1:]], **options, **user)

        with mock.patch.object(subprocess, "Popen", popen):
            return super().start(spec)


class Box:
    def __init__(self, name, **settings):
        kind, abi = VARIANTS[name]
        if kind == "docker":
            need_docker()
        settings = Settings.load(max_landlock_abi=abi, **settings)
        other_user = name == "native-other-user"
        backend = AsNobody() if other_user else backend_named(SandboxChoice(kind), settings)
        self.is_docker = kind == "docker"
        self.uid = NOBODY if other_user or (self.is_docker and not os.geteuid()) else os.geteuid()
        self.pool = Pool({"python": backend}, settings)

    def close(self):
        self.pool.close()

    def grader(self, judge="standard", team=1, **limits):
        return Grader(self.pool, Terms(team, Judge(judge), Limits(**limits), cache=False), "python")

    def grade(self, code, task=NO_TEST, **terms):
        return self.grader(**terms).grade([Work(task, Program(code))], 60)[0]

    def run(self, code, **terms):
        return self.grade(textwrap.dedent(code), **terms)

    def value_of(self, code, **terms):
        """Runs code that sets `answer`, and gives that back."""
        verdict = self.run(textwrap.dedent(code) + "\nraise LookupError(repr(answer))", **terms)
        assert verdict.error == "LookupError", verdict
        return ast.literal_eval(verdict.message)

    def successes(self, *attempts, imports="os", **terms):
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
        return self.value_of(code, **terms)


def _box(request):
    with closing(Box(request.param)) as box:
        yield box


_fixture = functools.partial(pytest.fixture, _box, scope="session")
box = _fixture(name="box", params=list(VARIANTS))
each_backend = _fixture(name="each_backend", params=["native", "docker"])
native_box = _fixture(name="native_box", params=["native"])
