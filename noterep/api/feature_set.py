"""One version of a feature set, from a notebook."""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from noterep.api.pandas import (
    Patients,
    from_pandas,
    keys_of,
    only_patients,
    require_keys,
    to_pandas,
    vector_cells,
)
from noterep.core.arrays import TIME, to_lists, with_columns
from noterep.core.errors import InputError
from noterep.features.base import Representation
from noterep.features.cooccurrence import Cells, count_unit
from noterep.features.featurize import is_kept_up
from noterep.features.latest import COLUMNS, current_vectors, refreshed_as_of
from noterep.features.vectors import vectors_in_order
from noterep.features.versions import (
    features_table,
    fitted_on,
    load_model,
    read_stripes,
    readable_join,
    version_table,
)
from noterep.ingest.merges import Merges
from noterep.ingest.values import tidy
from noterep.timeline.join import Join
from noterep.timeline.rows import BY_KEYS, KEYS
from noterep.timeline.stored import CohortRows, stored_cohort
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import Version

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from noterep.api.labelled import Labelled


class FeatureSet:
    """One version of a feature set, as `Store.feature_set` gives it. It has a `name` and a `version`."""

    def __init__(self, location: str, name: str, version: int) -> None:
        self.name, self.version = name, version
        self._location = location

    def __repr__(self) -> str:
        return f"FeatureSet({self.name!r}, version={self.version})"

    @property
    def info(self) -> Version:
        """The data, config and code that made it."""
        return self._info(Warehouse(self._location))

    @property
    def tokens(self) -> list[str]:
        """The tokens that it knows. For `bow` they name the vector's columns."""
        return self._model.tokens.to_pylist()

    def features(self, patient_ids: Patients = None, *, cohort: str | None = None) -> pd.DataFrame:
        """Reads the vector of each row of a cohort, in order of patient and time.

        Args:
            patient_ids: one patient's id or several. By default it is everyone. Only their part of the table is
                read.
            cohort: the cohort's name. By default it is the only one, or else the default one.

        Returns:
            The cohort's columns that are not labels, with `fitted_on`, `n_notes` and `vector`. A row that saw no
            note has None for its vector.
        """
        where = only_patients(patient_ids)

        def read(warehouse: Warehouse) -> pd.DataFrame:
            rows = stored_cohort(warehouse, cohort, where)
            return to_pandas(self._features(warehouse, rows, where), warehouse.state.timezone)

        return read_consistently(self._location, read)

    def matrix(self, task: str, *, cohort: str | None = None, split: str | None = None) -> "Labelled":
        """Gives the vectors and labels of a task, as scikit-learn takes them.

        It keeps the rows that have a vector and a known label. Held-out rows that this version was fitted on are
        left out, so that no score is measured on them.

        Args:
            task: one of the cohort's tasks or label columns, or a built-in task such as "mortality".
            cohort: the cohort's name. By default it is the only one, or else the default one.
            split: "train", "validation" or "test". By default it is all three.

        Returns:
            The tuple `X, y, rows`, where `rows` has the patient and time of each row of `X`.
        """
        from noterep.api.labelled import labelled_matrix

        def read(warehouse: Warehouse) -> "Labelled":
            rows = stored_cohort(warehouse, cohort)
            return labelled_matrix(warehouse, rows, self._features(warehouse, rows), task, split)

        return read_consistently(self._location, read)

    def similar(self, patient_id: str | int, k: int = 10) -> pd.DataFrame:
        """Finds the patients whose current vectors are most like one patient's, by cosine.

        Args:
            patient_id: a patient who had a vector at the last refresh.
            k: how many to find.

        Returns:
            `patient_id` and `similarity`, with the nearest first.
        """
        from noterep.api.similar import similar_patients

        def read(warehouse: Warehouse) -> pd.DataFrame:
            self._refreshed_as_of(warehouse)
            (patient,) = (
                Merges.stored(warehouse).follow(tidy(from_pandas(pd.Series([patient_id])))).to_pylist()
            )
            return similar_patients(warehouse, version_table(self.name, self.version, "latest"), patient, k)

        return read_consistently(self._location, read)

    def latest(self, patient_ids: Patients = None) -> pd.DataFrame:
        """Reads the current vectors: one row for each patient with a note, as of the last refresh.

        Args:
            patient_ids: one patient's id or several. By default it is everyone.

        Returns:
            `patient_id`, `index_time`, `n_notes` and `vector`.
        """
        where = only_patients(patient_ids)

        def read(warehouse: Warehouse) -> pd.DataFrame:
            as_of = self._refreshed_as_of(warehouse)
            rows = current_vectors(version_table(self.name, self.version, "latest")).read(
                warehouse, COLUMNS, where
            )
            rows = rows.add_column(1, "index_time", pa.repeat(pa.scalar(as_of, TIME), len(rows)))
            return _in_order(rows, warehouse.state.timezone)

        return read_consistently(self._location, read)

    def explain(
        self, patient_id: str, index_time: Any, *, weights: Any = None, snippets: bool = False
    ) -> pd.DataFrame:
        """Splits the score `weights @ vector` of one patient at one time among their tokens.

        Args:
            patient_id: the patient.
            index_time: any time. One without a zone is in the warehouse's.
            weights: a linear model's coefficients, one for each number of the vector. Without them, a token's
                contribution is its share of the vector's squared length.
            snippets: whether to add each token's `name` in plain words, and a `snippet` of the newest note that
                has it.

        Returns:
            `token`, `contribution` and `note_ids`, with the largest in absolute value first.
        """
        from noterep.api.explain import explain_row, with_snippets

        warehouse = Warehouse(self._location)
        row = keys_of(pd.DataFrame({"patient_id": [patient_id], "index_time": [index_time]}), warehouse)
        explained = explain_row(self._model, next((join := self._join(warehouse)).windows(row)), weights)
        return with_snippets(explained, join, row) if snippets else explained

    def nearest(self, token: str, k: int = 10) -> pd.DataFrame:
        """Finds the tokens whose concept vectors are most like one token's, by cosine.

        Args:
            token: one of `tokens`.
            k: how many to find.

        Returns:
            `token` and `similarity`, with the nearest first.
        """
        from noterep.api.explain import nearest_tokens

        return nearest_tokens(self._model, token, k)

    def training_rows(self) -> pd.DataFrame:
        """Reads the rows of the population that this version was fitted on."""

        def read(warehouse: Warehouse) -> pd.DataFrame:
            self._info(warehouse)  # for its message, if this version was dropped
            rows = warehouse.read(version_table(self.name, self.version, "training_rows"))
            return _in_order(rows, warehouse.state.timezone)

        return read_consistently(self._location, read)

    def concept_vectors(self) -> pd.DataFrame:
        """Gives each `token` with its `vector`, for the kinds that have such vectors."""
        table = pa.table({"token": self._model.tokens, "vector": to_lists(self._model.concept_vectors())})
        return to_pandas(table.sort_by("token"), "UTC")

    def cooccurrence(self) -> tuple[list[str], csr_array]:
        """Gives the tokens, and the symmetric matrix of counts that GloVe was trained on."""
        warehouse = Warehouse(self._location)
        info = self._info(warehouse)
        if "window" not in info.spec:
            raise InputError(f"{self.name} was not trained on co-occurrences.")
        tokens, parts = self.tokens, []
        for stripe, packed in read_stripes(warehouse, info.run, info.spec["window"], info.tokens):
            cells = Cells.unpack(packed)
            parts.append(
                (cells.counts / count_unit(info.spec["window"]), *cells.coordinates(stripe, len(tokens)))
            )
        counts, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        upper = coo_array((counts, (rows, columns)), shape=(len(tokens), len(tokens)))
        return tokens, csr_array(upper + upper.T)

    def at(self, cohort: "pd.DataFrame | DataFrame", *, run: int | None = None, ml: bool = False) -> Any:
        """Computes the vectors of any patients at any times, from the notes that could be read by then.

        Args:
            cohort: a pandas or Spark DataFrame with the columns `patient_id` and `index_time`.
            run: a run's number, to use only the records that were stored by that run.
            ml: for a Spark DataFrame, whether to add the column `features`, which Spark ML accepts.

        Returns:
            The same kind of DataFrame, with `n_notes` and `vector` added.
        """
        require_keys(cohort)
        warehouse = Warehouse(self._location)
        join, model = self._join(warehouse, run), self._model
        if not isinstance(cohort, pd.DataFrame):
            from noterep.api.spark import vectors_at, with_ml_features

            rows = vectors_at(cohort, join, model)
            return with_ml_features(rows, model) if ml else rows
        if ml:
            raise InputError("`ml` is for a Spark DataFrame. For scikit-learn, `matrix` gives X and y.")
        found = vectors_in_order(join, keys_of(cohort, warehouse), model)
        return cohort.assign(n_notes=found["n_notes"].to_numpy(), vector=vector_cells(found["vector"]))

    @cached_property
    def _model(self) -> Representation:
        return load_model(Warehouse(self._location), self.name, self.version)

    def _info(self, warehouse: Warehouse) -> Version:
        return warehouse.state.version_of(self.name, self.version)

    def _join(self, warehouse: Warehouse, run: int | None = None) -> Join:
        return readable_join(warehouse, self.name, self.version, run, run)

    def _refreshed_as_of(self, warehouse: Warehouse) -> datetime:
        self._info(warehouse)  # for its message, if this version was dropped
        if (as_of := refreshed_as_of(warehouse.state, self.name, self.version)) is None:
            raise InputError(
                f"{self.name} v{self.version} has no current vectors yet. Run `noterep refresh`."
            )
        return as_of

    def _features(
        self, warehouse: Warehouse, cohort: CohortRows, where: pc.Expression | None = None
    ) -> pa.Table:
        """Gives a cohort's rows with their vectors, which it computes if the stored ones have been left behind."""
        self._info(warehouse)  # for its message, if this version was dropped
        if is_kept_up(warehouse.state, self.name, self.version, cohort.name):
            stored = warehouse.read(
                features_table(self.name, self.version, cohort.name), [*KEYS, "n_notes", "vector"], where
            )
            found = stored.take(pc.sort_indices(stored, BY_KEYS))
        else:
            found = vectors_in_order(self._join(warehouse), cohort.rows, self._model)
        seen = fitted_on(warehouse, self.name, self.version, cohort)
        rows = cohort.rows.drop_columns(list(cohort.labels))
        return with_columns(rows, fitted_on=seen, n_notes=found["n_notes"], vector=found["vector"])


def _in_order(rows: pa.Table, timezone: str) -> pd.DataFrame:
    """Turns rows into a frame in order of patient and time. It sorts in pandas, where that copies no vector."""
    order = pc.sort_indices(rows, BY_KEYS)
    return to_pandas(rows, timezone).iloc[order.to_numpy()].reset_index(drop=True)
