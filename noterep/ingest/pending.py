"""What there is to read of a source of notes or events at one delivery. Only a catalog starts Spark."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from noterep.core import delta
from noterep.core.threads import map_in_threads
from noterep.ingest.arrival import Arrival
from noterep.ingest.blocks import Piece, plan_pieces
from noterep.ingest.canonical import Input
from noterep.ingest.columns import plain
from noterep.ingest.files import PACKING, SourceFile
from noterep.ingest.formats.finding import Export, find_export
from noterep.ingest.formats.mapping import Delivered
from noterep.ingest.formats.reader import Part, Reader
from noterep.ingest.growth import Cut, cut_at, cut_of, in_stretches
from noterep.ingest.inventory import look_at, path_key
from noterep.ingest.log import Entry, Folder, changes, digest_by, folder_after, read_log
from noterep.ingest.settings import CATALOG, IngestSettings, RecordSource
from noterep.job import Job
from noterep.warehouse.state import FileState, SourceState

if TYPE_CHECKING:
    from noterep.engine.spark import SparkEngine

_CATALOG_BYTES = 1 << 30  # stands in for a size that only Spark knows; it just sets the number of tasks


@dataclass(frozen=True)
class Pending:
    """The parts of a source that are to be read."""

    reader: Reader
    export: Export
    fresh: list[Part]  # none if there is no news
    earlier: list[Part]  # of earlier deliveries, to which the fresh rows are joined
    lookups: dict[int, list[Part]]
    sampled: frozenset[int] = frozenset()  # the tables of which some parts are left out
    is_snapshot: bool = False  # the fresh parts are all that the source has
    cuts: Sequence[Cut] = ()
    lacks_files: bool = False  # in a replay, because they are gone

    @property
    def unpacked_bytes(self) -> int:
        return sum(part.unpacked_bytes for part in self.fresh + self.earlier)


@dataclass(frozen=True)
class Source:
    """A source's files as they are now, and its log."""

    reader: Reader
    export: Export
    seen: dict[str, FileState]
    log: list[Entry]

    @property
    def name(self) -> str:
        return self.reader.kind.name

    def changes_at(self, arrival: Arrival) -> list[Entry]:
        """Makes the log's entries for the paths that have come, changed or gone."""
        return changes(self.log, self.export.distinct_files, self.seen, Entry(self.name, *arrival, path=""))

    def plan(self, arrival: Arrival, before: Folder, folder: Folder, log: Sequence[Entry]) -> Pending:
        """Plans the reading of one delivery, at which the source went from one set of files to another."""
        found = self._found(folder, log)
        lacks_files = bool(_digests(folder).keys() - {entry.digest for entry in found.values()})
        kept = {file: entry for file, entry in found.items() if not entry.undone}
        fresh, earlier = self._to_read(arrival.run, kept, before, folder)
        fresh += self._later_delays(arrival.run, log) if fresh else []
        lookups = {
            table: self._parts(
                table, {file: found.get(file) for file in files if lacks_files or file in found}
            )
            for table, files in enumerate(self.export.files)
            if fresh and table >= len(self.export.mapping.tables)
        }
        is_whole = self.export.is_complete and not lacks_files and len(kept) == len(found)
        of_growth = {entry.digest for entry in log if entry.grew_from}
        grown = {file.path: entry for file, entry in kept.items() if entry.digest in of_growth}
        fresh, earlier = (self._in_stretches(parts, grown, log) for parts in (fresh, earlier))
        cuts = [
            cut_of(self.reader, path, entry, log, fresh)
            for path, entry in grown.items()
            if entry.delivered == arrival.run
        ]
        return Pending(
            replace(self.reader, has_stretches=any(part.piece.from_byte for part in fresh + earlier)),
            self.export,
            fresh,
            earlier,
            lookups,
            is_snapshot=self.reader.source.snapshot and is_whole,
            cuts=list(filter(None, cuts)),
            lacks_files=lacks_files,
        )

    def _later_delays(self, run: int, log: Sequence[Entry]) -> list[Part]:
        """Gives the parts of later deliveries that say when this one's records were available, as signatures do."""
        tables = [number for number, table in enumerate(self.export.mapping.tables) if table.delays]
        found = self._found(folder_after(log), log) if tables else {}
        later = {file: None for file, entry in found.items() if entry.delivered > run and not entry.undone}
        return [part for table in tables for part in self._parts(table, later)]

    def _in_stretches(
        self, parts: list[Part], grown: Mapping[str, Entry], log: Sequence[Entry]
    ) -> list[Part]:
        return [
            each
            for part in parts
            for each in (
                in_stretches(self.reader, part, grown[part.piece.path], log)
                if part.piece.path in grown
                else [part]
            )
        ]

    def _to_read(
        self, run: int, files: dict[SourceFile, Entry], before: Folder, folder: Folder
    ) -> tuple[list[Part], list[Part]]:
        """Gives the parts whose rows are judged, and the earlier ones that those are joined to."""
        mapping, main = self.export.mapping, range(len(self.export.mapping.tables))
        new = {file: entry for file, entry in files.items() if entry.delivered == run}
        old = {file: entry for file, entry in files.items() if file not in new}

        def parts(some: dict[SourceFile, Entry]) -> list[Part]:
            return [part for table in main for part in self._parts(table, some)]

        if self.reader.source.snapshot and (new or _digests(before) != _digests(folder)):
            return parts(files), []
        if not new or not old:
            return parts(new), []
        if mapping.join and mapping.join.needs:
            lost_some = bool(_digests(before) - _digests(folder))
            tables = enumerate(mapping.every_table)
            needed = mapping.join.needs(
                {table.name: self._delivered(n, new, old, lost_some) for n, table in tables}
            )
            if needed is None:
                return parts(files), []
            return parts(new), [
                part for part in parts(old) if part.piece in needed.get(mapping.tables[part.table].name, ())
            ]
        if any(file in new for lookup in self.export.files[len(main) :] for file in lookup):
            return parts(files), []  # what is looked up may bear on any row
        return parts(new), parts(old) if mapping.join else []

    def _delivered(
        self, table: int, new: dict[SourceFile, Entry], old: dict[SourceFile, Entry], lost_some: bool
    ) -> Delivered:
        fresh, earlier = (
            self._parts(table, new),
            sorted(self._parts(table, old), key=lambda part: part.delivered),
        )
        size = sum(part.unpacked_bytes for part in fresh)
        return Delivered(
            [part.piece for part in fresh], size, {part.piece: part.delivered for part in earlier}, lost_some
        )

    def _parts(self, table: int, files: Mapping[SourceFile, Entry | None]) -> list[Part]:
        """Plans the reading of those of the files that are a table's, as they were when they were delivered."""
        own = [file for file in self.export.files[table] if file in files]
        plans = map_in_threads(lambda file: self._as_delivered(table, file, files[file]), own)
        return [part for plan in plans for part in plan]

    def _as_delivered(self, table: int, file: SourceFile, entry: Entry | None) -> list[Part]:
        parts = plan_parts(self.reader, table, file, entry.delivered if entry else 0)
        has_grown = entry and entry.digest != self.seen[path_key(file)].digest
        return cut_at(parts, {file.path: entry.size}) if entry and has_grown else parts

    def having(self, log: Sequence[Entry]) -> dict[str, SourceFile]:
        """Gives, by digest, the file that has those bytes now, wherever it has moved and however it has grown."""
        having = {self.seen[path_key(file)].digest: file for file in self.export.distinct_files}
        for entry in reversed(log):
            if entry.grew_from and entry.digest in having:
                having.setdefault(entry.grew_from, having[entry.digest])
        return having

    def _found(self, folder: Folder, log: Sequence[Entry]) -> dict[SourceFile, Entry]:
        files, having = {path_key(file): file for file in self.export.distinct_files}, self.having(log)
        found = {}
        for entry in sorted(folder.values(), key=lambda entry: entry.delivered):
            is_in_place = entry.path in files and self.seen[entry.path].digest == entry.digest
            if file := files[entry.path] if is_in_place else having.get(str(entry.digest)):
                found[file] = entry
        return found


def open_source(job: Job[IngestSettings], kind: Input, source: RecordSource, state: SourceState) -> Source:
    """Lists a source's files, and hashes those that have changed."""
    reader, export = open_export(job, kind, source)
    export = _with_partitions_that_count(export, source)
    log = read_log(job.warehouse, kind.name)
    digest = digest_by(log)
    if not source.path:
        from noterep.engine.catalog import catalog_table, contents_of

        spark = catalog_engine(job).session

        def digest(file: SourceFile) -> str:
            return contents_of(catalog_table(spark, file.path.removeprefix(CATALOG)))

    seen = look_at(export.distinct_files, state.files, digest)
    return Source(knowing(reader, state), export, seen, log)


def _with_partitions_that_count(export: Export, source: RecordSource) -> Export:
    """Drops the partitions that are not read as columns, so that a file which moves between those is the same."""
    wanted = {plain(name) for name in (*export.mapping.known_columns, *source.columns.values())}

    def trimmed(file: SourceFile) -> SourceFile:
        return replace(file, partition=tuple(each for each in file.partition if plain(each[0]) in wanted))

    return replace(export, files=[list(map(trimmed, files)) for files in export.files])


def knowing(reader: Reader, state: SourceState) -> Reader:
    """Gives a reader that knows which of day and month comes first, if the source's files have all agreed."""
    return replace(reader, usual_date_order=state.date_orders[0] if len(state.date_orders) == 1 else None)


def catalog_engine(job: Job[IngestSettings]) -> "SparkEngine":
    return job.engines.spark("A source in Spark's catalog")


def open_export(job: Job[IngestSettings], kind: Input, source: RecordSource) -> tuple[Reader, Export]:
    def has_table(name: str) -> bool:
        from noterep.engine.catalog import in_catalog

        return in_catalog(catalog_engine(job).session, name)

    if not source.path:
        catalog_engine(job)
    export = find_export(kind, source, has_table)
    return Reader(kind, source, export.mapping, job.config.timezone), export


def plan_parts(reader: Reader, table: int, file: SourceFile, delivered: int = 1) -> list[Part]:
    columns = reader.mapping.every_table[table].columns
    is_divisible = columns.required and not file.is_table
    pieces = (
        plan_pieces(file.path, columns, reader.source, file.partition) if is_divisible else [Piece(file.path)]
    )
    name = file.name if not file.is_table or reader.source.format else reader.kind.name
    size = unpacked_bytes_of(file) // max(len(pieces), 1)
    return [
        Part(table, name, piece, file.is_table, max(size, piece.least_bytes), delivered) for piece in pieces
    ]


def unpacked_bytes_of(file: SourceFile) -> int:
    if not file.is_table:
        return file.unpacked_bytes
    return (
        _CATALOG_BYTES if file.path.startswith(CATALOG) else PACKING * delta.describe(file.path).stored_bytes
    )


def _digests(folder: Folder) -> Counter[str | None]:
    return Counter(entry.digest for entry in folder.values())
