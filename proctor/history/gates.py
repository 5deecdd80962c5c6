"""What a nightly gate made of a run, as every page and command tells it."""

from typing import NamedTuple

from pydantic import ValidationError

from proctor.model.decision import (
    FINAL_OUTCOMES,
    LACKS_TASKS,
    Decision,
    below_min_drop,
    too_few_to_tell,
)
from proctor.model.report import Report, scores_of
from proctor.model.run import GATE_LABEL, SETUP_LABEL, State
from proctor.scoring.paired import is_regression


class Gate(NamedTuple):
    outcome: str
    # None if the run had no baseline, or if version 0.2.0 gated it, which kept only the outcome.
    decision: Decision | None

    @property
    def let_a_drop_through(self) -> bool:
        made = self.decision
        return bool(
            made and self.outcome == "steady" and is_regression(made.gate_change, made.gate_p)
        )

    @property
    def explanation(self) -> str:
        """Empty where the outcome and the figures speak for themselves."""
        made = self.decision
        if self.outcome == "no baseline":
            return ""
        if self.outcome == "incomplete":
            return LACKS_TASKS
        if self.outcome == "inconclusive":
            if made:
                return too_few_to_tell("so few tasks")
            return "The gate could not do its work. That night's summary says why."
        if not made:
            return "The gate's baseline and figures were not kept."
        if self.let_a_drop_through:
            return below_min_drop(made.gate_min_drop)
        return ""

    def in_words(self) -> str:
        figures = ""
        if made := self.decision:
            figures = (
                f", with {made.gate_metric} {100 * made.gate_change:+.1f} points from run "
                f"{made.gate_baseline} (adjusted p = {made.gate_p:.2g})"
            )
        return f"Nightly gate: {self.outcome}{figures}. {self.explanation}".rstrip()


def gate_of(run: Report) -> Gate | None:
    outcome = run.labels.get(GATE_LABEL, "")
    if outcome not in FINAL_OUTCOMES:
        return None
    try:
        return Gate(outcome, Decision.model_validate(run.labels))
    except ValidationError:
        return Gate(outcome, None)


def awaits_gate(run: Report) -> bool:
    """A night graded it, and then was cut short, or could not compare it."""
    is_of_a_night = SETUP_LABEL in run.labels and run.state is State.COMPLETED
    return is_of_a_night and GATE_LABEL not in run.labels


def decision_on(run: Report) -> Decision | None:
    gate = gate_of(run)
    return gate.decision if gate else None


def decision_between(base: Report, new: Report) -> Decision | None:
    """If a gate compared just these two."""
    made = decision_on(new)
    return made if made and made.gate_baseline == base.id else None


def main_metric(run: Report) -> str | None:
    """The one that stands for it in a list: its gate's, or else its first that has a value."""
    scores, made = scores_of(run), decision_on(run)
    return made.gate_metric if made and made.gate_metric in scores else next(iter(scores), None)
