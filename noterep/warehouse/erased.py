"""The list of what was erased, which holds only salted hashes."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, mask, with_columns

# Each column that may hold an erased id, and the kind of id that it holds.
ID_COLUMNS = {"patient_id": "patient_id", "note_id": "note_id", "filed_under": "patient_id"}
_NOTHING = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Erased:
    salt: str
    hashes: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.hashes)

    def hash(self, column: str, value: str) -> str:
        """Gives an id's salted hash.

        `column` is `patient_id`, or `note_id` for a patient's note, which may come filed under someone else.
        """
        return hashlib.sha256(f"{self.salt}\0{ID_COLUMNS[column]}\0{value}".encode()).hexdigest()

    def among(self, column: str, values: Column) -> pa.Array:
        """Gives the distinct ids among these values that were erased."""
        distinct = pc.unique(values).drop_null()
        return distinct.filter(
            pa.array(
                [self.hash(column, str(value)) in self.hashes for value in distinct.to_pylist()], pa.bool_()
            )
        )

    def covers(self, rows: pa.Table) -> np.ndarray:
        """Tells which rows are of an erased patient or note."""
        covered = np.zeros(len(rows), bool)
        for column in set(ID_COLUMNS) & set(rows.column_names):
            covered |= mask(pc.is_in(rows[column], self.among(column, rows[column])))
        return covered

    def blank_doubtful(self, rejected: pa.Table) -> pa.Table:
        """Keeps only the reason of a rejected `row` that may be an erased patient's.

        That is one without a patient, or, since its columns may have slipped, with an erased id in any cell.
        """
        if not self:
            return rejected
        doubtful = mask(rejected["patient_id"].is_null()).copy()
        for position in np.flatnonzero(mask(rejected["row"].is_valid()) & ~doubtful):
            cells = filter(None, json.loads(rejected["row"][position].as_py()).values())
            doubtful[position] = any(self.hash("patient_id", cell.strip()) in self.hashes for cell in cells)
        return with_columns(
            rejected,
            **{name: pc.if_else(doubtful, _NOTHING, rejected[name]) for name in ("patient_id", "row")},
        )
