"""Sources that people keep by hand, and that are small enough for the driver: the cohort, and reviewers' answers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter

from noterep.core import delta
from noterep.core.errors import InputError
from noterep.ingest.blocks import Block, Piece, read_piece, within
from noterep.ingest.columns import Columns
from noterep.ingest.files import SourceFile, is_delta, list_files, shown, table_source
from noterep.ingest.limits import Allowance
from noterep.ingest.passing_over import Sifted, sift
from noterep.ingest.settings import Dialect

Sheets = list[tuple[str, list[Block]]]  # each file's name and blocks
SAMPLED_BLOCKS = 50  # what `check` reads; a sheet is seldom more than one


def find_sheets(location: str) -> Sifted:
    files = [table_source(location)] if is_delta(location) else list_files(location)
    return sift(location, files, with_workbooks=True)


def list_sheets(location: str) -> list[SourceFile]:
    """Lists the files of a source that must have some."""
    sifted = find_sheets(location)
    if not sifted.readable:
        raise InputError(f"{location}: no file in it can be read; {'; '.join(sifted.remarks())}.")
    return sifted.readable


def read_sheets(
    files: list[SourceFile],
    columns: Columns,
    dialect: Dialect,
    most_blocks: int | None = None,
    allowance: Allowance | None = None,
) -> Sheets:
    allowance = allowance or Allowance()
    columns = replace(columns, renamed=dialect.columns)

    def blocks_of(file: SourceFile) -> Iterator[Block]:
        if file.is_table:
            theirs = columns.names_in(delta.describe(file.path).columns, file.path)
            return ((table, []) for table in delta.scan(file.path, theirs)[1])
        return read_piece(Piece(file.path, partition=file.partition), columns, dialect)

    every_block = (
        (file, block) for file in files for block in within(allowance, blocks_of(file), shown(file.path))
    )
    blocks = islice(every_block, most_blocks)
    return [
        (file.path.rpartition("/")[2] if file.is_table else file.name, [block for _, block in own])
        for file, own in groupby(blocks, itemgetter(0))
    ]
