"""How a language's code reads. Blocks are found by counting braces, and nothing is parsed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

STRINGS = r'''"""(?s:.*?)(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.){0,200}+'|`[^`]*+`?'''
LONG_STRING = r""""(?s:[^"\\]|\\.)*+"?"""
SLASH_COMMENTS = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"


@dataclass(frozen=True, kw_only=True)
class Syntax:
    # Where NAME is defined. A variable must be at the margin, since a function may have a local
    # one of its own name.
    definition: str
    strings: str = STRINGS
    comments: str = SLASH_COMMENTS
    modifiers: str = "private|fileprivate|public|internal|inline|tailrec|lazy"
    main: str = r"\b(?:void|fun|func|def) [mM]ain\s*+\("
    starts_at_main: bool = False  # So code with no main function is no whole program.
    # How a function starts, where `end` closes it and no brace does.
    closed_by_end: str = ""
    # How a prompt that has begun a function may end, other than with a brace.
    open_function: str = ""
    # Text outside this tag is printed, and not run.
    opening_tag: str = ""

    is_script: bool = False  # It may have statements at the top level, which run.
    is_shell: bool = False  # Any line runs as a command. There are no imports or types.
    has_headers: bool = False  # With directives and prototypes, as in C.
    needs_semicolons: bool = False  # Otherwise a line's end may end a statement.
    has_expression_bodies: bool = False  # A function needs no block.
    calls_by_string: bool = False  # A string that is just a function's name may be a callback.

    # What a sample and its tests cannot both declare under one name.
    clashes: tuple[str, ...] = ("functions", "types")
    # Where functions are overloaded: all of their parameters that does not tell them apart.
    parameter_names: str = ""
    # Whether a reply may have a package, exports or the like, which would hinder the tests.
    has_unwanted_lines: bool = True
    unused_imports_fail: bool = False
    # Whose imports the sample may not repeat: the "prompt"'s, or the "tests"'.
    imports_clash_with: str = ""
    # Where imports cannot simply be joined: from a file's head, more imports and the code that
    # uses them, to its new head.
    merge_imports: Callable[[str, str, str], str] | None = None

    @property
    def has_plain_variables(self) -> bool:
        """Whether their declarations start with a keyword or their name, and not with a type."""
        return self.is_script or not self.needs_semicolons

    def blanked(self, text: str) -> str:
        """With spaces in place of its strings and comments."""
        return re.sub(f"{self.strings}|{self.comments}", lambda found: " " * len(found[0]), text)

    def words_in(self, text: str) -> set[str]:
        """Outside comments. A string may name a function or a variable too."""
        pattern = f"(?P<comment>{self.comments})|{self.strings}"
        code = re.sub(pattern, lambda found: " " if found["comment"] else found[0], text)
        return set(re.findall(r"\w++", code))

    def definition_of(self, name: str, code: str) -> re.Match[str] | None:
        return re.search(self.definition.replace("NAME", re.escape(name)), code)

    def begins_a_function(self, prompt: str) -> bool:
        ending = rf"\{{|{self.open_function}" if self.open_function else r"\{"
        return bool(re.search(rf"(?m)(?:{ending})\s*+\Z", prompt[-2000:]))

    def braces_in(self, text: str, start: int = 0) -> Iterator[tuple[int, int]]:
        """Each brace outside strings and comments: its place, and 1 or -1."""
        pattern = re.compile(f"{self.strings}|{self.comments}|(?P<brace>[{{}}])")
        for found in pattern.finditer(text, start):
            if found["brace"]:
                yield found.start(), 1 if found["brace"] == "{" else -1

    def left_open(self, code: str) -> int:
        """How many blocks. It is negative for code that closes more than it opens."""
        return sum(step for _, step in self.braces_in(code))

    def closing(self, text: str, start: int, depth: int) -> int | None:
        """Just after the brace that brings `depth` to 0."""
        for place, step in self.braces_in(text, start):
            depth += step
            if depth == 0:
                return place + 1
        return None

    def end_of_function(self, body: str) -> int | None:
        """Just after the brace or the keyword that closes the function which the prompt opened."""
        if self.closed_by_end:
            found = re.search(r"^end\b", body, re.MULTILINE)
            return found.end() if found else None
        return self.closing(body, 0, 1)

    def closed_body(self, body: str) -> str:
        if self.closed_by_end:  # Such a prompt may end with no line break.
            return f"\n{body}" if self.end_of_function(body) else f"\n{body}\nend"
        return body if self.end_of_function(body) else f"{body}\n}}"

    def top_level_blocks(self, text: str) -> Iterator[tuple[str, bool]]:
        """What comes before each block's opening brace, and whether it holds the main function."""
        main, start, opened, depth = self._find_main(text), 0, 0, 0
        for place, step in self.braces_in(text):
            opened = place if depth == 0 else opened
            depth = max(depth + step, 0)
            if depth == 0:
                yield text[start:opened], bool(main and start <= main.start() < place)
                start = place + 1

    def end_of_main(self, text: str) -> int | None:
        """The place of the brace that closes the main function."""
        found = self._find_main(text)
        end = found and self.closing(text, found.end(), 0)
        return end - 1 if end else None

    def _find_main(self, text: str) -> re.Match[str] | None:
        return re.search(self.main + r"|\bextends App\b", self.blanked(text))

    def end_of_open_blocks(self, text: str) -> int:
        """Just after the last brace that closes a block which began before the text; else 0."""
        end = depth = lowest = 0
        for place, step in self.braces_in(text):
            depth += step
            if depth < lowest:
                end, lowest = place + 1, depth
        return end
