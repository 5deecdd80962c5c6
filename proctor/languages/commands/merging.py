"""Makes pieces of code share one file, where each has its own imports, names and main function."""

import re

from proctor.languages.commands.brackets import (
    blanked,
    closing,
    end_of_main,
    main_function,
    words_in,
)
from proctor.languages.commands.declarations import Declaration, renamed, split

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
_MODULE_IMPORT = re.compile(
    r"""^import\s++(?P<type>type\s++(?!from\b))?"""
    r"(?:(?P<names>(?:[\w$]++\s*+,\s*+)?(?:\*\s*+as\s++[\w$]++|\{[\w$,\s]*+\}|[\w$]++))"
    r"\s*+(?:from\s*+|=\s*+require\())?"
    r"""(?P<module>['"][^'"\n]++['"])\)?""",
    re.MULTILINE,
)
_EXPORT = re.compile(r"^export\s*+\{[^{}]{0,2000}+\}|^export (?:default )?", re.MULTILINE)
_NODE_DECLARATION = re.compile(
    r"^;?(?:async )?(?:function\*?|class|enum|const|let|var) ++(\w++|[{\[][^=;]{0,2000}+)",
    re.MULTILINE,
)
_OVERLOADING = ("cpp", "kotlin", "swift", "scala")
# These have no types that two declarations could clash over, or let a class be opened again.
_WITH_OPEN_TYPES = ("ruby", "perl", "bash")
_CALLED = re.compile(r"\b(?!(?:if|for|foreach|while|switch|catch)\b)(\w++) ?\(")


def without_main(code: str, language: str) -> str:
    if language in ("cpp", "rust"):
        main = re.search(rf"(?:\bpub )?{main_function(language)}", blanked(code, language))
    else:
        main = re.search(r"^[^\n{}]{0,80}?" + main_function(language), code, re.MULTILINE)
    if main is None:
        return code
    return code[: main.start()] + code[closing(code, language, main.end(), 0) or len(code) :]


def before_tests(code: str, test: str, language: str) -> str:
    """A whole program, made fit to share one file with tests that have their own main function."""
    imports = "".join(f"{line.rstrip()}\n" for one in (code, test) for line in IMPORT.findall(one))
    code = without_main(without_imports(code), language)
    if language == "go":
        used = code + without_imports(test)
        imports = with_go_imports("package main\n", imports, used)
    return imports + code


def in_a_scope(tests: str, source: str) -> str:
    """JavaScript's or TypeScript's tests in a function, so that their names are their own.

    The sample still sees those that it uses and does not declare, such as a `ListNode`.
    """
    tests = as_commonjs(tests)
    code = blanked(source, "javascript")
    declared = re.findall(
        r"\w++", " ".join(_NODE_DECLARATION.findall(blanked(tests, "javascript")))
    )
    assigned = set(re.findall(r"\b(\w++)\s*+=(?![=>])", code))
    lent = sorted(words_in(source, "javascript").intersection(declared) - assigned)
    getters = "".join(
        f'Object.defineProperty(globalThis, "{name}", {{ configurable: true, get: () => {name} }});'
        for name in lent
        if name.isidentifier()
    )
    return f"\n;(() => {{ {getters}\n{tests}\n}})();"


def as_commonjs(code: str) -> str:
    """A function may hold no `import` or `export`, and neither may a file that Node runs."""
    visible = blanked(code, "javascript")

    def is_code(found: re.Match[str]) -> bool:
        return visible[found.start()] != " "

    code = _EXPORT.sub(lambda found: " " * len(found[0]) if is_code(found) else found[0], code)
    return _MODULE_IMPORT.sub(lambda found: _required(found) if is_code(found) else found[0], code)


def _required(found: re.Match[str]) -> str:
    if found["type"]:
        return ""
    module = f"require({found['module']})"
    whole, brace, members = (found["names"] or "").partition("{")
    targets = re.findall(r"[\w$]++", re.sub(r"\*\s*+as\b", "", whole))
    if brace:
        members = re.sub(r"\btype\s++\w++(?:\s++as\s++\w++)?\s*+,?", "", members)
        targets.append(brace + re.sub(r"\bas\b", ":", members))
    # With `var`, a name may be imported twice.
    return "".join(f"var {target} = {module};" for target in targets) or f"{module};"


def without_clashes(source: str, tests: str, language: str, entry_point: str) -> tuple[str, str]:
    """The sample and the tests, where both declare a name at the top level.

    A type whose values pass between them is declared once, as the tests have it. Anything else of
    the sample's gets another name, so that each side keeps its own helper.
    """
    of_tests = split(tests, language)
    by_name = {one.name: one for one in of_tests if one.name not in ("", "main", entry_point)}
    imports = {one.code for one in of_tests if one.is_import and language == "php"}
    of_sample = split(source, language)
    if not any(one.name in by_name or one.code in imports for one in of_sample):
        return source, tests
    in_signatures = _words_in_signatures(source, tests, language)
    moved, clashing, texts = set(), set(), []
    for own in of_sample:
        theirs = by_name.get(own.name)
        text = own.text
        if own.code in imports:  # PHP refuses one that is there twice.
            moved.add(own.code)
        elif theirs and own.is_type and language not in _WITH_OPEN_TYPES:
            is_shared = own.name in in_signatures or own.code.split() == theirs.code.split()
            if is_shared and not end_of_main(theirs.text, language):
                text = "" if theirs.code in moved else f"{theirs.text}\n"
                moved.add(theirs.code)
            else:
                clashing.add(own.name)
        elif theirs and not own.is_type and _cannot_share_a_name(own, theirs, language):
            clashing.add(own.name)
        texts.append(text)
    if moved:
        source = "".join(texts)
        tests = "".join(one.text for one in of_tests if one.code not in moved)
    return renamed(source, clashing, language), tests


def _words_in_signatures(source: str, tests: str, language: str) -> set[str]:
    """Of the sample's functions that the tests call. Constructors do not count."""
    called = set(_CALLED.findall(blanked(tests, language)))
    words: set[str] = set()
    for head, opens_a_block in re.findall(r"([^{};]++)(\{?)", blanked(source, language)):
        if opens_a_block or language in ("kotlin", "scala", "csharp"):  # These need no block.
            names = called.intersection(_CALLED.findall(head)[:1])
            words.update(set(re.findall(r"\w++", head)) - names if names else ())
    return words


def _cannot_share_a_name(own: Declaration, theirs: Declaration, language: str) -> bool:
    if language == "rust":  # Its tests have a module to themselves.
        return False
    if own.is_variable or theirs.is_variable:
        # Where a variable needs no declaration, the tests may only be setting the sample's.
        return own.is_variable and theirs.is_variable and language in ("go", "kotlin", "swift")
    if language == "cpp" and "{" not in theirs.code:  # A prototype of the sample's function.
        return False
    if language in _OVERLOADING:
        return _parameter_types(own, language) == _parameter_types(theirs, language)
    return True


def _parameter_types(function: Declaration, language: str) -> str:
    parameters = function.code[:2000].partition("(")[2].partition(")")[0] + ","
    if language == "cpp":
        types = re.sub(r"\bconst\b|&|\bstd::|(?<=[>&*\s])\w++(?=\s*+,)", "", parameters)
    else:
        types = re.sub(r"\b\w++\s*+:", "", parameters)
    return "".join(types.split())


def without_imports(code: str) -> str:
    return IMPORT.sub("", UNWANTED_LINE.sub("", code))


def with_go_imports(head: str, imports: str, code: str) -> str:
    """Go refuses an import that is there twice, or is not used."""
    paths = dict.fromkeys(re.findall(r'"([\w/]{1,60})"', "".join(IMPORT.findall(head)) + imports))
    names = set(re.findall(r"\b(\w++)\.", blanked(code, "go")))
    lines = "".join(f'import "{path}"\n' for path in paths if path.rpartition("/")[2] in names)
    return IMPORT.sub("", head).replace("package main\n", f"package main\n{lines}", 1)
