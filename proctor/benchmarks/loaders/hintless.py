"""HumanEval's tasks with no names and no examples, so that only the description tells the task.

The rules are fitted to two pinned files, HumanEval's and JHumanEval's, and serve no others.
"""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from proctor.model import Task
from proctor.model.tests import Check

SOURCES = {"English": "humaneval", "Japanese": "jhumaneval"}

_FUNCTION, _HELPER, _ARGUMENT = "f", "g", "v{}"
_TOKEN = re.compile(
    r"""(?P<quotes>'''|\""")(?P<doc>.*?)(?P=quotes)|'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|#[^\n]*"""
    r"|(?<![\w.])(?P<name>[^\W\d]\w*)",
    re.DOTALL,
)
_NOTE_TO_SELF = re.compile(r'FIX = """.*?"""\s*', re.DOTALL)  # In task 64.

# These three match a line of a description, without its indent.
_STARTS_EXAMPLES = re.compile(
    r">>|\w+ = \[|\[input/output\]|It must be implemented like|次のように実装する"
    r"|(?i:(?:for )?exam[pb]les?|例|例えば|たとえば) ?\d? ?[:：]?$"  # noqa: RUF001
)
_ENDS_EXAMPLES = re.compile(
    r"Note|Constrain|Variables|If the|It is|You are|The function"
    r"|注|ノート|制約|変数|もし|受け取る|あなた|この関数|入力リスト"
)
_STARTS_A_DEFINITION = re.compile(r".*(?:defined|定義).*[:：]$")  # noqa: RUF001
_EXAMPLE_IN_A_SENTENCE = re.compile(
    r"\s*(?:\b[Ee]\.g\.|For example[,:]?|Example,) (?=\S).*?\.(?= *\n)"
    r"|\s*(?:例えば|たとえば)、.*?。",
    re.DOTALL,
)

# English has these as plain words too, as in "a list of numbers", and there they stay.
_WORDS = re.compile(
    "a|add|array|base|brackets|capacity|common|compare|date|decimal|derivative|dict|digits|eat"
    "|encode|encrypt|exchange|extensions|grades|grid|guess|intersection|longest|maximum|median"
    "|message|need|numbers?|operand|operations|operator|pluck|prefix|remaining|sentence|shift"
    "|simplify|strings?|substring|text|threshold|unique|values?|words?"
)
_BEFORE_A_NAME = re.compile(r"(?:[@`'(]|<= |function |\* )\Z")
_AFTER_A_NAME = re.compile(r"[\[(]|\.length| >")
# By task, what no rule tells: where such a word is a name, and one more example. `{0}` is v0.
_EDITS = {
    11: {r"\ba(?= and)": "{0}"},
    13: {r"\ba(?= and)": "{0}"},
    18: {"given substring": r"\g<0> {1}", "original string": r"\g<0> {0}"},
    44: {r"(?<=to )base": "{1}"},
    56: {r"brackets(?= is)": "{0}"},
    61: {r"brackets(?= is)": "{0}"},
    65: {r"(?<=by )shift": "{1}"},
    77: {r"\ba(?= and)": "{0}"},
    107: {r"\(integer palindrome\)": ""},
    123: {r"1\. Collatz\(1\).*\s+2\. ": ""},
    139: {"brazilian_factorial": _FUNCTION},
    140: {r"(?<=string )text": "{0}"},
    156: {r"\bnum\b": "{0}"},
    160: {r"(?<![a-z] one )\b[Oo]perator\b": "{0}", r"\b[Oo]perand\b": "{1}"},
    163: {r"\ba(?=\s+and)": "{0}"},
}


def _without_hints(language: str, task: Task) -> Task:
    number = int(task.task_id.rpartition("/")[2])
    prompt = _NOTE_TO_SELF.sub("", task.prompt)
    definitions = [one for one in ast.parse(prompt).body if isinstance(one, ast.FunctionDef)]
    functions = {one.name: _HELPER for one in definitions} | {task.entry_point: _FUNCTION}
    imports, *texts = re.split(r"(?m)^(?=def )", prompt)
    for place, definition in enumerate(definitions):
        arguments = enumerate(definition.args.args)
        names = functions | {one.arg: _ARGUMENT.format(n) for n, one in arguments}
        texts[place] = _renamed(texts[place], names, _EDITS.get(number, {}), language)
    return replace(
        task,
        task_id=f"Hintless{language}/{number}",
        prompt=imports + "".join(texts),
        solution=_in_code(task.solution, names),  # It continues the last definition.
        tests=Check(_in_code(task.tests.source, functions)),
        entry_point=_FUNCTION,
    )


def _in_code(code: str, names: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: names.get(token["name"], token[0]), code)


def _renamed(code: str, names: Mapping[str, str], edits: Mapping[str, str], language: str) -> str:
    function = next(old for old, new in names.items() if new == _FUNCTION)

    def in_docstring(token: re.Match[str]) -> str:
        if token["doc"] is None:
            return token[0]
        text = _without_examples(token["doc"], function)
        for pattern, new in edits.items():
            text = re.sub(pattern, new.format(*map(_ARGUMENT.format, (0, 1))), text, flags=re.ASCII)
        return token["quotes"] + _in_prose(text, names, language) + token["quotes"]

    return _TOKEN.sub(in_docstring, _in_code(code, names))


def _in_prose(text: str, names: Mapping[str, str], language: str) -> str:
    def new_name(found: re.Match[str]) -> str:
        word = found[0].lower() if found[0].lower() in ("fib4", "fibfib") else found[0]
        is_a_name = (
            language != "English"
            or not _WORDS.fullmatch(word)
            or _BEFORE_A_NAME.search(text, 0, found.start())
            or _AFTER_A_NAME.match(text, found.end())
        )
        return names.get(word, word) if is_a_name else found[0]

    return re.sub(r"(?<!\w')\b\w+", new_name, text, flags=re.ASCII)


def _without_examples(docstring: str, function: str) -> str:
    """Examples go on to its end, or to a line that takes up the description again."""
    *lines, last = _EXAMPLE_IN_A_SENTENCE.sub("", docstring).split("\n")
    if not lines:
        return last
    kept: list[str] = []
    in_examples = in_a_definition = False
    for line in lines:
        words = line.strip()
        is_a_call = words.startswith(f"{function}(")
        in_a_definition = (in_a_definition and is_a_call) or bool(_STARTS_A_DEFINITION.match(words))
        if _STARTS_EXAMPLES.match(words) or (is_a_call and not in_a_definition):
            in_examples = True
        elif _ENDS_EXAMPLES.match(words):
            in_examples = False
        if not in_examples:
            kept.append(line.rstrip())
        elif kept[-1].endswith(":"):  # It led up to them.
            kept[-1] = kept[-1].removesuffix(":") + ("." if kept[-1].isascii() else "。")
    return "\n".join(kept).rstrip() + "\n    "


def language_of(task_id: str) -> str | None:
    """From an id in `loose` spelling."""
    starts = {
        "hintlessenglish": "English",
        "hintlessjapanese": "Japanese",
        "jhumaneval": "Japanese",
    }
    return starts.get(task_id.partition("/")[0])


PARTS = {language: partial(_without_hints, language) for language in SOURCES}
