"""Code whose text a harness sends into the sandbox. It imports nothing of proctor."""

import re
from functools import cache
from pathlib import Path

# In an order in which each imports only earlier ones.
_PROVER_MODULES = ("admitting", "counters", "snapshots", "loops", "instrumenting", "running")


@cache
def source_of(module: str) -> str:
    return (Path(__file__).parent / f"{module}.py").read_text(encoding="utf-8")


@cache
def source_of_prover() -> str:
    """Its modules as one, which then has no need of their imports of each other."""
    joined = "\n".join(source_of(f"prover/{module}") for module in _PROVER_MODULES)
    return re.sub(r"(?m)^from \.\w+ import [\w, ]+$", "", joined)
