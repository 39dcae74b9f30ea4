"""The promoted versions of some feature sets, lined up with the cohort's rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import mask, whole
from noterep.errors import InputError
from noterep.evaluation.plan import Rows
from noterep.evaluation.standardized import Matrix
from noterep.representations.base import Representation
from noterep.representations.vectors import stack_vectors
from noterep.warehouse.models import load_model
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import SCHEMAS, version_table

_KEYS = ["patient_id", "index_time"]
_BY_KEYS = [(key, "ascending") for key in _KEYS]


class Promoted:
    def __init__(self, warehouse: Warehouse, names: Sequence[str]) -> None:
        self.warehouse, state = warehouse, warehouse.state
        self.numbers = {name: state.feature_sets[name].promoted for name in names}
        self.label_columns = state.cohort.labels if state.cohort else []
        self.cohort = warehouse.read("cohort", [*SCHEMAS["cohort"].names, *self.label_columns]).sort_by(
            _BY_KEYS
        )

    def spec(self, name: str) -> dict:
        return self.warehouse.state.feature_sets[name].versions[self.numbers[name]].spec

    def model(self, name: str) -> Representation:
        return load_model(self.warehouse, name, self.numbers[name])

    def table_versions(self) -> dict[str, int]:
        return self.warehouse.delta_versions() | {
            f"feature_sets.{name}": n for name, n in self.numbers.items()
        }

    @cached_property
    def n_notes(self) -> np.ndarray:
        """By feature set and row."""
        return np.array([pc.take(*self._column(name, "n_notes")) for name in self.numbers])

    def matrix(self, name: str) -> Matrix:
        """`rows` leaves out each row without a vector, so another's holds its place."""
        vectors, order = self._column(name, "vector")
        present = mask(vectors.is_valid())
        return stack_vectors(vectors.take(np.where(present[order], order, present.argmax())))

    def rows(self) -> Rows:
        patients = whole(self.cohort["patient_id"])
        train, test = (mask(pc.equal(self.cohort["split"], split)) for split in ("train", "test"))
        fitted = pa.concat_tables(
            self.warehouse.read(version_table(name, number, "training_rows"), ["patient_id"])
            for name, number in self.numbers.items()
        )
        was_fitted = mask(pc.is_in(patients, whole(fitted["patient_id"])))
        left_out = {
            "No notes in the lookback": ~self.n_notes.any(axis=0),
            "Notes that some feature set cannot read": ~self.n_notes.all(axis=0),
            "Test rows that a feature set was fitted on": test & was_fitted,
        }
        return Rows(patients.dictionary_encode().indices.to_numpy(), train, test, left_out)

    def _column(self, name: str, column: str) -> tuple[pa.ChunkedArray, np.ndarray]:
        """A column of the features as it is stored, and where each cohort row is in it."""
        rows = self.warehouse.read(version_table(name, self.numbers[name], "features"), [*_KEYS, column])
        order = pc.sort_indices(rows, _BY_KEYS)
        if not all(rows[key].take(order).equals(self.cohort[key]) for key in _KEYS):
            raise InputError(f"Another job replaced the features of {name} meanwhile. Run this one again.")
        return rows[column], order.to_numpy().astype(np.int64)
