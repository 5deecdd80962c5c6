"""Repository tasks: in SWE-bench's layout, and in proctor's own."""

import posixpath
import re
from typing import Any

from proctor.benchmarks.loaders.loader import Loader, TaskRow, Unusable
from proctor.errors import shown
from proctor.harnesses.swe_bench import END, START
from proctor.model import AnswerForm, Task
from proctor.model.images import is_image_name
from proctor.model.tests import InRepository, JUnit, SweBench
from proctor.repositories import diffs
from proctor.repositories.logs import PARSERS

OWN_FIELDS = ("image", "workdir", "command", "junit", "must_pass", "files", "disk")
_OF_VERSION_5 = ("image", "eval_script", "log_parser")
_LONGEST_SLICE = 40
_LEAST_DISK_MB, _MOST_DISK_MB = 16, 1 << 20


def _image_of(row: TaskRow) -> str:
    if not is_image_name(image := row.text("image").strip()):
        raise ValueError(f'its "image" is {shown(image)}, which is no name of a Docker image.')
    return image


def _disk_of(row: TaskRow) -> int:
    given = str(row.get("disk") if row.has("disk") else InRepository.disk_mb).removesuffix(".0")
    if not (given.isdecimal() and _LEAST_DISK_MB <= int(given[:20]) <= _MOST_DISK_MB):
        raise ValueError(
            f'its "disk" should be {_LEAST_DISK_MB} to {_MOST_DISK_MB:,} MiB, not {shown(given)}.'
        )
    return int(given)


def _names(row: TaskRow, field: str) -> tuple[str, ...]:
    """A list, or its JSON."""
    names: Any = row.get(field)
    if isinstance(names, str):
        names = row.get_json(field) if re.match(r"\s*+(?:\[|$)", names) else [names]
    if not isinstance(names, list | None) or not all(isinstance(n, str) for n in names or ()):
        raise ValueError(f'its "{field}" should be a list of tests\' names, not {shown(names)}.')
    return tuple(names or ())


def _slices_of(row: TaskRow) -> str:
    names = (re.sub("[,:\0]", " ", row.text(field)).strip() for field in ("repo", "difficulty"))
    plain = (name.encode(errors="replace").decode()[-_LONGEST_SLICE:] for name in names)
    return ",".join(filter(None, plain))[:64]


def _patch_task(row: TaskRow, task_id: str, tests: InRepository, solution: str) -> Task:
    prompt = row.text("prompt") or row.text("problem_statement")
    return Task(
        task_id, prompt, tests, "", part=_slices_of(row), solution=solution, form=AnswerForm.PATCH
    )


def _swe_bench_task(row: TaskRow) -> Task:
    if missing := [name for name in _OF_VERSION_5 if not row.has(name)]:
        raise ValueError(
            f"it is a task of SWE-bench with no {', '.join(missing)}. Copies from before "
            "swebench 5 lack those: take the set from SWE-bench's own page on the Hub."
        )
    row.require_text("instance_id", *_OF_VERSION_5)
    task_id, script = row.text("instance_id"), row.text("eval_script")
    if row.text("log_parser") not in PARSERS:
        raise Unusable(task_id, "whose logs proctor cannot read, as it reads only Python's")
    if row.has("image_assets") and any((row.get_json("image_assets") or {}).values()):
        raise Unusable(task_id, "whose tests need pictures from the network")
    if END not in script.partition(START)[2]:
        raise ValueError(f'its "eval_script" does not run tests between {START} and {END}.')
    if (kind := row.text("eval_type") or "pass_and_fail") not in ("pass_and_fail", "fail_only"):
        raise ValueError(f'its "eval_type" is {shown(kind)}. Use pass_and_fail or fail_only.')
    if not (fail_to_pass := _names(row, "FAIL_TO_PASS")):
        raise Unusable(task_id, "with no test in FAIL_TO_PASS, which any patch would resolve")
    test_patch = diffs.files_in(row.text("test_patch"))
    tests = SweBench(
        image=_image_of(row),
        disk_mb=_disk_of(row),
        script=script,
        parser=row.text("log_parser"),
        fail_to_pass=fail_to_pass,
        pass_to_pass=_names(row, "PASS_TO_PASS"),
        test_files=tuple(path for file in test_patch for path in file.paths),
        new_test_files=tuple(p for file in test_patch if not file.only_edits for p in file.paths),
        only_failures_count=kind == "fail_only",
    )
    return _patch_task(row, task_id, tests, row.text("patch"))


SWE_BENCH = Loader(
    fields=(
        *("instance_id", "problem_statement", "patch", "test_patch", "repo", "difficulty"),
        *("FAIL_TO_PASS", "PASS_TO_PASS", "eval_type", *_OF_VERSION_5),
    ),
    recognises=lambda row: row.has("FAIL_TO_PASS") and not row.has("command"),
    task_from=_swe_bench_task,
)


def _files_of(row: TaskRow) -> tuple[tuple[str, str], ...]:
    given = row.get_json("files") or {}
    if not isinstance(given, dict) or not all(isinstance(t, str | None) for t in given.values()):
        raise ValueError('its "files" should be an object from paths to texts.')
    # A table gives every row the paths of all, and fills in null.
    files = {posixpath.normpath(path): text for path, text in given.items() if text is not None}
    for path in files:
        folders = (path[:n] for n, mark in enumerate(path) if mark == "/")
        if path.split("/")[0] in ("", ".", "..") or not _is_a_path(path):
            raise ValueError(f'its "files" has {shown(path)}, which is not inside the repository.')
        if folder := next((one for one in folders if one in files), None):
            raise ValueError(f'its "files" has {shown(folder)} as a file, and as a folder.')
    return tuple(sorted(files.items()))


def _is_a_path(text: str) -> bool:
    return text.isprintable() and all(len(name.encode()) < 256 for name in text.split("/"))


def own_task(row: TaskRow, task_id: str) -> Task:
    row.require_text("image", "workdir", "command", "junit")
    workdir, junit = (posixpath.normpath(row.text(name).strip()) for name in ("workdir", "junit"))
    if not (workdir.startswith("/") and _is_a_path(workdir)):
        raise ValueError(f'its "workdir" should be a path from /, not {shown(workdir)}.')
    if junit in (".", "/") or "*" in junit or not _is_a_path(junit):
        raise ValueError(f'its "junit" should be the path of one file, not {shown(junit)}.')
    if not row.text("command").strip():
        raise ValueError('its "command" is empty.')
    solution = row.text("canonical_solution")
    if solution.strip() and not diffs.files_in(solution):
        raise ValueError('its "canonical_solution" should be a patch, as `git diff` writes one.')
    if row.has("FAIL_TO_PASS") or row.has("test_patch"):
        raise ValueError(
            'its "command" cannot be used with SWE-bench\'s fields. Name the tests in "must_pass" '
            'and give them in "files"; or give an "eval_script" in place of the command.'
        )
    tests = JUnit(
        image=_image_of(row),
        disk_mb=_disk_of(row),
        workdir=workdir,
        command=row.text("command").replace("\r\n", "\n"),
        junit=junit,
        files=_files_of(row),
        must_pass=_names(row, "must_pass"),
    )
    return _patch_task(row, task_id, tests, solution if solution.strip() else "")


def _own_task(row: TaskRow) -> Task:
    row.require_text("task_id")
    return own_task(row, row.text("task_id"))


def is_own(row: TaskRow) -> bool:
    """An `image` alone may be a picture that goes with a prompt."""
    return row.has("image") and any(map(row.has, ("workdir", "command", "junit")))


OWN = Loader(("task_id", "prompt", "canonical_solution", *OWN_FIELDS), is_own, _own_task)
