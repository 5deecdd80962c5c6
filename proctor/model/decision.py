"""What a nightly gate compared and found. A run's labels keep it, for every page to show."""

from pydantic import BaseModel

from proctor.model.run import DIGEST_LABEL, SETUP_LABEL

# The outcomes that a run keeps, the worst first. After any other, its file is looked at again.
FINAL_OUTCOMES = ("regressed", "incomplete", "inconclusive", "steady", "no baseline")

LACKS_TASKS = "It lacks tasks that other runs of the series have."


def too_few_to_tell(tasks: str) -> str:
    return f"The score fell, but on {tasks} no drop can be told from noise."


def below_min_drop(min_drop: float) -> str:
    return f"The drop is beyond noise, but less than min_drop, {min_drop:g}."


class Decision(BaseModel):
    gate_metric: str
    gate_baseline: str
    gate_change: float
    gate_p: float  # As the gate used it, after every correction.
    gate_min_drop: float

    def as_labels(self) -> dict[str, str]:
        return {name: str(value) for name, value in self}


# Those that are for proctor to read, and so are neither listed nor searched.
HIDDEN_LABELS = (DIGEST_LABEL, SETUP_LABEL, *Decision.model_fields)
