"""Which of an export's files hold which of its tables."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from noterep.core.errors import InputError
from noterep.ingest.canonical import Input
from noterep.ingest.files import SourceFile, is_delta, is_readable, list_files, table_source
from noterep.ingest.formats import mapping_of
from noterep.ingest.formats.mapping import Mapping, Table
from noterep.ingest.settings import CATALOG, RecordSource

# Other tables whose names start with one that is read.
_NEIGHBOURS = "nlp|detail|ancestor|synonym|class|relationship|recommended|cpt4"


@dataclass(frozen=True)
class Export:
    mapping: Mapping
    files: list[list[SourceFile]]  # for each of `mapping.every_table`
    remarks: list[str]
    is_complete: bool = True  # or else some files are empty or still being written, and were passed over

    @property
    def distinct_files(self) -> list[SourceFile]:
        return list(dict.fromkeys(file for files in self.files for file in files))


def find_export(kind: Input, source: RecordSource, in_catalog: Callable[[str], bool]) -> Export:
    location = source.location
    is_table = bool(source.table) or (not source.database and is_delta(location))
    listed = [table_source(location)] if is_table else [] if source.database else list_files(location)

    @cache
    def named(name: str) -> list[SourceFile]:
        if not source.database:
            return _as_tables(
                [(file, depth) for file, depth in _named(name, listed) if is_readable(file.name)]
            )
        table = f"{source.database}.{name.lower()}"
        return [SourceFile(CATALOG + table, name, 0, 0, is_table=True)] if in_catalog(table) else []

    mapping = mapping_of(kind, source, lambda name: bool(named(name))).renaming(source.columns)
    files = [table.finds(listed) if table.finds else named(table.name) for table in mapping.every_table]
    if not any(files) and not mapping.tables[0].finds and _is_one_table(location, listed, mapping.tables[0]):
        files[0] = listed
    remarks = []
    for table, found in zip(mapping.every_table, files, strict=True):
        if not found and (table.without_it is None or not any(files[: len(mapping.tables)])):
            raise InputError(
                f"{location.removeprefix(CATALOG)}: no {table.name} in it, which format: {source.format} "
                f"needs for {kind.name}."
            )
        if not found and table.without_it:
            remarks.append(f"there is no {table.name}, and so there are no {table.without_it}")
    unread = {
        file for table in mapping.every_table if not table.finds for file, _ in _named(table.name, listed)
    }
    if count := sum(not is_readable(file.name) for file in unread):
        remarks.append(
            f"{count:,} files are named after a table, but are not CSV, JSON Lines or Parquet, and are not read"
        )
    _check_zones(source, mapping)
    return Export(mapping, files, remarks)


def _named(name: str, files: list[SourceFile]) -> Iterator[tuple[SourceFile, int]]:
    """Finds the files that are named after a table, each with the position of the step of its path that names it.

    NOTE, for example, is in note_2024.tsv.gz or cdm/NOTE/part-0.parquet.
    """
    of_table = re.compile(rf"{name}([\W_\d].*)?", re.IGNORECASE)
    of_neighbour = re.compile(rf"{name}_({_NEIGHBOURS})", re.IGNORECASE)
    for file in files:
        steps = file.name.split("/")
        depths = [depth for depth, step in enumerate(steps) if of_table.fullmatch(step)]
        if depths and not any(map(of_neighbour.match, steps)):
            yield file, depths[-1]


def _as_tables(files: list[tuple[SourceFile, int]]) -> list[SourceFile]:
    """Replaces the files that lie in a Delta table by the table itself, which may have dropped some of them."""
    in_delta, found = cache(is_delta), {}
    for file, depth in files:
        steps = file.name.split("/")
        folder = file.path.rsplit("/", len(steps) - 1 - depth)[0]
        if folder != file.path and in_delta(folder):
            file = replace(table_source(folder), name="/".join(steps[: depth + 1]))
        found[file.name] = file
    return list(found.values())


def _is_one_table(location: str, files: list[SourceFile], table: Table) -> bool:
    """Tells whether the location itself is the table, rather than a folder of tables.

    A file, a glob or a table that the user names needs no particular name, unlike the files of a folder.
    """
    last = location.rstrip("/").rpartition("/")[2]
    return bool(files) and (
        files[0].path == location or "*" in location or last.lower() == table.name.lower()
    )


def _check_zones(source: RecordSource, mapping: Mapping) -> None:
    known = mapping.known_columns
    if unknown := [name for name in source.timezones if name.lower() not in known]:
        raise InputError(f"`timezones` names {unknown[0]}, which is not one of {', '.join(known)}.")
