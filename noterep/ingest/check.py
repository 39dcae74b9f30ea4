"""An ingest that does not write: it judges a sample of a source as a first load, and tells what it found."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.canonical import Input
from noterep.ingest.files import SourceFile
from noterep.ingest.judging import judge
from noterep.ingest.outcomes import KEPT, Outcome
from noterep.ingest.pending import Part, Pending, open_export, plan_parts, unpacked_bytes_of
from noterep.ingest.settings import IngestSettings, RecordSource
from noterep.ingest.tally import Group, Tally
from noterep.job import Job

_UNSAMPLED_BYTES, _UNSAMPLED_FILES = 64 << 20, 200  # all is read of a table that is within both
_SAMPLED_BLOCKS = 4  # of a larger one, from files that lie evenly apart
_UNSAMPLED_BLOCKS = 16  # of any one file, since its size is only an estimate
_MOST_SORTS = 16  # of file in a FHIR export. With more, their names do not tell their types

Item = TypeVar("Item")


@dataclass(frozen=True)
class Sample:
    rows: pa.Table  # that would be stored in an empty warehouse
    tally: Tally
    files: list[SourceFile]
    is_complete: bool
    remarks: list[str]
    unjudged: bool = False  # whether some rows may join what lies outside the sample

    @property
    def extent(self) -> str:
        megabytes = sum(file.size for file in self.files) / 1e6
        has_tables = any(file.is_table for file in self.files) and not megabytes
        size = f"{len(self.files):,} " + ("tables" if has_tables else f"files, {megabytes:,.1f} MB")
        return f"{size}; {'all' if self.is_complete else 'a sample'} of it, as a first load would find it"


def read_sample(job: Job[IngestSettings], kind: Input, source: RecordSource) -> Sample:
    pending = find_sample(job, kind, source)
    groups, rows = list[Group](), kind.schema.empty_table()
    if pending.fresh:
        judged = judge(job, pending, None, None)
        groups, rows = judged.groups, judged.rows.filter(pc.field("outcome").isin(KEPT)).collect()
    cut = pending.sampled | {int(str(group.reason)) for group in groups if group.outcome == Outcome.CUT_SHORT}
    unmatched = [group for group in groups if cut and group.reason in pending.reader.mapping.unmatched]
    tally = Tally.of(kind.name, [group for group in groups if group not in unmatched])
    remarks = [*pending.export.remarks, *_about_the_cut(pending, cut, unmatched)]
    files = pending.export.distinct_files
    return Sample(rows.select(kind.schema.names), tally, files, not cut, remarks, bool(unmatched))


def find_sample(job: Job[IngestSettings], kind: Input, source: RecordSource) -> Pending:
    """Plans a first load of all of each small table, and of the start of a few parts of each large one."""
    reader, export = open_export(job, kind, source)
    chosen: dict[int, list[Part]] = {table: [] for table in range(len(export.files))}
    sampled = set()
    sorts = [(table, sort) for table, files in enumerate(export.files) for sort in _sorts(files, source)]
    for table, files in sorts:
        is_small = len(files) <= _UNSAMPLED_FILES and sum(map(unpacked_bytes_of, files)) <= _UNSAMPLED_BYTES
        some_files = files if is_small else _spread(files)
        parts = [part for file in some_files for part in plan_parts(reader, table, file)]
        if is_small and sum(part.unpacked_bytes for part in parts) <= _UNSAMPLED_BYTES:
            chosen[table] += [
                replace(part, most_blocks=None if part.is_table else _UNSAMPLED_BLOCKS) for part in parts
            ]
            continue
        if len(some_files) < len(files) or len(parts) > _SAMPLED_BLOCKS:
            sampled.add(table)
        parts = _spread(parts)
        blocks = _SAMPLED_BLOCKS // max(len(parts), 1)
        chosen[table] += [
            replace(part, most_blocks=blocks, unpacked_bytes=_UNSAMPLED_BYTES) for part in parts
        ]
    main = [part for table in range(len(export.mapping.tables)) for part in chosen.pop(table)]
    return Pending(reader, export, main, [], chosen, frozenset(sampled))


def _sorts(files: list[SourceFile], source: RecordSource) -> list[list[SourceFile]]:
    """Tells a FHIR export's types of resource apart by their files' names, so that the sample has some of each."""
    by_name: dict[str, list[SourceFile]] = {}
    for file in files if source.format == "fhir" else ():
        by_name.setdefault(re.sub(r"\d+", "", file.name), []).append(file)
    return list(by_name.values()) if 0 < len(by_name) <= _MOST_SORTS else [files]


def _spread(items: list[Item]) -> list[Item]:
    places = np.linspace(0, len(items) - 1, min(_SAMPLED_BLOCKS, len(items)), dtype=int)
    return [items[place] for place in places]


def _about_the_cut(pending: Pending, cut: frozenset[int], unmatched: list[Group]) -> Iterator[str]:
    if left_out := sum(group.rows for group in unmatched):
        yield f"{left_out:,} more rows are not judged, since what they join may lie outside the sample"
    mapping = pending.reader.mapping
    for position, lookup in enumerate(mapping.lookups, len(mapping.tables)):
        if position in cut and lookup.without_it:
            yield f"only the start of {lookup.name} was read, so ingest will find more {lookup.without_it}"
