"""What is declared of each language but Python, and the jobs that are made from that."""

import re
import secrets
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from proctor.languages import scripts
from proctor.languages.commands import merging
from proctor.languages.commands.output import Messages, exhaustion_in
from proctor.languages.commands.syntax import Syntax
from proctor.languages.endings import verdict_on_ending
from proctor.languages.language import BadTests, Blocks, Language, Script, Stub
from proctor.model import AnswerForm, GradingConfig, Limits, Status, Task, Verdict
from proctor.model.tests import RunToEnd
from proctor.sandbox.jobs import CommandJob, Commands, Ending, Finding, Job, Outcome, ScriptJob

TOOLS = "/opt/proctor"  # In the images.
_LEAST_PROOF = 10**17  # Each has 18 digits, which fit in any language's integer.
# Any word by which tests in any of these languages might fail.
_MAY_FAIL = re.compile(
    r"(?i)assert|throw|raise|panic|exit|abort|terminate|kill|fail|fatal|error|die|croak|confess"
    r"|expect|require|check|verify|precondition|unwrap|should|must|return|set -|trap|test::"
)


class WarmCompiler(NamedTuple):
    """A compiler that serves many samples: see sandbox/guest/commands/warm_compiler.py."""

    command: str
    instead_of: str  # The start of the plain command line. It is sent the rest, for each sample.


class Launch(NamedTuple):
    """A whole program as it is run, and what it needs in place of its commands' last words."""

    code: str
    file: str = ""
    main_class: str = ""


class Variant(NamedTuple):
    """A language as MultiPL-E uses it."""

    stop_words: tuple[str, ...]  # They serve a file that has left them out.
    prompt_start: str
    seconds: float = 15
    changed: Callable[["CommandLanguage"], "CommandLanguage"] = lambda usual: usual
    prepare_tests: Callable[[str], str] = lambda tests: tests  # Raises BadTests.


@dataclass(kw_only=True, eq=False)
class CommandLanguage(Messages, Language):
    name: str  # Also of its folder in sandbox-images/, and of its lexer in Pygments.
    aliases: tuple[str, ...] = ()
    syntax: Syntax
    stop_words: tuple[str, ...]
    multipl_e: Variant | None = None

    file: str
    # Command lines, split at spaces. {memory} is the sample's limit in MiB.
    run: str
    compile: str = ""
    warm_compiler: WarmCompiler | None = None
    environment: dict[str, str] = field(default_factory=dict)
    # Whether it runs under RLIMIT_AS. The others have a heap flag and the container's limit.
    bounded_address_space: bool = False

    # A statement that writes the proof to stderr. An interpreter joins {0} and {1}, since a program
    # can be made to print its own source. A compiler gets {number}, which it stores as no text.
    proof: str
    # It goes before this many of the tests' last closing braces, or before their final exit.
    closing_braces: int = 0
    final_exit: str = ""
    # The proof is in a function that follows the tests and calls their `main`, which may `return`.
    wraps_main: bool = False
    before_tests: str = ""
    tests_compile_flags: str = ""
    empty: tuple[str, str] = ("", "")  # A program that does nothing, around its tests' place.

    # For code that is not a benchmark's, whose assertions must not be off or merely print.
    own_run_flags: str = ""
    own_compile_flags: str = ""
    before_own_tests: str = ""
    prepare_sample: Callable[[str], str] | None = None  # So that a user's tests can follow it.
    # Joins the two, with the tests in a scope of their own, where no name can clash.
    scope_tests: Callable[[str, str], str] | None = None
    # To run the source from a link to a pipe, and read all of it first. Quoted as in a shell.
    piped_source_flags: str = ""
    test_attribute: str = ""  # It marks functions for a test runner, which is not used.
    # Programs in which any function exists: one where they give null, and one a new object.
    stubs: tuple[str, str] | None = None

    # For a program that is run on standard input.
    launch: Callable[[str, Syntax], Launch] = lambda code, _: Launch(code)
    script_compile_flags: str = ""
    # How its own stack limit is set: by a flag, in KiB, or by a variable, in bytes.
    stack_flag: str = ""
    stack_variable: str = ""

    blocks = Blocks.BY_DELIMITERS
    default_seconds = 15  # mxeval's, since these start slowly.

    def __post_init__(self) -> None:
        self.has_compiler = bool(self.compile)
        self._tests_hold_main = bool(self.closing_braces) or self.wraps_main

    def validate_entry_point(self, name: str) -> None:
        """Any name will do: the tests call the function themselves."""

    def validate_check(self, code: str) -> None:
        """Only its compiler could tell much more."""
        if self.wraps_main:
            self._require_main(code)

    def own_tests(self, code: str, entry_point: str) -> RunToEnd:
        code = code.strip().removeprefix(self.syntax.opening_tag).removesuffix("?>")
        if self._tests_hold_main:
            self._require_main(code)
        return RunToEnd(code)

    def _require_main(self, tests: str) -> None:
        if self.syntax.end_of_main(tests) is None:
            raise BadTests(f'in {self.name}, "test" must hold the main function, which runs it.')
        if self.test_attribute and self.test_attribute in self.syntax.blanked(tests):
            raise BadTests(
                f'its "test" has {self.test_attribute} functions, which would never run. '
                "Remove that attribute, and call them from main."
            )

    def job_for_check(self, source: str, task: Task, config: GradingConfig) -> Job:
        tests = task.tests.source
        if config.own_tasks:
            source, tests = self._without_clashes(source, tests, task)
        return self._job(source, tests, config.limits, config.seed, config.own_tasks)

    def job_for_tests(self, source: str, task: Task, config: GradingConfig) -> Job:
        tests = task.tests.source
        if self.wraps_main:  # Their imports may stand anywhere in a file.
            source = merging.without_main(source, self.syntax)
        elif self._tests_hold_main:
            source = merging.before_tests(source, tests, self.syntax)
            tests = merging.without_imports(tests)
        source = self._opened(source.rstrip().removesuffix("?>")) + "\n"
        source, tests = self._without_clashes(source, tests, task)
        return self._job(source, tests, config.limits, config.seed, config.own_tasks)

    def _without_clashes(self, source: str, tests: str, task: Task) -> tuple[str, str]:
        """A user's tests may declare any name, and the model was not told which."""
        if self.prepare_sample:
            source = self.prepare_sample(source)
        if self.scope_tests:
            return source, tests
        tag = self.syntax.opening_tag  # It is no part of the first declaration.
        opening = f"{tag} " if tag and source.startswith(tag) else ""
        source = source.removeprefix(tag)
        source, tests = merging.without_clashes(source, tests, self.syntax, task.entry_point)
        return opening + source, tests

    def known_pass(self) -> CommandJob:
        """Shows that an image's compiler and runtime work."""
        source, tests = self.empty
        return self._job(source, f"\n{tests}", Limits(seconds=60), seed=0, is_own=False)

    def _job(self, source: str, tests: str, limits: Limits, seed: int, is_own: bool) -> CommandJob:
        """The program is the source and the tests, with no separator, as mxeval joins them.

        A user's own task runs with its assertions on, which mxeval's published figures do not.
        """
        for lines in (self.before_own_tests if is_own else "", self.before_tests):
            if lines:
                start = self.syntax.end_of_open_blocks(tests)
                tests = f"{tests[:start]}\n{lines}\n{tests[start:]}"
        token = str(_LEAST_PROOF + secrets.randbelow(9 * _LEAST_PROOF))
        proof = self.proof.format(token[:9], token[9:], number=hex(int(token)))
        end = self._end_of_checks(tests, is_own)
        tests = f"{tests[:end]}\n{proof}\n{tests[end:]}"
        program = source + tests
        if is_own and self.scope_tests:
            start = self.syntax.end_of_open_blocks(tests)
            program = self.scope_tests(source + tests[:start], tests[start:])
        run_flags = self.piped_source_flags if is_own else ""
        commands = self._commands(limits, is_own, self.tests_compile_flags, run_flags)
        return CommandJob(limits.seconds, seed, program, commands, token, hides_source=is_own)

    def _end_of_checks(self, tests: str, is_own: bool) -> int:
        if self.final_exit and (final_exit := re.search(self.final_exit, tests)):
            return final_exit.start()
        # In a user's tests, other functions may follow the main one.
        if is_own and self.closing_braces and (end := self.syntax.end_of_main(tests)):
            return end
        end = len(tests)
        for _ in range(self.closing_braces):
            end = max(tests.rfind("}", 0, end), 0)
        return end

    def _commands(
        self, limits: Limits, is_own: bool, compile_flags: str, run_flags: str = ""
    ) -> Commands:
        """For a benchmark's program, or a user's own."""
        memory = limits.memory_mb
        if is_own:
            compile_flags = f"{self.own_compile_flags} {compile_flags}"
            run_flags = f"{run_flags} {self.own_run_flags}"
        runner, *arguments = self.run.format(memory=memory).split()
        warm = self.warm_compiler
        return Commands(
            file=self.file,
            run=[runner, *shlex.split(run_flags), *arguments],
            compile=[*self.compile.split(), *compile_flags.split()],
            compile_seconds=limits.compile_seconds,
            warm_compiler=warm.command.split() if warm else (),
            first_compiler_argument=len(warm.instead_of.split()) if warm else 0,
            variables=dict(self.environment),
            address_space=memory << 20 if self.bounded_address_space else None,
        )

    def _opened(self, source: str) -> str:
        tag = self.syntax.opening_tag
        return f"{tag} {source}" if tag and "<?" not in source else source

    def verdict(self, job: Job, outcome: Outcome, limits: Limits) -> Verdict:
        seconds, output = round(outcome.seconds, 4), outcome.body.decode("utf-8", "replace")
        # Node and LLVM abort when they run out of memory.
        if outcome.ending is Ending.SIGNALLED and (exhaustion := exhaustion_in(output)):
            return Verdict(Status.RESOURCE_LIMIT, exhaustion, seconds)
        if outcome.ending is not Ending.REPORTED:
            return verdict_on_ending(job, outcome, limits)
        if outcome.finding is Finding.PASSED:
            return Verdict(Status.PASSED, "", seconds)
        of_compiler = outcome.finding is Finding.NOT_COMPILED
        return Verdict(*self.explain_failure(output, of_compiler=of_compiler), seconds)

    def stub(self, kind: Stub, task: Task) -> str | None:
        if task.form is not AnswerForm.PROGRAM:
            return None
        if kind is Stub.TRIPWIRE:  # The tests' imports come before they miss any name.
            return "\n"
        stubs = self.stubs
        return stubs[kind in (Stub.RETURNS_OBJECT, Stub.RETURNS_MOST)] if stubs else None

    def has_no_check(self, task: Task) -> bool:
        if self.stubs:  # They tell more surely.
            return False
        return not (_MAY_FAIL.search(task.tests.source) or _MAY_FAIL.search(task.prompt))

    def may_be_set_up(self, failure: Verdict, source: str) -> bool:
        return bool(self.missing_package and re.search(self.missing_package, failure.detail))

    def job_for_script(self, script: Script, config: GradingConfig) -> Job:
        code, file, main_class = self.launch(self._opened(script.code), self.syntax)
        commands = self._with_a_deep_stack(config.limits)
        if file:
            commands = commands._replace(file=file, compile=[*commands.compile[:-1], file])
        if main_class:
            commands = commands._replace(run=[*commands.run[:-1], main_class])
        inputs, runs = scripts.inputs_and_runs(script, config)
        return ScriptJob(config.limits.seconds, config.seed, code, inputs, runs, commands)

    def job_for_python_script(self, script: Script, config: GradingConfig) -> Job:
        limits, (inputs, runs) = config.limits, scripts.inputs_and_runs(script, config)
        commands = Commands("main.py", ["python3", "main.py"], address_space=limits.memory_mb << 20)
        return ScriptJob(limits.seconds, config.seed, script.code, inputs, runs, commands)

    def file_of(self, code: str) -> str:
        return self.launch(code, self.syntax).file or self.file

    def _with_a_deep_stack(self, limits: Limits) -> Commands:
        """As on a contest's judge, a script's stack may take all of its memory."""
        memory = limits.memory_mb << 20
        # Some runtimes have a limit of their own, beside the kernel's. A quarter is the room that a
        # container has beside the heap. The JVM allows 1 GiB at most.
        flag = self.stack_flag.format(kib=min(memory >> 12, 1 << 20))
        commands = self._commands(limits, True, self.script_compile_flags, flag)
        variables = dict(commands.variables)
        if self.stack_variable:  # Less, since each thread takes as much address space.
            variables[self.stack_variable] = str(memory // 16)
        # In a bounded address space it gets no limit, which each new thread would reserve in full.
        stack_bytes = None if commands.address_space else memory
        return commands._replace(variables=variables, stack_bytes=stack_bytes)
