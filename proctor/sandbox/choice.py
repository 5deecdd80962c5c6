"""Picking the back end that works on this host."""

from proctor.errors import InputError, Unavailable
from proctor.model import SandboxChoice
from proctor.sandbox.backend import Backend, Notify, Spec
from proctor.sandbox.native import NativeBackend
from proctor.sandbox.pool import Pool
from proctor.settings import Settings


def backend_named(choice: SandboxChoice, settings: Settings) -> Backend:
    if choice is SandboxChoice.NATIVE:
        return NativeBackend([path for path in (settings.home, settings.data) if path])
    # Imported late: most runs on a laptop never need it.
    from proctor.sandbox.docker.backend import DockerBackend

    return DockerBackend(settings)


def open_pool(settings: Settings, first: Spec, notify: Notify, *, prefer_docker: bool) -> Pool:
    """A pool on the first back end that proves itself, holding one warm sandbox for `first`."""
    faults = []
    for choice in _candidates(settings, prefer_docker):
        try:
            pool = Pool(backend_named(choice, settings), settings)
        except Unavailable as fault:
            faults.append(str(fault))
            continue
        try:
            pool.backend.prepare(first.language, notify)
            pool.backend.reap()
            with pool.borrow(first):
                return pool
        except Unavailable as fault:
            # Where an engine answers, a worker must not quietly settle for the thinner jail.
            if choice is SandboxChoice.DOCKER and not faults:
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
