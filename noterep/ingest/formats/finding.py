"""Which of an export's files hold which of its tables."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from noterep.core.errors import InputError
from noterep.ingest.canonical import Input
from noterep.ingest.files import SourceFile, is_delta, is_partition, is_workbook, list_files, table_source
from noterep.ingest.formats import mapping_of
from noterep.ingest.formats.mapping import Mapping, Table
from noterep.ingest.passing_over import Sifted, sift
from noterep.ingest.settings import CATALOG, RecordSource

# Other tables whose names start with one that is read.
_NEIGHBOURS = "nlp|detail|ancestor|synonym|class|relationship|recommended|cpt4"


@dataclass(frozen=True)
class Export:
    mapping: Mapping
    files: list[list[SourceFile]]  # for each of `mapping.every_table`
    remarks: list[str]
    is_complete: bool = True  # or else some files are empty or still being written, and were passed over
    has_skipped: bool = False  # any file, for whatever reason

    @property
    def distinct_files(self) -> list[SourceFile]:
        return list(dict.fromkeys(file for files in self.files for file in files))


def find_export(kind: Input, source: RecordSource, in_catalog: Callable[[str], bool]) -> Export:
    location = source.location
    is_table = bool(source.table) or (not source.database and is_delta(location))
    listed = [table_source(location)] if is_table else [] if source.database else list_files(location)
    # A workbook beside an extract is seldom a part of it.
    sifted = sift(location, listed, with_workbooks=is_workbook(location))

    @cache
    def named(name: str) -> list[SourceFile]:
        if not source.database:
            return _as_tables(list(_named(name, sifted.readable)))
        table = f"{source.database}.{name.lower()}"
        return [SourceFile(CATALOG + table, name, 0, 0, is_table=True)] if in_catalog(table) else []

    mapping = mapping_of(kind, source, lambda name: bool(named(name))).renaming(source.columns)
    _check_zones(source, mapping)
    tables = mapping.every_table
    files = [table.finds(sifted.readable) if table.finds else named(table.name) for table in tables]
    passed = [_passed_over(table, sifted) for table in tables]
    if not any(files) and not tables[0].finds and _is_one_table(location, listed, tables[0]):
        files[0], passed[0] = sifted.readable, _passed_over(None, sifted)
    skipped = Sifted.union(passed)
    remarks, is_complete = list(skipped.remarks(named_after_tables=not tables[0].finds)), not skipped.awaited
    if source.snapshot and not is_complete:
        remarks.append("nothing is retracted while files are unfinished or empty")
    has_rows = any(files[: len(mapping.tables)])
    for table, found, own in zip(tables, files, passed, strict=True):
        if found:
            continue
        is_needed = table.without_it is None or not has_rows
        if (is_needed and (own.empty or own.unfinished)) or (own.unfinished and not table.finds):
            remarks.append(f"nothing is read until {table.name} has come")
            return Export(mapping, [[] for _ in tables], remarks, is_complete=False)
        if table.without_it is None or (is_needed and not (skipped.empty or skipped.unfinished)):
            raise InputError(_lacking(table, kind, source, own))
        if table.without_it:
            remarks.append(f"there is no {table.name}, and so there are no {table.without_it}")
    return Export(mapping, files, remarks, is_complete, bool(skipped.others or skipped.empty))


def _passed_over(table: Table | None, sifted: Sifted) -> Sifted:
    """Picks the skipped files that may be a table's: all of them, unless it is found by its name."""

    def own(files: list[SourceFile]) -> list[SourceFile]:
        return files if not table or table.finds else [file for file, _ in _named(table.name, files)]

    return Sifted([], own(sifted.unfinished), own(sifted.empty), own(sifted.others))


def _lacking(table: Table, kind: Input, source: RecordSource, passed: Sifted) -> str:
    location = source.location.removeprefix(CATALOG)
    message = f"no {table.name} in it, which format: {source.format} needs for {kind.name}"
    if not source.format:
        message = "no CSV, JSON Lines or Parquet file in it"
    if any(is_workbook(file.name) for file in passed.others):
        message += ". Workbooks are read if `path` ends in .xlsx, as folder/*.xlsx does"
    return f"{location}: {message}."


def _named(name: str, files: list[SourceFile]) -> Iterator[tuple[SourceFile, int]]:
    """Finds the files that are named after a table, each with the position of the step of its path that names it.

    NOTE, for example, is in note_2024.tsv.gz or cdm/NOTE/part-0.parquet.
    """
    of_table = re.compile(rf"{name}([\W_\d].*)?", re.IGNORECASE)
    of_neighbour = re.compile(rf"{name}_({_NEIGHBOURS})", re.IGNORECASE)
    for file in files:
        *folders, last = file.name.split("/")
        steps = [*("" if is_partition(folder) else folder for folder in folders), last]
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
