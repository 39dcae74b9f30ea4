"""`erase`: forgets patients.

It first publishes their hashes, which hides them from readers and keeps them out of later extracts. Then it purges the
files, and publishes that it has. Whichever job comes next finishes a purge that was cut short.
"""

import secrets
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import whole
from noterep.pipeline.job import Job
from noterep.sources.patient_list import read_patient_list
from noterep.warehouse.erased import Erased
from noterep.warehouse.patients import of_patients, read_ends
from noterep.warehouse.purge import count_erased, patient_tables
from noterep.warehouse.reader import open_published
from noterep.warehouse.state import Erasure
from noterep.warehouse.tables import ADR_CAUSALITY, ADR_PATIENTS, buckets_of, version_table
from noterep.warehouse.writer import Writer


def erase(job: Job, patients: Path) -> None:
    ids = read_patient_list(str(patients))
    open_published(job.config.warehouse)
    warehouse, state = job.warehouse, job.warehouse.state
    before = replace(warehouse.erased(), salt=state.salt or secrets.token_hex(16))
    earlier = before.among("patient_id", ids)
    if len(earlier):
        print(f"{len(earlier):,} of these {len(ids):,} patients were already on the erased list.")
    _begin(job, ids, before, len(earlier))
    job.finish_erasure(warehouse)


def _begin(job: Job, ids: pa.Array, before: Erased, erased_earlier: int) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    misfiled = _misfiled_versions(warehouse, ids)
    hashes = [before.hash("patient_id", patient) for patient in ids.to_pylist()]
    # A FHIR note may name a record that was merged into theirs, by a link that a later export lacks. Other
    # sources' ids are not kept out, since a rebuilt extract may give them to other patients' notes.
    is_fhir = job.config.sources.notes and job.config.sources.notes.format == "fhir"
    kept_out = _current_notes(warehouse, ids) if is_fhir else pc.unique(misfiled["note_id"])
    hashes += [before.hash("note_id", note) for note in kept_out.to_pylist()]
    buckets = pc.unique(buckets_of(pa.concat_arrays([ids, whole(misfiled["patient_id"])]))).to_pylist()
    erased = replace(before, hashes=frozenset(hashes))
    rows = {table: count_erased(warehouse, table, erased, buckets) for table in patient_tables(warehouse)}
    if erased_earlier == len(ids) and not any(rows.values()):
        return
    known = [
        warehouse.read(table, ["patient_id"], of_patients(ids)) for table in ("notes", "events", "cohort")
    ]
    fitted_on, trained = {}, of_patients(pa.concat_arrays([ids, whole(misfiled["patient_id"])]))
    for name, feature_set in state.feature_sets.items():
        for number, version in feature_set.versions.items():
            seen = warehouse.read(version_table(name, number, "training_rows"), ["patient_id"], trained)
            if len(seen):
                fitted_on[f"{name} v{number}"] = len(pc.unique(seen["patient_id"]))
            if len(misfiled):  # other patients' vectors may have a share of those notes
                version.featurized = None
                if version.refreshed:
                    version.refreshed.run = 0
    splits = warehouse.read(ADR_PATIENTS, ["split"], trained)["split"].to_pylist()
    if splits:
        fitted_on["the ADR encoder"] = len(splits)
    removed_causality = "train" in splits and bool(state.adr and state.adr.causality)
    if state.adr and removed_causality:
        state.adr.causality = None
        del state.tables[ADR_CAUSALITY]  # the purge deletes what the state does not list
    new_hashes = pa.array(sorted(erased.hashes - before.hashes), pa.string())
    warehouse.write("erased", pa.table({"hash": new_hashes}), about_no_patient=True)
    state.salt = before.salt
    state.erasure = Erasure(
        buckets=sorted(buckets),
        patients=len(ids),
        without_data=len(ids) - erased_earlier - len(pc.unique(pa.concat_tables(known)["patient_id"])),
        rows={table: count for table, count in rows.items() if count},
        fitted_on=fitted_on,
        removed_causality=removed_causality,
    )
    warehouse.publish("erase (hidden)", {}, {})


def _current_notes(warehouse: Writer, ids: pa.Array) -> pa.Array:
    theirs = read_ends(warehouse).add_to(warehouse.read("notes", ["note_id", "version"], of_patients(ids)))
    return whole(theirs.filter(pc.field("replaced_at").is_null())["note_id"])


def _misfiled_versions(warehouse: Writer, ids: pa.Array) -> pa.Table:
    """Earlier versions of these patients' notes that were filed under someone else."""
    elsewhere = pc.field("note_id").isin(_current_notes(warehouse, ids)) & ~pc.field("patient_id").isin(ids)
    return warehouse.read("replacements", ["note_id", "patient_id"], elsewhere)
