"""Every setting is an environment variable: `FOLDLIGHT_` and the field's name."""

import re
from pathlib import Path
from typing import Self

import psutil
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20
_CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def _memory_bytes() -> int:
    """The machine's memory, or a container's limit where that is lower."""
    total: int = psutil.virtual_memory().total
    try:
        return min(total, int(_CONTAINER_MEMORY.read_text()))
    except (OSError, ValueError):
        return total


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FOLDLIGHT_", env_ignore_empty=True, frozen=True)

    data_dir: Path
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    admin_key: SecretStr | None = None
    root_path: str = ""

    concurrency: PositiveInt = 2
    long_job_seconds: PositiveFloat = 3
    lease_seconds: PositiveFloat = 20
    job_seconds: PositiveFloat = 4 * 3600
    job_memory_mb: PositiveInt = Field(default_factory=lambda: _memory_bytes() // MIB // 2)
    parsers: PositiveInt = 2
    parse_seconds: PositiveFloat = 300
    parse_memory_mb: PositiveInt = 8192
    cache_mb: PositiveInt = 8192
    collect_seconds: PositiveFloat = 300

    max_upload_mb: PositiveInt = 1024
    max_json_mb: PositiveInt = 4
    max_json_depth: PositiveInt = 32
    max_files: PositiveInt = 10_000
    max_unpacked_mb: PositiveInt = 4096
    max_values: PositiveInt = 250_000_000
    max_predict_spectra: PositiveInt = 10_000
    max_predict_values: PositiveInt = 20_000_000
    max_waiting_jobs: PositiveInt = 10_000
    max_requests_per_second: PositiveFloat = 2000

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("root_path")
    @classmethod
    def _one_leading_slash(cls, path: str) -> str:
        if not re.fullmatch(r"[\w.~/-]*", path, re.ASCII):
            raise ValueError("FOLDLIGHT_ROOT_PATH must be a plain path, such as /foldlight")
        return f"/{path.strip('/')}".rstrip("/")

    @model_validator(mode="after")
    def _workers_can_reach_the_database(self) -> Self:
        if self.broker_url and not self.database_url:
            raise ValueError("FOLDLIGHT_BROKER_URL needs FOLDLIGHT_DATABASE_URL too")
        return self

    @property
    def slots(self) -> int:
        """One more than the long jobs that may run, so that a short job always has a place."""
        return self.concurrency + 1
