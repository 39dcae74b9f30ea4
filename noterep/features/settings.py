"""The config's `vocabulary` and `feature_sets`. Each kind has its own settings, in its file under `kinds/`."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, Field

from noterep.core.settings import Name, Section
from noterep.features.kinds import AnySpec, in_order
from noterep.nn.settings import TrainingSettings
from noterep.text.settings import TextSettings
from noterep.timeline.settings import TimelineSettings

if TYPE_CHECKING:
    from noterep.warehouse.state import State

RECOMMENDED = {"kind": "lsa", "tokens": ["concepts", "words"]}
_PAPER_MIN_NOTES, _LEAST_MIN_NOTES = 50, 5
_NOTES_PER_MIN_NOTE = 10_000


class Vocabulary(Section):
    min_notes: int | None = Field(None, ge=1)
    max_notes: int = Field(10_000_000, ge=1)
    min_patients: int = Field(5, ge=2)  # of a word or free text, so that nobody's name enters

    def fewest_notes(self, tokens: Collection[str], total_notes: int) -> int:
        """Gives `min_notes`. Left out, it is the paper's for concepts alone, and otherwise follows the corpus."""
        if self.min_notes or set(tokens) == {"concepts"}:
            return self.min_notes or _PAPER_MIN_NOTES
        return min(max(total_notes // _NOTES_PER_MIN_NOTE, _LEAST_MIN_NOTES), _PAPER_MIN_NOTES)

    def shaping(self, tokens: Collection[str]) -> dict[str, int | None]:
        """Gives the limits that bear on a vocabulary of some kinds of token."""
        if set(tokens) == {"concepts"}:
            return {"min_notes": self.fewest_notes(tokens, 0), "max_notes": self.max_notes}
        return self.model_dump()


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
    feature_sets: FeatureSets = Field(
        {"glove": {"kind": "glove"}, "recommended": RECOMMENDED}, validate_default=True
    )

    @property
    def tokens_asked_for(self) -> tuple[str, ...]:
        return in_order([kind for spec in self.feature_sets.values() for kind in spec.reads])

    def is_optional(self, name: str) -> bool:
        """Tells whether jobs go on without a feature set, as they do without a `recommended` that nobody asked for."""
        return name == "recommended" and "feature_sets" not in self.model_fields_set

    def expected_in(self, state: "State") -> list[str]:
        """Names the feature sets that a warehouse must have fitted."""
        return [
            name for name in self.feature_sets if name in state.feature_sets or not self.is_optional(name)
        ]
