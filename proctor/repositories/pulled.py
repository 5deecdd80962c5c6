"""Pulls tasks' images, and keeps those that it pulled within a bound of bytes.

A note in the home folder stands for each image that proctor pulled, and its time is that of the
image's last use. No image without a note is ever removed.
"""

import contextlib
import hashlib
import json
import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import docker
from docker.errors import APIError, NotFound

from proctor.disks import writing
from proctor.errors import Unavailable
from proctor.repositories.trials import BadImage
from proctor.sandbox.backend import Notify
from proctor.sandbox.docker.engine import engine_errors
from proctor.settings import Settings

_PROGRESS_SECONDS = 5
_NOT_THERE = ("manifest unknown", "not found", "repository does not exist", "no matching manifest")


class Image(NamedTuple):
    name: str
    id: str
    size: int
    user: str


class PulledImages:
    def __init__(self, api: docker.APIClient, settings: Settings) -> None:
        self._api, self._settings = api, settings
        self.notify: Notify = lambda _: None
        engine = hashlib.sha256(os.environ.get("DOCKER_HOST", "").encode()).hexdigest()[:12]
        self._notes = settings.home / "pulled-images" / engine
        self._lock = threading.Lock()
        self._in_use: Counter[str] = Counter()
        self._pulling: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @contextlib.contextmanager
    def using(self, name: str, check: Callable[[], None]) -> Iterator[Image]:
        """Raises BadImage, or Unavailable where a later try may work. `check` may stop a pull."""
        with self._lock:
            self._in_use[name] += 1
            pulling = self._pulling[name]
        try:
            with pulling:
                image = self._find(name) or self._pull(name, check)
            with contextlib.suppress(FileNotFoundError):
                os.utime(self._note_of(name))
            yield image
        finally:
            with self._lock:
                self._in_use[name] -= 1

    def _note_of(self, name: str) -> Path:
        return self._notes / f"{hashlib.sha256(name.encode()).hexdigest()}.json"

    def _find(self, name: str) -> Image | None:
        with engine_errors(f"look for the image {name}"):
            try:
                found = self._api.inspect_image(name)
            except NotFound:
                return None
        return Image(name, found["Id"], found["Size"], (found["Config"] or {}).get("User") or "")

    def _pull(self, name: str, check: Callable[[], None]) -> Image:
        if self._settings.offline:
            raise BadImage(f"The engine has no image {name}, and PROCTOR_OFFLINE forbids a pull.")
        self.notify(f"Pulling {name}.")
        with engine_errors(f"pull {name}"):
            try:
                self._follow(name, self._api.pull(name, stream=True, decode=True), check)
            except APIError as error:
                raise _failure_to_pull(name, str(error.explanation)) from None
        if (image := self._find(name)) is None:
            raise Unavailable(f"The pull of {name} broke off.")
        with writing(self._note_of(name)) as note:
            note.write(json.dumps(image).encode())
        self.trim()
        return image

    def _follow(
        self, name: str, events: Iterator[dict[str, Any]], check: Callable[[], None]
    ) -> None:
        layers: dict[str, tuple[int, int]] = {}  # How much of each has come, and its size.
        told_at = time.monotonic()
        for event in events:
            check()
            if "error" in event:
                raise _failure_to_pull(name, event["error"])
            layer, progress = event.get("id", ""), event.get("progressDetail") or {}
            if event.get("status") == "Downloading" and "total" in progress:
                layers[layer] = progress.get("current", 0), progress["total"]
            elif event.get("status") == "Download complete" and layer in layers:
                layers[layer] = layers[layer][1], layers[layer][1]
            if layers and time.monotonic() - told_at >= _PROGRESS_SECONDS:
                done, total = (sum(sizes) / 1e6 for sizes in zip(*layers.values(), strict=True))
                self.notify(f"Pulling {name}: {done:,.0f} of {total:,.0f} MB so far.")
                told_at = time.monotonic()

    def trim(self) -> None:
        """Removes those that were used longest ago. One that is in use stays, whatever its size."""
        with self._lock:
            noted = sorted(self._noted())
            excess = sum(image.size for _, image in noted) - self._settings.keep_images_gb * 1e9
            for _, image in noted:
                if excess > 0 and not self._in_use[image.name] and self._remove(image):
                    excess -= image.size

    def _noted(self) -> Iterator[tuple[float, Image]]:
        for note in self._notes.glob("*.json"):
            with contextlib.suppress(FileNotFoundError):  # Another process has just removed it.
                yield note.stat().st_mtime, Image(*json.loads(note.read_text()))

    def _remove(self, image: Image) -> bool:
        present = self._find(image.name)
        if present and present.id == image.id:  # Else someone has put another in its place.
            with engine_errors(f"remove the image {image.name}"):
                try:
                    self._api.remove_image(image.name)
                except APIError:  # Another process has a container of it.
                    return False
            self.notify(f"Removed {image.name}, to stay within PROCTOR_KEEP_IMAGES_GB.")
        self._note_of(image.name).unlink(missing_ok=True)
        return True


def _failure_to_pull(name: str, said: str) -> Exception:
    if any(words in said for words in _NOT_THERE):
        return BadImage(f"Its image {name} cannot be had: {said.strip().rstrip('.')}.")
    return Unavailable(f"Docker could not pull {name}: {said.strip().rstrip('.')}.")
