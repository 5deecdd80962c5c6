"""A task's own judge of answers. It is the user's code, so it too runs in a sandbox.

It has a job of its own, which begins when every process of the sample has ended. Where it fails on
an answer, a control run on the expected output shows whose fault that is: see `grading/blame.py`.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

from proctor.harnesses.stage import Stage
from proctor.languages import LANGUAGES
from proctor.languages.language import BadTests, Language, Script
from proctor.languages.python.facts import Facts
from proctor.languages.python.syntax import Unreadable
from proctor.languages.scripts import steps_in, verdict_on_failed_step
from proctor.model import DEFAULT_LANGUAGE, GradingConfig, Status, Verdict
from proctor.model.cases import Case
from proctor.sandbox.jobs import Outcome
from proctor.sizes import batches, cached_by_size

# Its own, so that a tight limit on samples does not break it.
_SECONDS, _LEAST_MEMORY_MB = 30, 1024
_BATCH_CHARS = 8 << 20

# The three texts come one after another, and a first line gives the lengths of two.
_PROGRAM = """
import json, os, sys

def main(checker):
    with open(0, encoding="utf-8", errors="surrogatepass", newline="\\n", closefd=False) as given:
        texts = [*map(given.read, json.loads(given.readline())), given.read()]
    verdict = open(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.set_int_max_str_digits(0)  # A right answer may be that long.
    namespace = {{"__name__": "checker"}}
    exec(compile(checker, "<checker>", "exec"), namespace)
    is_right = namespace["check"](*texts)
    if is_right not in (True, False):
        raise TypeError(f"check should return True or False, not {{is_right!r:.60}}")
    print(bool(is_right), file=verdict, flush=True)

main({checker!r})
"""
_VERDICTS = {
    b"True\n": Verdict(Status.PASSED),
    b"False\n": Verdict(Status.WRONG_ANSWER, "The checker did not accept its answer."),
}
_LOST = Verdict(Status.RESOURCE_LIMIT, "It brought down its sandbox.")


@cached_by_size(4 << 20, len)
def validate(checker: str) -> None:
    try:
        facts = Facts(checker)
    except Unreadable as error:
        raise BadTests(f'its "checker" {error}') from None
    if not {"check", "*"} & {*facts.bound_at_top_level, *(one.name for one in facts.definitions)}:
        raise BadTests('its "checker" should define check(stdin, expected, output).')


Answer = tuple[Case, bytes]
Then = Callable[[Sequence[Verdict]], Verdict | Stage]


class Checker:
    def __init__(self, language: Language, code: str, config: GradingConfig) -> None:
        memory_mb = max(config.limits.memory_mb, _LEAST_MEMORY_MB)
        limits = replace(config.limits, seconds=_SECONDS, memory_mb=memory_mb)
        self._language, self._program = language, _PROGRAM.format(checker=code)
        self._config = replace(config, limits=limits, stop_early=True)

    def stage_for(self, answers: Sequence[Answer], then: Then) -> Stage:
        """`then` is given the verdicts on the first one or more of the answers."""

        def after_answers(verdicts: Sequence[Verdict]) -> Verdict | Stage:
            *earlier, last = verdicts
            if last in _VERDICTS.values():
                return then(verdicts)
            case, _ = answers[len(earlier)]
            return self.bare_stage_for(
                [(case, case.expected.encode("utf-8", "surrogatepass"))],
                lambda control: then([*earlier, _on_failure(last, control[0])]),
            )

        return self.bare_stage_for(answers, after_answers)

    def bare_stage_for(self, answers: Sequence[Answer], then: Then) -> Stage:
        """With no control run. If the checker fails, the last verdict is on the checker itself."""
        limits = self._config.limits
        inputs = next(batches(map(_input_for, answers), len, _BATCH_CHARS))
        job = self._language.job_for_python_script(Script(self._program, inputs, 16), self._config)

        def after_running(outcome: Outcome) -> Verdict | Stage:
            verdicts: list[Verdict] = []
            for step in steps_in(job, outcome, limits):
                if not (step.succeeded and step.output in _VERDICTS):
                    python = LANGUAGES[DEFAULT_LANGUAGE]
                    return then([*verdicts, verdict_on_failed_step(python, job, step, limits)])
                verdicts.append(_VERDICTS[step.output])
            return then(verdicts)

        def after_dying() -> Verdict | Stage:
            is_alone = len(inputs) == 1
            return then([_LOST]) if is_alone else self.bare_stage_for(answers[:1], then)

        return Stage(job, after_running, after_dying, limits.memory_mb)


def _on_failure(on_answer: Verdict, on_expected: Verdict) -> Verdict:
    wrong = Verdict(Status.WRONG_ANSWER, f"The checker could not read it: {on_answer.detail}")
    if on_expected.status is Status.PASSED:
        return wrong
    if on_expected.status is Status.WRONG_ANSWER:
        why = f"Its checker refuses the expected output, and fails on an answer: {on_answer.detail}"
        return wrong.excused(why)
    return wrong.excused(f"Its checker fails on the expected output: {on_expected.detail}")


def _input_for(answer: Answer) -> str:
    case, output = answer
    lengths = json.dumps([len(case.given), len(case.expected)])
    return f"{lengths}\n{case.given}{case.expected}{output.decode('utf-8', 'replace')}"
