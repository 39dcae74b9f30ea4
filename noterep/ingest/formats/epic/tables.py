"""Epic's tables, and what a row of each says about its note."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.columns import Columns, plain
from noterep.ingest.formats.epic import files, versions
from noterep.ingest.formats.mapping import Has, Join, Mapping, Read, Table
from noterep.ingest.formats.rows import Rows
from noterep.ingest.settings import NoteSource
from noterep.ingest.times import latest
from noterep.ingest.values import tidy, unless

# The columns that Epic keeps in UTC, each with its twin in local time, if it has one.
_LOCAL_TWINS = {
    "create_instant_dttm": "crt_inst_local_dttm",
    "date_of_servic_dttm": None,
    "delete_instant_dttm": None,
    "lst_filed_inst_dttm": None,
    "entry_instant_dttm": "ent_inst_local_dttm",
    "note_file_time_dttm": "not_filetm_loc_dttm",
    "spec_note_time_dttm": "spec_time_loc_dttm",
    "upd_author_ins_dttm": "upd_aut_local_dttm",
}
_SAVED = ("entry_instant_dttm", "note_file_time_dttm", "upd_author_ins_dttm")


def _with_twins(*names: str) -> tuple[str, ...]:
    return (*names, *filter(None, map(_LOCAL_TWINS.get, names)))


_OF_NOTE = _with_twins(
    "pat_id",
    "ip_note_type_c",
    "ip_note_type_c_name",
    "create_instant_dttm",
    "date_of_servic_dttm",
    "lst_filed_inst_dttm",
    "unsigned_yn",
    "delete_instant_dttm",
)
_OF_CONTACT = _with_twins(
    "contact_date_real", "note_status_c", "note_status_c_name", "spec_note_time_dttm", *_SAVED
)
_LINKED_PATIENTS = ("V_EHI_HNO_LINKED_PATS", "HNO_LINKED_PATS")
_DAY_ZERO = np.datetime64("1840-12-31")  # of CONTACT_DATE_REAL, whose two decimals count that day's contacts


def notes(source: NoteSource, has: Has) -> Mapping:
    """Maps Epic's tables onto notes.

    If the export lacks HNO_INFO or NOTE_ENC_INFO, the lines' own table holds that one's columns.
    """

    def table(name: str, required: Sequence[str], optional: Sequence[str], read: Read) -> Table:
        required, excused = ("note_id", *required), {"note_status_c": "note_status_c_name"}
        columns = Columns(required, [name for name in optional if name not in required], excused=excused)
        if name in ("HNO_INFO", "NOTE_ENC_INFO") and any(has(f"{name}_{number}") for number in "2345"):
            columns = files.OverflowColumns(
                ["note_id"], columns.known[1:], excused=excused, of_a_part=required
            )
        return Table(name, columns, read, blocks=files.blocks)

    has_notes, has_contacts = has("HNO_INFO"), has("NOTE_ENC_INFO")
    is_plain = has("HNO_PLAIN_TEXT") and not has("HNO_NOTE_TEXT")
    links = [table(name, ["linked_pat_id"], (), _links) for name in _LINKED_PATIENTS if has(name)]
    patient, status = () if links else ("pat_id",), ("note_status_c",) if source.statuses else ()
    tables = [
        table(
            "HNO_PLAIN_TEXT" if is_plain else "HNO_NOTE_TEXT",
            ["line", "note_text", *(() if has_notes else patient), *(() if has_contacts else status)],
            ["note_csn_id", *(() if has_notes else _OF_NOTE), *(() if has_contacts else _OF_CONTACT)],
            _lines,
        )
    ]
    if has_notes:
        tables.append(table("HNO_INFO", patient, _OF_NOTE, _notes))
    if has_contacts:
        tables.append(table("NOTE_ENC_INFO", ["contact_serial_num", *status], _OF_CONTACT, _contacts))
    read = partial(versions.of_notes, has_notes=has_notes, has_contacts=has_contacts, is_plain=is_plain)
    return Mapping([*tables, *links], join=Join(versions.FIELDS, read), unmatched=versions.UNMATCHED)


def _about(rows: Rows) -> Rows:
    """Reads what a row of any table says about its note and its contact."""
    rows.times.zones = dict.fromkeys(_in_utc(rows.source), "UTC") | dict(rows.times.zones)
    note_ids, sequence = rows.read("note_id", required=True), rows.read("contact_date_real", _hundredths)
    days = pc.add(pc.divide(sequence, 100), _DAY_ZERO.astype(np.int64)).cast(pa.int32()).cast(pa.date32())
    saved = latest(*(_instant(rows, name) for name in _SAVED))
    return rows.define(
        key=note_ids,
        note_id=note_ids,
        patient_id=rows.read("pat_id"),
        contact=pc.coalesce(rows.read("contact_serial_num"), rows.read("note_csn_id")),
        note_type=pc.coalesce(rows.read("ip_note_type_c"), rows.read("ip_note_type_c_name")),
        status=rows.read("note_status_c"),
        status_name=rows.read("note_status_c_name"),
        service=_instant(rows, "date_of_servic_dttm"),
        created=_instant(rows, "create_instant_dttm"),
        removed=_instant(rows, "delete_instant_dttm"),
        last_filed=_instant(rows, "lst_filed_inst_dttm"),
        specified=_instant(rows, "spec_note_time_dttm"),
        saved=pc.coalesce(saved, rows.times.read(days, "contact_date_real", late=True)),
        unsigned=pc.if_else(rows.flag("unsigned_yn"), True, None),
        sequence=sequence,
    )


def _in_utc(source: NoteSource) -> list[str]:
    """Lists the columns in UTC, less those that `columns` points at a local one."""
    local = {
        plain(ours.rpartition(".")[2])
        for ours, theirs in source.columns.items()
        if {"loc", "local"} & set(theirs.lower().split("_"))
    }
    return [name for name in _LOCAL_TWINS if plain(name) not in local]


def _instant(rows: Rows, name: str) -> pa.Array:
    twin = _LOCAL_TWINS[name]
    return pc.coalesce(rows.time(name), rows.time(twin)) if twin else rows.time(name)


def _notes(rows: Rows) -> Iterator[Rows]:
    if not files.is_overflow(rows.table.column_names):
        yield _about(rows)


def _contacts(rows: Rows) -> Iterator[Rows]:
    """Reads the contacts in NOTE_ENC_INFO.

    One that is rejected leaves a trace, so that no other contact's time is taken for its own.
    """
    if files.is_overflow(rows.table.column_names):
        return
    yield (rows := _about(rows))
    traces = pa.table({name: rows[name] for name in ("key", "contact")}).filter(rows.faulty())
    yield rows.over(traces.drop_null()).define(unread=True)


def _links(rows: Rows) -> Iterator[Rows]:
    note_ids = rows.read("note_id", required=True)
    yield rows.define(key=note_ids, note_id=note_ids, patient_id=rows.read("linked_pat_id"), is_link=True)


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
