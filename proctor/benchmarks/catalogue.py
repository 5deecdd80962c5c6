"""The benchmarks that proctor knows by name."""

import re

from proctor.benchmarks.entry import Clues, Entry
from proctor.benchmarks.fetch import InWheel
from proctor.benchmarks.loaders import (
    bigcodebench,
    evalplus,
    infilling,
    livecodebench,
    mbpp,
    mbpp_plus,
    multipl_e,
)
from proctor.languages import LANGUAGES, language_named
from proctor.model import Limits

_GITHUB = "https://raw.githubusercontent.com"
_BIGCODE = "https://huggingface.co/datasets/bigcode"
_MXEVAL = f"{_GITHUB}/amazon-science/mxeval/e09974f990eeaf0c0e8f2b5eaff4be66effb2c86/data"
_MBPP = f"{_GITHUB}/google-research/google-research/f46ca8374b4cddef97ca4208ad986049d74d296a/mbpp"
_MULTIPL_E = "https://huggingface.co/datasets/nuprl/MultiPL-E/resolve"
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
            loader=infilling.LOADER,
            ids="(singleline|multiline|randomspan)infilling",
            part_of_file=infilling.part_named_in,
            part_of_id=lambda task_id: infilling.part_named_in(task_id) or None,
        ),
        Entry(
            name="jhumaneval",
            about="HumanEval with Japanese docstrings (Kuramitsu Lab; MIT)",
            url=f"{_GITHUB}/KuramitsuLab/jhuman-eval/def32e75b363aa663d19c0f6d83ef300feeeea0e/data",
            ids="jhumaneval/",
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
            about="HumanEval in 9 languages (Cassano et al., 2022; not for training)",
            url=f"{_MULTIPL_E}/28441b6024e71d4a1c1c0f6bf171c935cd5a43f2",
            unpinned=multipl_e.FILES,
            loader=multipl_e.LOADER,
            claims=lambda clues: multipl_e.is_its_sample(*clues),
            part_of_file=multipl_e.language_of_file,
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
            loader=mbpp_plus.LOADER,
            chosen_from=_MBPP_NUMBERS,
            slow_tasks=("Mbpp/599", "Mbpp/255"),
            ids="mbpp/",
            shown_by=_shows_mbpp_plus,
            rivals={"": ("mbpp", "mbpp-sanitized")},
        ),
    )
}
