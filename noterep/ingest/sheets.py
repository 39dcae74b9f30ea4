"""Sources that people keep by hand, and that are small enough for the driver: the cohort, and reviewers' answers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter

from noterep.core import delta
from noterep.ingest.blocks import Block, plan_pieces, read_piece
from noterep.ingest.columns import Columns
from noterep.ingest.files import SourceFile, is_delta, list_files, table_source
from noterep.ingest.settings import Dialect

Sheets = list[tuple[str, list[Block]]]  # each file's name and blocks
SAMPLED_BLOCKS = 50  # what `check` reads; a sheet is seldom more than one


def list_sheets(location: str) -> list[SourceFile]:
    return [table_source(location)] if is_delta(location) else list_files(location)


def read_sheets(
    files: list[SourceFile], columns: Columns, dialect: Dialect, most_blocks: int | None = None
) -> Sheets:
    columns = replace(columns, renamed=dialect.columns)

    def blocks_of(file: SourceFile) -> Iterator[Block]:
        if file.is_table:
            theirs = columns.names_in(delta.describe(file.path).columns, file.path)
            return ((table, []) for table in delta.scan(file.path, theirs)[1])
        pieces = plan_pieces(file.path, columns, dialect)
        return (block for piece in pieces for block in read_piece(piece, columns, dialect))

    blocks = islice(((file, block) for file in files for block in blocks_of(file)), most_blocks)
    return [
        (file.path.rpartition("/")[2] if file.is_table else file.name, [block for _, block in own])
        for file, own in groupby(blocks, itemgetter(0))
    ]
