"""The config's `training`."""

from pydantic import Field

from noterep.core.settings import JobSettings, Section


class Training(Section):
    workers: int = Field(1, ge=1, le=256)


class TrainingSettings(JobSettings):
    training: Training = Training()
