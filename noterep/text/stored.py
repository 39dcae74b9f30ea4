"""What the warehouse keeps of annotation: the mentions, a copy of each annotator, and how far each has read."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import KeyFilter
from noterep.ingest.records import GIVEN, NOTE_FIELDS, NOTE_TOKENS, NOTE_WORDS, NOTES, VERSION
from noterep.ingest.rewriting import clear, rewrite
from noterep.ingest.settings import IngestSettings
from noterep.ingest.undo import UndoneNotes
from noterep.job import Job
from noterep.text import saved
from noterep.text.annotator import Annotator
from noterep.text.mentions import MENTION
from noterep.text.pipeline import PipelineAnnotator
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import BuiltFrom, State
from noterep.warehouse.tables import POSITION, Table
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
    """Stores a copy of the annotator, unless the warehouse has one with the same names, hierarchy and codes."""
    table = table_of(annotator.fingerprint)
    built_from = BuiltFrom(settings=saved.digest(dictionary_of(annotator).lexicon.catalog.arrays()))
    if writer.state.is_stale(table, built_from):
        data = annotator.dumps()
        parts = [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
        writer.write_in_order(table, pa.table({"part": parts}), replace=True)
        writer.state.record(table, built_from)


def dictionary_of(annotator: AnyAnnotator) -> Annotator:
    """Gives the lexicon and rules of an annotator, without any pipeline."""
    return annotator.dictionary if isinstance(annotator, PipelineAnnotator) else annotator


def stored_annotator(warehouse: Warehouse, fingerprint: str) -> AnyAnnotator:
    return load_annotator(b"".join(warehouse.read_in_order(table_of(fingerprint))["part"].to_pylist()))


def engine_of(warehouse: Warehouse, fingerprint: str) -> int:
    """Tells which engine saved an annotator's copy."""
    first_part = warehouse.read(table_of(fingerprint), ["part"], pc.field(POSITION) == 0)["part"][0]
    return saved.engine_of(first_part.as_py())


def current_annotator(warehouse: Warehouse) -> Annotator:
    """Loads the lexicon and rules whose mentions are the current ones."""
    if (fingerprint := warehouse.state.annotator or GIVEN) == GIVEN:
        raise InputError(
            "The warehouse has no lexicon: its notes came annotated, or wait for `noterep annotate`."
        )
    return dictionary_of(stored_annotator(warehouse, fingerprint))


def annotations_of(fingerprint: str) -> str:
    """Names one annotator's rows of `mentions` and `note_tokens`, for the record of what they were built from."""
    return f"annotations/{fingerprint}"


def has_annotated(state: State, fingerprint: str) -> int:
    """Tells the last run whose notes an annotator has read."""
    return state.has_read(annotations_of(fingerprint), NOTES)


def table_of(fingerprint: str) -> str:
    return f"annotators/{fingerprint}"


def forget_annotations(writer: Writer) -> None:
    """Makes every annotator read all the notes again."""
    clear(writer, MENTIONS, NOTE_WORDS)
    for name in _annotations(writer.state):
        del writer.state.built_from[name]


def drop_annotations(job: Job[IngestSettings], notes: UndoneNotes) -> None:
    """Drops the annotations of the versions that were undone, and all those of an annotator that was behind."""
    state, run = job.warehouse.state, job.warehouse.run
    behind = [
        name
        for name in _annotations(state)
        if state.has_read(name, NOTES) < min(notes.last_kept, state.last_prose)
    ]
    undone, unwanted = (
        job.engine.share(KeyFilter(notes.versions)),
        [name.partition("/")[2] for name in behind],
    )

    def kept(rows: pa.Table) -> pa.Table:
        is_unwanted = mask(pc.is_in(rows["annotator"], pa.array(unwanted, pa.string())))
        return with_columns(rows.filter(~undone.value.matches(rows) & ~is_unwanted), ingested=run)

    for table in (NOTE_TOKENS, NOTE_WORDS, MENTIONS):
        rewrite(job, table, kept)
    state.last_prose = state.last_prose and run
    for name in _annotations(state):
        state.record(name, BuiltFrom(runs={"notes": 0 if name in behind else run}))


def _annotations(state: State) -> list[str]:
    return [name for name in state.built_from if name.startswith(annotations_of(""))]
