"""Splits code into its top-level declarations and statements, by braces and indentation alone.

Where it cannot tell, it leaves the code in one piece.
"""

import re
from typing import NamedTuple

from proctor.languages.commands.brackets import blanked, words_in

# These may have statements at the top level, which run.
SCRIPT_LANGUAGES = (
    *("javascript", "typescript", "php", "bash"),
    *("ruby", "perl", "swift", "kotlin", "scala"),
)
# In the others a line's end may end a statement.
_WITH_SEMICOLONS = ("cpp", "rust", "java", "csharp", "php")

_LINE = re.compile(r"[^\n]*+\n?")
_CONTINUES = re.compile(
    r"[{})\].?:+*|&;]|(?:else|elseif|elsif|elif|catch|finally|then|do|fi|done|esac"
    r"|end|rescue|ensure|when)\b(?! ?\(\))"
)
_IMPORT = re.compile(
    r"#\s*+include\b|import\b|(?:pub )?use\b|extern crate\b|using (?:static )?[\w.]++ ?[;=]"
    r"|using namespace\b|require$"
)
_TYPE = re.compile(
    r"\b(?:class|struct|union|enum(?: class)?|interface|record|trait|type|mod|namespace|object"
    r"|module|protocol|typealias) ++(\w++)"
)
_NAMELESS = re.compile(r"\b(?:operator|impl)\b")
_ANNOTATION = re.compile(r"#!?\[[^\n]*\]|@\w++(?:\([^)]*+\))?|template ?<[^\n]*>")
_BEFORE_PARAMETERS = re.compile(r"\b(\w++)\s*+(?:<[^()]{0,200}>\s*+)?\(")
_SCRIPT_FUNCTION = re.compile(r"(?:async )?function\b[ *&]*+(\w++)|(\w++) ?\(\)\s*+[{(]")
_MODIFIERS = re.compile(r"(?:(?:private|fileprivate|public|internal|inline|tailrec|lazy) ++)*+")
# In Kotlin, type parameters and a receiver may come before the name.
_KEYWORD_FUNCTION = re.compile(
    r"(?:def|sub|func?) ++(?:<[^()\n]{0,80}?> )?(?:[\w<>?, ]{1,80}+\.)?(\w++)"
)
_FUNCTION_VALUE = r"(?:async )?(?:function\b|(?:\([^()]{0,500}\)[^=\n]{0,200}|\w++ ?)=>)"
_VARIABLE = re.compile(
    r"(?:(?:const(?: val)?|let|var|val|my|our|static|declare|readonly|export) ++"
    r"(?:-\w++ )?(?:\{ ?|[$@%])?"
    rf"|\$?(?=\w++ ?=))(\w++)(?:[^=\n]{{0,200}}= ?(?P<function>{_FUNCTION_VALUE}))?"
)
# A variable must be at the margin, since a function may have a local one of its own name.
_DEFINITIONS = {
    "ruby": r"\bdef ++NAME\b",
    "perl": r"\bsub ++NAME\b",
    "swift": r"(?:\bfunc|(?m:^)(?:let|var)) ++NAME\b",
    "kotlin": r"(?:\bfun(?: ?<[^()\n]{0,80}>)?|(?m:^)val) ++NAME\b",
    "scala": r"(?:\bdef|(?m:^)val) ++NAME\b",
    "cpp": r"[\w>&*][ \t\n&*]++NAME\s*+\([^;{}]{0,2000}+\{",
    "rust": r"\bfn\s++NAME\b",
    "bash": r"\bfunction ++NAME\b|\bNAME ?\(\s*+\)",
    "go": r"(?:\bfunc|(?m:^)var) ++NAME\b",
    "php": r"\bfunction[ &]++NAME\b",
    "javascript": r"(?:\bfunction\*?|(?m:^) ?(?:export )?(?:const|let|var)) ++NAME\b",
    "java": r"[\w>\]?)] ++NAME\s*+\([^;{}]{0,2000}?\)\s*+(?:\{|=>|throws\b)",
}
_DEFINITIONS |= {"typescript": _DEFINITIONS["javascript"], "csharp": _DEFINITIONS["java"]}


class Declaration(NamedTuple):
    """Or a statement, which has no name."""

    text: str  # With the comments before it.
    code: str  # Its strings and comments blanked, and stripped.
    words: frozenset[str] = frozenset()
    name: str = ""
    is_variable: bool = False
    is_import: bool = False
    is_type: bool = False

    @property
    def open_braces(self) -> int:
        return self.code.count("{") - self.code.count("}")


def definition_of(name: str, code: str, language: str) -> re.Match[str] | None:
    return re.search(_DEFINITIONS[language].replace("NAME", re.escape(name)), code)


def names_defined(code: str, language: str) -> set[str]:
    """Of the functions and types in blanked code, at any depth."""
    functions = re.finditer(_DEFINITIONS[language].replace("NAME", r"(\w++)"), code)
    names = {found[found.lastindex or 0] for found in (*functions, *_TYPE.finditer(code))}
    return names - {"if", "for", "while", "switch"}


def renamed(text: str, names: set[str], language: str) -> str:
    """With other names for these, wherever it declares or uses them. A member keeps its own."""
    if not names:
        return text
    code = blanked(text, language)

    def new_name(word: re.Match[str]) -> str:
        start, end = word.span()
        if word[0] not in names:
            return word[0]
        before = text[max(start - 2, 0) : start]
        if code[start] == " ":  # In a string, it may be a callback or a command.
            is_callback = language == "php" and before[-1:] + text[end : end + 1] in ("''", '""')
            is_meant = is_callback or before in ("$(", "${", "#{", "\\(")
        else:
            is_member = before == "->" or (before.endswith(".") and before != "..")
            is_meant = not is_member and not text.endswith("std::", 0, start)
        return f"{word[0]}_of_sample" if is_meant else word[0]

    return re.sub(r"\w++", new_name, text)


def split(text: str, language: str) -> list[Declaration]:
    code = blanked(text, language)
    starts, end_of_last = [0], 0
    depth, margin, last = 0, 0, ""
    for line in _LINE.finditer(code):
        content = line[0].strip()
        if not content:
            continue
        indent = len(line[0]) - len(line[0].lstrip())
        if not last:
            margin = indent
        elif depth <= 0 and _starts_anew(last, content, indent > margin, language):
            starts.append(end_of_last)
        depth += content.count("{") - content.count("}")
        last, end_of_last = content, line.end()
    if not last:
        return []
    spans = zip(starts, [*starts[1:], len(text)], strict=True)
    return [_declaration(text[start:end], code[start:end], language) for start, end in spans]


def _starts_anew(last: str, line: str, is_indented: bool, language: str) -> bool:
    if _CONTINUES.match(line) or last.endswith("\\") or _ANNOTATION.fullmatch(last[:2000]):
        return False
    if language in _WITH_SEMICOLONS:
        return last.endswith((";", "}")) or (language == "cpp" and last.startswith("#"))
    return not is_indented and (language == "bash" or not last.endswith((",", "(", "[", "=>")))


def _declaration(text: str, code: str, language: str) -> Declaration:
    nameless = Declaration(text, code.strip(), frozenset(words_in(text, language)))
    if language != "bash" and _IMPORT.match(nameless.code):
        return nameless._replace(is_import=True)
    head = _MODIFIERS.sub("", _ANNOTATION.sub("", nameless.code[:2000]).lstrip(), count=1)
    if language in SCRIPT_LANGUAGES:
        if function := _SCRIPT_FUNCTION.match(head):
            return nameless._replace(name=function[1] or function[2])
        if function := _KEYWORD_FUNCTION.match(head):
            return nameless._replace(name=function[1])
    if language in (*SCRIPT_LANGUAGES, "go") and (variable := _VARIABLE.match(head)):
        return nameless._replace(name=variable[1], is_variable=not variable["function"])
    # No code names a directive, a method, an operator or an `impl`.
    signature = re.split(r"[{=;]", head, maxsplit=1)[0]
    if language == "bash" or head.startswith(("#", "func (")):
        return nameless
    # A class has parameters of its own in Kotlin and Scala.
    before_parameters = signature.partition("(")[0]
    may_be_a_type = "(" not in signature or language in SCRIPT_LANGUAGES
    if may_be_a_type and (kind := _TYPE.search(before_parameters)):
        return nameless._replace(name=kind[1], is_type=True)
    if language in SCRIPT_LANGUAGES or _NAMELESS.search(before_parameters):
        return nameless
    function = _BEFORE_PARAMETERS.search(signature)
    return nameless._replace(name=function[1] if function else "")
