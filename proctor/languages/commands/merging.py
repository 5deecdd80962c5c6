"""Makes pieces of code share one file, where each has its own imports, names and main function."""

import re

from proctor.languages.commands.declarations import Declaration, renamed, split
from proctor.languages.commands.syntax import Syntax

IMPORT = re.compile(
    r"^(?:import\s*+\([^)]{0,2000}+\)|(?:import |using (?!var |\())[^\n]*+)\n?", re.MULTILINE
)
# What the tests bring themselves, or what would keep them from running.
UNWANTED_LINE = re.compile(
    r"^(?:module\.exports\s*+=|export(?: default)?)\s*+\{[^{}]{0,2000}+\}[^\n]*+\n?"
    r"|^(?:package |\?>|module\.exports\b|export default \w++;?$|import .*assert"
    r"|const _ = require\()[^\n]*+\n?|^<\?php\s*+|^export (?:default )?"
    r"|^public (?=(?:final )?class )",
    re.MULTILINE,
)
_CALLED = re.compile(r"\b(?!(?:if|for|foreach|while|switch|catch)\b)(\w++) ?\(")


def without_main(code: str, syntax: Syntax) -> str:
    main = re.search(rf"(?:\bpub )?{syntax.main}", syntax.blanked(code))
    return _without_function(main, code, syntax)


def _without_function(start: re.Match[str] | None, code: str, syntax: Syntax) -> str:
    if start is None:
        return code
    return code[: start.start()] + code[syntax.closing(code, start.end(), 0) or len(code) :]


def before_tests(code: str, test: str, syntax: Syntax) -> str:
    """A whole program, made fit to share one file with tests that have their own main function."""
    imports = "".join(f"{line.rstrip()}\n" for one in (code, test) for line in IMPORT.findall(one))
    code = without_imports(code)
    main = re.search(r"^[^\n{}]{0,80}?" + syntax.main, code, re.MULTILINE)
    code = _without_function(main, code, syntax)
    if syntax.merge_imports:
        imports = syntax.merge_imports("package main\n", imports, code + without_imports(test))
    return imports + code


def without_clashes(source: str, tests: str, syntax: Syntax, entry_point: str) -> tuple[str, str]:
    """The sample and the tests, where both declare a name at the top level.

    A type whose values pass between them is declared once, as the tests have it. Anything else of
    the sample's gets another name, so that each side keeps its own helper.
    """
    of_tests = split(tests, syntax)
    by_name = {one.name: one for one in of_tests if one.name not in ("", "main", entry_point)}
    imports = {
        one.code for one in of_tests if one.is_import and syntax.imports_clash_with == "tests"
    }
    of_sample = split(source, syntax)
    if not any(one.name in by_name or one.code in imports for one in of_sample):
        return source, tests
    in_signatures = _words_in_signatures(source, tests, syntax)
    moved, clashing, texts = set(), set(), []
    for own in of_sample:
        theirs = by_name.get(own.name)
        text = own.text
        if own.code in imports:
            moved.add(own.code)
        elif theirs and own.is_type and "types" in syntax.clashes:
            is_shared = own.name in in_signatures or own.code.split() == theirs.code.split()
            if is_shared and not syntax.end_of_main(theirs.text):
                text = "" if theirs.code in moved else f"{theirs.text}\n"
                moved.add(theirs.code)
            else:
                clashing.add(own.name)
        elif theirs and not own.is_type and _cannot_share_a_name(own, theirs, syntax):
            clashing.add(own.name)
        texts.append(text)
    if moved:
        source = "".join(texts)
        tests = "".join(one.text for one in of_tests if one.code not in moved)
    return renamed(source, clashing, syntax), tests


def _words_in_signatures(source: str, tests: str, syntax: Syntax) -> set[str]:
    """Of the sample's functions that the tests call. Constructors do not count."""
    called = set(_CALLED.findall(syntax.blanked(tests)))
    words: set[str] = set()
    for head, opens_a_block in re.findall(r"([^{};]++)(\{?)", syntax.blanked(source)):
        if opens_a_block or syntax.has_expression_bodies:
            names = called.intersection(_CALLED.findall(head)[:1])
            words.update(set(re.findall(r"\w++", head)) - names if names else ())
    return words


def _cannot_share_a_name(own: Declaration, theirs: Declaration, syntax: Syntax) -> bool:
    if own.is_variable or theirs.is_variable:
        # Where a variable needs no declaration, the tests may only be setting the sample's.
        return own.is_variable and theirs.is_variable and "variables" in syntax.clashes
    if syntax.has_headers and "{" not in theirs.code:  # A prototype of the sample's function.
        return False
    if syntax.parameter_names:
        return _parameter_types(own, syntax) == _parameter_types(theirs, syntax)
    return "functions" in syntax.clashes


def _parameter_types(function: Declaration, syntax: Syntax) -> str:
    parameters = function.code[:2000].partition("(")[2].partition(")")[0] + ","
    return "".join(re.sub(syntax.parameter_names, "", parameters).split())


def without_imports(code: str) -> str:
    return IMPORT.sub("", UNWANTED_LINE.sub("", code))
