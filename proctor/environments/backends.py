"""Picking the back ends that work on this host."""

import sys
from collections.abc import Sequence
from contextlib import closing

from proctor.environments import added
from proctor.environments.builtin import ENVIRONMENTS, PYTHON, needs_an_image
from proctor.errors import InputError, Unavailable
from proctor.model import DEFAULT_TEAM, Limits, SandboxChoice
from proctor.model.images import REPOSITORIES
from proctor.sandbox.backend import Backend, Notify
from proctor.sandbox.bubblewrap.namespaces import BubblewrapBackend
from proctor.sandbox.environment import Environment
from proctor.sandbox.native import NativeBackend
from proctor.sandbox.pool import Pool
from proctor.settings import Settings

_MOST_BOOTED_EARLY = 2
_USUAL_LIMITS = Limits()


def backend_named(choice: SandboxChoice, settings: Settings) -> Backend:
    hidden = [path for path in (settings.home, settings.data) if path]
    if choice is SandboxChoice.NATIVE:
        return NativeBackend(hidden)
    if choice is SandboxChoice.BUBBLEWRAP:
        return BubblewrapBackend(hidden)
    # Imported late: most runs on a laptop never need it.
    from proctor.sandbox.docker.containers import DockerBackend

    return DockerBackend(settings)


def environments_at_hand(settings: Settings) -> list[str]:
    """Python, and each environment whose image the engine has."""
    try:
        return [PYTHON.name, *images_at_hand(settings)]
    except Unavailable:
        return [PYTHON.name]


def images_at_hand(settings: Settings) -> list[str]:
    """Raises Unavailable if no engine answers."""
    if settings.sandbox not in (SandboxChoice.AUTO, SandboxChoice.DOCKER):
        return []
    from proctor.sandbox.docker import engine, images

    with closing(engine.connect()) as api:
        return list(filter(needs_an_image, images.built(api, settings.image_prefix)))


def head_start(settings: Settings) -> Pool:
    """A pool in which the usual sandboxes boot, while the command loads and reads its files."""
    pool = Pool(settings)
    first = candidates_for(settings, prefer_docker=False)[0]
    if first is not SandboxChoice.DOCKER and sys.platform == "linux":
        pool.serve(PYTHON.name, PYTHON, backend_named(first, settings))
        spec = pool.spec_for(DEFAULT_TEAM, PYTHON.name, Limits())
        pool.warm_up(spec, min(settings.workers, _MOST_BOOTED_EARLY))
    return pool


def open_pool(
    settings: Settings,
    environments: Sequence[str],
    notify: Notify,
    *,
    team: int = DEFAULT_TEAM,
    limits: Limits = _USUAL_LIMITS,
    prefer_docker: bool,
    begun: Pool | None = None,
    serves_others: bool = False,
) -> Pool:
    """Raises Unavailable, naming all that is missing."""
    pool = begun or Pool(settings)
    pool.finish_warming()
    candidates = candidates_for(settings, prefer_docker=prefer_docker)
    if REPOSITORIES in environments:
        _serve_repositories(pool, candidates, settings, notify, serves_others)
    if with_images := list(filter(needs_an_image, environments)):
        if SandboxChoice.DOCKER not in candidates:
            raise Unavailable(
                f"The {candidates[0]} sandbox grades only Python; {with_images[0]} needs Docker."
            )
        serve_images(pool, with_images, settings, notify)
    for name in environments:
        if name not in (*with_images, REPOSITORIES):
            environment = ENVIRONMENTS.get(name) or added.environment_named(name, settings)
            _serve_python(pool, environment, candidates, settings, team, limits, notify)
    for backend in set(pool.backends.values()):
        backend.reap()
    return pool


def _serve_repositories(
    pool: Pool,
    candidates: list[SandboxChoice],
    settings: Settings,
    notify: Notify,
    serves_others: bool,
) -> None:
    from proctor.repositories.host import ContainerHost

    if SandboxChoice.DOCKER not in candidates:
        raise Unavailable(f"Repository tasks need Docker, not the {candidates[0]} sandbox.")
    if serves_others and not settings.allowed_images:
        raise InputError("To grade repository tasks, a worker needs PROCTOR_ALLOWED_IMAGES.")
    host = ContainerHost(settings, serves_others=serves_others)
    host.prepare([], notify)
    pool.serve(REPOSITORIES, Environment(REPOSITORIES), host)


def serve_images(pool: Pool, names: Sequence[str], settings: Settings, notify: Notify) -> None:
    backend = backend_named(SandboxChoice.DOCKER, settings)
    backend.prepare(names, notify)
    for name in names:
        pool.serve(name, ENVIRONMENTS[name], backend)


def serve_added(
    pool: Pool, name: str, settings: Settings, notify: Notify, *, prefer_docker: bool
) -> None:
    environment = added.environment_named(name, settings)
    candidates = candidates_for(settings, prefer_docker=prefer_docker)
    _serve_python(pool, environment, candidates, settings, DEFAULT_TEAM, _USUAL_LIMITS, notify)


def _serve_python(
    pool: Pool,
    environment: Environment,
    candidates: list[SandboxChoice],
    settings: Settings,
    team: int,
    limits: Limits,
    notify: Notify,
) -> None:
    """On the first back end that proves itself, which leaves one sandbox warm."""
    name, faults = environment.name, list[str]()
    for choice in candidates:
        backend = None
        try:
            begun = pool.backends.get(name)
            backend = begun if begun and begun.name == choice else backend_named(choice, settings)
            pool.serve(name, environment, backend)
            backend.prepare([] if environment.packages else [name], notify)
            with pool.borrow(pool.spec_for(team, name, limits)):
                return
        except Unavailable as fault:
            # Where an engine answers, a worker must not quietly settle for a thinner jail.
            if backend and choice is SandboxChoice.DOCKER and not faults:
                raise
            faults.append(str(fault))
    advice = "`proctor doctor` shows what works on this host."
    raise Unavailable("\n".join([*dict.fromkeys(faults), advice]))


def candidates_for(settings: Settings, *, prefer_docker: bool) -> list[SandboxChoice]:
    """The back ends that the settings allow, best first."""
    docker, native = SandboxChoice.DOCKER, SandboxChoice.NATIVE
    if settings.isolation == "container" or settings.container_runtime:
        if settings.sandbox not in (SandboxChoice.AUTO, docker):
            raise InputError(
                "PROCTOR_ISOLATION=container and PROCTOR_CONTAINER_RUNTIME need Docker, "
                f"and the {settings.sandbox} sandbox was asked for."
            )
        return [docker]
    if settings.sandbox is not SandboxChoice.AUTO:
        return [settings.sandbox]
    if prefer_docker:
        return [docker, native, SandboxChoice.BUBBLEWRAP]
    return [native, docker, SandboxChoice.BUBBLEWRAP]
