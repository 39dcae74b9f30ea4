"""What a format is made of: tables to read, small tables to look values up in, and perhaps a join."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.ingest.blocks import Block, Piece
from noterep.ingest.columns import Columns, plain
from noterep.ingest.files import SourceFile
from noterep.ingest.formats.rows import Rows
from noterep.ingest.outcomes import OUTCOME_FIELDS
from noterep.ingest.settings import Dialect

Has = Callable[[str], bool]  # whether the export has the table of this name
Read = Callable[[Rows], Iterable[Rows]]  # a row may give several, as a stay gives an admission and a death
Fields = Sequence[tuple[str, pa.DataType]]
Needed = dict[str, Container[Piece]] | None  # earlier files by table, or None to read every file as new

UNMISSED = ""  # as `without_it`, of a table that an export may lack without a remark


@dataclass(frozen=True)
class Table:
    name: str
    columns: Columns
    read: Read
    without_it: str | None = None  # what an export that lacks it goes without; None if it must have it
    finds: Callable[[list[SourceFile]], list[SourceFile]] | None = None  # by default, those named after it
    blocks: Callable[[Piece, Columns, Dialect], Iterator[Block]] | None = None  # if it is no plain table
    gives: Fields = ()  # for a lookup: the columns that `read` defines
    summarise: Callable[[pa.Table], pa.Table] | None = None  # for a lookup: makes it of all those rows
    delays: bool = False  # its rows only make others wait, and so a replay reads its later files too


@dataclass(frozen=True)
class Delivered:
    """A table's files at one delivery."""

    new: list[Piece]
    new_bytes: int
    earlier: dict[Piece, int]  # with the run that read each, in that order
    lost_some: bool  # whether files of the source have been replaced or removed


@dataclass(frozen=True)
class Join:
    """Brings together the rows of all tables that share a `key`, whichever deliveries they came in."""

    fields: Fields  # the columns that the tables' `read` define
    read: Read
    # If rows must first meet what they refer to: takes those that share a key, and gives them their keys for `read`.
    refer: Callable[[pa.Table], pa.Table] | None = None
    # If not all earlier files are needed: picks those that are.
    needs: Callable[[dict[str, Delivered]], Needed] | None = None


@dataclass(frozen=True)
class Mapping:
    tables: Sequence[Table]
    lookups: Sequence[Table] = ()  # every task gets all that they give; each may use those before it
    join: Join | None = None
    unmatched: Sequence[str] = ()  # its reasons for rejecting a row whose other part is missing

    @property
    def every_table(self) -> list[Table]:
        return [*self.tables, *self.lookups]

    @property
    def known_columns(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.every_table for name in table.columns.known))

    def renaming(self, renamed: dict[str, str]) -> "Mapping":
        """Gives the mapping with the config's `columns` applied. A name is a column of any table, or `TABLE.COLUMN`."""
        used = set()

        def rename(table: Table) -> Table:
            names = {
                (plain(prefix), plain(column)): column
                for column in table.columns.known
                for prefix in ("", table.name)
            }
            theirs = {}
            for name in sorted(renamed, key=lambda name: "." in name):
                prefix, _, column = name.rpartition(".")
                if ours := names.get((plain(prefix), plain(column))):
                    theirs[ours] = renamed[name]
                    used.add(name)
            return replace(table, columns=replace(table.columns, renamed=theirs))

        mapping = replace(self, tables=[*map(rename, self.tables)], lookups=[*map(rename, self.lookups)])
        if unknown := sorted(set(renamed) - used):
            known = ", ".join(self.known_columns)
            raise InputError(f"`columns` maps ours to theirs; {unknown[0]} is not one of {known}.")
        return mapping


def keyed_schema(fields: Fields) -> pa.Schema:
    """Makes the schema of the rows that go to a lookup or a join."""
    ids = [(name, pa.string()) for name in ("key", "of_table", "note_id", "patient_id")]
    return pa.schema([*ids, ("deleted", pa.bool_()), ("delivered", pa.int64()), *fields, *OUTCOME_FIELDS])
