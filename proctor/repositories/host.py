"""The back end of repository tasks: a process's containers, and the images that they are of."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from proctor.errors import Unavailable
from proctor.model import Limits, Runtime
from proctor.model.images import REPOSITORIES, is_allowed
from proctor.repositories.container import LEAST_FREE_BYTES, Container
from proctor.repositories.pulled import Image, PulledImages
from proctor.repositories.trials import BadImage, InDoubt
from proctor.sandbox.backend import Notify
from proctor.sandbox.docker.containers import DockerBackend
from proctor.settings import Settings

Check = Callable[[], None]  # It raises if the work is no longer wanted.


class ContainerHost(DockerBackend):
    """If it `serves_others`, it runs only the images that the settings allow."""

    def __init__(self, settings: Settings, *, serves_others: bool) -> None:
        super().__init__(settings)
        self._serves_others = serves_others
        self._images = PulledImages(self._api, settings)
        self._lock = threading.Condition()
        self._open: set[Container] = set()
        self._is_closed = False

    def prepare(self, environments: Sequence[str], notify: Notify) -> None:
        self._traits.refuse_if_unsafe(self._settings.container_runtime)
        self._images.notify = notify
        self._images.trim()

    def runtime_of(self, name: str, check: Check) -> Runtime:
        """Raises BadImage."""
        with self._image(name, check) as image:
            return self._runtime(image)

    def _runtime(self, image: Image) -> Runtime:
        description = "a container of each task's image"
        return Runtime(REPOSITORIES, self.name, description, image.name, image.id)

    @contextmanager
    def _image(self, name: str, check: Check) -> Iterator[Image]:
        def is_still_wanted() -> None:
            check()
            self.refuse_if_closed()

        if self._serves_others and not is_allowed(name, self._settings.allowed_images):
            raise Unavailable(f"A worker's PROCTOR_ALLOWED_IMAGES does not allow {name}.")
        with self._images.using(name, is_still_wanted) as image:
            yield image

    @contextmanager
    def container(
        self, name: str, user: str, limits: Limits, check: Check
    ) -> Iterator[tuple[Container, Runtime]]:
        """One that has started, on a machine with room for it. Raises BadImage."""
        container = Container(self._api, limits)
        with self._image(name, check) as image:
            try:
                with self._lock:
                    self.refuse_if_closed()
                    self._open.add(container)
                self._start(container, image, user or image.user)
                yield container, self._runtime(image)
            finally:
                container.close()
                with self._lock:
                    self._open.discard(container)
                    self._lock.notify_all()

    def _start(self, container: Container, image: Image, user: str) -> None:
        try:
            container.start(image.id, user, self._traits, self._settings.container_runtime)
            is_short_of_disk = container.is_short_of_disk()
        except InDoubt:
            raise Unavailable(
                f"A container of {image.name} ended as it started. Is the image for this "
                "machine's processor?"
            ) from None
        except Unavailable as error:
            if "/bin/sh" in str(error):
                raise BadImage(f"Its image {image.name} has no /bin/sh that runs.") from None
            raise
        if is_short_of_disk:
            raise Unavailable(
                f"The engine's disk is nearly full. Repository tasks need {LEAST_FREE_BYTES >> 30} "
                "GiB free: make room, or lower PROCTOR_KEEP_IMAGES_GB."
            )

    def refuse_if_closed(self) -> None:
        if self._is_closed:
            raise Unavailable("The worker is stopping.")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for container in self._open:
                container.interrupt()
            self._lock.wait_for(lambda: not self._open, timeout=30)
