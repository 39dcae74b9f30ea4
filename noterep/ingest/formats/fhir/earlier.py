"""Which earlier files a delivery needs. This is settled before an engine is chosen, from ids alone."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby

from noterep.ingest.blocks import Piece, json_object, line_blocks, open_text
from noterep.ingest.files import reading
from noterep.ingest.formats.fhir import clinical, documents, patients
from noterep.ingest.formats.fhir.elements import Flat, Resource, referred_to
from noterep.ingest.formats.fhir.files import MISSHAPEN, Resources
from noterep.ingest.formats.mapping import Delivered, Needed
from noterep.ingest.settings import RecordSource

_MOST_BYTES = 1 << 30  # of new files that one process looks through; a larger delivery reads all
_RECENT_CHARACTERS = (
    128 << 20
)  # of earlier notes that are searched, so that a night does not slow as history grows


def for_notes(source: RecordSource, files: Mapping[str, Delivered]) -> Needed:
    """Gives the earlier files of each table that the new notes refer to, or None if all notes must be read again."""
    own = next(iter(files.values()))
    if _is_large(files) or _changes_a_merge(source, files["Patient"]):
        return None
    binaries = {row["id"] for row in _rows(source, {"Binary": lambda _: [{}]}, files["Binary"].new)}
    signed = {
        row["id"] for row in _rows(source, {"Provenance": documents.provenance}, files["Provenance"].new)
    }
    notes, linked, lacks_text = dict[str | None, set[str]](), set(), False
    for row in _rows(source, dict.fromkeys(documents.NOTE_TYPES, documents.references), own.new):
        links = str(row["link"]).split()
        notes[row["id"]] = set(str(row["replaces"]).split())
        linked.update(links)
        signed.update(str(row["signs"]).split())
        lacks_text |= bool(links) and binaries.isdisjoint(links)
    if not (binaries <= linked and signed <= notes.keys()) or (notes and _lets_a_note_go(source, own, notes)):
        return None
    # A note that comes again need not bring its signature again.
    provenances = [
        piece for piece in files["Provenance"].earlier if signed or (notes and piece not in own.earlier)
    ]
    return {"Binary": files["Binary"].earlier if lacks_text else (), "Provenance": set(provenances)}


def for_events(
    source: RecordSource, encounter: Callable[[Resource], Iterator[Flat]], files: Mapping[str, Delivered]
) -> Needed:
    """Gives the earlier files of each table that the new events refer to, or None if all must be read again."""
    if _is_large(files) or _changes_a_merge(source, files["Patient"]):
        return None
    referring = {"Encounter": encounter, **dict.fromkeys(clinical.DRUG_TYPES, clinical.drug)}
    links = {
        row["link"] for row in _rows(source, referring, next(iter(files.values())).new) if not row["skip"]
    }
    needed: dict[str, Container[Piece]] = {}
    for kind in ("Medication", "Encounter"):
        if wanted := {
            name for link in links if (name := referred_to(link, "")[1]) and link == f"{kind}/{name}"
        }:
            wanted -= {row["id"] for row in _rows(source, {kind: lambda _: [{}]}, files[kind].new)}
        needed[kind] = files[kind].earlier if wanted else {}
    return needed


def _lets_a_note_go(source: RecordSource, files: Delivered, replaced: Mapping[str | None, set[str]]) -> bool:
    """Tells whether a new copy of a note no longer replaces one that a recent copy did."""
    for line in _recent_lines(source, files):
        if (
            '"replaces"' in line
            and (note := json_object(line))
            and note.get("resourceType") in documents.NOTE_TYPES
        ):
            with suppress(*MISSHAPEN):
                (row,) = documents.references(note)
                if row["id"] in replaced and set(str(row["replaces"]).split()) - replaced[row["id"]]:
                    return True
    return False


def _recent_lines(source: RecordSource, files: Delivered) -> Iterator[str]:
    left = _RECENT_CHARACTERS
    for piece in reversed(files.earlier):
        with reading(piece.path), open_text(piece.path, source, piece.until_byte) as text:
            for lines in line_blocks(text, piece.path):
                yield from lines
                if (left := left - sum(map(len, lines))) <= 0:
                    return


def _is_large(files: Mapping[str, Delivered]) -> bool:
    return max(table.new_bytes for table in files.values()) > _MOST_BYTES


def _changes_a_merge(source: RecordSource, files: Delivered) -> bool:
    """Tells whether a new copy of a Patient has, or may have, other links than its last."""
    if not files.new:
        return False
    now = _links(source, files.new)
    before: dict[str | None, set[frozenset[str]]] = {}
    for _, pieces in groupby(files.earlier, files.earlier.get):
        before |= {name: links for name, links in _links(source, list(pieces)).items() if name in now}
    unknown = None if files.lost_some else {frozenset[str]()}
    return any(links != before.get(name, unknown) for name, links in now.items())


def _links(source: RecordSource, pieces: list[Piece]) -> dict[str | None, set[frozenset[str]]]:
    """Gives the merges that each copy of each Patient states."""

    def stated(patient: Resource) -> list[Flat]:
        links = patients.links_of(patient)
        return [{"link": " ".join(f"{row['patient_id']}>{row['new']}" for row in links if row.get("new"))}]

    copies = defaultdict(set)
    for row in _rows(source, {"Patient": stated}, pieces):
        copies[row["id"]].add(frozenset(str(row["link"]).split()))
    return copies


def _rows(
    source: RecordSource, flatten: Mapping[str, Callable[[Resource], Iterable[Flat]]], pieces: list[Piece]
) -> Iterator[Flat]:
    resources = Resources(flatten, "link signs replaces", source)
    for piece in pieces:
        for rows, _ in resources.blocks(piece, None, source):
            yield from rows.select(["id", "skip", "link", "signs", "replaces"]).to_pylist()
