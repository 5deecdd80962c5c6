"""The text of a prompt, from a template and a task's fields."""

import json
import re
from functools import lru_cache
from pathlib import Path

import jinja2
import jinja2.meta
from jinja2.sandbox import SandboxedEnvironment

from proctor.errors import InputError

# It is repeated in every row, and in the report.
MOST_BYTES = 20_000
# Published prompts are mostly written for Python's `format`, and hold other braces too.
_IN_SINGLE_BRACES = re.compile(
    r"(?<!\{)\{(prompt|suffix|question|starter_code|code|input|output"
    r"|language|entry_point|task_id|benchmark)\}(?!\})"
)


def _code_block(code: str, language: str) -> str:
    fence = max(["``", *re.findall("`+", code)], key=len) + "`"
    return "\n".join([fence + language, code.strip("\n"), fence])


_JINJA = SandboxedEnvironment(
    undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)
_JINJA.filters["code_block"] = _code_block


def read_template(path: Path) -> str:
    """Without the line end that an editor puts after the last line."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise InputError(f"{path} is too long for a template, which has {MOST_BYTES:,} bytes.")
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise InputError(f"The template {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The template {path} is not UTF-8. Save it as that.") from None
    return text.replace("\r\n", "\n").removesuffix("\n")


class Template:
    def __init__(self, text: str) -> None:
        try:
            tree = _JINJA.parse(_IN_SINGLE_BRACES.sub(r"{{ \1 }}", text))
            self.fields = jinja2.meta.find_undeclared_variables(tree)
            self._compiled = _JINJA.from_string(tree)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(
                f"The template, line {error.lineno}: {error.message}. Text that only looks like "
                "Jinja goes between {% raw %} and {% endraw %}."
            ) from None

    def filled(self, fields: dict[str, str]) -> str:
        try:
            return self._compiled.render(fields)
        except Exception as error:  # It is the user's program, and may raise anything.
            raise InputError(
                f"The template fails on {fields['task_id']}: {error}. "
                f"That task has the fields {', '.join(fields)}."
            ) from None


compiled = lru_cache(maxsize=32)(Template)
