"""What is particular to the files of an EHI export: overflow tables, and TSV whose quotes are plain text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from noterep.ingest.blocks import Block, Piece, is_athena, open_text, read_piece
from noterep.ingest.columns import Columns, plain
from noterep.ingest.files import reading
from noterep.ingest.settings import Dialect

_IN_OVERFLOW_TOO = {"note_id", "contact_date_real"}
_BROKEN_QUOTE = re.compile(r'(?:^|\t)"(?!(?:[^"\t]|"")*+"(?:[\t\r\n]|$))')
_LONGEST_LINE = 1 << 20


@dataclass(frozen=True)
class OverflowColumns(Columns):
    """The columns of a table whose folder also has a file such as HNO_INFO_2.

    That is a further part of the table if it has the table's columns. Otherwise it is an overflow table, which has
    other columns of the same notes, and nothing is asked of it but NOTE_ID.
    """

    of_a_part: Sequence[str] = ()  # the columns that any other file must have

    def missing(self, header: Sequence[str]) -> list[str]:
        present = {plain(name) for name in header}
        ours = [name for name in self.known if plain(self.renamed.get(name, name)) in present]
        if "note_id" in ours and is_overflow(ours):
            return []
        return Columns(self.of_a_part, self.known, self.renamed, excused=self.excused).missing(header)


def is_overflow(columns: Sequence[str]) -> bool:
    return set(columns) <= _IN_OVERFLOW_TOO


def blocks(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    """Reads a file as any other, but with quotes as plain text where it shows that they are."""
    if "quoted" not in dialect.model_fields_set and _has_bare_quotes(piece.path, dialect):
        dialect = dialect.model_copy(update={"quoted": False})
    return read_piece(piece, columns, dialect)


def _has_bare_quotes(path: str, dialect: Dialect) -> bool:
    """Tells whether a TSV file has one row on each line, and a field that opens a quote without being quoted."""
    if not is_athena(path, dialect):
        return False
    found = False
    with reading(path), open_text(path, dialect) as text:
        tabs = text.readline(_LONGEST_LINE).count("\t")
        for line in iter(partial(text.readline, _LONGEST_LINE), ""):
            if line.count("\t") != tabs and line.strip():
                return False
            found = found or ('"' in line and bool(_BROKEN_QUOTE.search(line)))
    return found
