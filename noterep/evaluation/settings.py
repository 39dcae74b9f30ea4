"""The `evaluation` section. Its defaults are the protocol of Dubois et al."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from noterep.core.settings import Location, Section
from noterep.features.settings import FeatureSettings


class Evaluation(Section):
    # Left out: the cohort's label columns, else the paper's nine tasks.
    tasks: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    # Left out: every feature set in the config.
    feature_sets: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    sizes: tuple[int, ...] = Field((125, 250, 500, 1000, 2000, 4000), min_length=1)
    repeats: int = Field(20, ge=1, le=1000)
    prevalence: float = Field(0.2, gt=0, lt=1)
    folds: int = Field(5, ge=2, le=20)
    # Of a sparse feature set, each subsample uses this many columns: those most frequent in it.
    max_sparse_columns: int = Field(15_000, ge=1)
    # Files of related drugs and diseases, for the medical relatedness test.
    relations: tuple[Location, ...] = ()

    def cases(self, size: int) -> int:
        """Tells how many patients of a training subsample have the outcome."""
        return round(size * self.prevalence)

    @model_validator(mode="after")
    def _can_be_cross_validated(self) -> Self:
        for size in self.sizes:
            if size < self.folds or min(self.cases(size), size - self.cases(size)) < 2:
                raise ValueError(
                    f"a size of {size} at prevalence {self.prevalence} is too small: it must give two patients "
                    f"with the outcome, two without, and one for each of {self.folds} folds"
                )
        return self


class EvaluationSettings(FeatureSettings):
    evaluation: Evaluation = Evaluation()
