"""Each language's image: its name, and building or pulling it."""

import contextlib
import hashlib
import os
import tarfile
import tempfile
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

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
    texts = (path.read_text(encoding="utf-8") for path in _files_of(language).values())
    tag = hashlib.sha256("".join(texts).encode()).hexdigest()[:12]
    return f"{prefix or 'proctor-sandbox-'}{language}:{tag}"


def _files_of(language: str) -> dict[str, Path]:
    return {path.name: path for path in sorted((_RECIPES / language).iterdir()) if path.is_file()}


def _context(files: Mapping[str, Path], extra: Sequence[Path]) -> IO[bytes]:
    """The recipe's files, and in extra/ what its downloads may need: certificates, or the files."""
    variables = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT")
    bundle = next(filter(os.path.isfile, (os.environ.get(name, "") for name in variables)), None)
    context = tempfile.TemporaryFile()  # noqa: SIM115
    with tarfile.open(fileobj=context, mode="w", dereference=True) as archive:
        for name, path in files.items():
            archive.add(path, name)
        for path in (*(_RECIPES / "extra").glob("*.py"), *extra):
            archive.add(path, f"extra/{path.name}")
        if bundle:
            archive.add(bundle, "extra/host.crt")
    context.seek(0)
    return context


def find(api: docker.APIClient, name: str) -> str | None:
    """The image's id, if the engine has it."""
    with engine_errors(f"look for the image {name}"):
        try:
            return str(api.inspect_image(name)["Id"])
        except NotFound:
            return None


def built(api: docker.APIClient, prefix: str | None) -> list[str]:
    return [language for language in languages() if find(api, name_of(language, prefix))]


def remove(api: docker.APIClient, name: str) -> None:
    with engine_errors(f"remove the image {name}"), contextlib.suppress(NotFound):
        api.remove_image(name, force=True)


def pull(api: docker.APIClient, name: str) -> None:
    with engine_errors(f"pull {name}"):
        for event in api.pull(name, stream=True, decode=True):
            if "error" in event:
                raise Unavailable(f"Docker could not pull {name}: {event['error']}.")


def build(api: docker.APIClient, language: str, name: str, **options: Any) -> None:
    """`options` are those of `build_from`."""
    build_from(api, _files_of(language), name, **options)


def build_from(
    api: docker.APIClient,
    files: Mapping[str, Path],
    name: str,
    *,
    base: str | None = None,
    arguments: Mapping[str, str | None] | None = None,
    network: str | None = None,
    extra: Sequence[Path] = (),
    log: Callable[[str], None] = lambda _: None,
) -> None:
    last_lines: deque[str] = deque(maxlen=10)
    given = {"BASE": base, **(arguments or {})}
    with _context(files, extra) as context, engine_errors(f"build {name}"):
        if network is None and not any(found["Name"] == "bridge" for found in api.networks()):
            network = "host"
        for event in api.build(
            fileobj=context,
            custom_context=True,
            tag=name,
            buildargs={key: value for key, value in given.items() if value},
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
