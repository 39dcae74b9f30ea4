"""Notes that are cut into numbered lines, as Epic's Clarity exports them."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, as_array, greatest_by, joined, mask, run_offsets, with_columns
from noterep.ingest.columns import Columns
from noterep.ingest.formats.mapping import Has, Join, Mapping, Table
from noterep.ingest.formats.rows import Rows, agreed, matching, newest, of_table
from noterep.ingest.settings import NoteSource
from noterep.ingest.times import latest
from noterep.ingest.values import tidy, unless

_OF_NOTE = (
    "ip_note_type_c",
    "create_instant_dttm",
    "date_of_servic_dttm",
    "unsigned_yn",
    "delete_instant_dttm",
)
_OF_CONTACT = (
    "contact_date_real",
    "note_status_c",
    "entry_instant_dttm",
    "spec_note_time_dttm",
    "note_file_time_dttm",
)
_ABOUT = {
    **dict.fromkeys(("note_type", "status"), pa.string()),
    **dict.fromkeys(("service", "created", "removed", "specified", "saved"), TIME),
    "unsigned": pa.bool_(),
    "sequence": pa.int64(),
}
_FACTS = ["patient_id", *_ABOUT]
_FIELDS = [
    ("contact", pa.string()),
    ("line", pa.int64()),
    ("text", pa.string()),
    ("unread", pa.bool_()),
    *_ABOUT.items(),
]
_DAY_ZERO = np.datetime64("1840-12-31")  # of CONTACT_DATE_REAL, whose two decimals count that day's contacts
_GAP, _TWO_TEXTS = "a line is missing", "a line has two texts"
_NO_NOTE = "its note is not in HNO_INFO, or is there twice"
_NO_CONTACT = "NOTE_ENC_INFO does not tell its version's time"


def notes(source: NoteSource, has: Has) -> Mapping:
    """Maps Clarity's tables onto notes.

    If the export lacks HNO_INFO or NOTE_ENC_INFO, the lines' own table holds that one's columns.
    """
    has_notes, has_contacts = has("HNO_INFO"), has("NOTE_ENC_INFO")
    statuses = ("note_status_c",) if source.statuses else ()
    of_contact = tuple(name for name in _OF_CONTACT if name not in statuses)
    lines = Columns(
        (
            "note_id",
            "line",
            "note_text",
            *(() if has_notes else ("pat_id",)),
            *(() if has_contacts else statuses),
        ),
        ("note_csn_id", *(() if has_notes else _OF_NOTE), *(() if has_contacts else of_contact)),
    )
    is_plain = has("HNO_PLAIN_TEXT") and not has("HNO_NOTE_TEXT")
    tables = [Table("HNO_PLAIN_TEXT" if is_plain else "HNO_NOTE_TEXT", lines, _lines)]
    if has_notes:
        tables.append(
            Table("HNO_INFO", Columns(("note_id", "pat_id"), _OF_NOTE), lambda rows: [_about(rows)])
        )
    if has_contacts:
        contacts = Columns(("note_id", "contact_serial_num", *statuses), of_contact)
        tables.append(Table("NOTE_ENC_INFO", contacts, _contact_rows))
    read = partial(_versions, has_notes=has_notes, has_contacts=has_contacts)
    return Mapping(tables, join=Join(_FIELDS, read), unmatched=[_GAP, _NO_NOTE, _NO_CONTACT])


def _about(rows: Rows) -> Rows:
    """Reads what a row of any of the three tables says about its note and its contact."""
    note_ids, sequence = rows.read("note_id", required=True), rows.read("contact_date_real", _hundredths)
    days = pc.add(pc.divide(sequence, 100), _DAY_ZERO.astype(np.int64)).cast(pa.int32()).cast(pa.date32())
    saved = latest(rows.time("entry_instant_dttm"), rows.time("note_file_time_dttm"))
    return rows.define(
        key=note_ids,
        note_id=note_ids,
        patient_id=rows.read("pat_id"),
        contact=pc.coalesce(rows.read("contact_serial_num"), rows.read("note_csn_id")),
        note_type=rows.read("ip_note_type_c"),
        status=rows.read("note_status_c"),
        service=rows.time("date_of_servic_dttm"),
        created=rows.time("create_instant_dttm"),
        removed=rows.time("delete_instant_dttm"),
        specified=rows.time("spec_note_time_dttm"),
        saved=pc.coalesce(saved, rows.times.read(days, "contact_date_real", late=True)),
        unsigned=pc.if_else(rows.flag("unsigned_yn"), True, None),
        sequence=sequence,
    )


def _contact_rows(rows: Rows) -> Iterator[Rows]:
    """Reads the contacts in NOTE_ENC_INFO.

    One that is rejected leaves a trace, so that no other contact's time is taken for its own.
    """
    yield (rows := _about(rows))
    traces = pa.table({name: rows[name] for name in ("key", "contact")}).filter(rows.faulty())
    yield rows.over(traces.drop_null()).define(unread=True)


def _lines(rows: Rows) -> Iterator[Rows]:
    # A line without a number goes on, to bring its version down with it.
    numbers = pc.divide(_hundredths(tidy(rows.as_given("line"))), 100).fill_null(-1)
    yield _about(rows).define(
        line=numbers, text=unless(rows.as_given("note_text"), r"^(NULL|\\N)$").fill_null("")
    )


def _hundredths(written: pa.Array) -> pa.Array:
    text = pc.replace_substring(pc.utf8_normalize(written, "NFKC"), ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(text, r"^\d{1,6}(\.\d*)?(E\+0[0-5])?$"), text, None)
    return pc.round(pc.multiply(numbers.cast(pa.float64()), 100)).cast(pa.int64())


def _versions(rows: Rows, has_notes: bool, has_contacts: bool) -> Iterator[Rows]:
    versions = _glued(rows.table.filter(pc.field("line").is_valid()), rows.source.joiner or "")
    notes = agreed(of_table(rows, "HNO_INFO"), "key", _FACTS)
    note = matching(versions["key"], notes, "key")
    contact = _contacts(versions, of_table(rows, "NOTE_ENC_INFO"))
    facts = {name: pc.coalesce(versions[name], contact[name], note[name]) for name in _FACTS}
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
    yield _wanted(rows)


def _wanted(rows: Rows) -> Rows:
    """Skips the versions that are unsigned, have an unwanted status, or share their time with a later one.

    A note with no version that is wanted is retracted, in case it once had one.
    """
    rows = rows.skip(mask(rows["unsigned"]), "unsigned", retracts=rows["note_id"])
    if rows.source.statuses:
        rows.define(
            unwanted=mask(rows["status"].is_valid()) & ~rows.is_one_of("status", *rows.source.statuses)
        )
        has_none = greatest_by(rows["key"], (~mask(rows["unwanted"])).astype(np.int64)) == 0
        rows = rows.skip(has_none, "another status", retracts=rows["note_id"])
        rows = rows.skip(mask(rows["unwanted"]), "another status")
    # Where no time or date tells two contacts apart, their serial numbers do.
    serial = unless(rows["contact"], r"\D|\d{19}").cast(pa.int64())
    sequence = pc.coalesce(rows["sequence"], serial, 0).to_numpy()
    last = greatest_by(joined(rows.table, ["key", "available_time"]), sequence)
    return rows.skip(sequence < last, "a later version has the same time")


def _glued(lines: pa.Table, joiner: str) -> pa.Table:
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
        text=pc.binary_join(
            pa.ListArray.from_arrays(offsets.astype(np.int32), as_array(lines["text"])), joiner
        ),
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
