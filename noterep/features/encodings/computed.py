"""Computes notes' vectors with a sentence encoder. A note's is the mean of its chunks', weighted by their tokens.

One shuffle brings together the copies of each chunk, with its stored vector if it has one, so that it is encoded once.
A second brings each note's chunks together again.
"""

import hashlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, mask, offsets_of, run_offsets, slices, to_lists, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import KeyFilter
from noterep.core.settings import JobSettings
from noterep.core.threads import stop_if_abandoned
from noterep.engine.dataset import ROWS_AT_ONCE, Dataset, Engine
from noterep.features.encodings.stored import has_encoded
from noterep.ingest.records import NOTE_FIELDS, NOTES, VERSION
from noterep.job import Job
from noterep.nn.sentences.model import SentenceModel
from noterep.timeline.encoded import encoding_folder, note_vectors_table
from noterep.warehouse.data_files import by_patient
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN, Table
from noterep.warehouse.writer import Output

_OF_A_NOTE = [*NOTE_FIELDS, VERSION, ("ingested", pa.int64())]
_OF_A_CHUNK = [("chunk", pa.string()), ("place", pa.int32()), ("n_tokens", pa.int32())]
_CUT = pa.schema([*_OF_A_NOTE, *_OF_A_CHUNK, ("text", pa.string())])
# `origin` says where the vector came from, on the first copy of a chunk alone.
_ENCODED = pa.schema([*_OF_A_NOTE, *_OF_A_CHUNK, ("vector", pa.binary()), ("origin", pa.string())])
_CPU, _GPU, _STORED = "CPU", "GPU", "stored"
_PACKED = np.dtype("<f2")  # a chunk's vector is rounded to this at once, so a stored one equals a new one
_NOTES_AT_ONCE = 256
_CHUNKS_AT_ONCE = 256  # on a CPU, so that an interrupt is soon noticed
_SLOWNESS = 100  # of encoding, as a number of bytes that it must be taken to have for each stored one


def chunk_vectors_table(encoding: str) -> Table:
    """Gives the table of the distinct chunks' vectors. Each is filed under a note that has it, and goes with that."""
    fields = [*NOTE_FIELDS[:2], ("chunk", pa.string()), ("vector", pa.binary())]
    return Table(f"{encoding_folder(encoding)}/chunk_vectors", fields)


def compute_vectors(job: Job[JobSettings], encoding: str, model: SentenceModel) -> None:
    """Writes the vectors of the notes that an encoding has not read.

    After a repair those are all notes, and the chunks that no note has any more are dropped.
    """
    warehouse, state, done = job.warehouse, job.warehouse.state, has_encoded(job.warehouse.state, encoding)
    notes_table, chunks_table = note_vectors_table(encoding), chunk_vectors_table(encoding)
    size = _SLOWNESS * warehouse.stored_bytes(NOTES, done)
    with job.engine_step("Encoding notes") as engine:
        shared = engine.share(model)
        is_new = (pc.field(RUN) > done) & pc.field("text").is_valid() & ~pc.field("deleted")
        notes = warehouse.scan(engine, NOTES, [*dict(NOTE_FIELDS), "version", RUN, "text"], is_new)
        cut = notes.map_partitions(lambda parts: _cut(parts, shared.value), _CUT).keep()
        copies = cut.union(_stored_among(engine, warehouse, chunks_table, cut))
        encoded = copies.map_by_key("chunk", lambda rows: _encode(rows, shared.value), _ENCODED, size).keep()
        counts = {row["origin"]: row["count"] for row in encoded.count_by("origin")}
        cut.release()
        if not counts and not warehouse.has(notes_table):
            raise InputError("An encoder reads notes' text, and no note has any. Check `sources.notes`.")
        is_kept = pc.field("origin").isin([_CPU, _GPU, *[_STORED] * (not done)])
        warehouse.write_each(encoded, Output(chunks_table, lambda rows: rows.filter(is_kept), not done))
        together = by_patient(
            encoded, sum(counts.values()) * model.width * _PACKED.itemsize, "version", "place"
        )
        warehouse.write(
            notes_table, together.map_groups("patient_id", _pool, notes_table.schema), replace=not done
        )
        encoded.release()
    state.record(notes_table, state.inputs(NOTES))
    devices = [device for device in (_GPU, _CPU) if device in counts]
    new, total = sum(counts[device] for device in devices), sum(counts.values())
    job.counts[f"encoding.{encoding}"] = {"chunks": total, "encoded": new}
    job.progress.say(
        f"encoder: {new:,} of {total:,} chunks were new"
        + (f", and were encoded on the {' and '.join(devices)}" if devices else "")
    )


def _cut(parts: Iterator[pa.Table], model: SentenceModel) -> Iterator[pa.Table]:
    for notes in (some for part in parts for some in slices(part, _NOTES_AT_ONCE)):
        of_notes = model.chunks(notes["text"].to_pylist())
        lengths, chunks = np.array(list(map(len, of_notes))), [chunk for own in of_notes for chunk in own]
        owners = np.repeat(np.arange(len(notes)), lengths)
        yield with_columns(
            with_columns(notes.drop_columns("text"), ingested=notes[RUN]).take(owners),
            chunk=[hashlib.sha256(chunk.text.encode()).hexdigest()[:32] for chunk in chunks],
            place=np.arange(len(chunks)) - offsets_of(lengths)[owners],
            n_tokens=[chunk.n_tokens for chunk in chunks],
            text=[chunk.text for chunk in chunks],
        )


def _stored_among(engine: Engine, warehouse: Warehouse, table: Table, cut: Dataset) -> Dataset:
    """Reads the stored vectors of these chunks."""
    stored = warehouse.scan(engine, table, ["chunk", "vector"])
    if not warehouse.has(table):
        return stored
    wanted = engine.share(KeyFilter(cut.select(["chunk"]).collect()))
    return stored.map(lambda rows: wanted.value(rows))


def _encode(rows: pa.Table, model: SentenceModel) -> Iterator[pa.Table]:
    """Gives each copy of some chunks its vector: the stored one that is among the rows, or else a new one."""
    stored, copies = (rows.filter(pc.field("vector").is_null() == is_copy) for is_copy in (False, True))
    if not len(copies):
        return
    offsets = run_offsets(copies["chunk"])
    distinct = copies.take(offsets[:-1])
    found = stored["vector"].take(pc.index_in(distinct["chunk"], stored["chunk"]))
    vectors, origins = found.to_pylist(), np.full(len(copies), None)
    origins[offsets[:-1]] = _STORED
    if len(new := np.flatnonzero(mask(found.is_null()))):
        origins[offsets[new]] = _GPU if (on_gpu := model.session.on_gpu) else _CPU
        for some in np.array_split(new, 1 if on_gpu else 1 + len(new) // _CHUNKS_AT_ONCE):
            stop_if_abandoned()
            for place, vector in zip(
                some, model.encode(distinct["text"].take(some).to_pylist()), strict=True
            ):
                vectors[place] = vector.astype(_PACKED).tobytes()
    packed, owners = pa.array(vectors, pa.binary()), np.repeat(np.arange(len(vectors)), np.diff(offsets))
    copies = with_columns(copies, owner=owners, origin=pa.array(origins, pa.string()))
    for some in slices(copies, ROWS_AT_ONCE):  # a template's chunk may have millions of copies
        yield with_columns(some, vector=packed.take(as_array(some["owner"])))


def _pool(chunks: pa.Table) -> Iterator[pa.Table]:
    offsets, weights = run_offsets(chunks["version"]), chunks["n_tokens"].to_numpy().astype(np.float32)
    vectors = np.frombuffer(b"".join(chunks["vector"].to_pylist()), _PACKED).reshape(len(chunks), -1)
    sums = np.add.reduceat(vectors * weights[:, None], offsets[:-1])
    means = sums / np.add.reduceat(weights, offsets[:-1])[:, None]
    yield with_columns(chunks.take(offsets[:-1]), vector=to_lists(means))
