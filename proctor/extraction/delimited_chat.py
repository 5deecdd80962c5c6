"""The program in a reply, for the languages whose blocks end with a brace or a keyword."""

import re

from proctor.extraction import assembly
from proctor.extraction.markdown import Reply, offered
from proctor.languages import language_named
from proctor.languages.commands import declarations
from proctor.languages.commands.brackets import blanked
from proctor.model import Task

_VARIABLE = re.compile(r"\b(?:const|let|var) ++(\w++)")


def defines(code: str, task: Task) -> re.Match[str] | None:
    return declarations.definition_of(task.entry_point, code, task.language)


def program_in(reply: Reply, task: Task) -> str:
    """All that comes before the tests; empty if the reply holds no code."""
    filled = [block for block in reply.blocks if block.code.strip()]
    fenced = [one for one in filled if language_named(one.language) in (None, task.language)]
    # A label that names another language counts only if the reply has a better place to look.
    if not any(defines(text, task) for text in (reply.prose, *(one.code for one in fenced))):
        mislabelled = [one for one in filled if len(filled) == 1 or defines(one.code, task)]
        fenced = fenced or mislabelled
    blocks = [block.code for block in fenced]
    defining = [block.code for block in offered([b for b in fenced if defines(b.code, task)])]
    code = max(reversed(defining), key=lambda one: _completeness(one, task), default=None)
    if code is None and not blocks and defines(reply.prose, task):
        code = _without_prose(reply.prose)
    if code is not None:
        return assembly.program([*_borrowed(code, blocks, task), code], task)
    body = offered(fenced)[0].code if blocks else reply.prose
    return assembly.with_body(body, task) if body.strip() else ""


def _completeness(block: str, task: Task) -> tuple[bool, bool]:
    """As against a mention in a comment or an import, or a quoted signature."""
    code = blanked(block, task.language)
    found = defines(code, task)
    is_own = found is not None and not re.match(r"\s*+=\s*+require\b", code[found.end() :])
    return is_own, not code.rstrip().endswith("{")


def _borrowed(code: str, blocks: list[str], task: Task) -> list[str]:
    """The other blocks that hold only imports, or helpers that the code calls and lacks."""
    others = [one for one in blocks if not re.search(rf"\b{re.escape(task.entry_point)}\b", one)]
    taken = {n for n, one in enumerate(others) if _holds_only_imports(one, task)}
    if task.language in ("javascript", "typescript"):  # There an import can fail, though unused.
        taken.clear()
    declared = [_functions_in(one, task) for one in others]
    providers = {name: n for n, names in enumerate(declared) for name in names}
    known = _functions_in(code, task) | set(_VARIABLE.findall(code))
    wanted = re.findall(r"\w++", blanked(code, task.language))
    while wanted:
        n = providers.pop(wanted.pop(), None)
        if n is not None and known.isdisjoint(declared[n]):
            taken.add(n)
            known |= declared[n]
            wanted += re.findall(r"\w++", others[n])
    return [others[n] for n in sorted(taken)]


def _holds_only_imports(block: str, task: Task) -> bool:
    return all(one.is_import for one in declarations.split(block, task.language))


def _functions_in(code: str, task: Task) -> set[str]:
    found = declarations.split(code, task.language)
    return {one.name for one in found if one.name and not one.is_variable} - {"main", "Main"}


def _without_prose(text: str) -> str:
    lines = text.split("\n")
    is_code = [
        bool(
            re.search(
                r"[{};]\s*+$|^(?:def |end\b|sub |fun |require |import |package |#include)",
                line[-400:],
            )
        )
        for line in lines
    ]
    if True not in is_code:
        return text
    return "\n".join(lines[is_code.index(True) : len(lines) - is_code[::-1].index(True)]) + "\n"
