"""What there is to read of a source of notes or events: all that is new, or a sample. Only a catalog starts Spark."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from noterep.core import delta
from noterep.core.threads import map_in_threads
from noterep.ingest.blocks import Piece, plan_pieces
from noterep.ingest.canonical import INPUTS, Input
from noterep.ingest.files import PACKING, SourceFile
from noterep.ingest.formats.finding import Export, find_export
from noterep.ingest.formats.reader import Part, Reader
from noterep.ingest.inventory import Inventory
from noterep.ingest.settings import CATALOG, IngestSettings, RecordSource
from noterep.job import Job
from noterep.warehouse.state import SourceState

if TYPE_CHECKING:
    from noterep.engine.spark import SparkEngine

_UNSAMPLED_BYTES, _UNSAMPLED_FILES = 64 << 20, 200  # `check` reads all of a table that is within both
_SAMPLED_BLOCKS = 4  # of a larger one, from files that lie evenly apart
_CATALOG_BYTES = 1 << 30  # stands in for a size that only Spark knows; it just sets the number of tasks

Item = TypeVar("Item")


@dataclass(frozen=True)
class Pending:
    """The parts of a source that are to be read."""

    reader: Reader
    export: Export
    fresh: list[Part]  # none if there is no news
    earlier: list[Part]  # of earlier deliveries, to which the fresh rows are joined
    lookups: dict[int, list[Part]]
    sampled: frozenset[int] = frozenset()  # the tables of which some parts are left out

    @property
    def unpacked_bytes(self) -> int:
        return sum(part.unpacked_bytes for part in self.fresh + self.earlier)


def record_sources(config: IngestSettings) -> Iterator[tuple[Input, RecordSource]]:
    return ((kind, source) for kind in INPUTS if (source := getattr(config.sources, kind.name)))


def catalog_engine(job: Job[IngestSettings]) -> "SparkEngine":
    return job.engines.spark("A source in Spark's catalog")


def find_news(job: Job[IngestSettings], kind: Input, source: RecordSource) -> tuple[Pending, SourceState]:
    """Plans the reading of the files that are new or changed, and gives what the state is to remember of them."""
    (reader, export), warehouse = _open_export(job, kind, source), job.warehouse
    before, main = warehouse.state.sources.get(kind.name), len(export.mapping.tables)
    options = {}
    if not source.path:
        from noterep.engine.catalog import catalog_table, contents_of

        spark = catalog_engine(job).session
        options["contents_of"] = lambda place: contents_of(catalog_table(spark, place.removeprefix(CATALOG)))
    inventory = Inventory(
        export.distinct_files, source, job.config.timezone, before, warehouse.run, **options
    )
    changed = set(inventory.changed)
    # What is looked up may bear on any row, whichever delivery it came in.
    reads_all = any(not changed.isdisjoint(files) for files in export.files[main:])
    reads_all |= source.snapshot and inventory.differs
    reads_all |= bool(changed and export.mapping.join and export.mapping.join.needs_all)

    def parts(table: int, files: list[SourceFile]) -> list[Part]:
        plans = map_in_threads(
            lambda file: _plan_parts(reader, table, file, inventory.delivery_of(file)), files
        )
        return [part for plan in plans for part in plan]

    fresh, earlier = [], []
    if changed or reads_all:
        for table, files in enumerate(export.files[:main]):
            fresh += parts(table, [file for file in files if reads_all or file in changed])
            if export.mapping.join and not reads_all:
                earlier += parts(table, [file for file in files if file not in changed])
    lookups = {table: parts(table, export.files[table]) for table in range(main, len(export.files)) if fresh}
    return Pending(reader, export, fresh, earlier, lookups), inventory.state(forget_missing=source.snapshot)


def find_sample(job: Job[IngestSettings], kind: Input, source: RecordSource) -> Pending:
    """Plans a first load of all of each small table, and of the start of a few parts of each large one."""
    reader, export = _open_export(job, kind, source)
    chosen, sampled = {}, set()
    for table, files in enumerate(export.files):
        is_small = len(files) <= _UNSAMPLED_FILES and sum(map(_unpacked_bytes, files)) <= _UNSAMPLED_BYTES
        some_files = files if is_small else _spread(files)
        parts = [part for file in some_files for part in _plan_parts(reader, table, file)]
        if not is_small:
            if len(some_files) < len(files) or len(parts) > _SAMPLED_BLOCKS:
                sampled.add(table)
            parts = _spread(parts)
            share = {"most_blocks": _SAMPLED_BLOCKS // max(len(parts), 1), "unpacked_bytes": _UNSAMPLED_BYTES}
            parts = [replace(part, **share) for part in parts]  # type: ignore[arg-type]
        chosen[table] = parts
    main = [part for table in range(len(export.mapping.tables)) for part in chosen.pop(table)]
    return Pending(reader, export, main, [], chosen, frozenset(sampled))


def _open_export(job: Job[IngestSettings], kind: Input, source: RecordSource) -> tuple[Reader, Export]:
    def has_table(name: str) -> bool:
        from noterep.engine.catalog import in_catalog

        return in_catalog(catalog_engine(job).session, name)

    if not source.path:
        catalog_engine(job)
    export = find_export(kind, source, has_table)
    return Reader(kind, source, export.mapping, job.config.timezone), export


def _plan_parts(reader: Reader, table: int, file: SourceFile, delivered: int = 0) -> list[Part]:
    columns = reader.mapping.every_table[table].columns
    is_divisible = columns.required and not file.is_table
    pieces = plan_pieces(file.path, columns, reader.source) if is_divisible else [Piece(file.path)]
    name = file.name if not file.is_table or reader.source.format else reader.kind.name
    size = _unpacked_bytes(file) // max(len(pieces), 1)
    return [
        Part(table, name, piece, file.is_table, max(size, piece.least_bytes), delivered) for piece in pieces
    ]


def _unpacked_bytes(file: SourceFile) -> int:
    if not file.is_table:
        return file.unpacked_bytes
    return (
        _CATALOG_BYTES if file.path.startswith(CATALOG) else PACKING * delta.describe(file.path).stored_bytes
    )


def _spread(items: list[Item]) -> list[Item]:
    return [
        items[place] for place in np.linspace(0, len(items) - 1, min(_SAMPLED_BLOCKS, len(items)), dtype=int)
    ]
