"""Makes the versions of notes from the rows of Epic's tables."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, Column, as_array, greatest_by, joined, mask, run_offsets, with_columns
from noterep.ingest.formats.epic.lines import texts_of
from noterep.ingest.formats.rows import Rows, agreed, matching, newest, of_table
from noterep.ingest.times import latest
from noterep.ingest.values import unless

_ABOUT = {
    **dict.fromkeys(("note_type", "status", "status_name"), pa.string()),
    **dict.fromkeys(("service", "created", "removed", "last_filed", "specified", "saved"), TIME),
    "unsigned": pa.bool_(),
    "sequence": pa.int64(),
}
_FACTS = ["patient_id", *_ABOUT]
FIELDS = [
    ("contact", pa.string()),
    ("line", pa.int64()),
    ("text", pa.string()),
    ("unread", pa.bool_()),
    ("is_link", pa.bool_()),
    *_ABOUT.items(),
]
_GAP, _TWO_TEXTS = "a line is missing", "a line has two texts"
_NO_NOTE = "its note is not in HNO_INFO, or is there twice"
_NO_CONTACT = "NOTE_ENC_INFO does not tell its version's time"
_NO_PATIENT = "its note has no patient, or is linked to several"
UNMATCHED = (_GAP, _NO_NOTE, _NO_CONTACT, _NO_PATIENT)


def of_notes(rows: Rows, has_notes: bool, has_contacts: bool, is_plain: bool) -> Iterator[Rows]:
    """Gives the versions and retractions of some notes, from all of their rows."""
    versions = _glued(rows.table.filter(pc.field("line").is_valid()), rows.source.joiner, is_plain)
    links = rows.table.filter(pc.field("is_link") & pc.field("patient_id").is_valid())
    links = agreed(links, "key", ["patient_id"])
    notes = agreed(of_table(rows, "HNO_INFO"), "key", _FACTS)
    notes = with_columns(notes, patient_id=_or_linked(notes["patient_id"], notes["key"], links))
    note = matching(versions["key"], notes, "key")
    contact = _contacts(versions, of_table(rows, "NOTE_ENC_INFO"))
    facts = {name: pc.coalesce(versions[name], contact[name], note[name]) for name in _FACTS}
    facts["patient_id"] = _or_linked(facts["patient_id"], versions["key"], links)
    # Lines that name no contact are the note as it was last filed.
    facts["saved"] = latest(
        facts["saved"], pc.if_else(versions["contact"].is_null(), facts["last_filed"], None)
    )
    note_times = pc.coalesce(*(facts[name] for name in ("service", "specified", "created", "saved")))
    available = pc.if_else(facts["saved"].is_valid(), latest(facts["saved"], facts["created"]), None)
    times = {"note_time": note_times, "available_time": available, "earliest": facts["created"]}
    versions = with_columns(versions, **facts, **times)
    yield rows.over(_retractions(versions, notes))

    rows = rows.over(versions)
    rows.reject(mask(versions["has_two_texts"]), _TWO_TEXTS)
    rows.reject(mask(versions["has_gap"]), _GAP)
    rows.reject(has_notes & mask(note["key"].is_null()), _NO_NOTE)
    rows.reject(has_contacts & mask(contact["key"].is_null()), _NO_CONTACT)
    rows.reject(mask(versions["patient_id"].is_null()), _NO_PATIENT)
    yield _wanted(rows)


def _or_linked(patients: Column, notes: Column, links: pa.Table) -> Column:
    return pc.coalesce(patients, matching(notes, links, "key")["patient_id"])


def _wanted(rows: Rows) -> Rows:
    """Skips the versions that are unsigned, have an unwanted status, or share their time with a later one.

    A note with no version that is wanted is retracted, in case it once had one.
    """
    rows = rows.skip(mask(rows["unsigned"]), "unsigned", retracts=rows["note_id"])
    if statuses := rows.source.statuses:
        is_wanted = rows.is_one_of("status", *statuses) | rows.is_one_of("status_name", *statuses)
        rows.define(unwanted=mask(pc.coalesce(rows["status"], rows["status_name"]).is_valid()) & ~is_wanted)
        has_none = greatest_by(rows["key"], (~mask(rows["unwanted"])).astype(np.int64)) == 0
        rows = rows.skip(has_none, "another status", retracts=rows["note_id"])
        rows = rows.skip(mask(rows["unwanted"]), "another status")
    # Where no time or date tells two contacts apart, their serial numbers do.
    serial = unless(rows["contact"], r"\D|\d{19}").cast(pa.int64())
    sequence = pc.coalesce(rows["sequence"], serial, 0).to_numpy()
    last = greatest_by(joined(rows.table, ["key", "available_time"]), sequence)
    return rows.skip(sequence < last, "a later version has the same time")


def _glued(lines: pa.Table, joiner: str | None, is_plain: bool) -> pa.Table:
    """Joins lines into one row for each version, from the last delivery that has any of its lines."""
    lines = newest(lines, joined(lines, ["key", "contact", "saved"]))
    lines = with_columns(lines, version=joined(lines, ["key", "contact", "saved", "patient_id"]))
    lines = lines.sort_by([("version", "ascending"), ("line", "ascending"), ("text", "ascending")])
    rows = np.diff(run_offsets(lines["version"]))
    lines = lines.take(run_offsets(joined(lines, ["version", "line", "text"]))[:-1])
    offsets, numbers = run_offsets(lines["version"]), lines["line"].to_numpy()
    starts = offsets[:-1]
    steps = np.diff(numbers, prepend=0)
    steps[starts] = np.where(numbers[starts] == 0, 1, numbers[starts])
    return with_columns(
        lines.take(starts).select(["key", "note_id", "contact", "file", *_FACTS]),
        text=texts_of(as_array(lines["text"]), offsets, joiner, is_plain=is_plain),
        rows=rows,
        has_two_texts=np.logical_or.reduceat((steps == 0) & (numbers >= 0), starts),
        has_gap=np.logical_or.reduceat(steps != 1, starts),
    )


def _contacts(versions: pa.Table, delivered: pa.Table) -> pa.Table:
    """Finds each version's own contact, if its time is known.

    Lines that name no contact are the note as it now stands, so they get its last.
    """
    delivered = with_columns(delivered, version=joined(delivered, ["key", "contact"]))
    contacts = agreed(delivered, "version", ["key", "unread", *_FACTS])
    others_have_times = pc.field("key").isin(as_array(contacts.filter(pc.field("saved").is_valid())["key"]))
    contacts = contacts.filter(
        pc.field("unread").is_null() & (pc.field("saved").is_valid() | ~others_have_times)
    )
    contacts = contacts.sort_by(
        [("saved", "descending"), ("sequence", "descending"), ("version", "descending")]
    )
    in_doubt = delivered.filter(~pc.field("version").isin(as_array(contacts["version"])))["key"]
    own = pc.index_in(joined(versions, ["key", "contact"]), as_array(contacts["version"]))
    last = pc.index_in(versions["key"], as_array(contacts["key"]))
    last = pc.if_else(pc.is_in(versions["key"], as_array(in_doubt)), None, last)
    return contacts.take(pc.if_else(versions["contact"].is_valid(), own, last))


def _retractions(versions: pa.Table, notes: pa.Table) -> pa.Table:
    gone = pa.concat_tables(table.select(["key", "patient_id", "removed"]) for table in (notes, versions))
    gone = gone.drop_null().group_by(["key", "patient_id"]).aggregate([("removed", "max")])
    gone = gone.rename_columns({"key": "note_id", "removed_max": "note_time"})
    return with_columns(gone, available_time=gone["note_time"], deleted=True, rows=0)
