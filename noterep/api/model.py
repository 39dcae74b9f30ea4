"""A risk model, from a notebook."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from noterep.api.pandas import Patients, from_pandas, keys_of, only_patients, to_pandas
from noterep.core.arrays import mask
from noterep.core.errors import InputError
from noterep.evaluation.standardized import Matrix, side_by_side
from noterep.features.vectors import vectors_in_order, zero_filled
from noterep.features.versions import load_model, readable_join
from noterep.models.ranking import ranked_scores
from noterep.models.reasons import MOST_REASONS
from noterep.models.scores import SCORE_FIELDS, every_night
from noterep.models.trained import ModelInfo, Trained, info_of, load_trained
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse

if TYPE_CHECKING:
    from sklearn.linear_model import LogisticRegression


class Model:
    """A risk model, as `Store.model` gives it. After another `noterep train`, it is the new one of that name."""

    def __init__(self, location: str, name: str) -> None:
        self.name, self._location = name, location

    def __repr__(self) -> str:
        info = self.info
        return f"Model({self.name!r}, version={info.version}, outcome={info.outcome!r}, features={info.features})"

    @property
    def info(self) -> ModelInfo:
        """What it was trained on, its intercept, and its measures on held-out rows."""
        return info_of(Warehouse(self._location).state, self.name)

    @property
    def intercept(self) -> float:
        """The log-odds to which a patient's reasons are added."""
        return self.info.intercept

    def scores(
        self, patient_ids: Patients = None, *, reasons: int = MOST_REASONS, snippets: bool = False
    ) -> pd.DataFrame:
        """Reads the last refresh's risk of each living patient who has a vector, highest first.

        Args:
            patient_ids: one patient's id or several. By default it is everyone.
            reasons: the most findings to name for a patient. The remainder follows them, so that they add up to
                the log-odds less the intercept. With 0 the column is left out, which is much quicker.
            snippets: whether each reason quotes its newest note.

        Returns:
            `patient_id`, `as_of`, `risk` and `reasons`, which is a list of dicts.
        """
        where = only_patients(patient_ids)

        def read(warehouse: Warehouse) -> pd.DataFrame:
            scores, found = ranked_scores(warehouse, self.name, where, reasons, snippets=snippets)
            frame = to_pandas(scores.select(["patient_id", "as_of", "risk"]), warehouse.state.timezone)
            return frame.assign(reasons=pd.Series(found, dtype=object)) if reasons else frame

        return read_consistently(self._location, read)

    def history(self, patient_ids: Patients = None) -> pd.DataFrame:
        """Reads every night's scores, by patient and time, with the `model_version` that gave each.

        Args:
            patient_ids: one patient's id or several. By default it is everyone.
        """
        where = only_patients(patient_ids)

        def read(warehouse: Warehouse) -> pd.DataFrame:
            info_of(warehouse.state, self.name)  # for its message, if it was dropped
            rows = every_night(warehouse.state, self.name).read(warehouse, list(SCORE_FIELDS), where)
            order = [(name, "ascending") for name in ("patient_id", "as_of", "model_version")]
            return to_pandas(rows.sort_by(order), warehouse.state.timezone)

        return read_consistently(self._location, read)

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Computes the risk of any patients at any times.

        Args:
            rows: a DataFrame with the columns `patient_id` and `index_time`. A covariate comes from its column of
                that name, or else from the patient's newest cohort row by then.

        Returns:
            The same rows with `risk` added, which is NaN for one without a vector.
        """
        model, inputs, has_vector = read_consistently(
            self._location, lambda warehouse: self._inputs(warehouse, rows)
        )
        return rows.assign(
            risk=np.where(has_vector, expit(inputs @ model.weights + model.info.intercept), np.nan)
        )

    def inputs(self, rows: pd.DataFrame) -> Matrix:
        """Gives the matrix that `estimator` takes: the rows' vectors side by side, and then their covariates.

        Args:
            rows: as for `predict`.
        """
        return read_consistently(self._location, lambda warehouse: self._inputs(warehouse, rows))[1]

    def estimator(self) -> "LogisticRegression":
        """Gives it as an ordinary scikit-learn model, the same one that MLflow has."""
        return read_consistently(
            self._location, lambda warehouse: load_trained(warehouse, self.name)
        ).estimator()

    def _inputs(self, warehouse: Warehouse, rows: Any) -> tuple[Trained, Matrix, np.ndarray]:
        if not isinstance(rows, pd.DataFrame):
            raise InputError("Give the rows as a pandas DataFrame.")
        model, keys = load_trained(warehouse, self.name), keys_of(rows, warehouse)
        parts, has_vector = [], np.zeros(len(rows), bool)
        for (name, number), width in zip(model.info.features.items(), model.info.widths, strict=False):
            join = readable_join(warehouse, name, number)
            vectors = vectors_in_order(join, keys, load_model(warehouse, name, number))["vector"]
            has_vector |= mask(vectors.is_valid())
            parts.append(zero_filled(vectors, width))
        given: dict[str, pa.Array] = {
            each.column: from_pandas(rows[each.column])
            for each in model.info.covariates
            if each.column in rows
        }
        return model, side_by_side([*parts, *model.covariate_inputs(warehouse, keys, given)]), has_vector
