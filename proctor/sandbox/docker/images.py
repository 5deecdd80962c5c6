"""Each language's image: its name, and building or pulling it."""

import hashlib
from collections import deque
from collections.abc import Callable
from pathlib import Path

import docker
from docker.errors import NotFound

from proctor.errors import InputError, Unavailable, shown
from proctor.sandbox.docker.engine import engine_errors

_PACKAGE = Path(__file__).parents[2]
# Inside the package in a wheel, beside it in a checkout.
_RECIPES = next(
    folder for root in (_PACKAGE, _PACKAGE.parent) if (folder := root / "sandbox-images").is_dir()
)


def languages() -> list[str]:
    return sorted(recipe.parent.name for recipe in _RECIPES.glob("*/Dockerfile"))


def name_of(language: str, prefix: str | None) -> str:
    """The tag is the recipe's hash, so an upgrade never grades on an outdated image."""
    if language not in languages():
        raise InputError(f"There is no image for {shown(language)}. Use {', '.join(languages())}.")
    recipe = (_RECIPES / language / "Dockerfile").read_text(encoding="utf-8")
    tag = hashlib.sha256(recipe.encode()).hexdigest()[:12]
    return f"{prefix or 'proctor-sandbox-'}{language}:{tag}"


def find(api: docker.APIClient, name: str) -> str | None:
    """The image's id, if the engine has it."""
    with engine_errors(f"look for the image {name}"):
        try:
            return str(api.inspect_image(name)["Id"])
        except NotFound:
            return None


def pull(api: docker.APIClient, name: str) -> None:
    with engine_errors(f"pull {name}"):
        for event in api.pull(name, stream=True, decode=True):
            if "error" in event:
                raise Unavailable(f"Docker could not pull {name}: {event['error']}.")


def build(
    api: docker.APIClient,
    language: str,
    name: str,
    *,
    base: str | None = None,
    network: str | None = None,
    log: Callable[[str], None] = lambda _: None,
) -> None:
    last_lines: deque[str] = deque(maxlen=5)
    with engine_errors(f"build {name}"):
        if network is None and not any(found["Name"] == "bridge" for found in api.networks()):
            network = "host"
        for event in api.build(
            path=str(_RECIPES / language),
            tag=name,
            buildargs={"BASE": base} if base else None,
            network_mode=network,
            forcerm=True,
            rm=True,
            decode=True,
        ):
            if line := event.get("stream", "").strip():
                last_lines.append(line)
                log(line)
            if "error" in event:
                output = "\n".join(last_lines)
                raise Unavailable(f"Docker could not build {name}: {event['error']}\n{output}")
