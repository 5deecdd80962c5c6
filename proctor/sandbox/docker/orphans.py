"""Containers that a killed process has left.

A container ends, and is removed, when its stdin closes. That leaves one that was created and never
started, and one that was paused or stuck when its owner died.
"""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError

from proctor.sandbox.docker.engine import engine_errors

OWNER_LABEL = "proctor.owner"
_GRACE_SECONDS = 300


def owner() -> str:
    return f"{_process_table()} {os.getpid()}"


def _process_table() -> str:
    """Names the set of processes within which our pids mean something."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return "unknown"


def _is_orphan(container: dict[str, Any]) -> bool:
    table, _, pid = container["Labels"][OWNER_LABEL].rpartition(" ")
    if table != "unknown" and table == _process_table():
        return not Path("/proc", pid).exists()
    idle = container["State"] in ("created", "exited", "dead")
    return idle and time.time() - container["Created"] > _GRACE_SECONDS


def reap(api: docker.APIClient) -> int:
    with engine_errors("list containers"):
        orphans = list(filter(_is_orphan, api.containers(all=True, filters={"label": OWNER_LABEL})))
        for container in orphans:
            with contextlib.suppress(APIError):  # Another process was quicker.
                api.remove_container(container["Id"], force=True)
    return len(orphans)
