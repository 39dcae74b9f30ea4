"""Carries erasures over to the ids that patients have once `columns` points at another column of ids."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array
from noterep.core.errors import InputError
from noterep.ingest.columns import Columns, plain
from noterep.ingest.formats.mapping import Mapping, Table
from noterep.ingest.formats.rows import Rows
from noterep.ingest.pending import Source, plan_parts
from noterep.ingest.reading import read_parts
from noterep.ingest.settings import IngestSettings
from noterep.job import Job
from noterep.warehouse.erased import Erased

_PATIENTS = ("patient_id", "person_id", "subject_id", "pat_id", "linked_pat_id")


def keep_the_erased_out(
    job: Job[IngestSettings], source: Source, columns_before: dict[str, str]
) -> list[str]:
    """Adds salted hashes to the erased list for the rows whose id in the former column was erased.

    The new id is hashed, or where the old one turns out to have been several patients', their notes' ids. It gives
    the new ids, under which other tables may still have rows.
    """
    if not (erased := job.warehouse.erased()):
        return []
    today = source.reader.mapping
    known = {name: theirs for name, theirs in columns_before.items() if _is_of_a_patient(name)}
    before, found = today.renaming(known), list[pa.Table]()
    for place, (new, old) in enumerate(zip(today.tables, before.tables, strict=False)):
        for name in set(_PATIENTS) & set(new.columns.known):
            now, former = (table.columns.renamed.get(name, name) for table in (new, old))
            if now != former:
                renamed = {"patient_id": now, "former_id": former}
                renamed |= {key: theirs for key, theirs in new.columns.renamed.items() if key == "note_id"}
                columns = Columns(("patient_id", "former_id"), ("note_id",), renamed)
                found += _erased_rows(
                    job, source, place, Table(new.name, columns, _ids, blocks=new.blocks), erased
                )
    if not found:
        return []
    rows = pa.concat_tables(found)
    counts = rows.group_by("key").aggregate([("patient_id", "count_distinct")])
    is_one = pc.field("key").isin(as_array(counts.filter(pc.field("patient_id_count_distinct") == 1)["key"]))
    ids = {"patient_id": rows.filter(is_one)["patient_id"], "note_id": rows.filter(~is_one)["note_id"]}
    hashes = {
        erased.hash(name, each) for name in ids for each in pc.unique(ids[name]).drop_null().to_pylist()
    }
    new_hashes = pa.array(sorted(hashes - erased.hashes), pa.string())
    job.warehouse.write("erased", pa.table({"hash": new_hashes}), about_no_patient=True)
    return pc.unique(ids["patient_id"]).drop_null().to_pylist()


def _is_of_a_patient(name: str) -> bool:
    return plain(name.rpartition(".")[2]) in map(plain, _PATIENTS)


def _ids(rows: Rows) -> Iterator[Rows]:
    yield rows.define(
        key=rows.read("former_id"), patient_id=rows.read("patient_id"), note_id=rows.read("note_id")
    )


def _erased_rows(
    job: Job[IngestSettings], source: Source, place: int, table: Table, erased: Erased
) -> Iterator[pa.Table]:
    reader = replace(source.reader, mapping=Mapping([], [table]))

    def of_the_erased(rows: pa.Table) -> pa.Table:
        return rows.filter(pc.is_in(rows["key"], erased.among("patient_id", rows["key"])))

    for file in source.export.files[place]:
        try:
            parts = plan_parts(reader, 0, file)
        except InputError:  # it lacks the former column, and so was never read by it
            continue
        if parts:
            rows = read_parts(job, reader, parts, Erased("")).select(["key", "patient_id", "note_id"])
            yield rows.map(of_the_erased).collect()
