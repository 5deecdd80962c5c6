"""Which of an environment's kinds of sandbox a job goes to.

Importing numpy costs as much as 25 samples, and pandas several times that. A sandbox that has them
loaded costs their imports once, and slows each fork, so it is only for the jobs that import them.
"""

import re
from collections.abc import Collection
from dataclasses import replace

from proctor.sandbox.environment import Environment, Packages
from proctor.sandbox.jobs import DriverJob, Job, PythonScriptJob, StandardJob, StrictJob
from proctor.sandbox.pool import Pool

_IMPORTS_WORTH_A_SANDBOX, _LEAST_MB_TO_LOAD_NUMPY = 4, 1024
# What contest judges' preludes import, and that takes longer than most programs run.
_OF_PRELUDES = ("datetime", "statistics")
_OF_PYTHON = (StandardJob, StrictJob, DriverJob, PythonScriptJob)
_IMPORT = re.compile(r"(?:^|[\n;])[ \t]*+(?:import ([\w., ]++)|from (\w++))")
_IMPORT_LINE = re.compile(r"^[ \t]*+(?:import|from) [^\n]*+", re.MULTILINE)
_ALIAS = re.compile(r"([\w.]++) as (\w++)")
_DOTTED = re.compile(r"\b(?=(\w++)\.(\w++))")


def fitted_to(job: Job, environment: Environment, pool: Pool) -> Environment:
    if not isinstance(job, _OF_PYTHON):
        return environment
    packages, is_script = environment.packages, isinstance(job, PythonScriptJob)
    code: tuple[str, ...] = (
        job.program,
        job.prelude,
        "" if isinstance(job, PythonScriptJob) else job.tests,
    )
    code += (job.helpers,) if isinstance(job, StrictJob) else ()
    if not (packages or is_script or _may_use(job, code)):
        return environment
    preloaded: tuple[str, ...] = ()
    if packages:
        preloaded = packages.preload if _may_preload(packages, code) else ()
    elif _imports(code, {"numpy"}) and environment.memory_mb >= _LEAST_MB_TO_LOAD_NUMPY:
        pool.numpy_imports += 1
        preloaded = ("numpy",) if pool.numpy_imports > _IMPORTS_WORTH_A_SANDBOX else ()
    if is_script and _imports([job.prelude], _OF_PRELUDES):
        preloaded += _OF_PRELUDES
    if _imports(code, {"pytest"}) or (
        isinstance(job, StrictJob) and "pytest" in job.options.values()
    ):
        preloaded += ("pytest",)
    # A script's keeper and the strict judge's tester must stay out of a sample's reach.
    is_one_process = isinstance(job, StandardJob | DriverJob)
    allows_processes = bool(packages and packages.allows_processes and is_one_process)
    if not (preloaded or allows_processes):
        return environment
    return replace(environment, preloaded=preloaded, allows_processes=allows_processes)


def _may_use(job: Job, code: Collection[str]) -> bool:
    """A quick look for the packages that Python's own environment can have loaded."""
    text = "".join(code)
    return "numpy" in text or "pytest" in text or bool(isinstance(job, StrictJob) and job.options)


def _imports(texts: Collection[str], packages: Collection[str]) -> bool:
    for text in texts:
        if any(package in text for package in packages):
            lines = (plain or origin for plain, origin in _IMPORT.findall(text))
            names = (re.split(r"[. ]", one.strip())[0] for line in lines for one in line.split(","))
            if any(name in packages for name in names):
                return True
    return False


def _may_preload(packages: Packages, code: Collection[str]) -> bool:
    wanted = {module.partition(".")[0] for module in packages.preload}
    if not _imports(code, wanted):
        return False
    return not _leans_on("\n".join(code), packages.late_modules)


def _leans_on(code: str, late_modules: frozenset[str]) -> bool:
    """Whether it names a submodule that it never imports, and that preloading has loaded.

    After `import matplotlib` alone, `matplotlib.pyplot` must fail as it would anywhere else.
    """
    imports = " ".join(_IMPORT_LINE.findall(code))
    origins = {alias: name.rpartition(".")[2] for name, alias in _ALIAS.findall(imports)}
    imported = set(re.findall(r"\w++", imports)) | origins.keys()
    pairs = _DOTTED.findall(_IMPORT_LINE.sub("", code))
    used = {f"{origins.get(owner, owner)}.{name}" for owner, name in pairs if owner in imported}
    late = {".".join(module.split(".")[-2:]) for module in late_modules}
    return any(name not in imports for name in used & late)
