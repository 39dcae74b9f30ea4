"""The config's `vocabulary` and `feature_sets`. Each kind has its own settings, in its file under `kinds/`."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from noterep.core.settings import Name, Section
from noterep.features.kinds import AnySpec
from noterep.nn.settings import TrainingSettings
from noterep.text.settings import TextSettings
from noterep.timeline.settings import TimelineSettings


class Vocabulary(Section):
    min_notes: int = Field(50, ge=1)
    max_notes: int = Field(10_000_000, ge=1)


def _spell_out_names(specs: Any) -> Any:
    """Puts a feature set's settings where a part or `initial` names it, so that a version stands alone."""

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


FeatureSets = Annotated[dict[Name, AnySpec], BeforeValidator(_spell_out_names)]


class FeatureSettings(TimelineSettings, TextSettings, TrainingSettings):
    vocabulary: Vocabulary = Vocabulary()
    feature_sets: FeatureSets = Field({"glove": {"kind": "glove"}}, validate_default=True)
