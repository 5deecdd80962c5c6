"""The benchmarks that proctor knows by name. Their data is pinned in pins.sha256, not shipped."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from proctor.benchmarks.fetch import DataFile, InWheel
from proctor.benchmarks.loaders import (
    bigcodebench,
    cruxeval,
    evalplus,
    hintless,
    humaneval,
    livecodebench,
    mbpp,
    multipl_e_tasks,
    repository_tasks,
)
from proctor.benchmarks.loaders.loader import Loader
from proctor.files.names import is_cruxeval_id, is_instance_id
from proctor.languages import LANGUAGES, language_named
from proctor.model import Limits, Task

_GITHUB = "https://raw.githubusercontent.com"
_BIGCODE = "https://huggingface.co/datasets/bigcode"
_MXEVAL = f"{_GITHUB}/amazon-science/mxeval/e09974f990eeaf0c0e8f2b5eaff4be66effb2c86/data"
_MBPP = f"{_GITHUB}/google-research/google-research/f46ca8374b4cddef97ca4208ad986049d74d296a/mbpp"
_MULTIPL_E = (
    "https://huggingface.co/datasets/nuprl/MultiPL-E/resolve/"
    "28441b6024e71d4a1c1c0f6bf171c935cd5a43f2"
)
_SWE_BENCH = f"{_GITHUB}/SWE-bench/SWE-bench/9fa561428aeef6406f534c8370c670f9ce51c630/data"
_MBPP_NUMBERS, _MBPP_TEST_SPLIT = range(1, 975), range(11, 511)
_MXEVAL_LIMITS = Limits(seconds=15)
_MBXP_PREFIXES = {
    "mbpp": "python",
    "mbjp": "java",
    "mbjsp": "javascript",
    "mbtsp": "typescript",
    "mbgp": "go",
    "mbrbp": "ruby",
    "mbphp": "php",
    "mbplp": "perl",
    "mbcsp": "csharp",
    "mbkp": "kotlin",
    "mbscp": "scala",
    "mbswp": "swift",
}


class Clues(NamedTuple):
    """What a file's first row says of its benchmark."""

    task_id: str
    fields: Mapping[str, Any]  # Those that may describe its task, by their `simple` names.
    text: str  # Its first sample's.


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    about: str
    url: str  # Of the folder that holds its files.
    loader: Loader = humaneval.LOADER
    limits: Limits | None = None  # Where they are not those of its tasks' kind and language.
    wheel: InWheel | None = None
    # How the paths of its files start in pins.sha256, if not with a folder of its own name.
    paths: str = ""
    # The name of its one file at `url`, if that is not the one in pins.sha256.
    remote_name: str = ""
    # The paths in its folder of files whose digests we do not know. `url` must fix their revision.
    unpinned: tuple[str, ...] = ()
    # From a file's path in its folder to its part's name, such as "go" or "go:Dutch".
    part_of_file: Callable[[str], str] = lambda _: ""
    # For parts that have no files of their own: how each makes its task from one that was read.
    derived: Mapping[str, Callable[[Task], Task]] = field(default_factory=dict)
    # By part, the benchmark whose file it reads, if that is another.
    sources: Mapping[str, str] = field(default_factory=dict)
    # Two parts whose tasks differ only in their wording. A run of both reports the gap.
    paired_parts: tuple[str, ...] = ()
    # From an id, in `loose` spelling, to the first word of its part's name.
    part_of_id: Callable[[str], str | None] = lambda _: None
    # Matches the start of ids, in `loose` spelling, that mean this benchmark when none is named.
    ids: str | None = None
    # Matches the start of those ids as they are written, where their case matters.
    spelled: str = ""
    # Whether a row whose id is only a number shows that it is of this benchmark.
    shown_by: Callable[[Clues], bool] = lambda _: False
    # Whether a row shows that it is of this benchmark, whichever other's its id may look like.
    claims: Callable[[Clues], bool] = lambda _: False
    # Other benchmarks that have such ids too, by how the ids start in `loose` spelling.
    rivals: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The numbers of the tasks that it has, if its file has others too.
    split: range | None = None
    # The numbers of all the tasks that it was chosen from. Samples of the rest are left out.
    chosen_from: range = range(0)
    # Tasks whose inputs keep a right answer busy for as long as a hundred other samples.
    slow_tasks: tuple[str, ...] = ()
    # What other tools put before a task's number, in place of this benchmark's own prefix.
    other_prefixes: tuple[str, ...] = ()
    # Its tasks have a second prompt, for chat models, which `NAME:instruct` asks for.
    has_instructions: bool = False
    # For one whose files are large, and add up to releases: those files by release, usual first.
    releases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Ids that differ from its own only in case: how they start, and the benchmark that they mean.
    lookalikes: dict[str, str] = field(default_factory=dict)

    @cached_property
    def files(self) -> dict[str, DataFile]:
        """By part."""
        if self.sources:
            return {part: CATALOGUE[name].files[""] for part, name in self.sources.items()}
        found = {}
        unpinned = dict.fromkeys(f"{self.name}/{path}" for path in self.unpinned)
        for path, sha256 in (_pins() | unpinned).items():
            if path.startswith(self.paths or f"{self.name}/"):
                in_folder = path.partition("/")[2]
                file = DataFile(
                    path, f"{self.url}/{self.remote_name or in_folder}", sha256, self.wheel
                )
                found[self.part_of_file(in_folder)] = file
        return dict.fromkeys(self.derived, found[""]) if self.derived else found


@cache
def _pins() -> dict[str, str]:
    lines = Path(__file__).with_name("pins.sha256").read_text().splitlines()
    return {path: sha256 for sha256, path in map(str.split, lines)}


def _multilingual_language(name: str) -> str | None:
    found = re.match(r"humaneval(?:[/_]([a-z]+))?[/_.]", name.lower())
    return found and language_named(found[1] or "python")


def _shows_mbpp(clues: Clues) -> bool:
    """By the task that lm-eval logs, or the prompt that bigcode-evaluation-harness keeps."""
    if "testlist" in clues.fields:
        return "testimports" not in clues.fields
    has_prompt = mbpp.starts_with_a_prompt(clues.text) and "benchmark" not in clues.fields
    return has_prompt and not _shows_mbpp_plus(clues)


def _shows_mbpp_plus(clues: Clues) -> bool:
    # Its first task is not of the test split.
    starts_as_it_does = mbpp.starts_with_a_prompt(clues.text) and "similar_elements(" in clues.text
    return starts_as_it_does or {"testimports", "test"} <= clues.fields.keys()


CATALOGUE = {
    entry.name: entry
    for entry in (
        Entry(
            name="humaneval",
            about="164 Python tasks (Chen et al., 2021; MIT)",
            url=f"{_GITHUB}/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data",
            wheel=InWheel("human-eval", "1.0.3", "human_eval/data/HumanEval.jsonl.gz"),
            ids=r"(humaneval/|python/)?\d",
            rivals={"humaneval/": ("humaneval-plus",), "": ("humaneval-plus", "mbpp")},
            other_prefixes=("python/",),
            slow_tasks=("HumanEval/75",),
        ),
        Entry(
            name="humaneval-plus",
            about="HumanEval with 80 times the tests (Liu et al., 2023; Apache 2.0)",
            url="https://github.com/evalplus/humanevalplus_release/releases/download/v0.1.10",
            other_prefixes=("python/",),
            loader=evalplus.LOADER,
        ),
        Entry(
            name="humaneval-infilling",
            about="8,652 gaps in HumanEval's solutions, in four parts (Bavarian et al., 2022; MIT)",
            url=f"{_GITHUB}/openai/human-eval-infilling/88062ff9859c875d04db115b698ed4b0f0395170/data",
            loader=humaneval.INFILLING,
            ids="(singleline|multiline|randomspan)infilling",
            part_of_file=humaneval.infilling_part_in,
            part_of_id=lambda task_id: humaneval.infilling_part_in(task_id) or None,
        ),
        Entry(
            name="jhumaneval",
            about="HumanEval with Japanese docstrings (Kuramitsu Lab; MIT)",
            url=f"{_GITHUB}/KuramitsuLab/jhuman-eval/def32e75b363aa663d19c0f6d83ef300feeeea0e/data",
            ids="jhumaneval/",
            loader=humaneval.JAPANESE,
        ),
        Entry(
            name="hintless-humaneval",
            about="Those in English and Japanese, without names or examples (made by proctor)",
            url="",
            loader=humaneval.JAPANESE,
            sources=hintless.SOURCES,
            derived=hintless.PARTS,
            paired_parts=("English", "Japanese"),
            ids="hintless(english|japanese)/",
            part_of_id=hintless.language_of,
            other_prefixes=("humaneval/", "jhumaneval/"),
        ),
        Entry(
            name="multilingual-humaneval",
            about="HumanEval in 12 programming languages (Athiwaratkun et al.; MIT)",
            url=f"{_MXEVAL}/multilingual_humaneval",
            ids="humaneval/[a-z]",
            part_of_file=lambda path: _multilingual_language(path) or "",
            part_of_id=_multilingual_language,
            limits=_MXEVAL_LIMITS,
        ),
        Entry(
            name="humaneval-xl",
            about="80 tasks in 12 programming and 23 natural languages (Peng et al., 2024; MIT)",
            url=f"{_GITHUB}/floatai/HumanEval-XL/1e9301f6cfc2d3481a7f7e44569982285238ac99/data",
            ids=f"({'|'.join(LANGUAGES)})/",
            spelled="[a-z]",  # Go/3 and Java/3 are HumanEval-X's, whose tasks we do not have.
            part_of_file=lambda path: path.removesuffix(".jsonl").replace("/", ":"),
            part_of_id=lambda task_id: language_named(task_id.partition("/")[0]),
            limits=_MXEVAL_LIMITS,
        ),
        Entry(
            name="mbxp",
            about="About 970 tasks in each of 12 languages (Athiwaratkun et al.; CC BY 4.0)",
            url=f"{_MXEVAL}/mbxp",
            ids=f"({'|'.join(_MBXP_PREFIXES)})/",
            spelled="(?!Mbpp)",
            lookalikes={"Mbpp": "mbpp-plus"},
            rivals={"mbpp/": ("mbpp", "mbpp-sanitized")},
            part_of_file=lambda path: _MBXP_PREFIXES[path.partition("_")[0]],
            part_of_id=lambda task_id: _MBXP_PREFIXES.get(task_id.partition("/")[0]),
            limits=_MXEVAL_LIMITS,
        ),
        Entry(
            name="bigcodebench",
            about="1,140 Python tasks that use libraries (Zhuo et al., 2024; Apache 2.0)",
            url=f"{_BIGCODE}/bigcodebench/resolve/b74c0d0bf70d2c0bc459be537895cca163007f1a/data",
            loader=bigcodebench.LOADER,
            has_instructions=True,
            ids="bigcodebench/",
            rivals={"": ("bigcodebench-hard",)},
        ),
        Entry(
            name="bigcodebench-hard",
            about="The 148 hardest of those (Apache 2.0)",
            url=f"{_BIGCODE}/bigcodebench-hard/resolve/298d2cc7b96612e15e47313c3603ee124cee0c1f/data",
            loader=bigcodebench.LOADER,
            has_instructions=True,
            chosen_from=range(1140),
        ),
        Entry(
            name="multipl-e",
            about="HumanEval in 14 languages (Cassano et al., 2022; not for training)",
            url=_MULTIPL_E,
            unpinned=multipl_e_tasks.files_of("humaneval"),
            loader=multipl_e_tasks.LOADER,
            claims=lambda clues: multipl_e_tasks.is_its_sample("humaneval", *clues),
            part_of_file=multipl_e_tasks.language_of_file,
        ),
        Entry(
            name="multipl-e-mbpp",
            about="About 390 tasks of MBPP in those languages (not for training)",
            url=_MULTIPL_E,
            unpinned=multipl_e_tasks.files_of("mbpp"),
            loader=multipl_e_tasks.LOADER,
            claims=lambda clues: multipl_e_tasks.is_its_sample("mbpp", *clues),
            part_of_file=multipl_e_tasks.language_of_file,
        ),
        Entry(
            name="livecodebench",
            about="1,055 contest problems, in six releases (Jain et al., 2024)",
            url="https://huggingface.co/datasets/livecodebench/code_generation_lite/resolve/"
            "0fe84c3912ea0c4d4a78037083943e8f0c4dd505",
            loader=livecodebench.LOADER,
            part_of_file=lambda path: path,
            releases=livecodebench.RELEASES,
        ),
        Entry(
            name="mbpp",
            about="The 500 Python tasks of MBPP's test split (Austin et al., 2021; CC BY 4.0)",
            url=_MBPP,
            paths="mbpp/mbpp",
            loader=mbpp.LOADER,
            split=_MBPP_TEST_SPLIT,
            chosen_from=_MBPP_NUMBERS,
            other_prefixes=("mbpp/",),
            shown_by=_shows_mbpp,
            rivals={"": ("mbpp-sanitized", "mbpp-plus")},
        ),
        Entry(
            name="mbpp-sanitized",
            about="The 257 of those that its authors checked and reworded (CC BY 4.0)",
            url=_MBPP,
            paths="mbpp/sanitized",
            loader=mbpp.LOADER,
            split=_MBPP_TEST_SPLIT,
            chosen_from=_MBPP_NUMBERS,
            other_prefixes=("mbpp/",),
            shown_by=lambda clues: "testimports" in clues.fields and "test" not in clues.fields,
            rivals={"": ("mbpp", "mbpp-plus")},
        ),
        Entry(
            name="mbpp-plus",
            about="378 tasks of MBPP with 35 times the tests (Liu et al., 2023; Apache 2.0)",
            url="https://github.com/evalplus/mbppplus_release/releases/download/v0.2.0",
            loader=evalplus.MBPP_PLUS,
            chosen_from=_MBPP_NUMBERS,
            slow_tasks=("Mbpp/599", "Mbpp/255"),
            ids="mbpp/",
            shown_by=_shows_mbpp_plus,
            rivals={"": ("mbpp", "mbpp-sanitized")},
        ),
        Entry(
            name="cruxeval",
            about="800 Python functions, whose input or output is asked (Gu et al., 2024; MIT)",
            url=f"{_GITHUB}/facebookresearch/cruxeval/190faf16d175b5847b0af05d937872b1fb395942/data",
            loader=cruxeval.LOADER,
            derived=cruxeval.PARTS,
            claims=lambda clues: is_cruxeval_id(clues.task_id),
        ),
        Entry(
            name="swe-bench-verified",
            about="500 issues of 12 Python repositories, to fix (Jimenez et al., 2024; MIT)",
            url=f"{_SWE_BENCH}/SWE-bench_Verified",
            paths="swe-bench/verified",
            remote_name="test.parquet",
            loader=repository_tasks.SWE_BENCH,
            claims=lambda clues: is_instance_id(clues.task_id),
            rivals={"": ("swe-bench-lite",)},
        ),
        Entry(
            name="swe-bench-lite",
            about="300 issues of those repositories, each fixed in one file (MIT)",
            url=f"{_SWE_BENCH}/SWE-bench_Lite",
            paths="swe-bench/lite",
            remote_name="test.parquet",
            loader=repository_tasks.SWE_BENCH,
        ),
    )
}
