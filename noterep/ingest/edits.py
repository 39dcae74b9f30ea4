"""What hospitals' formats add to the rules of delivery: files that are read again, and notes changed in place."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import NEVER, TIME, as_array, greatest_by, joined, mask, microseconds, with_columns
from noterep.core.hashing import digest
from noterep.ingest.outcomes import Outcome
from noterep.ingest.times import latest

WITHDRAWN = "another row retracts it"


def overrule(rows: pa.Table) -> tuple[pa.Table, np.ndarray]:
    """Settles the rows that a later delivery or a retraction makes moot, and tells which rows retract.

    A row that is skipped, and yet `deleted`, retracts its note: it may have no more than the note's id.
    """
    is_open = mask(rows["outcome"].is_null())
    retracts = mask(pc.and_(pc.equal(rows["outcome"], Outcome.SKIPPED), rows["deleted"]))
    if not (is_open | retracts)[mask(rows["delivered"].is_valid())].any():
        return rows, retracts
    delivered = np.where(is_open | retracts, rows["delivered"].fill_null(0).to_numpy(), 0)
    is_stale = delivered < greatest_by(rows["note_id"], delivered)
    retracts = retracts & ~is_stale
    is_withdrawn = is_open & ~is_stale & (greatest_by(rows["note_id"], retracts.astype(np.int64)) > 0)
    outcome = pc.if_else(
        is_withdrawn, Outcome.SKIPPED, pc.if_else(is_open & is_stale, Outcome.UNCHANGED, rows["outcome"])
    )
    reason = pc.if_else(is_withdrawn, WITHDRAWN, rows["reason"])
    return with_columns(rows, outcome=outcome, reason=reason), retracts


def put_in_order(rows: pa.Table, content: Sequence[str]) -> pa.Table:
    """Moves a row's time forward where it must follow another row of its note, whatever the clocks say."""
    is_open, stated = mask(rows["outcome"].is_null()), microseconds(rows["stated_time"]).copy()
    times = microseconds(latest(rows["note_time"], rows["earliest"], rows["stated_time"]).fill_null(0)).copy()
    notes, edited = (
        as_array(rows["note_id"]).dictionary_encode().indices.to_numpy(),
        microseconds(rows["edited_time"]),
    )
    # Of several copies of a note, each with other content waits until it was edited.
    copies = np.flatnonzero(is_open & (edited != NEVER))
    copies = copies[np.bincount(notes[copies])[notes[copies]] > 1]
    digests = dict(zip(copies, digest(rows.take(copies), content), strict=True))
    for before, after in pairwise(sorted(copies, key=lambda row: (notes[row], edited[row]))):
        if notes[before] == notes[after] and times[after] <= times[before]:
            if digests[before] == digests[after]:
                times[after], stated[after] = times[before], stated[before]
            else:
                times[after] = stated[after] = max(times[before], edited[after])
    # A retraction that another row implies, such as its successor's, is the note's last version.
    is_deleted = mask(rows["deleted"])
    last = greatest_by(rows["note_id"], np.where(is_deleted, -NEVER, times))
    stated = np.where(is_open & is_deleted, np.maximum(stated, last + 1), stated)
    return with_columns(rows, stated_time=pa.array(stated, TIME, mask=stated == NEVER))


def find_edits(delivered: pa.Table, held: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Finds the dated rows that change their note in place, and the time before which each was surely not available.

    Such a row is its note's last, and has other content under a stored time, or the same under a later one.
    """
    current = held.filter(pc.field("replaced_at").is_null())
    current = current.take(pc.index_in(delivered["note_id"], as_array(current["note_id"])))
    held = with_columns(held, stated_time=pc.coalesce(held["stated_time"], held["available_time"]))
    has_stored_time, is_stored = (
        mask(pc.is_in(joined(delivered, names), as_array(joined(held, names))))
        for names in (["note_id", "stated_time"], ["note_id", "stated_time", "digest"])
    )
    notes, stated = delivered["note_id"], microseconds(delivered["stated_time"])
    available, edited = microseconds(delivered["available_time"]), microseconds(delivered["edited_time"])
    since = microseconds(current["available_time"])
    is_same = mask(pc.equal(delivered["digest"], current["digest"]))
    was_edited = mask(pc.and_(current["note_id"].is_valid(), current["stated_time"].is_null()))
    is_reverted = ~is_same & (edited != NEVER) & (edited > since)
    # An old file that is read again must not undo a later one that has since been removed.
    is_older = mask(pc.less(delivered["delivered"], current["delivered"]))
    is_edit = has_stored_time & (~is_stored | was_edited | is_reverted) & ~is_older
    is_edit |= is_same & (available > since) & (stated == -greatest_by(notes, -stated))
    is_edit &= (stated == greatest_by(notes, stated)) & (stated != NEVER) & ~mask(delivered["deleted"])
    is_edit &= ~mask(pc.and_(current["deleted"], current["stated_time"].is_valid()))  # it has a successor
    return is_edit, np.where(is_same | (edited == NEVER), available, np.maximum(available, edited))
