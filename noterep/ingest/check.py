"""An ingest that does not write: it judges a sample of a source as a first load, and tells what it found."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.canonical import Input
from noterep.ingest.files import SourceFile
from noterep.ingest.judging import judge
from noterep.ingest.outcomes import Outcome
from noterep.ingest.pending import Pending
from noterep.ingest.settings import IngestSettings, RecordSource
from noterep.ingest.tally import Group, Tally
from noterep.job import Job


@dataclass(frozen=True)
class Sample:
    rows: pa.Table  # that would be stored in an empty warehouse
    tally: Tally
    files: list[SourceFile]
    is_complete: bool
    remarks: list[str]

    @property
    def extent(self) -> str:
        megabytes = sum(file.size for file in self.files) / 1e6
        size = f"{len(self.files):,} " + (f"files, {megabytes:,.1f} MB" if megabytes else "tables")
        return f"{size}; {'all' if self.is_complete else 'a sample'} of it, as a first load would find it"


def read_sample(job: Job[IngestSettings], kind: Input, source: RecordSource) -> Sample:
    pending = find_sample(job, kind, source)
    groups, rows = list[Group](), kind.schema.empty_table()
    if pending.fresh:
        judged = judge(job, pending, None, None)
        groups, rows = judged.groups, judged.rows.filter(pc.field("outcome") == Outcome.STORED).collect()
    cut = pending.sampled | {int(str(group.reason)) for group in groups if group.outcome == Outcome.CUT_SHORT}
    unmatched = [group for group in groups if cut and group.reason in pending.reader.mapping.unmatched]
    tally = Tally.of(kind.name, [group for group in groups if group not in unmatched])
    remarks = [*pending.export.remarks, *_about_the_cut(pending, cut, unmatched)]
    return Sample(rows.select(kind.schema.names), tally, pending.export.distinct_files, not cut, remarks)


def _about_the_cut(pending: Pending, cut: frozenset[int], unmatched: list[Group]) -> Iterator[str]:
    if left_out := sum(group.rows for group in unmatched):
        yield f"{left_out:,} more rows are not judged, since what they join may lie outside the sample"
    mapping = pending.reader.mapping
    for position, lookup in enumerate(mapping.lookups, len(mapping.tables)):
        if position in cut and lookup.without_it:
            yield f"only the start of {lookup.name} was read, so ingest will find more {lookup.without_it}"
