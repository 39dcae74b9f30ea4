"""Cuts delimited text between rows, and refuses broken quoting, by which Arrow would join two patients' notes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.core.errors import InputError
from noterep.ingest.limits import refuse_if_too_long
from noterep.ingest.settings import Dialect

_QUOTE, _BACKSLASH, _LF, _CR, _SPACE = b'"\\\n\r '
_LONGEST_DOUBT = 8 << 20  # of a row that is still open only if backslashes are escapes


class _Scan(NamedTuple):
    end: int  # of the last whole row
    is_broken: bool  # the next row has text after a closing quote
    escapes: int  # by a backslash, in the whole rows
    is_unlike_spark: bool  # they have a quote outside quotes, or a backslash inside that escapes nothing


@dataclass
class RowCutter:
    path: str
    dialect: Dialect
    separator: str
    width: int
    padded: bool  # with a space after each separator
    line: int  # where the next row starts

    def whole_rows(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Gives blocks of whole rows, in which a quote inside a field is doubled whatever the file's own way."""
        backslashes = self.dialect.quoted and self.dialect.escape == "backslash"
        may_be_spark = self.dialect.quoted and "escape" not in self.dialect.model_fields_set
        pending = b""
        for fresh in chain(chunks, [b""]):
            is_last = not fresh
            pending += fresh or b"\n"
            dropped = np.zeros(len(pending) * (self.padded or backslashes), bool)
            scan = self._scan(pending, backslashes, dropped)
            if may_be_spark and b"\\" in pending:
                other = self._scan(pending, True, dropped[:0])
                is_open = len(pending) - other.end > (0 if is_last else _LONGEST_DOUBT)
                may_be_spark = not (other.is_broken or other.is_unlike_spark)
                if may_be_spark and other.escapes:
                    raise InputError(
                        f'{self.path}: quoted fields have \\" or \\\\, as Spark writes a quote or a backslash. '
                        "Set `escape: backslash`, or `escape: quote` if those backslashes are plain text."
                    )
                if may_be_spark := may_be_spark and not is_open:
                    scan = other  # the two ways agree so far, and the rest waits for more text
            self.line += int(np.count_nonzero(np.frombuffer(pending, np.uint8, scan.end) == _LF))
            if scan.is_broken or (is_last and scan.end < len(pending)):
                raise InputError(
                    f"{self.path}: the row at line {self.line} has a quote that is not closed, or not "
                    f"{'escaped' if backslashes else 'doubled'} inside a field. {self._remedy(pending, scan)}"
                )
            refuse_if_too_long(self.path, f"the row at line {self.line}", len(pending) - scan.end)
            if scan.end:
                yield self._tidied(pending[: scan.end], dropped[: scan.end])
                pending = pending[scan.end :]

    def _scan(self, text: bytes, backslashes: bool, dropped: np.ndarray) -> _Scan:
        data, quoted = np.frombuffer(text, np.uint8), self.dialect.quoted
        return _Scan(*_scan(data, ord(self.separator), quoted, backslashes, self.padded, dropped))

    def _tidied(self, rows: bytes, marked: np.ndarray) -> bytes:
        """Drops the padding and the escapes that are marked, but turns the escape of a quote into a quote."""
        if not marked.any():
            return rows
        data, places = np.frombuffer(rows, np.uint8).copy(), np.flatnonzero(marked)
        of_quotes = places[(data[places] == _BACKSLASH) & (data[places + 1] == _QUOTE)]
        data[of_quotes], marked[of_quotes] = _QUOTE, False
        return data[~marked].tobytes()

    def _remedy(self, text: bytes, scan: _Scan) -> str:
        """Names a setting only if it would read this text whole."""
        is_set = self.dialect.escape == "backslash"
        other = self._scan(text, not is_set, np.zeros(0, bool))
        if other.end > scan.end and not other.is_broken:
            return "Remove `escape: backslash`." if is_set else "Set `escape: backslash`."
        lines = [line for line in text[: 1 << 20].splitlines()[:-1] if line.strip()]
        is_cut = not scan.is_broken and not text.endswith((b"\n\n", b"\r\n"))
        if not is_cut and all(line.count(self.separator.encode()) == self.width - 1 for line in lines):
            return "If quotes in this file are plain text, set `quoted: false`."
        return "If the file was cut short, deliver all of it; or else mend that row."


@njit(cache=True, nogil=True)
def _scan(
    data: np.ndarray, separator: int, quoted: bool, backslashes: bool, padded: bool, marked: np.ndarray
) -> tuple[int, bool, int, bool]:
    """Gives the fields of a `_Scan`. It marks escapes and the spaces that pad fields, unless `marked` is empty.

    Spark escapes a quote or a backslash only inside quotes, and writes other fields as they are.
    """
    end = escapes = row_escapes = 0
    at_field_start, in_quotes, closed, escaped, is_unlike_spark = True, False, False, False, False
    for position, byte in enumerate(data):
        if escaped:
            escaped = False
            if byte == _QUOTE or byte == _BACKSLASH:  # noqa: SIM109 (a tuple is slower in numba)
                row_escapes += 1
                marked[position - 1 : position] = True
            else:
                is_unlike_spark = True
        elif in_quotes:
            if byte == _QUOTE:
                in_quotes, closed = False, True
            elif byte == _BACKSLASH:
                escaped = backslashes
        elif byte == _QUOTE and quoted:
            is_doubled = closed and not backslashes and data[position - 1] == _QUOTE
            if closed and not is_doubled:
                return end, True, escapes, is_unlike_spark
            in_quotes, at_field_start = at_field_start or is_doubled, False
            is_unlike_spark |= not in_quotes
        elif byte == _LF or byte == _CR:  # noqa: SIM109
            end, escapes, at_field_start, closed = position + 1, row_escapes, True, False
        elif byte == separator:
            at_field_start, closed = True, False
        elif at_field_start and byte == _SPACE and padded:
            marked[position : position + 1] = True
        elif closed and byte != _SPACE:
            return end, True, escapes, is_unlike_spark
        else:
            at_field_start = False
    return end, False, escapes, is_unlike_spark
