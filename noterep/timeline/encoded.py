"""Notes as vectors. An encoding gives note versions a vector each, and rows see those as they see the notes."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import greatest_by, mask, offsets_of, to_matrix, with_columns
from noterep.engine.dataset import Dataset, Engine
from noterep.ingest.records import NOTE_FIELDS, VERSION, scan_versions
from noterep.timeline.histories import NoteVectors
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import Table

_FIELDS = [*NOTE_FIELDS, VERSION, ("ingested", pa.int64()), ("vector", pa.list_(pa.float32()))]
# What only a site's own vectors have: a hash of the note's text, and whether the vector was made from earlier text.
_OF_DELIVERED = [("content", pa.int64()), ("is_outdated", pa.bool_())]


def encoding_folder(encoding: str) -> str:
    return f"encodings/{encoding}"


def note_vectors_table(encoding: str) -> Table:
    """Gives the table of an encoding's vectors. Of a version's rows, the one with the last `ingested` counts."""
    return Table(f"{encoding_folder(encoding)}/note_vectors", [*_FIELDS, *_OF_DELIVERED])


def encoded_bytes(warehouse: Warehouse, encodings: Sequence[str]) -> int:
    return sum(warehouse.stored_bytes(note_vectors_table(encoding)) for encoding in encodings)


def scan_encoded(
    engine: Engine, warehouse: Warehouse, encoding: str, where: pc.Expression, replaced_where: pc.Expression
) -> Dataset:
    """Reads an encoding's vectors as rows that can travel among notes, marked by the column `encoding`."""
    table, names = note_vectors_table(encoding), list(dict(_FIELDS))
    rows = scan_versions(engine, warehouse, table, names, where, replaced_where)
    schema = pa.schema([*rows.schema, ("encoding", pa.string())])
    return rows.map(lambda part: with_columns(part, encoding=encoding), schema)


def seen_vectors(notes: pa.Table, row_offsets: np.ndarray, row_notes: np.ndarray) -> dict[str, NoteVectors]:
    """Picks out each encoding's vectors from the notes that some rows see."""
    if "encoding" not in notes.column_names:
        return {}
    found, is_seen = {}, np.bincount(row_notes, minlength=len(notes)) > 0
    for encoding in pc.unique(notes["encoding"].filter(is_seen)).drop_null().to_pylist():
        is_own = mask(pc.equal(notes["encoding"], encoding)) & is_seen
        runs = notes["ingested"].filter(is_own).to_numpy()
        is_own[np.flatnonzero(is_own)] = runs == greatest_by(notes["version"].filter(is_own), runs)
        kept = is_own[row_notes]
        found[encoding] = NoteVectors(
            vectors=to_matrix(notes["vector"].filter(is_own)),
            row_offsets=offsets_of(kept)[row_offsets],
            row_notes=(np.cumsum(is_own) - 1)[row_notes[kept]],
        )
    return found
