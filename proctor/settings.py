"""Every setting, read from PROCTOR_* environment variables."""

import os
from pathlib import Path
from typing import Any, Literal

import platformdirs
from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from proctor.errors import InputError
from proctor.model import SandboxChoice


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PROCTOR_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("proctor"))
    data: Path | None = None
    offline: bool = False
    database_url: str | None = None
    redis_url: str | None = None
    url: str | None = None
    api_key: str | None = Field(default=None, repr=False)

    webhook_hosts: str = ""

    sandbox: SandboxChoice = SandboxChoice.AUTO
    workers: int = Field(default_factory=lambda: usable_cores(), ge=1, le=1024)
    memory_mb: int | None = Field(default=None, ge=1, lt=2**31)
    processes: int | None = Field(default=None, ge=1, le=256)
    isolation: Literal["process", "container"] = "process"
    container_runtime: str | None = None
    image_prefix: str | None = None
    allowed_images: str = ""
    keep_images_gb: float = Field(default=100, ge=0)
    max_landlock_abi: int = Field(default=99, ge=0)

    calls_in_memory_mb: int = Field(default=64, ge=1)
    lease_seconds: float = Field(default=20, ge=1)
    patience_seconds: float = Field(default=45, ge=0)
    ready_file: Path | None = None
    keep_runs_days: float | None = Field(default=None, gt=0)
    keep_cache_days: float = Field(default=30, gt=0)

    @field_validator("home", "data", "ready_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().absolute()

    @classmethod
    def load(cls, **overrides: Any) -> "Settings":
        """The environment's settings, with those `overrides` that are not None."""
        given = {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls(**given)
        except ValidationError as error:
            faults = [(str(fault["loc"][0]), fault["msg"]) for fault in error.errors()]
            raise InputError(
                *(
                    f"{name if name in given else 'PROCTOR_' + name.upper()}: {message}."
                    for name, message in faults
                )
            ) from None


def usable_cores() -> int:
    """The cores that this process may use: its affinity, and its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in files)
            quota, period = map(int, text.split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            return min(cores or 1, -(-quota // period))
    return cores or 1
