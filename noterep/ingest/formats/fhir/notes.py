"""Notes, from DocumentReference, DiagnosticReport and Composition, and the Binary resources that they link to."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, greatest_by, mask, microseconds, with_columns
from noterep.core.hashing import digest
from noterep.ingest.formats.fhir import attachments, copies, documents, earlier, patients, successors
from noterep.ingest.formats.fhir.files import Resources
from noterep.ingest.formats.mapping import Has, Join, Mapping
from noterep.ingest.formats.rows import Rows, matching
from noterep.ingest.settings import NoteSource
from noterep.ingest.times import latest

NO_BINARY, NO_NOTE = "only a URL of a Binary that the export lacks", "a Binary or a signature of no note"

_DAY = 86_400_000_000
# A row's `role`. A note has a row of its own, and a rendition for each Binary that it links to.
_NOTE, _RENDITION, _BINARY, _SIGNATURE = "note", "rendition", "binary", "signature"
_CONTENTS = ["patient_id", "note_type", "text", "conclusion", "links"]
_FIELDS = [
    *copies.fields(
        "role type id copy link links form stored_form data note_type text conclusion skip void replaces sealed",
        "note_time written earliest",
    ),
    ("rank", pa.int64()),
    ("is_copy", pa.bool_()),
    ("awaits_arrival", pa.bool_()),
    ("is_changed", pa.bool_()),  # of a rendition: its Binary is, and then has its times
]


def notes(source: NoteSource, has: Has) -> Mapping:
    flatten = {
        "DocumentReference": documents.document_reference,
        "DiagnosticReport": documents.diagnostic_report,
        "Composition": documents.composition,
        "Bundle": documents.deleted_notes,
    }
    signatures = Resources({"Provenance": documents.provenance}, "signed", source)
    tables = [
        Resources(flatten, documents.FIELDS, source, are_records=True).table(_read_notes),
        Resources({"Binary": documents.binary}, "form data sealed", source).table(_read_binaries),
        replace(signatures.table(_read_signatures), delays=True),
    ]
    join = Join(_FIELDS, _versions, _with_binaries, partial(earlier.for_notes, source))
    return Mapping(tables, [patients.links(source)], join, unmatched=[NO_BINARY, NO_NOTE])


def _read_notes(rows: Rows) -> Iterator[Rows]:
    rows = patients.with_patients(
        rows, "copy", "note_type", "text", "conclusion", "void", "replaces", "links"
    )
    start, end, date, created, signed = map(rows.time, ("start", "end", "date", "created", "signed"))
    # `meta.lastUpdated` moves whenever a server reloads, so it counts only where the text is known to be newer.
    amended = pc.if_else(rows.flag("amended"), rows["edited_time"], None)
    note_times = pc.coalesce(start, date, created, signed, end)
    written = latest(date, created, signed, rows.time("sealed"), amended)
    rows.define(note_id=rows["id"], note_time=note_times, written=written, earliest=latest(note_times, end))
    yield rows.define(role=_NOTE, key=pc.coalesce(rows["patient_id"], rows["id"]))

    sound = pa.table(rows.defined | {name: rows.as_given(name) for name in ("links", "signs")})
    sound = sound.filter(~rows.faulty())
    # Earlier rows are kept only if a new one has their key, and a signature's key is its note's id.
    yield rows.over(sound.select(["id"])).define(key=sound["id"])
    linked = copies.one_for_each(
        sound.select(["type", "id", "copy", "patient_id", "note_time", "void", "links"]), "\n"
    )
    parts = pc.extract_regex(as_array(linked["links"]), "(?P<link>[^ ]*) ?(?P<form>.*)")
    linked = with_columns(linked, link=parts.field("link"), form=parts.field("form"), role=_RENDITION, rows=0)
    yield rows.over(linked).define(key=linked["link"])
    signers = copies.one_for_each(sound.filter(pc.field("void").is_null()).select(["written", "signs"]), " ")
    signers = with_columns(signers, id=signers["signs"], role=_SIGNATURE, rows=0)
    yield rows.over(signers).define(key=signers["id"])


def _read_binaries(rows: Rows) -> Iterator[Rows]:
    links = rows.read("id", required=True)
    rows = copies.ordered(rows).define(link=links, form=rows.as_given("form"), data=rows.as_given("data"))
    yield rows.define(copy=rows.as_given("copy"), sealed=rows.as_given("sealed"), role=_BINARY, key=links)


def _read_signatures(rows: Rows) -> Iterator[Rows]:
    # One at no readable time rejects its note, which would otherwise be available too early.
    rows.define(
        id=rows.read("id"), written=rows.known_time("signed"), sealed=rows.as_given("signed"), role=_SIGNATURE
    )
    yield rows.define(key=rows["id"])


def _with_binaries(rows: pa.Table) -> pa.Table:
    """Gives each rendition its Binary's data, marks the reports that repeat a document, and keys all by their note."""
    binaries, is_binary = copies.newest_of(rows, "Binary"), pc.field("role") == _BINARY
    every_copy = rows.filter(is_binary)
    own = successors.with_returns(rows.filter(pc.field("role") == _NOTE))
    rows = pa.concat_tables([own, rows.filter(pc.field("role").isin([_RENDITION, _SIGNATURE]))])
    found = matching(rows["link"], binaries, "link")
    # Only a Binary's last text is read. If it had another before, that text is as new as the Binary's update.
    former = every_copy.filter(
        pc.not_equal(every_copy["data"], matching(every_copy["link"], binaries, "link")["data"])
    )
    changes = with_columns(copies.changes(every_copy, ["link"], ["data"]), copy=every_copy["copy"])
    change = matching(found["copy"], changes, "copy")
    was_edited = pc.is_in(rows["link"], as_array(former["link"]))
    rows = with_columns(
        rows,
        key=rows["id"],
        is_copy=_is_copy(rows),
        data=found["data"],
        stored_form=found["form"],
        sealed=pc.coalesce(found["sealed"], rows["sealed"]),
        is_changed=change["is_changed"],
        **{
            name: pc.if_else(change["is_changed"].fill_null(False), change[name], rows[name])
            for name in ("edited_time", "exported")
        },
        written=pc.if_else(was_edited, found["edited_time"], rows["written"]),
        delivered=pc.max_element_wise(rows["delivered"], found["delivered"]),
    )
    unused = binaries.filter(~pc.field("link").isin(as_array(rows["link"])))
    return pa.concat_tables([rows, with_columns(unused, data=pa.nulls(len(unused), pa.string()))])


def _is_copy(rows: pa.Table) -> np.ndarray:
    """Tells which notes repeat the patient, and the text or the Binary, of a DocumentReference less than a day away.

    A server may give one note as a DocumentReference and also as a report.
    """
    has_content = mask(pc.coalesce(rows["link"], rows["text"]).is_valid()) & mask(rows["void"].is_null())
    is_document = mask(pc.equal(rows["type"], "DocumentReference"))
    originals, reports = (np.flatnonzero(has_content & chosen) for chosen in (is_document, ~is_document))
    is_copy = np.zeros(len(rows), bool)
    if len(originals) and len(reports):
        contents = digest(rows, ["patient_id", "link", "text"]).tolist()
        times, times_of = microseconds(rows["note_time"]).tolist(), defaultdict(list)
        for row in originals:
            times_of[contents[row]].append(times[row])
        for row in reports:
            is_copy[row] = any(abs(times[row] - other) < _DAY for other in times_of[contents[row]])
    return is_copy


def _versions(rows: Rows) -> Iterator[Rows]:
    """Gives the versions and retractions of some notes, from all of their rows."""
    table = rows.table
    own, renditions, signatures = (
        table.filter(pc.field("role") == role) for role in (_NOTE, _RENDITION, _SIGNATURE)
    )
    is_stray = rows.is_one_of("role", _SIGNATURE) & ~mask(pc.is_in(rows["id"], as_array(own["id"])))
    rows.skip(is_stray | rows.is_one_of("role", _BINARY), NO_NOTE)
    is_newest, delivered = copies.is_newest(own, own["id"]), own["delivered"].to_numpy()
    is_linked = mask(own["text"].is_null()) & mask(pc.is_in(own["copy"], as_array(renditions["copy"])))
    is_void = mask(own["void"].is_valid())
    # An older copy is an earlier version only if it holds its own text, and says when it was edited or exported.
    is_of_unknown_age = mask(own["edited_time"].is_null()) & (delivered == greatest_by(own["id"], delivered))
    is_of_unknown_age &= ~_is_last_of_its_export(own)
    is_older = ~is_newest & (is_void | is_linked | is_of_unknown_age)
    # Where all copies of a note are versions that say when they were edited, the rule of delivery orders them.
    lacks_order = greatest_by(own["id"], (is_older | mask(own["edited_time"].is_null())).astype(np.int64)) > 0
    own = _with_changes_waiting(rows, own, renditions, lacks_order & ~is_void)
    own = _with_linked_text(rows, own, renditions, is_linked & is_newest & ~is_void)

    signed, is_unreadable = _last_signatures(rows, own, renditions, signatures)
    written = latest(own["written"], pc.if_else(is_newest, signed, None))
    available = pc.if_else(written.is_valid(), latest(written, own["earliest"]), None)
    own = with_columns(own, available_time=available)
    # Copies that state one time would contradict each other, so each later one states its export's.
    kept = with_columns(own, id=pc.if_else(lacks_order & ~is_older & ~is_void, own["id"], own["copy"]))
    since = copies.time_of(copies.changes(kept, ["id", "available_time"], _CONTENTS), rows.times)
    available = pc.if_else(since.is_valid(), latest(available, since), available)
    rows = rows.over(
        with_columns(own, available_time=available, earliest=latest(own["earliest"], own["since"]))
    )
    yield rows.over(
        successors.retractions(rows.table.filter(~is_void), rows.table.filter(is_newest & ~is_void))
    )
    rows.reject(is_unreadable & is_newest & ~is_void, "unreadable signed")
    rows = rows.skip(is_older, copies.OLDER)
    for reason in copies.reasons_in(rows, "void"):
        rows = rows.skip(rows.is_one_of("void", reason), reason, retracts=rows["note_id"])
    for reason in copies.reasons_in(rows, "skip"):
        rows = rows.skip(rows.is_one_of("skip", reason), reason)
    for fault in copies.reasons_in(rows, "fault"):
        rows.reject(rows.is_one_of("fault", fault), fault)
    yield rows.skip(mask(rows["is_copy"]), "a copy of a DocumentReference", retracts=rows["note_id"])


def _last_signatures(
    rows: Rows, notes: pa.Table, renditions: pa.Table, signatures: pa.Table
) -> tuple[pa.Array, np.ndarray]:
    """Gives each note's last signature in another resource, and tells which have one at no readable time."""
    seals = renditions.select(["id", "sealed"]).drop_null()
    seals = with_columns(seals, written=rows.times.read(seals["sealed"], "sealed", late=True))
    stated = signatures.filter(pc.field("sealed").is_valid() | pc.field("written").is_valid())
    found = pa.concat_tables(each.select(["id", "written"]) for each in (seals, stated))
    last = matching(notes["id"], found.sort_by([("written", "descending")]), "id")["written"]
    unreadable = found.filter(pc.field("written").is_null())["id"]
    return as_array(last), mask(pc.is_in(notes["id"], as_array(unreadable)))


def _is_last_of_its_export(notes: pa.Table) -> np.ndarray:
    """Tells which copies hold in an export that has a date, of the notes that no copy takes back."""
    was_void = greatest_by(notes["id"], mask(notes["void"].is_valid()).astype(np.int64)) > 0
    exports = pc.binary_join_element_wise(notes["id"], notes["exported"].fill_null(0).cast(pa.string()), " ")
    return mask(notes["exported"].is_valid()) & ~was_void & copies.is_newest(notes, exports)


def _with_changes_waiting(rows: Rows, notes: pa.Table, renditions: pa.Table, among: np.ndarray) -> pa.Table:
    """Makes a copy that has changed, or whose Binary has, wait: `since` that is known, or else for its arrival."""
    compared = with_columns(notes, id=pc.if_else(among, notes["id"], notes["copy"]))
    own = with_columns(copies.changes(compared, ["id"], _CONTENTS), copy=notes["copy"])
    changed = pa.concat_tables([own, renditions.select(own.column_names)]).filter(pc.field("is_changed"))
    changed = with_columns(changed, since=copies.time_of(changed, rows.times))
    last = matching(notes["copy"], changed.sort_by([("since", "descending")]), "copy")
    undated = as_array(changed.filter(pc.field("since").is_null())["copy"])
    awaits_arrival = mask(notes["awaits_arrival"]) | mask(pc.is_in(notes["copy"], undated))
    return with_columns(notes, since=last["since"], awaits_arrival=awaits_arrival)


def _with_linked_text(rows: Rows, notes: pa.Table, renditions: pa.Table, wanted: np.ndarray) -> pa.Table:
    """Gives the wanted notes the text of their plainest rendition that has any. No other is decoded."""
    notes = with_columns(notes, fault=pa.nulls(len(notes), pa.string()))
    wanted = wanted & mask(notes["patient_id"].is_valid())
    if not wanted.any():
        return notes
    renditions = renditions.filter(pc.field("data").is_valid()).sort_by("rank")
    of_copy = defaultdict(list)
    for position, copy in enumerate(renditions["copy"].to_pylist()):
        of_copy[copy].append(position)

    def attachment(position: int) -> dict[str, object]:
        form, stored_form, data = (
            renditions[name][position].as_py() for name in ("form", "stored_form", "data")
        )
        binary = {"contentType": stored_form, "data": data}
        return attachments.with_binary({"contentType": form, "position": position}, binary)

    linked, contents = notes.filter(wanted), []
    for copy in linked["copy"].to_pylist():
        chosen, content = attachments.first_text(map(attachment, of_copy[copy]))
        contents.append(content | {"position": chosen["position"]} if chosen else {"skip": NO_BINARY})
    texts = [(name, pa.string()) for name in ("text", "skip", "fault")]
    found = pa.Table.from_pylist(contents, pa.schema([*texts, ("position", pa.int64())]))
    rendition = renditions.select(["written", "delivered", "is_copy"]).take(found["position"])
    text = pc.coalesce(found["text"], linked["conclusion"])
    linked = with_columns(
        linked,
        text=text,
        skip=pc.if_else(text.is_null(), found["skip"], None),
        fault=found["fault"],
        is_copy=rendition["is_copy"],
        delivered=pc.max_element_wise(linked["delivered"], rendition["delivered"]),
        written=latest(linked["written"], rendition["written"]),
    )
    positions = np.where(wanted, len(notes) + np.cumsum(wanted) - 1, np.arange(len(notes)))
    return pa.concat_tables([notes, linked]).take(positions)
