"""The promoted versions of some feature sets, lined up with the cohort's rows."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask
from noterep.core.errors import InputError
from noterep.evaluation.plan import Rows
from noterep.evaluation.standardized import Matrix
from noterep.features.base import Representation
from noterep.features.vectors import stack_vectors
from noterep.features.versions import load_model, version_table
from noterep.ingest.merges import Merges
from noterep.timeline.cohort import stored_cohort
from noterep.timeline.rows import BY_KEYS, KEYS
from noterep.warehouse.reader import Warehouse


class Promoted:
    def __init__(self, warehouse: Warehouse, names: Sequence[str]) -> None:
        self.warehouse, state = warehouse, warehouse.state
        self.numbers = {name: state.feature_sets[name].promoted for name in names}
        self.label_columns, self.cohort = state.labels, stored_cohort(warehouse)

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
        """How many notes each vector was made from, by feature set and row."""
        return np.array([pc.take(*self._column(name, "n_notes")) for name in self.numbers])

    def matrix(self, name: str) -> Matrix:
        """Stacks a feature set's vectors in the cohort's order.

        A row without a vector gets another's to hold its place, since `rows` leaves it out.
        """
        vectors, order = self._column(name, "vector")
        present = mask(vectors.is_valid())
        return stack_vectors(vectors.take(np.where(present[order], order, present.argmax())))

    def fitted_test_rows(self) -> np.ndarray:
        """Tells which rows are test rows of a patient that some feature set was fitted on."""
        fitted = pa.concat_tables(
            self.warehouse.read(version_table(name, number, "training_rows"), ["patient_id"])
            for name, number in self.numbers.items()
        )
        seen = Merges.stored(self.warehouse).follow(fitted["patient_id"])
        return self._in_split("test") & mask(pc.is_in(self.cohort["patient_id"], seen))

    def rows(self) -> Rows:
        left_out = {
            "No notes in the lookback": self.n_notes.max(axis=0) == 0,
            "Notes that some feature set cannot read": self.n_notes.min(axis=0) == 0,
            "Test rows that a feature set was fitted on": self.fitted_test_rows(),
        }
        patients = as_array(self.cohort["patient_id"]).dictionary_encode().indices.to_numpy()
        return Rows(patients, self._in_split("train"), self._in_split("test"), left_out)

    def _in_split(self, split: str) -> np.ndarray:
        return mask(pc.equal(self.cohort["split"], split))

    def _column(self, name: str, column: str) -> tuple[pa.ChunkedArray, np.ndarray]:
        """Reads a column of the features as it is stored, and finds where each cohort row is in it."""
        rows = self.warehouse.read(version_table(name, self.numbers[name], "features"), [*KEYS, column])
        order = pc.sort_indices(rows, BY_KEYS)
        if not all(rows[key].take(order).equals(self.cohort[key]) for key in KEYS):
            raise InputError(f"Another job replaced the features of {name} meanwhile. Run this one again.")
        return rows[column], order.to_numpy().astype(np.int64)
