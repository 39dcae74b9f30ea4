"""The config's `models`."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from noterep.core.settings import DEFAULT_COHORT, Name, Section, as_several
from noterep.evaluation.settings import EvaluationSettings

Names = Annotated[tuple[str, ...], BeforeValidator(as_several)]


class Model(Section):
    cohort: str | None = None  # left out: the only one, or else the default one
    task: str | None = None  # left out: the model's own name
    features: Names = ()  # left out: every feature set of the config
    covariates: Names = ()  # columns of the cohort's file


class ModelSettings(EvaluationSettings):
    models: dict[Name, Model] = Field(default_factory=dict)

    def cohort_of(self, model: str) -> str:
        only = next(iter(self.all_cohorts)) if len(self.all_cohorts) == 1 else DEFAULT_COHORT
        return self.models[model].cohort or only

    def features_of(self, model: str) -> list[str]:
        return list(dict.fromkeys(self.models[model].features or self.feature_sets))

    @model_validator(mode="after")
    def _models_name_what_is_there(self) -> Self:
        for name in self.models:
            if self.cohort_of(name) not in self.all_cohorts:
                raise ValueError(f"models.{name}.cohort: name one of {', '.join(self.all_cohorts)}")
            if not self.features_of(name) or set(self.features_of(name)) - set(self.feature_sets):
                raise ValueError(f"models.{name}.features: name some of those under `feature_sets`")
        return self
