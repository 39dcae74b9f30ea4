"""The config file. Nothing here imports more than pydantic and YAML, so a mistake is reported at once."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from noterep.config.adr import Adr
from noterep.config.annotation import AnnotatorSetting, ContextSetting, LexiconSetting
from noterep.config.base import Location, Section
from noterep.config.evaluation import Evaluation
from noterep.config.feature_sets import FeatureSets, GloveSpec, Vocabulary
from noterep.config.sources import Cohort, Sources
from noterep.config.tracking import Tracking
from noterep.config.training import Training


class Config(Section):
    warehouse: Location = Field("warehouse", validate_default=True)
    timezone: str = "UTC"
    seed: int = Field(0, ge=0, lt=2**63)
    spark: dict[str, str | bool | int | float] = Field(default_factory=dict)
    sources: Sources = Sources()
    lexicon: LexiconSetting = None
    context: ContextSetting = None
    annotator: AnnotatorSetting = None
    cohort: Cohort = Cohort()
    vocabulary: Vocabulary = Vocabulary()
    feature_sets: FeatureSets = Field({"glove": GloveSpec(kind="glove")})
    training: Training = Training()
    adr: Adr | None = None
    evaluation: Evaluation = Evaluation()
    tracking: Tracking = Tracking()

    @property
    def adr_settings(self) -> Adr:
        """The `adr` commands need no such section. Only with one does `refresh` keep a worklist."""
        return self.adr or Adr()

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
