"""The program in a chat reply to a Python task."""

import re
from enum import IntEnum

from proctor.extraction import statements
from proctor.extraction.markdown import Block, Reply
from proctor.extraction.statements import Line, Statement
from proctor.model import Task
from proctor.sizes import cached_by_size

_OTHER_LANGUAGES = re.compile(
    r"(?:ba|z)?sh|shell|console|cmd|powershell|output|json|ya?ml|toml|sql|diff|html|java|c|cpp"
    r"|c\+\+|c#|csharp|js|javascript|ts|typescript|go|rust|ruby|php|mermaid|latex|math"
)
_NOT_QUITE_CODE = ("text", "txt", "plaintext", "pseudo", "pseudocode", "markdown", "md")
_ELISION = re.compile(r"\s*+#?\s*+(?:\.\.\.|…)")
_RETURNS_A_VALUE = re.compile(r"\s*+return\b\s*+\S")
_LOOKED_UP = re.compile(r"(?<![\w.])[^\W\d]\w*+")
_METHOD = re.compile(r"\s++(?:async )?def ")
_LONGEST_QUOTED = 10_000
_SIGNS_OF_AN_EXAMPLE = {"assert", "print", "input", "exit", "unittest", "pytest", "__name__"}


class _Rank(IntEnum):
    """How much of an answer a part of a reply holds."""

    OTHER = 0
    HELPERS = 1
    BODY = 2
    UNFINISHED_FUNCTION = 3
    FUNCTION = 4


def program_in(reply: Reply, task: Task, *, drops_calls: bool) -> str:
    """The whole program, prompt and all; empty if the reply holds no code.

    It loses the reply's own tests and output; and, if it `drops_calls`, any call of the answer.
    """
    filled = [block for block in reply.blocks if block.code.strip()]
    blocks = [block for block in filled if not _OTHER_LANGUAGES.fullmatch(block.language)]
    if len(filled) == 1 and f"def {task.entry_point}" not in reply.prose:
        blocks = filled  # Whatever its label.
    parts = [_statements(block.code, task, among_prose=False) for block in blocks]
    parts.append(_statements(reply.prose, task, among_prose=True))
    chosen = _best(parts, [*blocks, Block("", "", closed=True)], task.entry_point)
    code = parts[chosen]
    if not any(statement.code.strip() for statement in code):
        return ""
    borrowed = _borrowed(code, parts[:chosen], parts[chosen + 1 :], task)
    if defines(code, task.entry_point):
        return after_prompt(task, borrowed + _without_examples(code, task, drops_calls))
    code = _without_examples(_indented(code, task), task, drops_calls)
    return task.prompt + statements.joined(code + borrowed)


def defines(code: list[Statement], name: str) -> bool:
    return any(name in statement.binds and not statement.is_import for statement in code)


def after_prompt(task: Task, code: list[Statement]) -> str:
    """A program that defines the entry point anew, and keeps the prompt's imports and helpers."""
    futures = [s for s in code if s.code.startswith("from __future__")]
    rest = [s for s in code if not s.code.startswith("from __future__")]
    indent, has_body = body_of(task.prompt)
    prompt = task.prompt if has_body else f"{task.prompt.rstrip()}\n{indent}pass"
    if task.tests.names_needed and prompt:
        # Outside HumanEval's layout, its signature may name what only the answer imports.
        of_prompt = statements.split(prompt, among_prose=False)
        prompt = statements.joined([s for s in of_prompt if s.definition != task.entry_point])
    return f"{statements.joined(futures)}{prompt}\n{statements.joined(rest)}"


@cached_by_size(8 << 20, len)
def body_of(prompt: str) -> tuple[str, bool]:
    """The indent of the body that the prompt leaves to be written, and whether it has begun."""
    last = statements.split(prompt, among_prose=False)[-1:]
    lines = [line for statement in last for line in statement.lines if line.is_statement]
    margin = ""
    if lines and lines[0].code.startswith("class "):  # The body is that of its last method.
        start = max(n for n, line in enumerate(lines) if not n or _METHOD.match(line.code))
        lines, margin = lines[start:], lines[start].text[: lines[start].indent]
    first = next((line for line in lines if line.indent > len(margin)), None)
    open_ended = bool(last) and last[0].code.rstrip().endswith(":")
    return (first.text[: first.indent] if first else margin + (margin or "    ")), not open_ended


def _statements(text: str, task: Task, *, among_prose: bool) -> list[Statement]:
    # A whole function that was indented as a piece, as in a list or a quotation.
    nested = re.search(rf"^([ \t]++)def {task.entry_point}\b", text, re.MULTILINE)
    if nested and not re.search(rf"^(?:def|class) |^{nested[1]}return\b", text, re.MULTILINE):
        text = "\n".join(line.removeprefix(nested[1]) for line in text.split("\n"))
    code = statements.split(text, among_prose=among_prose)
    return [s for s in code if not s.is_prose and s.code.strip() not in ("[BEGIN]", "[DONE]")]


def _best(parts: list[list[Statement]], blocks: list[Block], entry_point: str) -> int:
    """The last part that defines the entry point in full; failing that, the likeliest body."""
    best, best_merit, best_lines = 0, (-1, 0), ""
    for index, (code, block) in enumerate(zip(parts, blocks, strict=True)):
        is_prose = index == len(parts) - 1
        rank = _rank(code, block, entry_point)
        if block.counterexample:
            if best_merit[0] >= _Rank.BODY:
                continue
            rank = min(rank, _Rank.BODY)  # So that any answer after it wins.
        merit = (rank, 0 if is_prose else 1 if block.language in _NOT_QUITE_CODE else 2)
        lines = _lines_of(code, indented=rank > _Rank.BODY)
        # A walk through the answer quotes pieces of it.
        is_quoted = len(lines) < len(best_lines) < _LONGEST_QUOTED and _is_quoted(lines, best_lines)
        if merit > best_merit or (merit == best_merit and rank >= _Rank.BODY and not is_quoted):
            best, best_merit, best_lines = index, merit, lines
    return best


def _lines_of(code: list[Statement], *, indented: bool) -> str:
    lines = (line.code.rstrip() for s in code for line in s.lines if line.is_statement)
    return "".join(f"\n{line if indented else line.lstrip()}" for line in lines) + "\n"


def _is_quoted(lines: str, whole: str) -> bool:
    """Code that only lacks the start of `whole` may be the same answer without its mistake."""
    return lines in whole and ("\ndef " not in lines or not whole.endswith(lines))


def _rank(code: list[Statement], block: Block, entry_point: str) -> _Rank:
    own = [s for s in code if entry_point in s.binds and not s.is_import]
    if own and not own[-1].is_stub:
        is_finished = _is_finished(own[-1], block.closed or own[-1] is not code[-1])
        return _Rank.FUNCTION if is_finished else _Rank.UNFINISHED_FUNCTION
    if any("return" in s.uses and not s.definition for s in code):
        return _Rank.BODY
    return _Rank.HELPERS if any(s.definition for s in code) else _Rank.OTHER


def _is_finished(function: Statement, is_closed: bool) -> bool:
    if not function.definition:
        return is_closed
    body = [line for line in function.lines if line.is_statement and line.indent]
    last = next(line for line in reversed(function.lines) if line.text.strip())
    if _ELISION.match(last.text):
        return False
    if is_closed or not body:
        return is_closed
    outermost = [line for line in body if line.indent == body[0].indent][-1]
    always_runs = outermost is body[-1] or outermost.code.lstrip().startswith("else")
    return always_runs and bool(_RETURNS_A_VALUE.match(body[-1].code)) and not function.unfinished


def _borrowed(
    code: list[Statement], before: list[list[Statement]], after: list[list[Statement]], task: Task
) -> list[Statement]:
    """The imports, helpers and constants of other parts that the code needs, in their order."""
    entry = task.entry_point
    others = [statement for part in (*before, *after) for statement in part]
    earlier = sum(map(len, before))
    providers: dict[str, int] = {}
    for index, statement in enumerate(others):
        # An example's variable may share its name with one of the code's own.
        is_example = not (statement.definition or statement.is_import) and (
            entry in statement.uses or "input" in statement.uses
        )
        if statement.unfinished or is_example or (statement.definition and statement.is_stub):
            continue
        for name in statement.binds:
            if index < earlier or name not in providers:
                providers[name] = index
    taken = {n for n, s in enumerate(others[:earlier]) if s.is_import and "*" in s.code}
    known = {entry, *(name for statement in code for name in statement.binds)}
    local = _local_names(code)
    wanted = [name for statement in code for name in statement.uses - local]
    wanted += task.tests.names_needed
    while wanted:
        name = wanted.pop()
        if name not in known and name in providers and providers[name] not in taken:
            taken.add(providers[name])
            wanted += others[providers[name]].uses
    return [others[index] for index in sorted(taken)]


def _local_names(code: list[Statement]) -> set[str]:
    """Parameters and variables of the code, which no other part has to provide."""
    names: set[str] = set()
    for line in (line for statement in code for line in statement.lines):
        head = line.code.lstrip()[:400]
        if head.startswith("def "):
            names.update(re.findall(r"[(,]\s*+\**+(\w++)", head))
        elif found := re.match(r"for (\w++)|(\w++)\s*+=(?!=)", head):
            names.add(found[1] or found[2])
    return names


def _without_examples(code: list[Statement], task: Task, drops_calls: bool) -> list[Statement]:
    """Without the reply's own tests and calls, and without whatever could not run without them."""
    entry_point = task.entry_point
    needed = {entry_point, *task.tests.names_needed}
    used_by_answer = {name for s in code if s.binds & needed and s.definition for name in s.uses}
    start = next((n for n, s in enumerate(code) if entry_point in s.binds), 0)
    tainted = _SIGNS_OF_AN_EXAMPLE | ({entry_point} if drops_calls else set())
    lost: set[str] = set()  # The names that only dropped statements bind.
    bound: set[str] = set()
    kept = []
    for index, statement in enumerate(code):
        if statement.is_import:
            # The sandbox may lack pytest, and has no module that holds the answer.
            is_for_tests = "pytest" in statement.uses and not statement.binds & used_by_answer
            is_dropped = is_for_tests or entry_point in statement.binds & bound
        elif statement.binds & needed:
            is_dropped = False
        elif statement.definition:
            is_dropped = bool(_used_at_once(statement) & lost)
            tries_the_answer = entry_point in statement.uses and statement.uses & tainted
            if tries_the_answer or "input(" in statement.code:
                tainted.add(statement.definition)
        elif index > start:
            is_code = not drops_calls or statements.looks_like_code(statement.lines[0].text)
            is_dropped = bool(statement.uses & tainted) or statement.unfinished or not is_code
        else:
            is_dropped = bool(statement.binds and statement.uses & lost)
        if is_dropped:
            tainted |= statement.binds
            lost |= statement.binds - bound
        else:
            kept.append(statement)
            bound |= statement.binds
            lost -= statement.binds
    return kept


def _used_at_once(definition: Statement) -> set[str]:
    """The names that it looks up as it is defined: in decorators, defaults, a class's own lines."""
    names: set[str] = set()
    function_indent = None  # Of the function whose body the line is in.
    is_in_body = False
    for line in definition.lines:
        if line.is_statement:
            is_in_body = function_indent is not None and line.indent > function_indent
            if not is_in_body:
                is_function = line.code.lstrip().startswith(("def ", "async def "))
                function_indent = line.indent if is_function else None
        if not is_in_body:
            names.update(_LOOKED_UP.findall(line.code))
    return names - _local_names([definition])


def _indented(code: list[Statement], task: Task) -> list[Statement]:
    """A function's body, at the indent that the prompt calls for."""
    indent = body_of(task.prompt)[0]
    lines = statements.scan(statements.joined(code))
    starts = [line for line in lines if line.is_statement]
    if not starts:
        return code
    first = starts[0]
    margin = first.text[: first.indent]
    if margin == indent:
        return code
    opens_a_block = len(starts) > 1 and code[0].lines[0].code.rstrip().endswith(":")
    returns = [n for n, s in enumerate(code) if "return" in s.uses and not s.definition]
    rest_is_in_place = (
        len(starts) > 1
        and starts[1].indent >= len(indent) + opens_a_block
        and (starts[1].indent == len(indent) or opens_a_block)
        and returns in ([], [0])
    )

    def moved(line: Line) -> str:
        return line.text if line.in_string else indent + line.text.removeprefix(margin)

    if rest_is_in_place and first.indent < len(indent):
        texts = [moved(line) if line is first else line.text for line in lines]
    else:
        body_lines = sum(len(s.lines) for s in code[: (returns or [0])[-1] + 1])
        texts = [moved(line) if n < body_lines else line.text for n, line in enumerate(lines)]
    return statements.split("\n".join(texts), among_prose=False)
