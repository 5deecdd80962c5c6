"""Keeps what a worker offers in step with its host, as environments come, go and are replaced."""

import hashlib
import time
from collections.abc import Sequence

from proctor.environments import added
from proctor.environments.backends import images_at_hand, serve_added, serve_images
from proctor.environments.builtin import ENVIRONMENTS, needs_an_image
from proctor.errors import ProctorError, Unavailable
from proctor.model import DEFAULT_TEAM, Limits
from proctor.model.images import REPOSITORIES
from proctor.sandbox.backend import Notify
from proctor.sandbox.pool import Pool
from proctor.scheduling.worker import Worker
from proctor.settings import Settings
from proctor.store.workers import Build

# An environment that did not work is tried again after this long, or once it has changed.
_RETRY_SECONDS = 60.0
_IMAGE_NEWS_SECONDS = 10.0


def build_in(pool: Pool, name: str, added_at: float = 0) -> Build:
    """By what a sandbox really has, since one host's image and folder may differ too."""
    spec = pool.spec_for(DEFAULT_TEAM, name, Limits())
    packages = spec.environment.packages
    assert packages
    with pool.borrow(spec) as sandbox:
        versions = sandbox.runtime.packages
    contents = ascii((versions, packages.own_code, packages.allows_processes))
    return Build(name, hashlib.sha256(contents.encode()).hexdigest()[:16], versions, added_at)


class Offering:
    """Of all that the host has, or of `only` those. It is not for two threads at once."""

    def __init__(
        self,
        worker: Worker,
        settings: Settings,
        notify: Notify,
        only: Sequence[str] | None,
        *,
        prefer_docker: bool,
    ) -> None:
        self._worker, self._pool = worker, worker.pool
        self._settings, self._notify, self._only = settings, notify, only
        self._prefer_docker = prefer_docker
        self._seen: dict[str, added.Stamp] = {}
        self._failed_at: dict[str, float] = {}
        self._images_seen_at = time.monotonic()

    def refresh(self) -> None:
        stamps = {
            name: stamp
            for name, stamp in added.stamps(self._settings).items()
            # An earlier release may have let one take what is now a built-in name.
            if self._wants(name) and name not in (*ENVIRONMENTS, REPOSITORIES)
        }
        for name in [name for name, stamp in self._seen.items() if stamp != stamps.get(name)]:
            del self._seen[name]
            self._withdraw(name)
        now = time.monotonic()
        for name, stamp in stamps.items():
            if name not in self._seen or now - self._failed_at.get(name, now) > _RETRY_SECONDS:
                self._take_up(name, stamp)
        if now - self._images_seen_at > _IMAGE_NEWS_SECONDS:
            self._images_seen_at = now
            self._refresh_images()

    def _wants(self, name: str) -> bool:
        return not self._only or name in self._only

    def _take_up(self, name: str, stamp: added.Stamp) -> None:
        is_news = name not in self._seen
        self._seen[name] = stamp
        try:
            serve_added(
                self._pool, name, self._settings, self._notify, prefer_docker=self._prefer_docker
            )
            build = build_in(self._pool, name, stamp.added_at)
        except ProctorError as fault:
            self._pool.withdraw(name)
            self._failed_at[name] = time.monotonic()
            if is_news:
                self._notify(f"The environment {name} will not be served. {fault}")
            self._worker.withdraw(name)
            return
        self._failed_at.pop(name, None)
        self._pool.serve_like(build.queue, name)
        self._worker.offer(name, build)
        self._notify(f"Serving the environment {name}, build {build.digest}.")

    def _withdraw(self, name: str) -> None:
        if name in self._worker.info.environments:
            self._worker.withdraw(name)
            self._notify(f"The environment {name} has been removed or replaced.")
        self._pool.withdraw(name)

    def _refresh_images(self) -> None:
        try:
            built = set(filter(self._wants, images_at_hand(self._settings)))
            served = set(filter(needs_an_image, self._worker.info.environments))
            if new := sorted(built - served):
                serve_images(self._pool, new, self._settings, self._notify)
        except Unavailable:
            return  # No engine answers, which says nothing of its images.
        for name in served - built:
            self._withdraw(name)
        for name in new:
            self._worker.offer(name)
            self._notify(f"Serving {name}, whose image has been built.")
