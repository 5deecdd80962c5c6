"""Finds where blocks end in the languages that use braces. It counts them, and parses nothing."""

import re
from collections.abc import Iterator

_STRINGS = r'''"""(?s:.*?)(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.){0,200}+'|`[^`]*+`?'''
_SLASH_COMMENTS = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_HASH_COMMENTS = r"(?<![$\\])#[^\n]*+"
_COMMENTS = {
    "bash": r"(?<![^\s;])#[^\n]*+",
    "perl": _HASH_COMMENTS,
    "ruby": _HASH_COMMENTS,
    "php": f"{_HASH_COMMENTS}|{_SLASH_COMMENTS}",
}
# One character, since a lone quote is a lifetime in Rust and separates digits in C++.
_CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,9})'"
_LONG_STRING = r""""(?s:[^"\\]|\\.)*+"?"""
_REGEX_LITERAL = (
    r"(?:(?<=[(,=:!&|?])|(?<=\breturn)) ?/(?![*/])"
    r"(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,100}+\]){1,200}+/"
)
_BETWEEN_SLASHES = r"(?:[^/\\\n]|\\.){0,200}+/"
_PATTERN_AFTER_TILDE = rf"(?<=~) ?(?:(?:s|tr|y)/{_BETWEEN_SLASHES}|m?/){_BETWEEN_SLASHES}"
_HERE_DOCUMENT = (
    r"""(?<!<)<<-? ?['"]?(?P<word>[A-Z_]{2,40}+)['"]?(?s:.*?)(?:\n\t*+(?P=word)\b|\Z)"""
)
# For the languages that quote in ways of their own.
_QUOTED = {
    "cpp": rf"""R"(?P<tag>\w{{0,16}})\((?s:.*?)(?:\)(?P=tag)"|\Z)|{_LONG_STRING}|{_CHARACTER}""",
    "rust": rf"""\br(?P<tag>#{{0,9}})"(?s:.*?)(?:"(?P=tag)|\Z)|{_LONG_STRING}|{_CHARACTER}""",
    "bash": rf"\\.|{_HERE_DOCUMENT}|{_LONG_STRING}|\$'(?s:[^'\\]|\\.)*+'?|'[^']*+'?",
    "csharp": rf"""@"(?:[^"]|"")*+"?|{_STRINGS}""",
    "javascript": f"{_REGEX_LITERAL}|{_STRINGS}",
    "typescript": f"{_REGEX_LITERAL}|{_STRINGS}",
    "perl": f"{_PATTERN_AFTER_TILDE}|{_REGEX_LITERAL}|{_STRINGS}",
    "ruby": f"{_PATTERN_AFTER_TILDE}|{_REGEX_LITERAL}|{_STRINGS}",
}
_MAIN_FUNCTIONS = {
    "cpp": r"\b(?:int|signed|int32_t|auto|void)\s++main\s*+\(",
    "rust": r"\bfn\s++main\s*+\(",
}


def _strings_and_comments(language: str) -> str:
    return f"{_QUOTED.get(language, _STRINGS)}|{_COMMENTS.get(language, _SLASH_COMMENTS)}"


def main_function(language: str) -> str:
    """A pattern for the start of its definition."""
    return _MAIN_FUNCTIONS.get(language, r"\b(?:void|fun|func|def) [mM]ain\s*+\(")


def _find_main(text: str, language: str) -> re.Match[str] | None:
    return re.search(main_function(language) + r"|\bextends App\b", blanked(text, language))


def blanked(text: str, language: str) -> str:
    """With spaces in place of its strings and comments."""
    return re.sub(_strings_and_comments(language), lambda found: " " * len(found[0]), text)


def words_in(text: str, language: str) -> set[str]:
    """Outside comments. A string may name a function or a variable too."""
    pattern = f"(?P<comment>{_COMMENTS.get(language, _SLASH_COMMENTS)})|"
    pattern += _QUOTED.get(language, _STRINGS)
    code = re.sub(pattern, lambda found: " " if found["comment"] else found[0], text)
    return set(re.findall(r"\w++", code))


def braces_in(text: str, language: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Each brace outside strings and comments: its place, and 1 or -1."""
    pattern = re.compile(f"{_strings_and_comments(language)}|(?P<brace>[{{}}])")
    for found in pattern.finditer(text, start):
        if found["brace"]:
            yield found.start(), 1 if found["brace"] == "{" else -1


def closing(text: str, language: str, start: int, depth: int) -> int | None:
    """Just after the brace that brings `depth` to 0."""
    for place, step in braces_in(text, language, start):
        depth += step
        if depth == 0:
            return place + 1
    return None


def top_level_blocks(text: str, language: str) -> Iterator[tuple[str, bool]]:
    """What comes before each block's opening brace, and whether it holds the main function."""
    main, start, opened, depth = _find_main(text, language), 0, 0, 0
    for place, step in braces_in(text, language):
        opened = place if depth == 0 else opened
        depth = max(depth + step, 0)
        if depth == 0:
            yield text[start:opened], bool(main and start <= main.start() < place)
            start = place + 1


def end_of_main(text: str, language: str) -> int | None:
    """The place of the brace that closes the main function."""
    found = _find_main(text, language)
    end = found and closing(text, language, found.end(), 0)
    return end - 1 if end else None


def end_of_open_blocks(text: str, language: str) -> int:
    """Just after the last brace that closes a block which began before the text; else 0."""
    end = depth = lowest = 0
    for place, step in braces_in(text, language):
        depth += step
        if depth < lowest:
            end, lowest = place + 1, depth
    return end
