"""The step that a file's path, or a model's name, tells."""

import re
from collections.abc import Collection

from proctor.errors import InputError, shown

_WORD = r"(?i)(?:step|ckpt|checkpoint|(?<![a-z])iter(?:ation)?)[-_=]?"
_STEP = r"(\d+(?:\.\d+)?[kmb](?![a-z])|\d{1,3}(?:[%s]\d{3})+(?![\da-z])|\d+)"
_USUAL = re.compile(_WORD + _STEP % ",")
_WITH_UNDERSCORES = re.compile(_WORD + _STEP % ",_")
# Without such a step among them, `step_500_200` is more likely step 500 with 200 of something.
_ROUND_THOUSAND = re.compile(rf"{_WORD}\d{{1,3}}_000(?![\da-z])")


def steps_in(names: Collection[str], glob: str, own: re.Pattern[str] | None) -> dict[str, str]:
    """By name, for those that have one. `glob` matched them, and `own` is the entry's pattern."""
    if own:
        steps = {name: _last(list(own.finditer(name))) for name in names}
        if len(steps) > 1 and not any(steps.values()):
            raise InputError(
                f"The pattern of `step`, {shown(own.pattern)}, finds nothing in any of its files, "
                f"such as {next(iter(names))}. Their order would be a guess."
            )
    else:
        usual = _WITH_UNDERSCORES if any(map(_ROUND_THOUSAND.search, names)) else _USUAL
        steps = {name: _likeliest(list(usual.finditer(name)), glob) for name in names}
    return {name: step for name, step in steps.items() if step}


def _likeliest(found: list[re.Match[str]], glob: str) -> str | None:
    """Not one that the glob spells out for every file. `iter` may also count a step's samplings."""
    varying = [one for one in found if one[0] not in glob] or found
    return _last([one for one in varying if not one[0].lower().startswith("iter")] or varying)


def _last(found: list[re.Match[str]]) -> str | None:
    return found[-1][min(1, found[-1].re.groups)] if found else None
