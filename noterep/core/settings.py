"""The building blocks of the config, and the keys that every job reads. Each package adds its own keys to these."""

import re
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    ValidationInfo,
    field_validator,
)

from noterep.core.paths import absolute_location

DEFAULT_COHORT = "default"

_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1), "y": timedelta(days=365)}
_LONGEST = 200 * _UNITS["y"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _absolute(location: str, info: ValidationInfo) -> str:
    if not location.strip():
        raise ValueError("give a path")
    return absolute_location(location, (info.context or {}).get("folder", Path.cwd()))


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    match = re.fullmatch(r"(\d{1,7}) ?(h|hours?|d|days?|w|weeks?|y|years?)", str(value).strip().lower())
    if not match or not 0 < int(match[1]) <= _LONGEST / _UNITS[match[2][0]]:
        raise ValueError("write a length of time with its unit, such as 24h, 365d, 26w or 2y (at most 200y)")
    return int(match[1]) * _UNITS[match[2][0]]


def _spell_duration(duration: timedelta) -> str:
    return f"{duration // _UNITS['h']}h" if duration.seconds else f"{duration.days}d"


def _as_text(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


def as_several(value: Any) -> Any:
    """Lets one name stand for a list of one."""
    return [value] if isinstance(value, str) else value


# A name is also a folder, on file systems that may ignore case.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
Location = Annotated[
    str,
    BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path),
    AfterValidator(_absolute),
]
Duration = Annotated[
    timedelta, BeforeValidator(_duration), PlainSerializer(_spell_duration, when_used="json")
]
# YAML makes dates of some spellings and text of others. All go through the reader of times in files.
TimeText = Annotated[str, BeforeValidator(_as_text)]


class Tracking(Section):
    """Where MLflow records fits, refreshes and evaluations."""

    # Left out: MLFLOW_TRACKING_URI if it is set, else SQLite inside a local warehouse.
    uri: str | None = None
    experiment: str = Field("noterep", min_length=1)
    enabled: bool = True


class JobSettings(Section):
    warehouse: Location = Field("warehouse", validate_default=True)
    timezone: str = "UTC"
    seed: int = Field(0, ge=0, lt=2**63)
    engine: Literal["auto", "local", "spark"] = "auto"
    spark: dict[str, str | bool | int | float] = Field(default_factory=dict)
    tracking: Tracking = Tracking()

    @field_validator("warehouse")
    @classmethod
    def _path_that_deltalake_can_open(cls, location: str) -> str:
        if set(location) & set("[]|"):
            raise ValueError("Delta cannot keep tables under a path with [, ] or | in it")
        return location

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("unknown time zone; write one such as UTC or America/New_York") from None
        return name
