"""Reads the start of a source on the driver, by the code that ingest runs in Spark."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import conform
from noterep.config.sources import CATALOG, NoteSource, RecordSource
from noterep.pipeline.job import Job
from noterep.pipeline.records import export_of, plan_parts, table_frame
from noterep.pipeline.tally import Tally
from noterep.sources.canonical import Input
from noterep.sources.delivery import Delivery, resolve
from noterep.sources.files import SourceFile
from noterep.sources.formats.reader import Part, Reader
from noterep.sources.groups import joined
from noterep.sources.tables import Block, drop_empty_rows
from noterep.warehouse.foreign import scan_foreign

_WHOLE_BYTES, _WHOLE_FILES = 64 << 20, 200  # a table within both is read whole
_BLOCKS = 4  # of a larger one, from files that lie evenly apart
_TABLE_ROWS = 20_000

Item = TypeVar("Item")


@dataclass(frozen=True)
class Sample:
    rows: pa.Table  # that would be stored in an empty warehouse
    tally: Tally
    files: list[SourceFile]
    is_whole: bool
    remarks: list[str]


def read_sample(job: Job, kind: Input, source: RecordSource) -> Sample:
    export = export_of(job, kind, source)
    mapping, remarks = export.mapping, export.remarks
    reader, main = Reader(kind, source, mapping, job.config.timezone), len(mapping.tables)
    read, cut, asides = [], [], []
    for table in [*range(main, len(export.files)), *range(main)]:
        rows, is_whole = _read_table(job, reader, table, export.files[table])
        cut += [] if is_whole else [table]
        if table < main:
            read.append(rows)
        else:
            asides.append(reader.learn(table, rows))
    rows = pa.concat_tables(read)
    if mapping.join:
        rows = pa.concat_tables(reader.join(rows))
    is_unmatched = pc.is_in(rows["reason"], pa.array(mapping.unmatched, pa.string()))
    if cut and pc.any(is_unmatched).as_py():
        left_out = pc.sum(rows["rows"].filter(is_unmatched)).as_py()
        remarks.append(
            f"{left_out:,} more rows are not judged, since what they join may lie outside the sample"
        )
        rows = rows.filter(pc.invert(is_unmatched))
    for position, lookup in enumerate(mapping.lookups, main):
        if position in cut and lookup.without_it:
            remarks.append(
                f"only the start of {lookup.name} was read, so ingest will find more {lookup.without_it}"
            )
    rows = _settled(pa.concat_tables([rows, *asides]), source)
    tally = Tally.of(kind.name, Tally.groups_in(rows))
    return Sample(
        rows.filter(pc.field("outcome") == "stored"), tally, export.distinct_files, not cut, remarks
    )


def _read_table(job: Job, reader: Reader, table: int, files: list[SourceFile]) -> tuple[pa.Table, bool]:
    """Its rows, and whether they are all."""
    is_small = len(files) <= _WHOLE_FILES and sum(file.unpacked_bytes for file in files) <= _WHOLE_BYTES
    chosen = files if is_small else _spread(files)
    parts = [part for file in chosen for part in plan_parts(reader, table, file)]
    is_whole = len(chosen) == len(files) and (is_small or len(parts) <= _BLOCKS)
    rows = [reader.schema(table).empty_table()]
    for part in (parts := parts if is_small else _spread(parts)):
        blocks = _table_blocks(job, reader, part) if part.is_table else reader.blocks(part)
        rows += reader.read(part, islice(blocks, None if is_small else _BLOCKS // len(parts)))
        is_whole = is_whole and next(blocks, None) is None
    return pa.concat_tables(rows), is_whole


def _spread(items: list[Item]) -> list[Item]:
    return [
        items[position] for position in np.linspace(0, len(items) - 1, min(_BLOCKS, len(items)), dtype=int)
    ]


def _table_blocks(job: Job, reader: Reader, part: Part) -> Iterator[Block]:
    location = part.piece.path
    if location.startswith(CATALOG):
        from noterep.stages.arrow import to_arrow

        rows = to_arrow(table_frame(job, reader, part).limit(_BLOCKS * _TABLE_ROWS + 1))
        tables: Iterator[pa.Table] = (
            rows[start : start + _TABLE_ROWS] for start in range(0, len(rows), _TABLE_ROWS)
        )
    else:
        tables = scan_foreign(location, reader.mapping.every_table[part.table].columns)
    return ((drop_empty_rows(table), []) for table in tables)


def _settled(rows: pa.Table, source: RecordSource) -> pa.Table:
    is_open = rows["outcome"].is_null()
    good, others = rows.filter(is_open), rows.filter(pc.invert(is_open))
    if isinstance(source, NoteSource):
        is_note = rows["note_id"].is_valid()
        notes = resolve(rows.filter(is_note).sort_by("note_id"), Delivery.of(source, 1, None))
        return pa.concat_tables([notes, rows.filter(pc.invert(is_note))])
    events = joined(good, ["patient_id", "event_time", "kind", "code_system", "code"])
    is_first = pc.equal(pc.index_in(events, events.combine_chunks()), np.arange(len(good)))
    good = good.drop_columns("outcome").append_column("outcome", pc.if_else(is_first, "stored", "duplicate"))
    return pa.concat_tables([conform(good, rows.schema), others])
