"""Reads the drugs among the events, such as medication orders, as sightings that have no note."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.tables import SIGHTING_FLAGS
from noterep.core.arrays import as_array, with_columns

ORDER_COLUMNS = ["patient_id", "event_time", "available_time", "code", "value_text"]
IS_ORDER = (pc.field("kind") == "drug") & ~pc.field("deleted") & pc.field("event_time").is_valid()


def ordered_drugs(events: pa.Table, finder: ReactionFinder) -> pa.Table:
    """Finds the drugs that events name, in their text or as their code. Each is kept once a day for each patient."""
    label = pc.binary_join_element_wise(events["value_text"], events["code"], "\n\n", null_handling="replace")
    labels = as_array(label).dictionary_encode()
    named = finder.find_batch(labels.dictionary)[1].filter(pc.field("is_drug")).select(["row", "name"])
    orders = with_columns(
        events.select(["patient_id", "event_time"]),
        row=labels.indices.cast(pa.int64()),
        day=events["event_time"].cast(pa.date32()),
    )
    daily = (
        orders.join(named, "row", join_type="inner", use_threads=False)
        .group_by(["patient_id", "name", "day"], use_threads=False)
        .aggregate([("event_time", "min")])
    )
    flags = dict.fromkeys(SIGHTING_FLAGS, False)
    return with_columns(daily, note_time=daily["event_time_min"], is_drug=True, **flags)
