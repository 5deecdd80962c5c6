"""Reaching the Docker engine."""

from collections.abc import Iterator
from contextlib import contextmanager

import docker
from docker.errors import APIError, DockerException

from proctor.errors import Unavailable


def connect() -> docker.APIClient:
    try:
        return docker.from_env(timeout=60, max_pool_size=64).api
    except (DockerException, OSError) as error:
        denied = "Permission denied" in str(error)
        cause = "this user may not use its socket" if denied else "none answers"
        raise Unavailable(
            f"No Docker engine can be used: {cause}. Start Docker, or set DOCKER_HOST."
        ) from None


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise Unavailable(f"Docker could not {doing}: {error.explanation}.") from None
    except (DockerException, OSError) as error:
        raise Unavailable(
            f"Docker could not {doing}: the engine does not answer ({type(error).__name__})."
        ) from None
