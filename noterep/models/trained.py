"""A trained model: what it was trained on, its weights, and how well it did on held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from noterep.core.errors import InputError
from noterep.models.covariates import Covariate, last_known
from noterep.models.measures import Measures
from noterep.timeline.stored import stored_cohort
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import ModelState, State
from noterep.warehouse.tables import of_patients
from noterep.warehouse.writer import Writer

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression


class ModelInfo(BaseModel, frozen=True):
    version: int
    run: int
    created: datetime
    cohort: str
    task: str
    outcome: str  # the task in words, with its horizon
    features: dict[str, int]  # each feature set's version, which no later fit or promotion changes
    covariates: list[Covariate]
    widths: list[int]  # of the feature sets, and then of the covariates
    intercept: float
    c: float
    training_rows: int
    training_cases: int
    measures: Measures | None  # None if the held-out rows lack cases or controls


@dataclass(frozen=True)
class Trained:
    """Its log-odds are the intercept plus one part for each feature set and each covariate."""

    name: str
    info: ModelInfo
    weights: np.ndarray

    @property
    def weights_by_part(self) -> list[np.ndarray]:
        return np.split(self.weights, np.cumsum(self.info.widths)[:-1])

    @property
    def feature_weights(self) -> dict[str, np.ndarray]:
        return dict(zip(self.info.features, self.weights_by_part, strict=False))

    def covariate_inputs(
        self, warehouse: Warehouse, rows: pa.Table, given: Mapping[str, pa.Array] | None = None
    ) -> list[np.ndarray]:
        """Encodes the rows' covariates. Any that is not `given` comes from the model's cohort."""
        values = dict(given or {})
        if lacking := [each.column for each in self.info.covariates if each.column not in values]:
            cohort = stored_cohort(warehouse, self.info.cohort).rows
            if gone := [name for name in lacking if name not in cohort.column_names]:
                raise InputError(
                    f"The model {self.name} needs the column {gone[0]}, which its cohort no longer has. "
                    "Put it back, or train or drop the model."
                )
            values |= dict(zip(lacking, last_known(rows, cohort, lacking).columns, strict=True))
        return [each.encode(values[each.column]) for each in self.info.covariates]

    def estimator(self) -> "LogisticRegression":
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=self.info.c)
        model.coef_, model.intercept_ = self.weights[None].copy(), np.array([self.info.intercept])
        model.classes_, model.n_features_in_ = np.array([False, True]), len(self.weights)
        return model


def model_folder(name: str) -> str:
    return f"models/{name}"


def info_of(state: State, name: str) -> ModelInfo:
    if name not in state.models:
        raise InputError(
            f"There is no model {name}. The warehouse has: {', '.join(state.models) or 'none'}. "
            "`noterep train` fits those of the config."
        )
    return ModelInfo.model_validate(state.models[name].trained)


def load_trained(warehouse: Warehouse, name: str) -> Trained:
    info = info_of(warehouse.state, name)
    return Trained(name, info, warehouse.read_in_order(f"{model_folder(name)}/weights")["weight"].to_numpy())


def save_trained(warehouse: Writer, model: Trained, training_rows: pa.Table) -> None:
    """Stores a model in place of the one of its name. That one's scores stay."""
    folder, models = model_folder(model.name), warehouse.state.models
    warehouse.write_in_order(f"{folder}/weights", pa.table({"weight": model.weights}), replace=True)
    warehouse.write(f"{folder}/training_rows", training_rows, replace=True)
    nights = models[model.name].nights if model.name in models else []
    models[model.name] = ModelState(trained=model.info.model_dump(mode="json"), nights=nights)


def count_trained_on(warehouse: Warehouse, patients: pa.Array) -> dict[str, int]:
    """Counts, for each model that was trained on any of these patients, how many of them it saw."""
    seen = {
        name: warehouse.read(f"{model_folder(name)}/training_rows", ["patient_id"], of_patients(patients))
        for name in warehouse.state.models
    }
    return {f"model {name}": len(pc.unique(rows["patient_id"])) for name, rows in seen.items() if len(rows)}
