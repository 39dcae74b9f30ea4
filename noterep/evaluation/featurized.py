"""One version each of some feature sets, lined up with a cohort's rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask
from noterep.engine.dataset import Engine
from noterep.evaluation.plan import Rows
from noterep.evaluation.standardized import Matrix
from noterep.features.base import Representation
from noterep.features.featurize import is_featurized
from noterep.features.kinds import read_spec
from noterep.features.settings import FeatureSettings
from noterep.features.vectors import vectors_of, zero_filled
from noterep.features.versions import features_table, fitted_on, load_model, readable_join
from noterep.job import Job
from noterep.timeline.rows import BY_KEYS, KEYS
from noterep.timeline.stored import CohortRows
from noterep.warehouse.reader import Warehouse


class Featurized:
    """Reads the stored vectors where they are up to date, and computes the others in memory."""

    def __init__(
        self,
        warehouse: Warehouse,
        cohort: CohortRows,
        numbers: Mapping[str, int],
        engine: Callable[[], Engine],
    ) -> None:
        self.warehouse, self.cohort, self.numbers = warehouse, cohort, numbers
        self._engine = engine
        self._computed: dict[str, pa.Table] = {}

    def spec(self, name: str) -> dict:
        return self.warehouse.state.version_of(name, self.numbers[name]).spec

    def model(self, name: str) -> Representation:
        return load_model(self.warehouse, name, self.numbers[name])

    def table_versions(self) -> dict[str, int]:
        return self.warehouse.delta_versions() | {
            f"feature_sets.{name}": n for name, n in self.numbers.items()
        }

    @cached_property
    def n_notes(self) -> np.ndarray:
        """How many notes each vector was made from, by feature set and row."""
        return np.array([self._column(name, "n_notes") for name in self.numbers])

    @property
    def reading_codes(self) -> list[str]:
        """The feature sets whose tokens include codes."""
        return [
            each[0]
            for each in self.numbers.items()
            if "codes" in self.warehouse.state.version_of(*each).tokens
        ]

    @property
    def note_count(self) -> np.ndarray:
        """Each row's largest `n_notes`. Days of codes count only if every feature set reads them."""
        of_notes = self.n_notes[[name not in self.reading_codes for name in self.numbers]]
        return (of_notes if len(of_notes) else self.n_notes).max(axis=0)

    def matrix(self, name: str) -> Matrix:
        """Stacks a feature set's vectors in the cohort's order, with zeros for a row that has none."""
        return zero_filled(self._column(name, "vector"))

    def fitted_on(self) -> np.ndarray:
        """Tells which rows any of the versions has seen."""
        return np.any(
            [fitted_on(self.warehouse, *each, self.cohort) for each in self.numbers.items()], axis=0
        )

    def rows(self, *, needs_every_vector: bool = True) -> Rows:
        splits = self.cohort.rows["split"]
        train, test = (mask(pc.equal(splits, split)) for split in ("train", "test"))
        left_out = {
            "No notes in the lookback": self.n_notes.max(axis=0) == 0,
            "Notes that some feature set cannot read": (self.n_notes.min(axis=0) == 0) & needs_every_vector,
            "Test rows that a feature set was fitted on": test & self.fitted_on(),
        }
        patients = as_array(self.cohort.rows["patient_id"]).dictionary_encode().indices.to_numpy()
        return Rows(patients, train, test, left_out)

    def _column(self, name: str, column: str) -> pa.ChunkedArray:
        warehouse, number = self.warehouse, self.numbers[name]
        if self.cohort.is_stored and is_featurized(warehouse.state, name, number, self.cohort.name):
            rows = warehouse.read(features_table(name, number, self.cohort.name), [*KEYS, column])
        elif (rows := self._computed.get(name)) is None:
            join = readable_join(warehouse, name, number)
            sides = join.sides(self._engine(), self.cohort.rows.select(KEYS))
            rows = self._computed[name] = vectors_of(join, *sides, self.model(name)).collect()
        return rows[column].take(pc.sort_indices(rows, BY_KEYS))


def newest_numbers(job: Job[FeatureSettings], warehouse: Warehouse, names: Sequence[str]) -> dict[str, int]:
    """Gives each feature set's newest version, and says which that is."""
    numbers = {}
    for name in names:
        stored, spec = warehouse.state.feature_sets[name], job.config.feature_sets[name]
        numbers[name] = stored.newest
        is_other = not spec.files and read_spec(stored.versions[stored.newest].spec) != spec
        job.progress.say(
            f"{name}: taking version {stored.newest}, the newest"
            + f"; version {stored.promoted} is promoted" * (stored.promoted != stored.newest)
            + "; its settings are not the config's" * is_other
        )
    return numbers
