"""Whole programs that read standard input: their jobs, in every language."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from proctor.languages import commands
from proctor.languages.toolchains import TOOLCHAINS
from proctor.model import Limits
from proctor.sandbox.guest import wire
from proctor.sandbox.jobs import Job

_PYTHON_FILE = "main.py"
_JAVA_CLASS = re.compile(r"^public\s++(?:final\s++)?class\s++([A-Za-z_]\w{0,99})\b", re.MULTILINE)
_JAVA_CLASSES = re.compile(r"^(?:\w++ ){0,2}class\s++([A-Za-z_]\w{0,99})\b", re.MULTILINE)
_SCALA_OBJECTS = re.compile(r"^object\s++([A-Za-z_]\w{0,99})\b", re.MULTILINE)
_MAIN = re.compile(r"\b(?:void|def) main\s*+\(|\bextends App\b")
_KOTLIN_IMPORT = re.compile(r"^import [^\n]*+\n", re.MULTILINE)


class Script(NamedTuple):
    code: str
    # For each run: its standard input, and how many bytes of its output to keep.
    inputs: Sequence[tuple[str, int]]
    files: Mapping[str, str] = {}  # In base64, by path.
    fetch: Sequence[str] = ()


def is_compiled(language: str) -> bool:
    return language != "python" and bool(TOOLCHAINS[language].compile)


def file_of(code: str, language: str) -> str:
    """Where the program is saved, in the scratch folder."""
    if language == "java" and (public := _JAVA_CLASS.search(code)):
        return f"{public[1]}.java"
    return _PYTHON_FILE if language == "python" else TOOLCHAINS[language].file


def job_for(script: Script, language: str, limits: Limits, seed: int) -> Job:
    code = commands.opened(script.code, language)
    recipe: dict[str, Any] = {"compile": [], "run": []}
    if language != "python":
        recipe = commands.recipe_for(language, limits, own=True)
    if language == "java":
        recipe["compile"][-1] = file_of(code, language)
    if language in ("java", "scala"):
        recipe["run"][-1] = _holder_of_main(code, language)
    if language == "kotlin":
        code = _with_kotlin_main(code)
    recipe |= {"file": file_of(code, language), "files": script.files, "fetch": script.fetch}
    recipe["inputs"] = script.inputs
    longest = limits.seconds * len(script.inputs) + limits.compile_seconds * is_compiled(language)
    return Job(wire.SCRIPT, limits.seconds, seed, code, json.dumps(recipe), longest=longest)


def _holder_of_main(code: str, language: str) -> str:
    main = _MAIN.search(code)
    holders = _JAVA_CLASSES if language == "java" else _SCALA_OBJECTS
    names: list[str] = holders.findall(code, 0, main.end() if main else 0)
    return names[-1] if names else "Main"


def _with_kotlin_main(code: str) -> str:
    """A Kotlin script has statements at its top level, where a program may not."""
    if re.search(r"^fun main\b", code, re.MULTILINE):
        return code.rstrip().removesuffix("\nmain()")
    imports = "".join(_KOTLIN_IMPORT.findall(code))
    return f"{imports}fun main() {{\n{_KOTLIN_IMPORT.sub('', code)}\n}}"
