"""The config's `vocabulary` and `feature_sets`. Defaults are the settings of Dubois et al."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from noterep.config.base import Section


class Vocabulary(Section):
    min_notes: int = Field(50, ge=1)
    max_notes: int = Field(10_000_000, ge=1)


class GloveSpec(Section):
    kind: Literal["glove"]
    dim: int = Field(300, ge=1, le=2048)
    window: int = Field(10, ge=1, le=16)
    iterations: int = Field(25, ge=1, le=1000)
    x_max: float = Field(100, gt=0)
    alpha: float = Field(0.75, ge=0, le=1)


FeatureSetSpec = GloveSpec
# A name is also a folder, on file systems that may ignore case.
FeatureSetName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
