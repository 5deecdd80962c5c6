"""Picking the back ends that work on this host."""

import sys
from collections.abc import Sequence

from proctor.errors import InputError, Unavailable
from proctor.model import DEFAULT_TEAM, Limits, SandboxChoice
from proctor.sandbox.backend import Backend, Notify, Spec
from proctor.sandbox.native import NativeBackend
from proctor.sandbox.pool import Pool
from proctor.settings import Settings

_MOST_BOOTED_EARLY = 2


def backend_named(choice: SandboxChoice, settings: Settings) -> Backend:
    if choice is SandboxChoice.NATIVE:
        return NativeBackend([path for path in (settings.home, settings.data) if path])
    # Imported late: most runs on a laptop never need it.
    from proctor.sandbox.docker.backend import DockerBackend

    return DockerBackend(settings)


def languages_at_hand(settings: Settings) -> list[str]:
    """Python, and each language whose image the engine has."""
    from proctor.sandbox.docker import engine, images

    try:
        if settings.sandbox is not SandboxChoice.NATIVE:
            built = images.built(engine.connect(), settings.image_prefix)
            return ["python", *(language for language in built if language != "python")]
    except Unavailable:
        pass
    return ["python"]


def head_start(settings: Settings) -> Pool:
    """A pool in which the usual sandboxes boot, while the command loads and reads its files."""
    pool = Pool({}, settings)
    is_native = _candidates(settings, prefer_docker=False)[0] is SandboxChoice.NATIVE
    if is_native and sys.platform == "linux":
        pool.backends["python"] = backend_named(SandboxChoice.NATIVE, settings)
        spec = Spec(DEFAULT_TEAM, "python", Limits.memory_mb, Limits.scratch_mb)
        pool.warm_up(spec, min(settings.workers, _MOST_BOOTED_EARLY))
    return pool


def open_pool(
    settings: Settings,
    specs: Sequence[Spec],
    notify: Notify,
    *,
    prefer_docker: bool,
    begun: Pool | None = None,
) -> Pool:
    """A pool for the specs' languages. Raises Unavailable, naming all that is missing."""
    pool = begun or Pool({}, settings)
    pool.finish_warming()
    candidates = _candidates(settings, prefer_docker)
    if others := [spec.language for spec in specs if spec.language != "python"]:
        backend = backend_named(min(candidates), settings)  # Docker, unless it was ruled out.
        backend.prepare(others, notify)
        pool.backends.update(dict.fromkeys(others, backend))
    for spec in specs:
        if spec.language == "python":
            _add_python(pool, candidates, settings, spec, notify)
    for backend in set(pool.backends.values()):
        backend.reap()
    return pool


def _add_python(
    pool: Pool, candidates: list[SandboxChoice], settings: Settings, spec: Spec, notify: Notify
) -> None:
    """On the first back end that proves itself, which leaves one sandbox warm."""
    faults: list[str] = []
    for choice in candidates:
        backend = None
        try:
            backend = pool.backends["python"] = backend_named(choice, settings)
            backend.prepare(["python"], notify)
            with pool.borrow(spec):
                return
        except Unavailable as fault:
            # Where an engine answers, a worker must not quietly settle for the thinner jail.
            if backend and choice is SandboxChoice.DOCKER and not faults:
                raise
            faults.append(str(fault))
    raise Unavailable("\n".join([*faults, "`proctor doctor` shows what works on this host."]))


def _candidates(settings: Settings, prefer_docker: bool) -> list[SandboxChoice]:
    docker, native = SandboxChoice.DOCKER, SandboxChoice.NATIVE
    if settings.isolation == "container" or settings.container_runtime:
        if settings.sandbox is native:
            raise InputError(
                "PROCTOR_ISOLATION=container and PROCTOR_CONTAINER_RUNTIME need Docker, "
                "and the native sandbox was asked for."
            )
        return [docker]
    if settings.sandbox is not SandboxChoice.AUTO:
        return [settings.sandbox]
    return [docker, native] if prefer_docker else [native, docker]
