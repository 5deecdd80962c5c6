"""A predicted input or output, to complete an assert. The strict judge first checks its form."""

import ast
import re
from functools import partial
from typing import cast

from proctor.harnesses.harness import Harness
from proctor.harnesses.in_sandbox import source_of, with_prover
from proctor.harnesses.stage import Stage
from proctor.languages.language import BadTests
from proctor.languages.python.syntax import Unreadable, statements_of
from proctor.model import GradingConfig, Judge, Status, Verdict
from proctor.model.tests import Prediction
from proctor.sandbox.jobs import RETURNED, DriverJob, Finding, Job, Outcome, StandardJob
from proctor.sizes import cached_by_size

# By these, a function could turn a text that it is given into code, or into any object at all.
_RUNS_ITS_INPUT = re.compile(
    r"(?<![\w.])(?:eval|exec|compile|[gs]etattr|globals|locals|vars|open|type(?=\([^()]*,))\("
    r"|\b(?:__import__|attrgetter|methodcaller|get_field)\b"
    r"|\b(?:import|from) [\w, ]*?\b(?:os|sys|builtins|importlib|pickle|marshal|ctypes|sympy)\b"
)


class PredictionHarness(Harness):
    official_ks = (1, 5)

    @property
    def _tests(self) -> Prediction:
        return cast(Prediction, self.task.tests)

    @property
    def why_not_strictly(self) -> str:
        found = self._tests.asks == "input" and _RUNS_ITS_INPUT.search(self._tests.code)
        return f"its code has `{found[0].rstrip('(')}`, and might run an input" if found else ""

    def validate(self) -> None:
        tests = self._tests
        for name, text in (("code", tests.code), ("input", tests.call), ("output", tests.output)):
            try:
                kinds = [type(one) for one in statements_of(text.strip())]
            except Unreadable as error:
                raise BadTests(f"its {name} {error}") from None
            if name != "code" and kinds != [ast.Expr]:
                raise BadTests(f"its {name} should be Python's text for a value.")

    def is_dropped(self, source: str) -> bool:
        if self._tests.asks == "input":
            return "f(" not in source
        return self._tests.call in source

    def stages(self, source: str, config: GradingConfig, prepared: str) -> list[Stage]:
        tests, common = self._tests, (config.limits.seconds, config.seed)
        # The assert holds the sample's text, which the host must not parse.
        job = StandardJob(
            *(*common, tests.code, f"assert {_as_an_operand(tests.output)} == {source}", "f"),
            shows_tests=False,
            keeps_notes=config.feedback,
        )
        stages = [Stage(with_prover(job), partial(self._verdict, source, job, config))]
        if config.judge is Judge.STRICT:
            options = {"own_call": tests.call if tests.asks == "input" else ""}
            check = DriverJob(*common, source_of("plain_answers"), source, tests.code, "", options)
            stages.insert(0, Stage(check, partial(self._verdict_on_form, check, config)))
        return stages

    def _verdict_on_form(self, job: Job, config: GradingConfig, outcome: Outcome) -> Verdict:
        if outcome.finding is not Finding.PRODUCED:
            verdict = self.language.verdict(job, outcome, config.limits)._replace(line=None)
            if verdict.error not in ("SyntaxError", "IndentationError"):
                return verdict
            detail = f"{verdict.error}: {verdict.message}"
            return verdict._replace(status=Status.COMPILE_ERROR, detail=detail)
        if wanted := outcome.message:
            detail = f"The strict judge takes only {wanted}."
            return Verdict(Status.WRONG_ANSWER, detail, cause=f"not {wanted}")
        return Verdict(Status.PASSED)

    def _verdict(self, answer: str, job: Job, config: GradingConfig, outcome: Outcome) -> Verdict:
        tests, verdict = self._tests, self.verdict_on_job(job, config, outcome)
        if self.is_dropped(answer):
            cause = "no call of f" if tests.asks == "input" else "the task's own call"
            return Verdict(Status.WRONG_ANSWER, f"The answer holds {cause}.", cause=cause)
        if verdict.status is not Status.WRONG_ANSWER:
            return verdict
        if tests.asks == "output":
            verdict = verdict.with_values(tests.input, tests.output, answer)
            return verdict._replace(detail=f"The output is {verdict.expected}.")
        arguments = answer.removeprefix("f(").removesuffix(")")
        verdict = verdict.with_values(arguments, tests.output, outcome.values.get(RETURNED))
        return verdict._replace(detail=f"On that input, f does not return {verdict.expected}.")


@cached_by_size(4 << 20, lambda output: 2 * len(output))
def _as_an_operand(output: str) -> str:
    """`assert 1, 2 == ...` could not fail. But after brackets, the call's value goes unseen."""
    (statement,) = statements_of(output.strip())
    is_closed = isinstance(cast(ast.Expr, statement).value, ast.Constant | ast.List | ast.Dict)
    return output.strip() if is_closed and "#" not in output else f"({output.strip()}\n)"
