"""The files that an address such as hf://datasets/OWNER/NAME@REVISION/data/*.parquet names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from proctor.errors import InputError, Unavailable, shown
from proctor.files.folders import naturally
from proctor.wording import first_few

SCHEME = "hf://"
_ADDRESS = re.compile(
    r"hf://datasets/(?P<repo>[\w.-]++/[\w.-]++)"
    r"(?:@(?P<revision>refs/(?:convert/\w++|pr/\d++)|[^/]++))?(?:/(?P<path>.*))?"
)
_OF_DATA = re.compile(r".*\.(?:parquet|jsonl?|csv)(?:\.gz)?")
_ABOUT_THE_DATA = ("dataset_infos.json", "dataset_info.json", "state.json", "dataset_dict.json")
_SHARD_NUMBER = re.compile(r"[-_.]?\d++(?:[-_]of[-_]\d++(?:-[0-9a-f]++)?)?(?=\.)")


class HubFiles(NamedTuple):
    repo: str
    commit: str
    pattern: str
    paths: list[str]

    @property
    def address(self) -> str:
        """With its commit, so that it names the same rows for good."""
        return self.address_of(self.pattern).removesuffix("/")

    def address_of(self, path: str) -> str:
        return f"{SCHEME}datasets/{self.repo}@{self.commit}/{path}"

    def download(self, path: str) -> Path:
        """By the Hub's client, which knows the user's mirror, token and cache, and resumes."""
        from huggingface_hub import hf_hub_download

        with _asking_for(self.address_of(path)):
            return Path(hf_hub_download(self.repo, path, repo_type="dataset", revision=self.commit))


def is_address(given: object) -> bool:
    return isinstance(given, str) and given.startswith(SCHEME)


def files_at(address: str) -> HubFiles:
    from huggingface_hub import HfApi

    if not (parts := _ADDRESS.fullmatch(address)):
        raise InputError(
            f"{shown(address)} should be like hf://datasets/OWNER/NAME[@REVISION]/PATH."
        )
    pattern = (parts["path"] or "").strip("/")
    with _asking_for(address):
        about = HfApi().dataset_info(parts["repo"], revision=unquote(parts["revision"] or "main"))
    every = sorted((file.rfilename for file in about.siblings or ()), key=naturally)
    data = [p for p in every if _OF_DATA.fullmatch(p) and Path(p).name not in _ABOUT_THE_DATA]
    paths = [pattern] if pattern in every else [path for path in data if _fits(path, pattern)]
    is_a_folder = not (paths or re.search(r"[*?\[]", pattern))
    if is_a_folder:
        paths = [path for path in data if PurePosixPath(path).is_relative_to(pattern)]
    if not paths:
        raise InputError(
            f"{address} names no file of data. The set has {first_few(data or every)}."
        )
    splits = list(dict.fromkeys(_SHARD_NUMBER.sub("*", path) for path in paths))
    if is_a_folder and len(splits) > 1:
        raise InputError(
            f"{address} holds several splits or subsets, which should not be mixed: "
            f"{first_few(splits)}. End the address with one of them."
        )
    return HubFiles(parts["repo"], str(about.sha), pattern, paths)


def _fits(path: str, pattern: str) -> bool:
    """As in a shell: only `**` passes from a folder into those in it."""
    if "**" in pattern:
        return fnmatchcase(path, pattern.replace("**/", "*"))
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)


@contextmanager
def _asking_for(address: str) -> Iterator[None]:
    from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

    try:
        yield
    except RevisionNotFoundError:
        raise InputError(f"{address}: the data set has no such revision.") from None
    except RepositoryNotFoundError:
        raise InputError(
            f"{address}: there is no such data set, or it is private or gated. If so, set HF_TOKEN."
        ) from None
    except Exception as error:  # Each of its transports has errors of its own.
        cause = " ".join(str(error.__cause__ or error).split()) or type(error).__name__
        raise Unavailable(f"{address} could not be fetched from the Hub: {cause}") from None
