"""Notes that say that they replace others, and what follows when a later copy no longer says so."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, greatest_by, joined, mask, with_columns
from noterep.ingest.formats.fhir import copies
from noterep.ingest.formats.rows import matching
from noterep.ingest.times import latest


def retractions(successors: pa.Table, newest: pa.Table) -> pa.Table:
    """Makes a retraction of each note that another replaces, from when that successor is available.

    A successor counts even if it is unreadable, but only while its newest copy names the note.
    """
    times, targets = (
        latest(successors["available_time"], successors["earliest"]),
        as_array(successors["replaces"]),
    )
    targets = pc.split_pattern(targets, " ")
    rows = with_columns(successors.select(["patient_id", "delivered", "note_id"]), time=times)
    rows = with_columns(rows.take(pc.list_parent_indices(targets)), target=targets.flatten()).drop_null()
    rows = rows.filter((pc.field("target") != "") & (pc.field("target") != pc.field("note_id")))
    claims = copies.one_for_each(newest.select(["note_id", "replaces"]), " ")
    rows = rows.filter(
        pc.is_in(joined(rows, ["note_id", "target"]), as_array(joined(claims, ["note_id", "replaces"])))
    )
    rows = rows.group_by(["target", "patient_id"]).aggregate([("time", "min"), ("delivered", "max")])
    rows = rows.rename_columns({"target": "note_id", "time_min": "note_time", "delivered_max": "delivered"})
    return with_columns(rows, available_time=rows["note_time"], deleted=True, rows=0)


def with_returns(notes: pa.Table) -> pa.Table:
    """Delivers a note again with the copy of its successor that lets it go. `notes` has all of some patients'."""
    stated = notes.filter(pc.field("void").is_null()).select(["id", "copy", "delivered", "replaces"])
    if not len(claims := copies.one_for_each(stated, " ")):
        return notes
    newest = notes.select(["id", "copy", "delivered"]).filter(copies.is_newest(notes, notes["id"]))
    standing = claims.filter(pc.field("copy").isin(as_array(newest["copy"])))["replaces"]
    claims = with_columns(claims, withdrawn=matching(claims["id"], newest, "id")["delivered"])
    claims = claims.filter(
        (pc.field("delivered") < pc.field("withdrawn")) & ~pc.field("replaces").isin(as_array(standing))
    )
    withdrawn = matching(notes["id"], claims.sort_by([("withdrawn", "descending")]), "replaces")["withdrawn"]
    first = -greatest_by(notes["id"], -notes["delivered"].to_numpy())
    returns = mask(pc.and_(pc.less(first, withdrawn), pc.less_equal(notes["delivered"], withdrawn)))
    returns &= copies.is_newest(notes, notes["id"])
    delivered = pc.if_else(returns, withdrawn, notes["delivered"])
    return with_columns(notes, delivered=delivered, awaits_arrival=returns)
