"""Grades model-written code in a sandbox, and gives pass@k."""

import importlib
import logging
from typing import TYPE_CHECKING

from proctor.errors import InputError, ProctorError, Unavailable
from proctor.scoring.estimates import pass_at_k
from proctor.version import __version__

if TYPE_CHECKING:
    from proctor.client import Client
    from proctor.model.report import Report
    from proctor.service.local import evaluate

__all__ = [
    "Client",
    "InputError",
    "ProctorError",
    "Report",
    "Unavailable",
    "__version__",
    "evaluate",
    "pass_at_k",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())

# Loaded on first use, so that a client need not import the store, nor `--help` either of them.
_LAZY = {"Client": "client", "Report": "model.report", "evaluate": "service.local"}


def __getattr__(name: str) -> object:
    if name in ("human_eval", "rewards"):
        return importlib.import_module(f"proctor.{name}")
    if name not in _LAZY:
        raise AttributeError(f"module 'proctor' has no attribute {name!r}")
    return getattr(importlib.import_module(f"proctor.{_LAZY[name]}"), name)
