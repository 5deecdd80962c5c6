"""Python's jobs."""

import keyword
import re

from proctor.errors import shown
from proctor.languages import scripts
from proctor.languages.endings import verdict_on_ending
from proctor.languages.language import BadTests, Blocks, Language, Script, Stub
from proctor.languages.python import own_tests, preludes, strictness, stubs, tracebacks
from proctor.languages.python.reports import verdict_on_report
from proctor.languages.python.stateless import keeps_no_state
from proctor.model import GradingConfig, Judge, Limits, Status, Task, Verdict
from proctor.model.cases import CaseRules
from proctor.model.tests import RunToEnd
from proctor.sandbox.jobs import (
    TOO_LARGE_TO_CROSS,
    DriverJob,
    Ending,
    Job,
    Outcome,
    PythonScriptJob,
    StandardJob,
    StrictJob,
    TestsJob,
)
from proctor.sizes import cached_by_size

_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")
_LIMIT_ERRORS = re.compile(r"MemoryError|BlockingIOError|OSError: \[Errno (?:12|24|27|28)\]")


class Python(Language):
    name = "python"
    aliases = ("py", "python3", "py3")
    blocks = Blocks.BY_INDENT
    stop_words = (
        *("\nclass", "\ndef", "\n#", "\nif", "\nprint", "\n@", "\n```"),  # bigcode's harness's
        *("\nassert ", "\nimport ", "\nfrom "),  # EvalPlus and BigCodeBench add these.
    )
    default_seconds = Limits.seconds
    has_compiler = False

    def validate_entry_point(self, name: str) -> None:
        if not _is_a_name(name):
            raise BadTests(f"entry_point should be a function's name, not {shown(name)}.")

    def validate_check(self, code: str) -> None:
        own_tests.validate_check(code)

    def own_tests(self, code: str, entry_point: str) -> RunToEnd:
        return own_tests.prepared(code, entry_point)

    def why_not_strictly(self, task: Task) -> str:
        return strictness.plan_for(task).why_not

    def job_for_check(self, source: str, task: Task, config: GradingConfig) -> Job:
        return job_for(source, _calling_check(task.tests.source, task.entry_point), task, config)

    def job_for_tests(self, source: str, task: Task, config: GradingConfig) -> Job:
        return job_for_plain_tests(source, task.tests.source, task, config)

    def verdict(self, job: Job, outcome: Outcome, limits: Limits) -> Verdict:
        if outcome.ending is Ending.REPORTED:
            return verdict_on_report(job, outcome, limits)
        if isinstance(job, StrictJob) and outcome[:2] == (Ending.EXITED, TOO_LARGE_TO_CROSS):
            detail = "Its answer is too large or too deeply nested to cross to the tests."
            return Verdict(Status.RESOURCE_LIMIT, detail, round(outcome.seconds, 4))
        return verdict_on_ending(job, outcome, limits)

    def with_feedback(self, verdict: Verdict, job: Job, outcome: Outcome) -> Verdict:
        program = job.program if isinstance(job, TestsJob | DriverJob | PythonScriptJob) else ""
        return tracebacks.with_notes(verdict, program, outcome.notes)

    def stub(self, kind: Stub, task: Task) -> str:
        return stubs.source_of(kind, task)

    def has_no_check(self, task: Task) -> bool:
        return False  # Its stubs tell.

    def may_be_set_up(self, failure: Verdict, source: str) -> bool:
        if failure.status is Status.COMPILE_ERROR:
            return failure.line is None or failure.line > source.count("\n") + 2
        has_no_process = failure.error == "BlockingIOError"
        return failure.line is None and (has_no_process or failure.status is Status.RUNTIME_ERROR)

    def job_for_script(self, script: Script, config: GradingConfig) -> Job:
        return self.job_for_cases(script, CaseRules(), config)

    job_for_python_script = job_for_script

    def validate_rules(self, rules: CaseRules) -> None:
        names = rules.function.split(".") if rules.function else []
        if len(names) > 2 or not all(map(_is_a_name, names)):
            raise BadTests(
                'its "entry_point" should be a function\'s name, or like Solution.method: '
                f"{shown(rules.function)}."
            )

    def job_for_cases(self, script: Script, rules: CaseRules, config: GradingConfig) -> Job:
        function = rules.function
        if function and rules.in_solution_class and "class Solution" in script.code:
            function = f"Solution.{function}"
        calls, habits = len(script.stdins), rules.habits
        if function:  # One process answers all the calls, after a line that says it has loaded.
            script = script._replace(stdins=["".join(f"{one}\n" for one in script.stdins)])
        inputs, runs = scripts.inputs_and_runs(script, config)
        return PythonScriptJob(
            config.limits.seconds,
            config.seed,
            script.code,
            inputs,
            runs._replace(timed_lines=1 + calls) if function else runs,
            habits.set_up,
            preludes.code_of(rules.prelude, script.code),
            function,
            integer_keys=rules.integer_keys,
            exact_values=habits.exact_values,
            refuses_future_imports=habits.refuses_future_imports,
            wraps_program=habits.wraps_program and not function,
            keeps_notes=config.feedback,
        )

    def file_of(self, code: str) -> str:
        return "main.py"

    def explain_failure(self, output: str, *, of_compiler: bool) -> tuple[Status, str]:
        last_line = output.rpartition("\n")[2][:300]
        has_started = "Traceback (most recent call last)" in output
        if last_line.startswith(_SYNTAX_ERRORS) and not has_started:
            return Status.COMPILE_ERROR, last_line
        if _LIMIT_ERRORS.match(last_line):
            return Status.RESOURCE_LIMIT, last_line
        return Status.RUNTIME_ERROR, last_line


def _is_a_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def job_for_plain_tests(source: str, tests: str, task: Task, config: GradingConfig) -> TestsJob:
    # So that an unfinished last line cannot take in the first of the tests.
    return job_for(f"{source}\n\npass", tests, task, config)


def job_for(source: str, tests: str, task: Task, config: GradingConfig) -> TestsJob:
    prelude = preludes.code_for(task, source)
    if config.own_tasks and "__file__" in source:
        prelude += "\n__file__ = __import__('os').path.abspath('solution.py')"
    common = (config.limits.seconds, config.seed, source, tests, task.entry_point)
    if config.judge is Judge.STANDARD:
        return StandardJob(*common, prelude, keeps_notes=config.feedback)
    plan = strictness.plan_for(task)
    return StrictJob(
        *common,
        helpers=plan.helpers,
        asked_for=plan.asked_for,
        prelude=plan.for_the_sample + prelude,
        files=dict(task.files),
        keeps_notes=config.feedback,
        may_share_tester=not task.files and keeps_no_state(tests, plan.helpers),
    )


@cached_by_size(16 << 20, lambda test, entry_point: 2 * len(test))
def _calling_check(test: str, entry_point: str) -> str:
    return f"{test}\ncheck({entry_point})"
