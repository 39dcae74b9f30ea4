"""Puts the copies of a record in order, where a format has several or reads its old files again."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, greatest_by, mask, microseconds, with_columns
from noterep.ingest.identity import Records
from noterep.ingest.outcomes import Outcome
from noterep.ingest.times import latest

WITHDRAWN = "another row retracts it"


def overrule(rows: pa.Table, key: str) -> tuple[pa.Table, np.ndarray]:
    """Settles the rows that a later delivery or a retraction makes moot, and tells which rows retract.

    A row that is skipped, and yet `deleted`, retracts its record: it may have no more than the record's id.
    """
    is_open = mask(rows["outcome"].is_null())
    retracts = mask(pc.and_(pc.equal(rows["outcome"], Outcome.SKIPPED), rows["deleted"]))
    if not (is_open | retracts)[mask(rows["delivered"].is_valid())].any():
        return rows, retracts
    delivered = np.where(is_open | retracts, rows["delivered"].fill_null(0).to_numpy(), 0)
    is_stale = delivered < greatest_by(rows[key], delivered)
    retracts = retracts & ~is_stale
    is_withdrawn = is_open & ~is_stale & (greatest_by(rows[key], retracts.astype(np.int64)) > 0)
    outcome = pc.if_else(
        is_withdrawn, Outcome.SKIPPED, pc.if_else(is_open & is_stale, Outcome.UNCHANGED, rows["outcome"])
    )
    reason = pc.if_else(is_withdrawn, WITHDRAWN, rows["reason"])
    return with_columns(rows, outcome=outcome, reason=reason), retracts


def put_in_order(rows: pa.Table, records: Records) -> pa.Table:
    """Moves a row's time forward where it must follow another row of its record, whatever the clocks say."""
    is_open, edited = mask(rows["outcome"].is_null()), microseconds(rows["edited_time"])
    is_implied = is_open & mask(rows["deleted"]) & mask(pc.equal(rows["rows"], 0))
    copies = np.flatnonzero(is_open & (edited != NEVER))
    if not len(copies) and not is_implied.any():
        return rows
    stated = microseconds(rows["stated_time"]).copy()
    times = microseconds(
        latest(rows[records.time], rows["earliest"], rows["stated_time"]).fill_null(0)
    ).copy()
    keys = as_array(rows[records.key]).dictionary_encode().indices.to_numpy()
    # Of several copies, each with other content waits until it was edited.
    copies = copies[np.bincount(keys[copies])[keys[copies]] > 1]
    digests = dict(zip(copies, records.digests(rows.take(copies)), strict=True))
    for before, after in pairwise(sorted(copies, key=lambda row: (keys[row], edited[row]))):
        if keys[before] == keys[after] and times[after] <= times[before]:
            if digests[before] == digests[after]:
                times[after], stated[after] = times[before], stated[before]
            else:
                times[after] = stated[after] = max(times[before], edited[after])
    # A retraction that another row implies, such as its successor's, is the record's last version.
    last = greatest_by(rows[records.key], np.where(mask(rows["deleted"]), -NEVER, times))
    stated = np.where(is_implied, np.maximum(stated, last + 1), stated)
    return with_columns(rows, stated_time=pa.array(stated, TIME, mask=stated == NEVER))
