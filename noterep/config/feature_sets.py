"""The config's `vocabulary` and `feature_sets`. Defaults are the settings of Dubois et al."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from noterep.config.base import Location, Section


class Vocabulary(Section):
    min_notes: int = Field(50, ge=1)
    max_notes: int = Field(10_000_000, ge=1)


class Spec(Section):
    @property
    def files(self) -> tuple[str, ...]:
        """Files whose contents are part of the definition."""
        return ()


class GloveSpec(Spec):
    kind: Literal["glove"]
    dim: int = Field(300, ge=1, le=2048)
    window: int = Field(10, ge=1, le=16)
    iterations: int = Field(25, ge=1, le=1000)
    x_max: float = Field(100, gt=0)
    alpha: float = Field(0.75, ge=0, le=1)


class ImportedSpec(Spec):
    kind: Literal["imported"]
    path: Location

    @property
    def files(self) -> tuple[str, ...]:
        return (self.path,)


class BowSpec(Spec):
    kind: Literal["bow"]


class LdaSpec(Spec):
    kind: Literal["lda"]
    topics: int = Field(300, ge=2, le=2048)
    # Gibbs sweeps. The paper's two passes of variational updates take longer than these and fit worse.
    sweeps: int = Field(25, ge=1, le=10_000)
    pooling: tuple[Literal["mean", "max"], ...] = Field(("mean", "max"), min_length=1, max_length=2)
    max_training_notes: int = Field(2_000_000, ge=1)


class LsaSpec(Spec):
    kind: Literal["lsa"]
    dim: int = Field(300, ge=1, le=2048)
    max_training_rows: int = Field(100_000, ge=1)


_DenseSpec = GloveSpec | ImportedSpec | LdaSpec | LsaSpec


class ConcatSpec(Spec):
    kind: Literal["concat"]
    parts: tuple[Annotated[_DenseSpec, Field(discriminator="kind")], ...] = Field(min_length=2)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(file for part in self.parts for file in part.files)


def _spell_out_parts(specs: Any) -> Any:
    """A part may be another feature set's name. It becomes that set's settings, so a version stands alone."""

    def settings_of(part: Any) -> Any:
        if isinstance(part, str) and part not in specs:
            raise ValueError(f"the part {part} is not one of the feature sets")
        return specs[part] if isinstance(part, str) else part

    def spelled_out(spec: Any) -> Any:
        has_parts = isinstance(spec, dict) and isinstance(spec.get("parts"), list)
        return spec | {"parts": [settings_of(part) for part in spec["parts"]]} if has_parts else spec

    return {name: spelled_out(spec) for name, spec in specs.items()} if isinstance(specs, dict) else specs


FeatureSetSpec = Annotated[_DenseSpec | BowSpec | ConcatSpec, Field(discriminator="kind")]
# A name is also a folder, on file systems that may ignore case.
FeatureSetName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
FeatureSets = Annotated[dict[FeatureSetName, FeatureSetSpec], BeforeValidator(_spell_out_parts)]
