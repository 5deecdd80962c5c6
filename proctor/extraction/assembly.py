"""Makes a model's code fit to stand before a task's tests, in a language with braces.

It gets the prompt's imports, and loses its main function, its own tests and its example calls.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from proctor.languages import syntax_of
from proctor.languages.commands.declarations import Declaration, renamed, split
from proctor.languages.commands.merging import UNWANTED_LINE
from proctor.languages.commands.syntax import Syntax
from proctor.model import Task

_MOST_NESTED = 4
_KIND_OF_TYPE = r"\b(?:class|struct|namespace|object(?= \w++\s*+(?:extends\b|\{))) ++([\w.]++)"
_OPENS_A_TYPE = re.compile(rf"[^({{=]{{0,500}}?{_KIND_OF_TYPE}[^{{;]{{0,500}}+\{{")
_FILE_NAMESPACE = re.compile(r"^namespace [\w.]++;", re.MULTILINE)


def ready_for_tests(code: str, task: Task) -> str:
    """From code that ends with a whole function. It leaves open just what the tests close."""
    opened = syntax_of(task).left_open(_before_signature(task))
    closed = -syntax_of(task).left_open(task.tests.source)
    if closed > opened and task.tests.source.lstrip().startswith("}"):
        return code.rstrip().removesuffix(";").removesuffix("}")
    return code + "\n}" * (opened - max(closed, 0))


def with_body(body: str, task: Task) -> str:
    """From the text that follows the prompt, which may or may not close the function."""
    syntax = syntax_of(task)
    opens_a_function = syntax.closed_by_end or syntax.left_open(task.prompt) > 0
    is_unclosed = syntax.end_of_function(body) is None
    if is_unclosed and (syntax.end_of_main(body) or not opens_a_function):
        return program([body], task)  # A whole program, that lacks the function.
    body = syntax.closed_body(body)
    end = syntax.end_of_function(body) or len(body)
    # What a base model goes on to write is as often broken as not.
    used = syntax.words_in(body[:end])
    rest = split(body[end:], syntax)
    if not any(_may_help(one, used, syntax) for one in rest):
        rest = []
    while rest and not _is_finished(rest[-1], syntax):
        rest.pop()
    return program([task.prompt + body[:end] + "".join(one.text for one in rest)], task)


def _may_help(declaration: Declaration, used: set[str], syntax: Syntax) -> bool:
    """Imports, methods, operators and a trait's implementation are used without being named."""
    if declaration.is_import or declaration.is_an_extension or declaration.name in used:
        return True
    is_nameless_block = not declaration.name and "{" in declaration.code
    return is_nameless_block and not syntax.is_script


def _is_finished(declaration: Declaration, syntax: Syntax) -> bool:
    """As against code that is cut off, or prose."""
    if syntax.closed_by_end and re.match(syntax.closed_by_end, declaration.code):
        return declaration.code.endswith("end")
    if syntax.has_plain_variables and declaration.name:
        return declaration.open_braces <= 0
    return declaration.open_braces <= 0 and declaration.code.endswith((";", "}"))


def program(blocks: Sequence[str], task: Task) -> str:
    """From blocks of code, the last of which defines the entry point."""
    return ready_for_tests(_after_prompts_head(blocks, task), task)


def _after_prompts_head(blocks: Sequence[str], task: Task) -> str:
    syntax = syntax_of(task)
    given = [one for block in blocks for one in split(_tidied(block, syntax), syntax)]
    head = _before_signature(task)
    if syntax.left_open(head) > 0:
        return _in_the_prompts_class(given, head, task)
    kept = _wanted(given, task)
    if syntax.merge_imports:
        imports = _joined([one for one in given if one.is_import])
        code = _joined([one for one in kept if not one.is_import])
        return syntax.merge_imports(head, imports, code + task.tests.source) + code
    opening = f"{syntax.opening_tag}\n" if syntax.opening_tag else ""
    of_prompt = split(head.replace(syntax.opening_tag, "", 1), syntax)
    return opening + _joined([*_not_replaced(of_prompt, kept, syntax), *kept])


def _tidied(block: str, syntax: Syntax) -> str:
    if not syntax.has_unwanted_lines:
        return block
    return _FILE_NAMESPACE.sub("", UNWANTED_LINE.sub("", block))


def _before_signature(task: Task) -> str:
    code = syntax_of(task).blanked(task.prompt)
    # The name may also be a part of a parameter's.
    mentions = re.finditer(rf"(?<![\w$@%]){re.escape(task.entry_point)}\b", code)
    signature = max((found.start() for found in mentions), default=len(code))
    return task.prompt[: code.rfind("\n", 0, signature) + 1]


def _joined(declarations: Sequence[Declaration]) -> str:
    return "".join(f"{one.text.rstrip()}\n" for one in declarations)


def _not_replaced(
    of_prompt: list[Declaration], given: list[Declaration], syntax: Syntax
) -> list[Declaration]:
    """The prompt's imports and helpers, but for those that the model has written again."""
    names = {one.name for one in given} - {""}
    imported = {word for one in given if one.is_import for word in one.words}
    extensions = {"".join(one.code.split()) for one in given if one.is_an_extension}
    kept = []
    for one in of_prompt:
        if "".join(one.code.split()) in extensions:
            continue
        is_imported = one.is_import and one.words <= imported
        if one.name not in names and not (is_imported and syntax.imports_clash_with == "prompt"):
            kept.append(one._replace(text=_without_comments_after(one, syntax)))
    return kept


def _without_comments_after(declaration: Declaration, syntax: Syntax) -> str:
    """They describe the function that follows in the prompt. In Rust they could not stand alone."""
    code = syntax.blanked(declaration.text)
    end = code.find("\n", len(code.rstrip()))
    return declaration.text if end < 0 else declaration.text[:end]


def _in_the_prompts_class(given: list[Declaration], head: str, task: Task) -> str:
    """The members of the model's class move to the prompt's, and its other classes go before it."""
    outside = [one for one in given if one.is_import]
    members = [one for one in given if not one.is_import]
    *of_prompt, opened = split(head, syntax_of(task)) or [Declaration("", "")]
    own_class = ""
    prompts_class = ["", *re.findall(_KIND_OF_TYPE, opened.code)][-1]  # It may be in a namespace.
    for _ in range(_MOST_NESTED):
        holder = _holder_among(members, task, prompts_class)
        if holder is None:
            break
        inner, own_class = _inside(holder, syntax_of(task))
        others = [one for one in members if one is not holder]
        outside += [one for one in others if _OPENS_A_TYPE.match(one.code)]
        outside += [one for one in inner if one.is_import]
        # A method in a block of its own is meant for the class.
        members = [one for one in others if not _OPENS_A_TYPE.match(one.code) and one.name]
        members += [one for one in inner if not one.is_import]
    kept = _wanted([*outside, *members], task)
    codes_outside = {one.code for one in outside}
    imports = _joined([one for one in kept if one.is_import])
    classes = _joined([one for one in kept if one.code in codes_outside and not one.is_import])
    inside = _joined([one for one in kept if one.code not in codes_outside])
    if own_class and prompts_class and own_class != prompts_class:
        classes, inside = (
            re.sub(rf"\b{re.escape(own_class)}\b", prompts_class, one) for one in (classes, inside)
        )
    return f"{_joined(of_prompt)}{imports}{classes}{opened.text}{inside}"


def _holder_among(given: list[Declaration], task: Task, prompts_class: str) -> Declaration | None:
    """The class or namespace around the entry point; or else the one named as the prompt's is."""
    types = [one for one in given if _OPENS_A_TYPE.match(one.code)]
    holders = [one for one in types if syntax_of(task).definition_of(task.entry_point, one.code)]
    return next(iter(holders or [one for one in types if one.name == prompts_class]), None)


def _inside(holder: Declaration, syntax: Syntax) -> tuple[list[Declaration], str]:
    """The members of a class or a namespace, and its name."""
    start = syntax.blanked(holder.text).index("{") + 1
    end = syntax.closing(holder.text, start, 1) or len(holder.text) + 1
    return split(holder.text[start : end - 1], syntax), holder.name


def _wanted(given: list[Declaration], task: Task) -> list[Declaration]:
    """What the function needs, and whatever else neither calls it nor clashes with the tests."""
    of_tests = {one.name for one in split(task.tests.source, syntax_of(task))}
    clashing = {"main", "Main", *of_tests} - {"", task.entry_point}
    given = [one for one in given if one.name not in clashing or _may_be_renamed(one, task)]
    needed = _needed(given, task)
    needed_names = {given[n].name for n in needed}
    needed_variables = {given[n].name for n in needed if given[n].is_variable}
    is_script = syntax_of(task).is_script
    last_needed = max(needed, default=len(given))
    of_examples = {task.entry_point, *clashing}
    kept = []
    for n, one in enumerate(given):
        if one.name in clashing and n not in needed:
            continue
        if n in needed:
            # A model that is told of the stop words leaves its last brace out.
            is_open = one.open_braces == 1 and not syntax_of(task).closed_by_end
            kept.append(one._replace(text=f"{one.text}\n}}") if is_open else one)
            continue
        is_example = not one.words.isdisjoint(of_examples) and (is_script or bool(one.name))
        if is_script and n > last_needed and (one.is_variable or not one.name):
            # Unless it fills in a table that the function reads.
            is_example = is_example or one.words.isdisjoint(needed_variables)
        is_example = is_example and not one.is_an_extension
        if one.is_import or not (is_example or one.open_braces):
            kept.append(one)
        elif one.name and one.name not in needed_names:
            of_examples.add(one.name)
    # A helper may have the name of one of the tests' own, such as `compare`.
    shared_names = needed_names & clashing
    return [one._replace(text=renamed(one.text, shared_names, syntax_of(task))) for one in kept]


def _may_be_renamed(declaration: Declaration, task: Task) -> bool:
    """As against the reply's own tests, and the modules and types that the task's tests bring."""
    is_a_helper = declaration.words.isdisjoint((task.entry_point, "require", "main", "Main"))
    return is_a_helper and not declaration.is_type


def _needed(given: list[Declaration], task: Task) -> set[int]:
    """The positions of the entry point, and of all that it refers to, directly or not."""
    positions = defaultdict(list)
    for n, one in enumerate(given):
        # An example's `result` may have the name of one of the function's own variables.
        is_a_result = one.is_variable and task.entry_point in one.words
        if one.name == task.entry_point or (one.name and not is_a_result):
            positions[one.name].append(n)
    needed, variables = set(), {one.name for one in given if one.is_variable}
    wanted = positions.pop(task.entry_point, None) or [
        n
        for n, one in enumerate(given)
        if syntax_of(task).definition_of(task.entry_point, one.code)
    ]
    while wanted:
        n = wanted.pop()
        needed.add(n)
        # An example's argument is often named as the parameter is.
        for word in given[n].words - (given[n].parameters & variables):
            wanted += positions.pop(word, [])
    return needed
