"""The rule of delivery for events: each is stored once, however often it is delivered."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, joined, mask, with_columns
from noterep.ingest.outcomes import Outcome

_IDENTITY = ("patient_id", "event_time", "kind", "code_system", "code")


def resolve_events(rows: pa.Table, *, snapshot: bool) -> pa.Table:
    """Gives each delivered event its outcome, and a `retraction` for each stored one that a snapshot lacks.

    `rows` has all of some patients' events: those of the delivery, and the stored ones as `held`.
    """
    is_open, is_held = mask(rows["outcome"].is_null()), mask(pc.equal(rows["outcome"], Outcome.HELD))
    events = as_array(joined(rows, _IDENTITY)).dictionary_encode().indices.to_numpy()
    is_first = np.zeros(len(rows), bool)
    is_first[np.flatnonzero(is_open)[np.unique(events[is_open], return_index=True)[1]]] = True
    is_gone = is_held & ~np.isin(events, events[is_open]) & snapshot
    outcomes = rows["outcome"]
    for chosen, outcome in [
        (is_open, Outcome.DUPLICATE),
        (is_first, Outcome.STORED),
        (is_open & np.isin(events, events[is_held]), Outcome.UNCHANGED),
        (is_gone, Outcome.RETRACTION),
    ]:
        outcomes = pc.if_else(chosen, outcome, outcomes)
    judged = with_columns(
        rows, outcome=outcomes, rows=rows["rows"].fill_null(1), is_repeat=is_open & ~is_first
    )
    return judged.filter(~is_held | is_gone)
