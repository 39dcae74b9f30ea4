"""The config's `training`."""

from pydantic import Field

from noterep.config.base import Section


class Training(Section):
    workers: int = Field(1, ge=1, le=256)
