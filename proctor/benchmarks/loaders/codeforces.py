"""Open R1's Codeforces problems, judged as its own judge does."""

from proctor.benchmarks.loaders import contest_cases, own_fields
from proctor.benchmarks.loaders.contest_cases import Published
from proctor.benchmarks.loaders.loader import TaskRow, Unusable
from proctor.model.cases import Case, CaseRules
from proctor.model.tests import Cases

_SECTIONS = {"description": "", "input_format": "Input", "output_format": "Output", "note": "Note"}
# Its checker is a script. It is given three files, and prints 1 or 100 for a right answer.
_CHECKER = """
import contextlib, io, sys

def check(stdin, expected, output):
    sys.argv[:] = ["checker.py", "input.txt", "correct_output.txt", "solution_output.txt"]
    without_blank_lines = lambda text: "".join(f"{{one}}\\n" for one in text.splitlines() if one)
    texts = (stdin, without_blank_lines(expected), without_blank_lines(output))
    for path, text in zip(sys.argv[1:], texts):
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile({script!a}, "checker.py", "exec"), {{"__name__": "__main__"}})
        except SystemExit as leaving:
            if leaving.code:
                return False
    return printed.getvalue().strip() in ("1", "100")
"""


def recognises(row: TaskRow) -> bool:
    return row.has("official_tests") or (row.has("examples") and row.has("input_mode"))


def tests_of(row: TaskRow, task_id: str) -> Cases:
    if row.text("interaction_format").strip():
        raise Unusable(task_id, "with an interactive judge")
    if row.text("input_mode") not in ("", "stdio"):
        raise Unusable(task_id, "with files in place of standard input")
    cases = Published(row.get_json("official_tests")) or Published(row.get_json("examples"))
    if not cases:
        raise Unusable(task_id, "without cases")
    seconds, script = row.get("time_limit"), row.text("generated_checker").strip()
    row.put("generated_checker", None)
    rules = CaseRules(
        compare="codeforces",
        checker=_CHECKER.format(script=script) if script else "",
        seconds=min(seconds, 300) if isinstance(seconds, int | float) and seconds > 0 else None,
    )
    published = map(contest_cases.of_stdin, cases.pairs())
    unified = (Case(*(text.replace("\r\n", "\n") for text in case)) for case in published)
    return row.packer.tests(unified, own_fields.with_own_rules(rules, row))


def statement_of(row: TaskRow) -> str:
    """Empty for another set's row, and for one that has a whole prompt."""
    if not recognises(row) or row.has("prompt"):
        return ""
    parts = [
        f"{heading}\n{row.text(name)}".strip()
        for name, heading in _SECTIONS.items()
        if row.text(name)
    ]
    for given, expected in Published(row.get_json("examples")).pairs():
        parts.append(f"Example input\n{given}\nExample output\n{expected}")
    return "\n\n".join(parts)
