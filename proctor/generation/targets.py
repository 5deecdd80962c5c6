"""The benchmarks that one command generates for, each with its file and its options for grading."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from proctor.benchmarks import library
from proctor.benchmarks.benchmark import Benchmark, within
from proctor.benchmarks.selection import with_parts
from proctor.benchmarks.task_files import read_tasks
from proctor.errors import InputError
from proctor.files.inputs import problems_of
from proctor.wording import first_few


class Target(NamedTuple):
    name: str  # As its run will have it.
    benchmark: Benchmark
    options: dict[str, Any]  # Those by which a run has the same tasks.
    out: Path = Path()


def of_benchmark(name: str, named: Callable[[str], Benchmark]) -> Target:
    benchmark = named(name)
    return _checked(Target(benchmark.name, benchmark, {"benchmark": name}))


def of_problems(problems: str | Path) -> Target:
    with ExitStack() as stack:
        source = problems_of(problems, stack)
        assert source
        tasks = read_tasks(source, store=lambda packs: None)  # Prompts need no cases.
    # Not under its file's name, which would keep a file that was renamed from being resumed.
    benchmark = with_parts(library.own_tasks(library.CUSTOM, tasks), whole=True)
    return _checked(Target(library.name_of_own(source), benchmark, {"problems": problems}))


def _checked(target: Target) -> Target:
    if blank := [one.task_id for one in target.benchmark.tasks if not (one.prompt + one.suffix)]:
        raise InputError(f"There is no prompt to generate from in {first_few(blank)}.")
    return target


def take_a_window(targets: Sequence[Target]) -> list[bool]:
    """Those that have dates do. If none has, all do, so that the window is refused."""
    dated = [all(task.date for task in one.benchmark.tasks) for one in targets]
    return dated if any(dated) else [True] * len(targets)


def in_window(targets: Sequence[Target], since: str | None, until: str | None) -> list[Target]:
    if not (since or until):
        return list(targets)
    return [
        one._replace(
            benchmark=within(one.benchmark, since, until),
            options=one.options | {"since": since, "until": until},
        )
        if takes_it
        else one
        for one, takes_it in zip(targets, take_a_window(targets), strict=True)
    ]


def in_folder(targets: Sequence[Target], folder: Path) -> list[Target]:
    if folder.is_file() or (folder.suffix == ".jsonl" and not folder.is_dir()):
        raise InputError(f"Each benchmark gets a file, so --out should be a folder, not {folder}.")
    placed: dict[str, Target] = {}
    for one in targets:
        file = re.sub(r"[^\w.+-]", "_", one.name) + ".jsonl"
        if file.casefold() in placed:
            raise InputError(
                f"{one.name} is named twice, or two files of tasks have that name. "
                "Rename one, or give each a name with `proctor benchmarks add`."
            )
        placed[file.casefold()] = one._replace(out=folder / file)
    return list(placed.values())
