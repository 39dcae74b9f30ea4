"""What the warehouse keeps of annotation: the mentions, a copy of each annotator, and how far each has read."""

import pyarrow as pa

from noterep.ingest.records import NOTE_FIELDS, NOTES, VERSION
from noterep.text import saved
from noterep.text.annotator import Annotator
from noterep.text.mentions import MENTION
from noterep.text.pipeline import PipelineAnnotator
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import State
from noterep.warehouse.tables import Table
from noterep.warehouse.writer import Writer

AnyAnnotator = Annotator | PipelineAnnotator

MENTIONS = Table("mentions", [*NOTE_FIELDS, *MENTION, VERSION, ("annotator", pa.string())])
_PART_BYTES = 4 << 20


def load_annotator(data: bytes) -> AnyAnnotator:
    arrays = saved.unpack(data)
    return (
        PipelineAnnotator.from_arrays(arrays) if "pipeline_files" in arrays else Annotator.from_arrays(arrays)
    )


def save_annotator(writer: Writer, annotator: AnyAnnotator) -> None:
    """Stores a copy of the annotator, unless the warehouse has one."""
    if not writer.has(table := _table_of(annotator.fingerprint)):
        data = annotator.dumps()
        parts = [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
        writer.write_in_order(table, pa.table({"part": parts}))


def stored_annotator(warehouse: Warehouse, fingerprint: str) -> AnyAnnotator:
    return load_annotator(b"".join(warehouse.read_in_order(_table_of(fingerprint))["part"].to_pylist()))


def annotations_of(fingerprint: str) -> str:
    """Names one annotator's rows of `mentions` and `note_tokens`, for the record of what they were built from."""
    return f"annotations/{fingerprint}"


def has_annotated(state: State, fingerprint: str) -> int:
    """Tells the last run whose notes an annotator has read."""
    return state.has_read(annotations_of(fingerprint), NOTES)


def _table_of(fingerprint: str) -> str:
    return f"annotators/{fingerprint}"
