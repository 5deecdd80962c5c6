"""What a nightly gate compared and found. A run's labels keep it, for every page to show."""

from collections.abc import Mapping

from pydantic import BaseModel, ValidationError

from proctor.model.run import DIGEST_LABEL, SETUP_LABEL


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


def decision_in(labels: Mapping[str, str]) -> Decision | None:
    try:
        return Decision.model_validate(labels)
    except ValidationError:
        return None
