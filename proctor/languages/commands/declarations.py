"""Splits code into its top-level declarations and statements, by braces and indentation alone.

Where it cannot tell, it leaves the code in one piece.
"""

import re
from typing import NamedTuple

from proctor.languages.commands.syntax import Syntax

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
_EXTENSION = re.compile(r"(?:\w++ )?extension [\w\[]")
_PARAMETERS = re.compile(r"[^(){}\n]{0,200}+(\([^()=\n]{0,500}+\))")
_PARAMETER = re.compile(r"[(,] ?(?:\w++ (?=\w))?\$?(\w++)(?= ?[,):])")
_ANNOTATION = re.compile(r"#!?\[[^\n]*\]|@\w++(?:\([^)]*+\))?|template ?<[^\n]*>")
_BEFORE_PARAMETERS = re.compile(r"\b(\w++)\s*+(?:<[^()]{0,200}>\s*+)?\(")
_SCRIPT_FUNCTION = re.compile(r"(?:async )?function\b[ *&]*+(\w++)|(\w++) ?\(\)\s*+[{(]")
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

    @property
    def parameters(self) -> set[str]:
        """Of a function, where its first line has them all, with no default values."""
        is_a_function = self.name and not (self.is_variable or self.is_type)
        found = _PARAMETERS.match(self.code) if is_a_function else None
        return set(_PARAMETER.findall(found[1])) if found else set()

    @property
    def is_an_extension(self) -> bool:
        """Swift's. It has no name, and yet is no statement."""
        return bool(_EXTENSION.match(self.code))


def names_defined(code: str, syntax: Syntax) -> set[str]:
    """Of the functions and types in blanked code, at any depth."""
    functions = re.finditer(syntax.definition.replace("NAME", r"(\w++)"), code)
    names = {found[found.lastindex or 0] for found in (*functions, *_TYPE.finditer(code))}
    return names - {"if", "for", "while", "switch"}


def renamed(text: str, names: set[str], syntax: Syntax) -> str:
    """With other names for these, wherever it declares or uses them. A member keeps its own."""
    if not names:
        return text
    code = syntax.blanked(text)

    def new_name(word: re.Match[str]) -> str:
        start, end = word.span()
        if word[0] not in names:
            return word[0]
        before = text[max(start - 2, 0) : start]
        if code[start] == " ":  # In a string, it may be a callback or a command.
            is_callback = syntax.calls_by_string and before[-1:] + text[end : end + 1] in (
                "''",
                '""',
            )
            is_meant = is_callback or before in ("$(", "${", "#{", "\\(")
        else:
            is_member = before == "->" or (before.endswith(".") and before != "..")
            is_meant = not is_member and not text.endswith("std::", 0, start)
        return f"{word[0]}_of_sample" if is_meant else word[0]

    return re.sub(r"\w++", new_name, text)


def split(text: str, syntax: Syntax) -> list[Declaration]:
    code = syntax.blanked(text)
    starts, end_of_last = [0], 0
    depth, margin, last = 0, 0, ""
    for line in _LINE.finditer(code):
        content = line[0].strip()
        if not content:
            continue
        indent = len(line[0]) - len(line[0].lstrip())
        if not last:
            margin = indent
        elif depth <= 0 and _starts_anew(last, content, indent > margin, syntax):
            starts.append(end_of_last)
        depth += content.count("{") - content.count("}")
        last, end_of_last = content, line.end()
    if not last:
        return []
    spans = zip(starts, [*starts[1:], len(text)], strict=True)
    return [_declaration(text[start:end], code[start:end], syntax) for start, end in spans]


def _starts_anew(last: str, line: str, is_indented: bool, syntax: Syntax) -> bool:
    if _CONTINUES.match(line) or last.endswith("\\") or _ANNOTATION.fullmatch(last[:2000]):
        return False
    if syntax.needs_semicolons:
        return last.endswith((";", "}")) or (syntax.has_headers and last.startswith("#"))
    return not is_indented and (syntax.is_shell or not last.endswith((",", "(", "[", "=>")))


def _declaration(text: str, code: str, syntax: Syntax) -> Declaration:
    nameless = Declaration(text, code.strip(), frozenset(syntax.words_in(text)))
    if not syntax.is_shell and _IMPORT.match(nameless.code):
        return nameless._replace(is_import=True)
    head = _ANNOTATION.sub("", nameless.code[:2000]).lstrip()
    head = re.sub(rf"\A(?:(?:{syntax.modifiers}) ++)++", "", head)
    if syntax.is_script:
        if function := _SCRIPT_FUNCTION.match(head):
            return nameless._replace(name=function[1] or function[2])
        if function := _KEYWORD_FUNCTION.match(head):
            return nameless._replace(name=function[1])
    if syntax.has_plain_variables and (variable := _VARIABLE.match(head)):
        return nameless._replace(name=variable[1], is_variable=not variable["function"])
    # No code names a directive, a method, an operator or an `impl`.
    signature = re.split(r"[{=;]", head, maxsplit=1)[0]
    if syntax.is_shell or head.startswith(("#", "func (")):
        return nameless
    # A class has parameters of its own in Kotlin and Scala.
    before_parameters = signature.partition("(")[0]
    may_be_a_type = "(" not in signature or syntax.is_script
    if may_be_a_type and (kind := _TYPE.search(before_parameters)):
        return nameless._replace(name=kind[1], is_type=True)
    if syntax.is_script or _NAMELESS.search(before_parameters):
        return nameless
    function = _BEFORE_PARAMETERS.search(signature)
    return nameless._replace(name=function[1] if function else "")
