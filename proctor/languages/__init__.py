"""How a task and a sample's code become jobs, for each programming language."""

from proctor.languages.toolchains import TOOLCHAINS

LANGUAGES = ("python", *TOOLCHAINS)

_NAMES = dict.fromkeys(("python", "py", "python3", "py3"), "python") | {
    alias: name for name, toolchain in TOOLCHAINS.items() for alias in (name, *toolchain.aliases)
}


def language_named(name: str) -> str | None:
    return _NAMES.get(name.strip().lower())
