"""Whose a resource is, after the merges that Patients' links state."""

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask
from noterep.ingest.formats.fhir import copies
from noterep.ingest.formats.fhir.elements import Flat, Resource, at, referred_to
from noterep.ingest.formats.fhir.files import ANOTHER_TYPE, Resources
from noterep.ingest.formats.mapping import Table
from noterep.ingest.formats.rows import Rows
from noterep.ingest.settings import RecordSource

_LONGEST_CHAIN = 20  # of merges


def links(source: RecordSource) -> Table:
    """Makes the lookup of each Patient's links. One without any has a row too, which withdraws earlier ones."""
    resources = Resources({"Patient": links_of}, "key new", source)
    return replace(resources.table(_read_links), gives=copies.fields("new", ""), summarise=_merges)


def with_patients(rows: Rows, *texts: str) -> Rows:
    """Checks records, and gives each its patient, or the patient that its own was merged into."""
    rows = copies.ordered(rows.skip(mask(rows.read("type").is_null()), ANOTHER_TYPE))
    patients = rows.read("patient_id")
    for _ in range(_LONGEST_CHAIN if len(rows.lookups["Patient"]) else 0):
        merged = rows.look_up("Patient", patients, "new")
        if merged.null_count == len(merged):
            break
        patients = pc.coalesce(merged, patients)
    is_wanted = mask(pc.and_(rows.read("skip").is_null(), rows.read("void").is_null()))
    for fault in pc.unique(rows.read("fault")).drop_null().to_pylist():
        rows.reject(is_wanted & rows.is_one_of("fault", fault), fault)
    rows.reject(is_wanted & mask(patients.is_null()), "its subject is no reference to a Patient")
    return rows.define(
        id=rows.read("id", required=True),
        patient_id=patients,
        **{name: rows.as_given(name) for name in ("type", "skip", *texts)},
    )


def _merges(lookup: pa.Table) -> pa.Table:
    """Gives each id that is merged, and the `new` one, by each Patient's newest copy."""
    with_links = as_array(lookup.filter(pc.field("new").is_valid())["key"])
    speak_for_themselves = as_array(lookup.filter(pc.starts_with(lookup["key"], "\0"))["patient_id"])
    stated = lookup.filter(pc.field("key").isin(with_links))
    stated = stated.filter(copies.is_newest(stated, stated["key"])).filter(
        pc.field("new").is_valid()
        & ((pc.field("key") == pc.field("patient_id")) | ~pc.field("patient_id").isin(speak_for_themselves))
    )
    return stated.select(["patient_id", "new"]).rename_columns(["key", "new"])


def links_of(resource: Resource) -> Iterator[Flat]:
    own = resource.get("id")
    yield {"key": own, "patient_id": own}
    for link in resource.get("link") or ():
        kind, other = referred_to(at(link, "other", "reference"), "Patient")
        if kind == "Patient" and link.get("type") == "replaces":
            yield {"key": own, "patient_id": other, "new": own}
        elif kind == "Patient" and link.get("type") == "replaced-by":
            yield {"key": own, "patient_id": own, "new": other}
            # No later copy takes this key's place. So once this record drops its link, the other's does not hold.
            yield {"key": f"\0{own}", "patient_id": own}


def _read_links(rows: Rows) -> Iterator[Rows]:
    yield copies.ordered(rows).define(
        key=rows.read("key", required=True), patient_id=rows.read("patient_id"), new=rows.read("new")
    )
