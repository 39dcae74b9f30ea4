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

    @property
    def is_network(self) -> bool:
        return False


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


class GruSpec(Spec):
    kind: Literal["gru"]
    units: int = Field(600, ge=1, le=2048)
    dim: int = Field(300, ge=1, le=2048)
    cell: Literal["gru", "lstm"] = "gru"
    pooling: Literal["max", "sum"] = "max"
    initial: Annotated[GloveSpec | ImportedSpec, Field(discriminator="kind")] | None = None
    max_notes: int = Field(50, ge=1, le=1000)
    dropout: float = Field(0.2, ge=0, lt=1)
    learning_rate: float = Field(0.001, gt=0, le=1)
    batch_size: int = Field(32, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=10_000)
    patience: int = Field(5, ge=1)

    @property
    def files(self) -> tuple[str, ...]:
        return self.initial.files if self.initial else ()

    @property
    def is_network(self) -> bool:
        return True


_DenseSpec = GloveSpec | ImportedSpec | LdaSpec | LsaSpec | GruSpec


class ConcatSpec(Spec):
    kind: Literal["concat"]
    parts: tuple[Annotated[_DenseSpec, Field(discriminator="kind")], ...] = Field(min_length=2)

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(file for part in self.parts for file in part.files)

    @property
    def is_network(self) -> bool:
        return any(part.is_network for part in self.parts)


def _spell_out_names(specs: Any) -> Any:
    """A part or `initial` may be a feature set's name. It becomes that set's settings, so a version stands alone."""

    def settings_of(named: Any, role: str) -> Any:
        if isinstance(named, str) and named not in specs:
            raise ValueError(f"the {role} {named} is not one of the feature sets")
        return specs[named] if isinstance(named, str) else named

    def with_initial(spec: Any) -> Any:
        has_initial = isinstance(spec, dict) and "initial" in spec
        return spec | {"initial": settings_of(spec["initial"], "initial")} if has_initial else spec

    def spelled_out(spec: Any) -> Any:
        if isinstance(spec, dict) and isinstance(spec.get("parts"), list):
            return spec | {"parts": [with_initial(settings_of(part, "part")) for part in spec["parts"]]}
        return with_initial(spec)

    return {name: spelled_out(spec) for name, spec in specs.items()} if isinstance(specs, dict) else specs


FeatureSetSpec = Annotated[_DenseSpec | BowSpec | ConcatSpec, Field(discriminator="kind")]
# A name is also a folder, on file systems that may ignore case.
FeatureSetName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
FeatureSets = Annotated[dict[FeatureSetName, FeatureSetSpec], BeforeValidator(_spell_out_names)]
