"""A call to run one program: its request and its result, in SandboxFusion's terms."""

import base64
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from proctor.benchmarks.loaders.own_fields import check_environment
from proctor.calls.messages import BatchConfig, Item, ScriptWork
from proctor.errors import InputError, TooLarge, shown
from proctor.files.limits import MAX_ROW_BYTES
from proctor.grading.grader import Grader
from proctor.grading.runner import KILLED_ITS_SANDBOXES
from proctor.languages import LANGUAGES, language_named
from proctor.languages.language import Script
from proctor.languages.scripts import path_in_scratch, steps_in, verdict_on_failed_step
from proctor.model import GradingConfig, Judge, Limits
from proctor.model.options import ENVIRONMENT_NAME
from proctor.model.task_fields import HOW_TO_GRADE
from proctor.sandbox.jobs import MAX_ANSWER_BYTES, Ending, Step, StepKind

_MOST_FILES = 100
_MOST_INPUT_CHARS = 24 << 20  # Of stdin and files together. The sandbox's memory holds them.
# For a program that broke a limit. Clients take the status "Error" for the server's fault.
_KILLED = -9
_SUITE_FILE = "test_main.py"
_RUNS_PYTEST = f"""
import pytest, sys
sys.dont_write_bytecode = True
options = ["--no-header", "--capture=sys", "-pno:cacheprovider", "-pno:faulthandler"]
sys.exit(pytest.main(["{_SUITE_FILE}", *options]))
"""


class RunCode(BaseModel):
    """SandboxFusion's fields, and `environment`."""

    code: str
    language: str
    compile_timeout: float = Field(10, gt=0, le=300)
    run_timeout: float = Field(10, gt=0, le=300)
    memory_limit_MB: int = Field(-1, le=65536, description="-1 for the default.")
    environment: str | None = Field(None, pattern=f"^{ENVIRONMENT_NAME}$")
    stdin: str | None = None
    files: dict[str, str | None] = Field({}, max_length=_MOST_FILES, description="In base64.")
    fetch_files: list[str] = Field([], max_length=_MOST_FILES)

    @classmethod
    def parse(cls, fields: object) -> "RunCode":
        if not isinstance(fields, dict):
            raise InputError('The body should be an object with "code" and "language".')
        try:
            asked = cls(**{k: fields[k] for k in cls.model_fields if fields.get(k) is not None})
        except ValidationError as error:
            raise InputError(
                *(f"{e['loc'][0]}: {e['msg']}." for e in error.errors()[:10])
            ) from None
        if asked.language.lower() == "pytest":
            suite = base64.b64encode(asked.code.encode("utf-8", "surrogatepass")).decode()
            asked.files[_SUITE_FILE], asked.code, asked.language = suite, _RUNS_PYTEST, "python"
        if (language := language_named(asked.language)) is None:
            raise InputError(
                f"There is no language {shown(asked.language)}. Use {', '.join(LANGUAGES)}, pytest."
            )
        asked.language = language
        check_environment(asked.environment, language)
        for name in fields.keys() & {*HOW_TO_GRADE, "test", "cases"} - cls.model_fields.keys():
            if fields[name] is not None:
                raise InputError(f'/run_code only runs a program. For "{name}", use /v1/grade.')
        if len(asked.code) > MAX_ROW_BYTES or asked._input_size() > _MOST_INPUT_CHARS:
            raise TooLarge("The code may have 4 MiB, and stdin and the files 24 MiB together.")
        asked.files = {
            path: _tidy_base64(path, text) for path, text in asked.files.items() if text is not None
        }
        for path in asked.fetch_files:
            path_in_scratch(path)
        written = [*map(path_in_scratch, asked.files)]
        written.append(PurePosixPath(LANGUAGES[language].file_of(asked.code)))
        if clash := {folder for path in written for folder in path.parents} & set(written):
            raise InputError(f"{shown(str(clash.pop()))} cannot be both a file and a folder.")
        return asked

    def _input_size(self) -> int:
        stdin = (self.stdin or "").encode("utf-8", "surrogatepass")
        return len(stdin) + sum(len(text or "") for text in self.files.values())

    def item(self, team: int, queue_for: Callable[[str], str]) -> Item:
        memory = max(self.memory_limit_MB, 64) if self.memory_limit_MB > 0 else Limits.memory_mb
        limits = Limits(self.run_timeout, memory, compile_seconds=self.compile_timeout)
        grading = GradingConfig(team, Judge.STANDARD, limits, cache=False)
        config = BatchConfig(queue_for(self.environment or self.language), grading)
        files = {str(PurePosixPath(path)): text or "" for path, text in self.files.items()}
        script = Script(self.code, [self.stdin or ""], MAX_ANSWER_BYTES, files, self.fetch_files)
        return Item(config, ScriptWork(self.language, script), len(self.code) + self._input_size())


def _tidy_base64(path: str, text: str) -> str:
    text = "".join(text.split())
    try:
        base64.b64decode(text, validate=True)
    except ValueError:
        raise InputError(f"The content of {shown(path)} is not base64.") from None
    return text


class StepResult(BaseModel):
    status: Literal["Finished", "TimeLimitExceeded"]
    execution_time: float
    return_code: int | None
    stdout: str
    stderr: str


class RunCodeReply(BaseModel):
    status: Literal["Success", "Failed"]
    message: str
    compile_result: StepResult | None
    run_result: StepResult | None
    executor_pod_name: None
    files: dict[str, str]


def run_script(grader: Grader, work: ScriptWork) -> dict[str, Any]:
    """A `RunCodeReply`, as the plain data that goes back to the scheduler."""
    language, limits = LANGUAGES[work.language], grader.config.limits
    job = language.job_for_script(work.script, grader.config)
    (outcome,) = grader.runner.run([job], 0)
    if outcome is None:
        killed = Step(StepKind.RAN, Ending.SIGNALLED, -_KILLED, 0.0, 0, b"", b"")
        return _result({StepKind.RAN: _step_result(killed)}, {}, [KILLED_ITS_SANDBOXES.detail])
    results: dict[StepKind, StepResult] = {}
    files, notes = {}, []
    for step in steps_in(job, outcome, limits):
        if step.kind is StepKind.FETCHED:
            path = step.errors.decode("utf-8", "replace")
            if step.is_cut:
                notes.append(f"{path} is too large to fetch.")
            else:
                files[path] = base64.b64encode(step.output).decode()
            continue
        results[step.kind] = _step_result(step)
        if step.ending.was_stopped:
            notes.append(verdict_on_failed_step(language, job, step, limits).detail)
        if step.is_cut:
            notes.append(f"Its output was cut, from {step.size:,} bytes.")
    return _result(results, files, notes)


def ran_out_of_time(result: dict[str, Any]) -> bool:
    ran = result["run_result"]
    return ran is not None and ran["status"] == "TimeLimitExceeded"


def _result(
    steps: dict[StepKind, StepResult], files: dict[str, str], notes: list[str]
) -> dict[str, Any]:
    ran = steps.get(StepKind.RAN)
    return RunCodeReply(
        status="Success" if ran and ran.return_code == 0 else "Failed",
        message=" ".join(notes),
        compile_result=steps.get(StepKind.COMPILED),
        run_result=ran,
        executor_pod_name=None,
        files=files,
    ).model_dump()


def _step_result(step: Step) -> StepResult:
    codes = {Ending.EXITED: step.status, Ending.SIGNALLED: -step.status, Ending.OUT_OF_TIME: None}
    return StepResult(
        status="TimeLimitExceeded" if step.ending is Ending.OUT_OF_TIME else "Finished",
        execution_time=step.seconds,
        return_code=codes.get(step.ending, _KILLED),
        stdout=step.output.decode("utf-8", "replace"),
        stderr=step.errors.decode("utf-8", "replace"),
    )
