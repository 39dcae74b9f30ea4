"""Finds what a night has changed, so that only those notes are read and only those patients' rows are made again."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.reviews import Given
from noterep.adr.tables import ANSWERS
from noterep.core.arrays import TIME
from noterep.engine.dataset import Dataset
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, NOTES, REPLACEMENTS
from noterep.ingest.twins import distinct_ids
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import BuiltFrom, State
from noterep.warehouse.tables import RUN, Table, of_patients
from noterep.warehouse.writer import Writer

END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
# The column that says from when a table's row counts.
_COUNTS_FROM: dict[str, str] = {
    NOTES: "available_time",
    EVENTS: "available_time",
    REPLACEMENTS: "replaced_at",
    EVENT_REPLACEMENTS: "replaced_at",
}


def last_build(state: State, built: str, inputs: BuiltFrom) -> BuiltFrom | None:
    """Gives what a table was last built from, or None if it must be built anew.

    It must under other settings, and after a repair, which writes an input again and leaves no trace of what went.
    """
    before = state.built_from.get(built)
    if before is None or before.settings != inputs.settings:
        return None
    is_repaired = any(run < state.tables[table].since for table, run in before.runs.items() if run)
    return None if is_repaired else before


@dataclass(frozen=True)
class Touched:
    """The patients whose rows must be made again. None is all of them."""

    patients: pa.Array | None

    @classmethod
    def since_built(cls, warehouse: Warehouse, built: str, inputs: BuiltFrom) -> "Touched":
        """Finds those with a new row in an input, or with one that counts at only one of the two `as_of`s."""
        if (before := last_build(warehouse.state, built, inputs)) is None:
            return cls(None)
        first, last = (
            pa.scalar(time, TIME) for time in sorted(each.as_of or END_OF_TIME for each in (before, inputs))
        )
        found = [pa.array([], pa.string())]
        for table, run in before.runs.items():
            changed = pc.field(RUN) > run
            if first != last and table in _COUNTS_FROM:
                time = pc.field(_COUNTS_FROM[table])
                changed |= (time > first) & (time <= last)
            if table == ANSWERS:  # by their notes, which may have moved to another patient since
                answered = (rows["note_id"] for rows in warehouse.stream(table, ["note_id"], changed))
                if not len(note_ids := distinct_ids(answered)):
                    continue
                table, changed = NOTES, pc.field("note_id").isin(note_ids)
            elif table == EVENTS:
                changed &= pc.field("kind") == "drug"
            found += [
                pc.unique(rows["patient_id"]) for rows in warehouse.stream(table, ["patient_id"], changed)
            ]
        return cls(distinct_ids(found))

    def __bool__(self) -> bool:
        return self.patients is None or len(self.patients) > 0

    @property
    def where(self) -> pc.Expression:
        return pc.scalar(True) if self.patients is None else of_patients(self.patients)

    def among(self, given: list[Given]) -> list[Given]:
        patients = None if self.patients is None else set(self.patients.to_pylist())
        return [each for each in given if patients is None or each.note["patient_id"] in patients]

    def replace_rows(self, warehouse: Writer, table: Table, rows: Dataset) -> None:
        """Writes a table with these rows in place of the touched patients', and with the others' as they were."""
        if self.patients is not None:
            others = ~pc.field("patient_id").isin(self.patients)
            rows = rows.map(lambda own: own, table.schema)
            rows = rows.union(warehouse.scan(rows.engine, table, table.schema.names, others))
        warehouse.write(table, rows, replace=True)
