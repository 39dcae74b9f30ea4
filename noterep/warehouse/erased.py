"""The list of what was erased, which holds only salted hashes."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import Column, mask, with_columns

_NOTHING = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Erased:
    salt: str
    hashes: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.hashes)

    def hash(self, column: str, value: str) -> str:
        """`column` is `patient_id`, or `note_id` for a note of theirs that was once filed under someone else."""
        return hashlib.sha256(f"{self.salt}\0{column}\0{value}".encode()).hexdigest()

    def among(self, column: str, values: Column) -> pa.Array:
        distinct = pc.unique(values).drop_null()
        return distinct.filter(
            pa.array(
                [self.hash(column, str(value)) in self.hashes for value in distinct.to_pylist()], pa.bool_()
            )
        )

    def covers(self, rows: pa.Table) -> np.ndarray:
        """Which rows are about an erased patient. In a rejected `row`, columns may have slipped, so any cell counts."""
        covered = np.zeros(len(rows), bool)
        for column in {"patient_id", "note_id"} & set(rows.column_names):
            covered |= mask(pc.is_in(rows[column], self.among(column, rows[column])))
        if _is_quarantine(rows):
            for position in np.flatnonzero(
                mask(pc.and_(rows["row"].is_valid(), rows["patient_id"].is_valid()))
            ):
                cells = filter(None, json.loads(rows["row"][position].as_py()).values())
                covered[position] |= any(
                    self.hash("patient_id", cell.strip()) in self.hashes for cell in cells
                )
        return covered

    def blank_unattributed(self, rows: pa.Table) -> pa.Table:
        """A rejected row whose patient cannot be told may be an erased one's, so only its reason is kept."""
        if not self or not _is_quarantine(rows):
            return rows
        return with_columns(rows, row=pc.if_else(rows["patient_id"].is_null(), _NOTHING, rows["row"]))


def _is_quarantine(rows: pa.Table) -> bool:
    return {"row", "reason"} <= set(rows.column_names)
