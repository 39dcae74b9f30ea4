"""Who was given which drug and who had which event, which is what the committee's rates are taken over."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.knowledge import Knowledge
from noterep.adr.tables import DRUG, EVENT
from noterep.core.arrays import as_array, with_columns


def exposures_of(rows: pa.Table, knowledge: Knowledge) -> pa.Table:
    """Sums up some patients' sightings and pairs, apart from what lies in the past or is an allergy."""
    seen, pairs = rows.filter(~pc.field("is_old")), rows.filter(~pc.field("past"))
    parts = [
        with_columns(seen, kind=pc.if_else(seen["is_drug"], DRUG, EVENT)),
        *(with_columns(pairs, kind=kind, name=pairs[kind]) for kind in (DRUG, EVENT)),
    ]
    keys = ["patient_id", "kind", "name"]
    found = (
        pa.concat_tables(part.select([*keys, "note_time"]) for part in parts)
        .group_by(keys, use_threads=False)
        .aggregate([("note_time", "min"), ("note_time", "max")])
    )
    drugs = as_array(pc.if_else(pc.equal(found["kind"], DRUG), found["name"], None)).dictionary_encode()
    classes = pa.array(map(knowledge.drug_class, drugs.dictionary.to_pylist()), pa.string())
    return with_columns(
        found,
        drug_class=classes.take(drugs.indices),
        first_time=found["note_time_min"],
        last_time=found["note_time_max"],
    )
