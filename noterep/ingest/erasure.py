"""What an erasure must hide: patients' rows under all their ids, and their versions that were filed under others."""

import secrets
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array
from noterep.ingest.merges import Merges
from noterep.ingest.records import EVENTS, NOTES, REPLACEMENTS, of_current_versions
from noterep.ingest.settings import Sources
from noterep.ingest.twins import Match, distinct_ids, match_ids, stored_ids
from noterep.warehouse.erased import Erased
from noterep.warehouse.journal import journals
from noterep.warehouse.purge import count_erased, patient_tables
from noterep.warehouse.state import Erasure
from noterep.warehouse.tables import buckets_of, of_patients
from noterep.warehouse.writer import Writer


@dataclass(frozen=True)
class Erasable:
    patients: pa.Array  # as they were asked for
    every_id: pa.Array  # those that they have by merges too
    misfiled_under: pa.Array  # other patients, who have earlier versions of these patients' records
    erased: Erased  # their hashes alone
    erased_earlier: int
    without_data: pa.Array
    buckets: list[int]
    rows: dict[str, int]  # in each table that has any


def find_erasable(warehouse: Writer, patients: pa.Array, merges: Merges, sources: Sources) -> Erasable:
    before = replace(warehouse.erased(), salt=warehouse.state.salt or secrets.token_hex(16))
    ids = merges.every_id_of(patients.to_pylist())
    notes = as_array(of_current_versions(NOTES).read(warehouse, ["note_id"], of_patients(ids))["note_id"])
    is_another_s = ~pc.field("patient_id").isin(ids)
    misfiled = warehouse.read(
        REPLACEMENTS, ["note_id", "patient_id"], pc.field("note_id").isin(notes) & is_another_s
    )
    once_merged = warehouse.read(EVENTS, ["patient_id"], pc.field("filed_under").isin(ids) & is_another_s)
    # A FHIR note may name a record that was merged into theirs, by a link that a later export lacks. Other
    # sources' ids are not kept out, since a rebuilt extract may give them to other patients' notes.
    kept_out = notes if sources.notes and sources.notes.format == "fhir" else pc.unique(misfiled["note_id"])
    hashes = [before.hash("patient_id", patient) for patient in ids.to_pylist()]
    hashes += [before.hash("note_id", note) for note in kept_out.to_pylist()]
    erased = replace(before, hashes=frozenset(hashes))
    others = distinct_ids([misfiled["patient_id"], once_merged["patient_id"]])
    buckets = sorted(pc.unique(buckets_of(pa.concat_arrays([ids, others]))).to_pylist())
    counts = {table: count_erased(warehouse, table, erased, buckets) for table in patient_tables(warehouse)}
    counts |= {name: journal.count_erased(erased) for name, journal in journals(warehouse.location).items()}
    earlier = before.among("patient_id", patients)
    known = distinct_ids(
        warehouse.read(table, ["patient_id"], of_patients(ids))["patient_id"]
        for table in filter(warehouse.has, _of_patients(warehouse))
    )
    is_known = pc.or_(pc.is_in(merges.follow(patients), merges.follow(known)), pc.is_in(patients, earlier))
    rows = {table: count for table, count in counts.items() if count}
    return Erasable(
        patients, ids, others, erased, len(earlier), patients.filter(pc.invert(is_known)), buckets, rows
    )


def near_twins(warehouse: Writer, erasable: Erasable) -> Match:
    """Compares the ids that were asked for with the stored ones that stay, which may be theirs in another spelling."""
    stored = distinct_ids(stored_ids(warehouse, table) for table in _of_patients(warehouse))
    return match_ids(erasable.patients, stored.filter(pc.invert(pc.is_in(stored, erasable.every_id))))


def hide(warehouse: Writer, erasable: Erasable) -> Erasure:
    """Adds the hashes to the erased list, and gives the record that hides the patients once it is published."""
    new_hashes = pa.array(sorted(erasable.erased.hashes - warehouse.erased().hashes), pa.string())
    warehouse.write("erased", pa.table({"hash": new_hashes}), about_no_patient=True)
    warehouse.state.salt = erasable.erased.salt
    return Erasure(
        buckets=erasable.buckets,
        patients=len(erasable.patients),
        without_data=len(erasable.without_data),
        rows=erasable.rows,
        fitted_on={},
    )


def _of_patients(warehouse: Writer) -> list[str]:
    """Lists the tables in which a patient can first appear."""
    return [NOTES, EVENTS, *(cohort.table for cohort in warehouse.state.cohorts.values())]
