"""The jobs of a language that is described by a Toolchain."""

import re
import secrets

from proctor.languages import scripts
from proctor.languages.commands import main_programs, merging
from proctor.languages.commands.brackets import blanked, end_of_main, end_of_open_blocks
from proctor.languages.commands.output import exhaustion_in, explain
from proctor.languages.commands.toolchains import Toolchain
from proctor.languages.endings import verdict_on_ending
from proctor.languages.language import BadTests, Blocks, Language, Script, Stub
from proctor.model import AnswerForm, GradingConfig, Limits, Status, Task, Verdict
from proctor.model.tests import RunToEnd
from proctor.sandbox.jobs import CommandJob, Commands, Ending, Finding, Job, Outcome, ScriptJob

# As the last line of a shell script.
_FINAL_EXIT = re.compile(r"^exit\b[^\n]*+\s*+\Z", re.MULTILINE)
# Any word by which tests in any of these languages might fail.
_MAY_FAIL = re.compile(
    r"(?i)assert|throw|raise|panic|exit|abort|terminate|kill|fail|fatal|error|die|croak|confess"
    r"|expect|require|check|verify|precondition|unwrap|should|must|return|set -|trap|test::"
)
_LACKS_A_PACKAGE = re.compile(
    r"Cannot find module|cannot load such file|Can't locate \S+ in @INC|Failed opening required"
    r"|fatal error: \S+: No such file|package \S+ (?:does not exist|is not in)|no such module"
    r"|no required module|cannot find package|unresolved import|can't find crate|CS0246|CS0234"
    r"|is not a member of package|not found: object|(?i:unresolved reference)"
)
_ON_NODE = ("javascript", "typescript")


class CommandLanguage(Language):
    blocks = Blocks.BY_DELIMITERS
    default_seconds = 15  # mxeval's, since these start slowly.
    has_strict_judge = False

    def __init__(self, name: str, toolchain: Toolchain) -> None:
        self.name, self.aliases, self.stop_words = name, toolchain.aliases, toolchain.stop_words
        self.has_compiler = bool(toolchain.compile)
        self._toolchain = toolchain
        self._tests_hold_main = bool(toolchain.closing_braces) or toolchain.wraps_main

    def validate_entry_point(self, name: str) -> None:
        """Any name will do: the tests call the function themselves."""

    def validate_check(self, code: str) -> None:
        """Only its compiler could tell much more."""
        if self._toolchain.wraps_main:
            self._require_main(code)

    def own_tests(self, code: str, entry_point: str) -> RunToEnd:
        code = code.strip().removeprefix("<?php").removesuffix("?>")
        if self._tests_hold_main:
            self._require_main(code)
        return RunToEnd(code)

    def _require_main(self, tests: str) -> None:
        if end_of_main(tests, self.name) is None:
            raise BadTests(f'in {self.name}, "test" must hold the main function, which runs it.')
        if self.name == "rust" and "#[test]" in blanked(tests, self.name):
            raise BadTests(
                'its "test" has #[test] functions, which would never run. Remove that attribute, '
                "and call them from main."
            )

    def job_for_check(self, source: str, task: Task, config: GradingConfig) -> Job:
        tests = task.tests.source
        if config.own_tasks:
            source, tests = self._without_clashes(source, tests, task)
        return self._job(source, tests, config.limits, config.seed, config.own_tasks)

    def job_for_tests(self, source: str, task: Task, config: GradingConfig) -> Job:
        tests = task.tests.source
        if self._toolchain.wraps_main:  # Their imports may stand anywhere in a file.
            source = merging.without_main(source, self.name)
        elif self._tests_hold_main:
            source = merging.before_tests(source, tests, self.name)
            tests = merging.without_imports(tests)
        source = self._opened(source.rstrip().removesuffix("?>")) + "\n"
        source, tests = self._without_clashes(source, tests, task)
        return self._job(source, tests, config.limits, config.seed, config.own_tasks)

    def _without_clashes(self, source: str, tests: str, task: Task) -> tuple[str, str]:
        """A user's tests may declare any name, and the model was not told which."""
        if self.name in _ON_NODE:  # Their tests get a scope of their own instead.
            return (merging.as_commonjs(source) if self.name == "javascript" else source), tests
        # PHP's opening tag is no part of the first declaration.
        opening = "<?php " if source.startswith("<?php") else ""
        source = source.removeprefix(opening.strip())
        source, tests = merging.without_clashes(source, tests, self.name, task.entry_point)
        return opening + source, tests

    def known_pass(self) -> CommandJob:
        """Shows that an image's compiler and runtime work."""
        source, tests = self._toolchain.empty
        return self._job(source, f"\n{tests}", Limits(seconds=60), seed=0, is_own=False)

    def _job(self, source: str, tests: str, limits: Limits, seed: int, is_own: bool) -> CommandJob:
        """The program is the source and the tests, with no separator, as mxeval joins them.

        A user's own task runs with its assertions on, which mxeval's published figures do not.
        """
        toolchain = self._toolchain
        for lines in (toolchain.before_own_tests if is_own else "", toolchain.before_tests):
            if lines:
                start = end_of_open_blocks(tests, self.name)
                tests = f"{tests[:start]}\n{lines}\n{tests[start:]}"
        token = secrets.token_hex(16)
        proof = toolchain.proof.format(token[:16], token[16:])
        end = self._end_of_checks(tests, is_own)
        tests = f"{tests[:end]}\n{proof}\n{tests[end:]}"
        if is_own and self.name in _ON_NODE:
            start = end_of_open_blocks(tests, self.name)
            tests = tests[:start] + merging.in_a_scope(tests[start:], source)
        program = source + tests
        commands = self._commands(limits, is_own, toolchain.tests_compile_flags)
        return CommandJob(limits.seconds, seed, program, commands, proof=token)

    def _end_of_checks(self, tests: str, is_own: bool) -> int:
        if self.name == "bash" and (final_exit := _FINAL_EXIT.search(tests)):
            return final_exit.start()
        # In a user's tests, other functions may follow the main one.
        if is_own and self._toolchain.closing_braces and (end := end_of_main(tests, self.name)):
            return end
        end = len(tests)
        for _ in range(self._toolchain.closing_braces):
            end = max(tests.rfind("}", 0, end), 0)
        return end

    def _commands(
        self, limits: Limits, is_own: bool, compile_flags: str, run_flags: str = ""
    ) -> Commands:
        """For a benchmark's program, or a user's own."""
        toolchain, memory = self._toolchain, limits.memory_mb
        if is_own:
            compile_flags = f"{toolchain.own_compile_flags} {compile_flags}"
            run_flags = f"{run_flags} {toolchain.own_run_flags}"
        runner, *arguments = toolchain.run.format(memory=memory).split()
        warm = toolchain.warm_compiler
        return Commands(
            file=toolchain.file,
            run=[runner, *run_flags.split(), *arguments],
            compile=[*toolchain.compile.split(), *compile_flags.split()],
            compile_seconds=limits.compile_seconds,
            warm_compiler=warm.command.split() if warm else (),
            first_compiler_argument=len(warm.instead_of.split()) if warm else 0,
            variables=dict(toolchain.environment),
            address_space=memory << 20 if toolchain.bounded_address_space else None,
        )

    def _opened(self, source: str) -> str:
        """Without its opening tag, PHP prints a program and runs none of it."""
        return f"<?php {source}" if self.name == "php" and "<?" not in source else source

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

    def explain_failure(self, output: str, *, of_compiler: bool) -> tuple[Status, str]:
        return explain(self._toolchain, output, of_compiler=of_compiler)

    def stub(self, kind: Stub, task: Task) -> str | None:
        if task.form is not AnswerForm.PROGRAM:
            return None
        if kind is Stub.TRIPWIRE:  # The tests' imports come before they miss any name.
            return "\n"
        stubs = self._toolchain.stubs
        return stubs[kind is Stub.RETURNS_OBJECT] if stubs else None

    def has_no_check(self, task: Task) -> bool:
        if self._toolchain.stubs:  # They tell more surely.
            return False
        return not (_MAY_FAIL.search(task.tests.source) or _MAY_FAIL.search(task.prompt))

    def may_be_set_up(self, failure: Verdict, source: str) -> bool:
        return bool(_LACKS_A_PACKAGE.search(failure.detail))

    def job_for_script(self, script: Script, config: GradingConfig) -> Job:
        code = self._opened(script.code)
        file = self.file_of(code)
        commands = self._with_a_deep_stack(config.limits)._replace(file=file)
        if self.name == "java":
            commands = commands._replace(compile=[*commands.compile[:-1], file])
        if self.name in ("java", "scala"):
            main = main_programs.main_class(code, self.name)
            commands = commands._replace(run=[*commands.run[:-1], main])
        if self.name in ("java", "scala", "kotlin"):
            code = main_programs.without_package(code)
        if self.name == "kotlin":
            code = main_programs.with_kotlin_main(code)
        inputs, runs = scripts.inputs_and_runs(script, config)
        return ScriptJob(config.limits.seconds, config.seed, code, inputs, runs, commands)

    def job_for_python_script(self, script: Script, config: GradingConfig) -> Job:
        limits, (inputs, runs) = config.limits, scripts.inputs_and_runs(script, config)
        commands = Commands("main.py", ["python3", "main.py"], address_space=limits.memory_mb << 20)
        return ScriptJob(limits.seconds, config.seed, script.code, inputs, runs, commands)

    def file_of(self, code: str) -> str:
        if self.name == "java" and (public := main_programs.public_class(code, self.name)):
            return f"{public}.java"
        return self._toolchain.file

    def _with_a_deep_stack(self, limits: Limits) -> Commands:
        """As on a contest's judge, a script's stack may take all of its memory."""
        toolchain, memory = self._toolchain, limits.memory_mb << 20
        # Some runtimes have a limit of their own, beside the kernel's. A quarter is the room that a
        # container has beside the heap. The JVM allows 1 GiB at most.
        flag = toolchain.stack_flag.format(kib=min(memory >> 12, 1 << 20))
        commands = self._commands(limits, True, toolchain.script_compile_flags, flag)
        variables = dict(commands.variables)
        if toolchain.stack_variable:  # Less, since each thread takes as much address space.
            variables[toolchain.stack_variable] = str(memory // 16)
        # In a bounded address space it gets no limit, which each new thread would reserve in full.
        stack_bytes = None if commands.address_space else memory
        return commands._replace(variables=variables, stack_bytes=stack_bytes)
