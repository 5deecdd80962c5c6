"""What an added environment is made from, and the recipes that proctor brings."""

from pathlib import Path
from typing import NamedTuple

_REQUIREMENTS = Path(__file__).parent / "requirements"


class Recipe(NamedTuple):
    requirements: Path
    preload: tuple[str, ...] = ()
    allows_processes: bool = False
    # These need an image.
    python: str = ""
    system_packages: tuple[str, ...] = ()
    nltk_data: tuple[str, ...] = ()  # It goes into the folder of `python`, which must be set.
    needs_x86: bool = False  # Its pinned packages have wheels for no other processor.
    # How it differs from the environment that a benchmark's published scores come from.
    differences: tuple[str, ...] = ()
    # Raise it when what the recipe built before would give wrong verdicts.
    edition: int = 0

    @property
    def needs_an_image(self) -> bool:
        return bool(self.allows_processes or self.python or self.system_packages)


RECIPES = {
    "contest": Recipe(_REQUIREMENTS / "contest.txt", preload=("numpy", "sortedcontainers")),
    "python3.13": Recipe(_REQUIREMENTS / "python3.13.txt", python="3.13"),
    "bigcodebench": Recipe(
        _REQUIREMENTS / "bigcodebench.txt",
        preload=("numpy", "pandas", "matplotlib.pyplot", "scipy.stats", "sklearn", "seaborn"),
        allows_processes=True,
        python="3.10",
        system_packages=(
            *("procps", "tzdata", "netbase", "media-types", "ca-certificates"),
            *("zip", "unzip", "git", "g++"),
            "libx11-6",  # turtle and tkinter cannot be imported without it.
        ),
        nltk_data=(
            *("corpora/stopwords", "corpora/words", "corpora/wordnet", "corpora/omw-1.4"),
            *("tokenizers/punkt", "taggers/averaged_perceptron_tagger"),
            "sentiment/vader_lexicon.zip",
        ),
        needs_x86=True,
        differences=(
            "scikit-image is 0.19.3, not 0.18.0, which has no wheel for Python 3.10",
            "python-Levenshtein-wheels is left out, and Levenshtein stands in for it",
            "there is no network, and NLTK has only its commonest data",
        ),
        edition=1,
    ),
}
