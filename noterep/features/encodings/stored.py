"""What the warehouse keeps of an encoding besides its vectors: its source, and how far it has read."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.records import NOTES
from noterep.timeline.encoded import encoding_folder, note_vectors_table
from noterep.warehouse.discard import discard_folder
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import State, Version
from noterep.warehouse.writer import Writer

_PART_BYTES = 4 << 20


def save_source(warehouse: Writer, encoding: str, files: dict[str, bytes]) -> None:
    """Stores the files from which an encoding's vectors follow, such as a model's, unless the warehouse has them."""
    if not warehouse.has(table := _source_table(encoding)):
        parts = [
            {"name": name, "part": content[start : start + _PART_BYTES]}
            for name, content in files.items()
            for start in range(0, len(content), _PART_BYTES)
        ]
        warehouse.write_in_order(table, pa.Table.from_pylist(parts))


def stored_source(warehouse: Warehouse, encoding: str, *names: str) -> dict[str, bytes]:
    """Reads an encoding's files: those that are named, or else all."""
    parts: dict[str, list[bytes]] = {}
    wanted = pc.field("name").isin(names) if names else None
    for row in warehouse.read_in_order(_source_table(encoding), wanted).to_pylist():
        parts.setdefault(row["name"], []).append(row["part"])
    return {name: b"".join(own) for name, own in parts.items()}


def has_encoded(state: State, encoding: str) -> int:
    """Tells the last run whose notes an encoding has read. It is 0 if a repair has since stored the notes anew."""
    built = state.built_from.get(note_vectors_table(encoding))
    return built.runs[NOTES] if built and built.runs[NOTES] >= state.tables[NOTES].since else 0


def encodings_of(versions: Iterable[Version]) -> list[str]:
    return sorted({encoding for version in versions for encoding in version.encodings})


def encodings_in_use(state: State) -> list[str]:
    return encodings_of(version for each in state.feature_sets.values() for version in each.versions.values())


def retire_encodings(state: State, gone: list[Version]) -> list[str]:
    """Discards the encodings that only some dropped versions read, and says so."""
    unused = [encoding for encoding in encodings_of(gone) if encoding not in encodings_in_use(state)]
    for encoding in unused:
        discard_folder(state, encoding_folder(encoding))
    return [f"Dropped the encoding {encoding} with its notes' vectors." for encoding in unused]


def _source_table(encoding: str) -> str:
    return f"{encoding_folder(encoding)}/source"
