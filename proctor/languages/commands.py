"""Languages that are compiled and run by commands: their jobs, and what their output means."""

import json
import re
import secrets

from proctor.languages.toolchains import TOOLCHAINS, Toolchain
from proctor.model import Limits, Status, Task
from proctor.sandbox.guest import wire
from proctor.sandbox.jobs import Job

_ERROR_LINE = re.compile(r"(?i)^(?!\s+at ).{0,200}(?:error|exception|panic|fatal).*", re.MULTILINE)


def job_for(task: Task, source: str, limits: Limits, seed: int) -> Job:
    """The program is the source and the tests, with no separator, as mxeval joins them."""
    toolchain = TOOLCHAINS[task.language]
    token = secrets.token_hex(16)
    end = len(task.test)
    for _ in range(toolchain.closing_braces):
        end = max(task.test.rfind("}", 0, end), 0)
    proof = toolchain.proof.format(token[:16], token[16:])
    program = f"{source}{task.test[:end]}\n{proof}\n{task.test[end:]}"
    memory = limits.memory_mb
    recipe = {
        "file": toolchain.file,
        "compile": toolchain.compile.split(),
        "compile_seconds": limits.compile_seconds,
        "run": toolchain.run.format(memory=memory).split(),
        "address_space": memory << 20 if toolchain.bounded_address_space else None,
        "environment": toolchain.environment,
        "proof": token,
    }
    longest = limits.seconds + limits.compile_seconds * bool(toolchain.compile)
    return Job(wire.COMMANDS, limits.seconds, seed, program, json.dumps(recipe), longest=longest)


def known_pass(language: str) -> Job:
    """Shows that an image's compiler and runtime work."""
    source, test = TOOLCHAINS[language].empty
    return job_for(Task("", "", f"\n{test}", "", language), source, Limits(seconds=60), 0)


def explain(language: str, finding: int, output: str) -> tuple[Status, str]:
    """The status of a program that failed, and the line of its output that says why."""
    toolchain: Toolchain = TOOLCHAINS[language]
    # Long lines are cut, which keeps the searches linear.
    output = "\n".join(line[:400] for line in output.split("\n"))
    error = _ERROR_LINE.search(output)
    line = error[0].strip() if error else output.strip().partition("\n")[0]
    if finding == wire.NOT_COMPILED:
        return Status.COMPILE_ERROR, line
    for status, pattern in (
        (Status.COMPILE_ERROR, toolchain.not_compiled),
        (Status.RESOURCE_LIMIT, toolchain.out_of_memory),
        (Status.WRONG_ANSWER, toolchain.failed_check),
    ):
        if pattern and (found := re.search(pattern, output)):
            return status, found[0].strip()
    return Status.RUNTIME_ERROR, line
