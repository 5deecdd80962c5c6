"""Adds and removes environments.

Installing runs other people's code, with a network. So only a command on the host does it, and no
route of the API. Nothing is ever installed while grading.
"""

import hashlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from proctor.environments import added
from proctor.environments.added import Record
from proctor.environments.backends import backend_named, candidates_for
from proctor.environments.recipes import Recipe
from proctor.errors import Conflict, InputError, NotFound, Unavailable
from proctor.model import DEFAULT_TEAM, SandboxChoice
from proctor.sandbox.backend import Notify
from proctor.sandbox.pool import Pool, Spec
from proctor.settings import Settings

# Every Python sandbox has numpy, and a suite may need pytest.
_ALWAYS = ("numpy", "pytest")
_IMAGE_FILES = Path(__file__).parent / "image"


def add(
    name: str,
    recipe: Recipe,
    settings: Settings,
    notify: Notify,
    *,
    replace_old: bool = False,
    **image_options: Any,
) -> Record:
    """For each kind of sandbox that the settings allow and this host has. All or nothing."""
    home, old = added.folder_of(name, settings), added.find(name, settings)
    if old and not replace_old:
        raise Conflict(f"There is an environment {name} already. Add --replace.")
    if not recipe.requirements.is_file():
        raise InputError(f"There is no file {recipe.requirements}.")
    in_a_folder, in_an_image = _sandboxes_for(recipe, settings)
    build = secrets.token_hex(6)
    record = Record(
        name=name,
        folder=f"packages-{build}" if in_a_folder else "",
        python=sys.implementation.cache_tag,
        image=f"proctor-environment-{name}:{build}" if in_an_image else "",
        preload=list(recipe.preload),
        allows_processes=recipe.allows_processes,
        late_modules=[],
        versions={},
        differences=list(recipe.differences),
        edition=recipe.edition,
    )
    home.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        undo.callback(_discard, record, settings)
        if in_a_folder:
            notify(f"Installing {recipe.requirements.name} for the native sandboxes.")
            _install(recipe.requirements, home / record.folder)
            record = record._replace(own_code=_own_code_in(home / record.folder))
            record = _proved(record, in_a_folder, settings)
        if in_an_image:
            notify(f"Building the image {record.image}.")
            _build_image(recipe, record.image, image_options)
            record = _proved(record, in_an_image, settings)
        record.save(settings)
        undo.pop_all()
    if old:
        _discard(old, settings)
    return record


def remove(name: str, settings: Settings) -> None:
    record = added.find(name, settings)
    if record is None:
        raise NotFound(f"There is no environment {name}. `proctor environments list` shows them.")
    _discard(record, settings)
    shutil.rmtree(added.folder_of(name, settings))


def _sandboxes_for(
    recipe: Recipe, settings: Settings
) -> tuple[list[SandboxChoice], list[SandboxChoice]]:
    """Those that would use a folder of packages, and those that would use an image."""
    allowed = candidates_for(settings, prefer_docker=False)
    docker: list[SandboxChoice] = [one for one in allowed if one is SandboxChoice.DOCKER]
    native = [one for one in allowed if one not in docker]
    if recipe.needs_an_image and not docker:
        raise InputError(
            "An environment that allows processes, or has its own Python, needs Docker."
        )
    if recipe.needs_an_image or sys.platform != "linux":
        native = []
    try:
        for choice in docker:
            backend_named(choice, settings).check()
    except Unavailable:
        if not native:
            raise
        docker = []
    return native, docker


def _index() -> dict[str, str]:
    """uv does not read pip's settings."""
    url = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("PIP_INDEX_URL")
    return dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), url) if url else {}


def _install(requirements: Path, folder: Path) -> None:
    command = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    command += ["--target", str(folder), "--compile-bytecode", "--link-mode", "copy", "--quiet"]
    done = subprocess.run(
        [*command, "--requirements", str(requirements), *_ALWAYS],
        env=os.environ | _index(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    if done.returncode:
        raise InputError(f"{requirements} could not be installed:\n{done.stderr.strip()[-2000:]}")


def _own_code_in(folder: Path) -> str:
    """A digest of what came from a path or a URL, where one version may hold any code."""
    files = [
        file
        for package in metadata.distributions(path=[str(folder)])
        if package.read_text("direct_url.json")
        for file in package.files or ()
        # These differ from host to host.
        if not (file.parts[0].endswith(".dist-info") or file.parts[0] in ("bin", ".."))
        and file.suffix not in (".pyc", ".so")
    ]
    listed = sorted((str(file), hashlib.sha256(file.read_binary()).digest()) for file in files)
    return hashlib.sha256(ascii(listed).encode()).hexdigest()[:16] if files else ""


def _build_image(recipe: Recipe, image: str, options: dict[str, Any]) -> None:
    from proctor.sandbox.docker import engine, images

    api = engine.connect()
    with engine.engine_errors("describe itself"):
        processor = api.version()["Arch"]
    # A base of the user's own may be for another processor, which the engine emulates.
    if recipe.needs_x86 and processor != "amd64" and not options.get("base"):
        raise Unavailable(
            f"This environment's pinned packages have no wheels for {processor}. "
            "Add it on an x86-64 host."
        )
    files = {name: _IMAGE_FILES / name for name in ("Dockerfile", "install_python.py")}
    arguments = _index() | {
        "PYTHON_VERSION": recipe.python,
        "SYSTEM_PACKAGES": " ".join(recipe.system_packages),
        "NLTK_DATA": " ".join(recipe.nltk_data),
        "ALWAYS": " ".join(_ALWAYS),
    }
    files["requirements.txt"] = recipe.requirements
    images.build_from(api, files, image, arguments=arguments, **options)


def _proved(record: Record, choices: Sequence[SandboxChoice], settings: Settings) -> Record:
    """Starts it, with all that it preloads, in the first of these sandboxes that works."""
    usual = record.environment(settings)
    environment = replace(
        usual, preloaded=tuple(record.preload), allows_processes=record.allows_processes
    )
    faults = []
    for choice in choices:
        try:
            spec = Spec(DEFAULT_TEAM, backend_named(choice, settings), environment)
            with closing(Pool(settings)) as pool, pool.borrow(spec) as sandbox:
                versions = dict(one.split("==") for one in sandbox.runtime.packages.split())
                late_modules = sorted({*record.late_modules, *sandbox.late_modules})
                return record._replace(
                    versions=record.versions or versions, late_modules=late_modules
                )
        except Unavailable as fault:
            faults.append(fault)
    raise faults[0]


def _discard(record: Record, settings: Settings) -> None:
    if (
        record.folder
        and (folder := added.folder_of(record.name, settings) / record.folder).exists()
    ):
        # All at once, so that a worker that is using it sees that it has gone.
        with tempfile.TemporaryDirectory(dir=folder.parent) as trash:
            folder.rename(Path(trash, "packages"))
    if record.image:
        from proctor.sandbox.docker import engine, images

        with suppress(Unavailable):  # The engine is down, or a worker still uses it.
            images.remove(engine.connect(), record.image)
