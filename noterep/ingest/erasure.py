"""What an erasure must hide: some patients' rows, and the versions of their notes that were filed under others."""

import secrets
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array
from noterep.ingest.records import EVENTS, NOTES, REPLACEMENTS, of_current_versions
from noterep.ingest.settings import Sources
from noterep.warehouse.erased import Erased
from noterep.warehouse.purge import count_erased, patient_tables
from noterep.warehouse.state import Erasure
from noterep.warehouse.tables import buckets_of, of_patients
from noterep.warehouse.writer import Writer


@dataclass(frozen=True)
class Erasable:
    patients: pa.Array
    misfiled_under: pa.Array  # other patients, who have earlier versions of these patients' notes
    erased: Erased  # their hashes alone
    erased_earlier: int
    buckets: list[int]
    rows: dict[str, int]  # in each table that has any


def find_erasable(warehouse: Writer, patients: pa.Array, sources: Sources) -> Erasable:
    before = replace(warehouse.erased(), salt=warehouse.state.salt or secrets.token_hex(16))
    notes = as_array(
        of_current_versions(NOTES).read(warehouse, ["note_id"], of_patients(patients))["note_id"]
    )
    elsewhere = pc.field("note_id").isin(notes) & ~pc.field("patient_id").isin(patients)
    misfiled = warehouse.read(REPLACEMENTS, ["note_id", "patient_id"], elsewhere)
    # A FHIR note may name a record that was merged into theirs, by a link that a later export lacks. Other
    # sources' ids are not kept out, since a rebuilt extract may give them to other patients' notes.
    kept_out = notes if sources.notes and sources.notes.format == "fhir" else pc.unique(misfiled["note_id"])
    hashes = [before.hash("patient_id", patient) for patient in patients.to_pylist()]
    hashes += [before.hash("note_id", note) for note in kept_out.to_pylist()]
    erased, others = replace(before, hashes=frozenset(hashes)), as_array(misfiled["patient_id"])
    buckets = sorted(pc.unique(buckets_of(pa.concat_arrays([patients, others]))).to_pylist())
    counts = {table: count_erased(warehouse, table, erased, buckets) for table in patient_tables(warehouse)}
    rows = {table: count for table, count in counts.items() if count}
    return Erasable(patients, others, erased, len(before.among("patient_id", patients)), buckets, rows)


def hide(warehouse: Writer, erasable: Erasable) -> Erasure:
    """Adds the hashes to the erased list, and gives the record that hides the patients once it is published."""
    tables = [table for table in (NOTES, EVENTS, "cohort") if warehouse.has(table)]
    known = {
        patient
        for table in tables
        for patient in warehouse.read(table, ["patient_id"], of_patients(erasable.patients))[
            "patient_id"
        ].to_pylist()
    }
    new_hashes = pa.array(sorted(erasable.erased.hashes - warehouse.erased().hashes), pa.string())
    warehouse.write("erased", pa.table({"hash": new_hashes}), about_no_patient=True)
    warehouse.state.salt = erasable.erased.salt
    return Erasure(
        buckets=erasable.buckets,
        patients=len(erasable.patients),
        without_data=len(erasable.patients) - erasable.erased_earlier - len(known),
        rows=erasable.rows,
        fitted_on={},
    )
