"""What there is to read of the sources of notes and events. Only a catalog makes this start Spark."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from noterep.config.sources import CATALOG, RecordSource
from noterep.pipeline.extracts import Stock
from noterep.pipeline.job import Job
from noterep.sources.canonical import EVENTS, MENTIONS, NOTES, Input
from noterep.sources.files import SourceFile
from noterep.sources.formats.finding import Export, find_export
from noterep.sources.formats.reader import Part, Reader
from noterep.sources.tables import Piece, plan_pieces
from noterep.threads import map_in_threads
from noterep.warehouse.foreign import describe_foreign
from noterep.warehouse.state import SourceState

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Survey:
    reader: Reader
    state: SourceState
    fresh: list[Part]  # none if there is no news
    earlier: list[Part]  # of earlier deliveries, to which the fresh rows are joined
    lookups: dict[int, list[Part]]
    remarks: list[str]

    @property
    def unpacked_bytes(self) -> int:
        return sum(part.unpacked_bytes for part in self.fresh + self.earlier)


def record_sources(job: Job) -> list[tuple[Input, RecordSource]]:
    sources = job.config.sources
    return [(kind, source) for kind in (NOTES, MENTIONS, EVENTS) if (source := getattr(sources, kind.name))]


def export_of(job: Job, kind: Input, source: RecordSource) -> Export:
    def in_catalog(name: str) -> bool:
        from noterep.warehouse import catalog

        return catalog.in_catalog(job.spark, name)

    export = find_export(kind, source, in_catalog)
    if source.format in ("mimic3", "mimic4") and job.config.cohort.index_time not in (None, "record_end"):
        export.remarks.append(
            "MIMIC shifts each patient's dates, so one cohort.index_time for all means nothing"
        )
    return export


def survey_records(job: Job, kind: Input, source: RecordSource) -> Survey:
    export, warehouse = export_of(job, kind, source), job.warehouse
    reader, main = Reader(kind, source, export.mapping, job.config.timezone), len(export.mapping.tables)
    stock = Stock(source, job.config.timezone, warehouse.state.sources.get(kind.name), warehouse.run)
    spark = None if source.path else job.spark  # not from one of the threads below

    def version_of(location: str) -> str:
        if not spark:
            return describe_foreign(location)[1]
        from noterep.warehouse.catalog import catalog_table, contents_of

        return contents_of(catalog_table(spark, location))

    changed = set(stock.take(export.distinct_files, version_of))
    # What is looked up may bear on any row, whichever delivery it came in.
    reads_all = any(not changed.isdisjoint(files) for files in export.files[main:])
    reads_all |= source.snapshot and stock.has_moved
    reads_all |= bool(changed and export.mapping.join and export.mapping.join.needs_all)

    def parts(table: int, files: list[SourceFile]) -> list[Part]:
        plans = map_in_threads(lambda file: plan_parts(reader, table, file, stock.delivery_of(file)), files)
        return [part for plan in plans for part in plan]

    fresh, earlier = [], []
    if changed or reads_all:
        for table, files in enumerate(export.files[:main]):
            fresh += parts(table, [file for file in files if reads_all or file in changed])
            if export.mapping.join and not reads_all:
                earlier += parts(table, [file for file in files if file not in changed])
    lookups = {table: parts(table, export.files[table]) for table in range(main, len(export.files)) if fresh}
    return Survey(reader, stock.state(whole=source.snapshot), fresh, earlier, lookups, export.remarks)


def plan_parts(reader: Reader, table: int, file: SourceFile, delivered: int = 0) -> list[Part]:
    columns = reader.mapping.every_table[table].columns
    is_divisible = columns.required and not file.is_table
    pieces = plan_pieces(file.path, columns, reader.source) if is_divisible else [Piece(file.path)]
    name = file.name if not file.is_table or reader.source.format else reader.kind.name
    return [
        Part(table, name, piece, file.is_table, file.unpacked_bytes // len(pieces), delivered)
        for piece in pieces
    ]


def table_frame(job: Job, reader: Reader, part: Part) -> "DataFrame":
    """A Delta table, or one of the catalog, under our column names."""
    from noterep.warehouse import catalog, frames

    location, columns = part.piece.path, reader.mapping.every_table[part.table].columns
    if not location.startswith(CATALOG):
        theirs = columns.names_in(describe_foreign(location)[0], location)
        return frames.read_foreign(job.spark, location, theirs)
    table = catalog.catalog_table(job.spark, location)
    theirs = columns.names_in(table.columns, location.removeprefix(CATALOG))
    return table.select(*(table[frames.quoted(name)].alias(ours) for ours, name in theirs.items()))
