"""A text file that only gains bytes at its end. Each stretch of it stays with the delivery that brought it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, greatest_by, with_columns
from noterep.ingest.arrival import Arrival
from noterep.ingest.blocks import ends_a_line
from noterep.ingest.files import format_of
from noterep.ingest.formats.reader import Part, Reader
from noterep.ingest.log import Entry, delivery_of
from noterep.ingest.values import as_id, as_text

_OF_ONE_ROW_AMONG_SEVERAL = {"line", "concept_id", "note_nlp_concept_id"}  # columns of lines and of mentions


class Cut(NamedTuple):
    """A file that was delivered before it was whole."""

    path: str
    size: int
    arrival: Arrival
    note_id: str | None = None  # if it stopped between two rows of this note, and not inside a row


def in_stretches(reader: Reader, part: Part, entry: Entry, log: Sequence[Entry]) -> list[Part]:
    """Divides a file's part by the deliveries that it grew in. One that stopped inside a row joins the next."""
    if reader.source.snapshot or reader.source.format == "fhir":
        return [part]
    parts = [part]
    for earlier in _earlier_states(entry, log):
        if not earlier.undone and ends_a_line(part.piece.path, reader.source, earlier.size):
            later, size = parts.pop(), part.unpacked_bytes * earlier.size // max(entry.size, earlier.size)
            parts += [
                replace(
                    later,
                    piece=replace(later.piece, from_byte=earlier.size),
                    unpacked_bytes=later.unpacked_bytes - size,
                ),
                replace(
                    later,
                    piece=replace(later.piece, until_byte=earlier.size),
                    unpacked_bytes=size,
                    delivered=earlier.delivered,
                ),
            ]
    return parts[::-1]


def _earlier_states(entry: Entry, log: Sequence[Entry]) -> Iterator[Entry]:
    """Gives the deliveries of a file's first bytes, from the last."""
    later = delivery_of(entry, log)
    while later.grew_from:
        had_them = [each for each in log if each.digest == later.grew_from and each.run < later.run]
        yield (later := delivery_of(had_them[-1], log))


def cut_of(
    reader: Reader, path: str, entry: Entry, log: Sequence[Entry], parts: Sequence[Part]
) -> Cut | None:
    """Tells how a file that has grown had been cut short, if it had. `parts` are those that it is now read in."""
    earlier = next(_earlier_states(entry, log), None)
    is_mended = any(each.digest == entry.digest and each.grew_from and each.run < entry.run for each in log)
    if not earlier or earlier.undone or is_mended:
        return None
    cut = Cut(path, earlier.size, earlier.arrived)
    if not ends_a_line(path, reader.source, earlier.size):
        return cut if format_of(path) == "delimited" else None
    own = [part for part in parts if part.piece.path == path]
    if not own or _OF_ONE_ROW_AMONG_SEVERAL.isdisjoint(
        reader.mapping.every_table[own[0].table].columns.required
    ):
        return None
    before = cut_at(own, {path: cut.size})[-1]
    after = replace(own[-1], piece=replace(own[-1].piece, from_byte=cut.size))
    last = deque(_note_ids(reader, before), maxlen=1)
    first = next(_note_ids(reader, after), None)
    return cut._replace(note_id=first[0].as_py()) if last and first and last[0][-1] == first[0] else None


def _note_ids(reader: Reader, part: Part) -> Iterator[pa.Array]:
    parse = as_id if reader.source.format else as_text
    return (parse(rows["note_id"].combine_chunks()) for rows, _ in reader.blocks(part) if len(rows))


def cut_at(parts: Sequence[Part], sizes: dict[str, int]) -> list[Part]:
    """Gives the parts with some of their files as they were at a smaller size."""

    def cut(part: Part) -> Iterator[Part]:
        piece, size = part.piece, sizes.get(part.piece.path)
        if size is None:
            yield part
        elif piece.from_byte < size:
            yield replace(part, piece=replace(piece, until_byte=min(size, piece.until_byte or size)))

    return [each for part in parts for each in cut(part)]


def as_one_delivery(rows: pa.Table, records: Column, among: Column | bool = True) -> pa.Table:
    """Gives the rows that add up to one record the last delivery of any of them, since a file keeps them all."""
    is_open = pc.and_(pc.and_(rows["outcome"].is_null(), rows["delivered"].is_valid()), among)
    last = greatest_by(records, pc.if_else(is_open, rows["delivered"], 0).to_numpy())
    return with_columns(rows, delivered=pc.if_else(is_open, last, rows["delivered"]))
