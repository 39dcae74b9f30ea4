"""Reads a block's columns one by one, and keeps the first thing that is wrong with each row."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, conform, mask, with_columns
from noterep.core.errors import InputError
from noterep.ingest.files import shown, suffix_of
from noterep.ingest.flaws import Flaw, take_flaws
from noterep.ingest.outcomes import OUTCOME_FIELDS, Outcome
from noterep.ingest.times import TimeReader
from noterep.ingest.values import as_text, read_flags, tidy

MALFORMED = "not the header's columns"
MISSHAPEN = "not a JSON object of the expected shape"
_REJECTS = pa.schema(
    [("note_id", pa.string()), ("patient_id", pa.string()), ("delivered", pa.int64()), *OUTCOME_FIELDS]
)

Parser = Callable[[pa.Array], pa.Array]


class Checker:
    def __init__(self, table: pa.Table, times: TimeReader) -> None:
        self.table, flaws = take_flaws(table)
        self.counts: list[pa.Table] = []  # of skipped rows, and remarks; they go with the block's rows
        self.times = times
        self._reasons = [""]
        self._faults = np.zeros(len(table), np.int16)
        for flaw in Flaw if flaws is not None else ():
            self.reject(mask(pc.equal(flaws, flaw)), flaw.value)

    def read(self, name: str, parse: Parser = as_text, *, required: bool = False) -> pa.Array:
        """Parses a column, and rejects the rows whose value is unreadable, or is missing and required.

        Each distinct value is parsed once.
        """
        if name not in self.table.column_names:
            return pa.nulls(len(self.table), parse(pa.array([], pa.string())).type)
        column = as_array(self.table[name])
        if pa.types.is_null(column.type) or pa.types.is_dictionary(column.type):
            column = column.cast(getattr(column.type, "value_type", pa.string()))
        encoded = column.dictionary_encode(null_encoding="encode")
        written, rows = tidy(encoded.dictionary), encoded.indices.to_numpy()
        parsed = parse(written)
        if required and written.null_count:
            self.reject(mask(written.is_null())[rows], f"missing {name}")
        if parsed.null_count > written.null_count:
            self.reject(mask(pc.and_(written.is_valid(), parsed.is_null()))[rows], f"unreadable {name}")
        return parsed.take(encoded.indices)

    def as_given(self, name: str) -> pa.Array:
        return as_text(self.table[name] if name in self.table.column_names else pa.nulls(len(self.table)))

    def flag(self, name: str) -> pa.Array:
        return self.read(name, read_flags).fill_null(False)

    def time(self, name: str, *, required: bool = False, late: bool = True) -> pa.Array:
        return self.read(name, lambda written: self.times.read(written, name, late=late), required=required)

    def reject(self, rows: np.ndarray, reason: str) -> None:
        self._faults[rows & (self._faults == 0)] = len(self._reasons)
        self._reasons.append(reason)

    def remark(self, rows: np.ndarray, remark: str) -> None:
        """Counts good rows that the user should hear of."""
        if count := np.count_nonzero(rows & (self._faults == 0)):
            self.counts.append(pa.table({"outcome": [Outcome.REMARK], "reason": [remark], "rows": [count]}))

    def split(self, **columns: pa.Array) -> tuple[pa.Table, pa.Table]:
        """Separates the good rows from the rejected ones, which get their `reason` and the `row` as it came."""
        parsed, bad = pa.table(columns), self._faults > 0
        ids = parsed.select([name for name in ("note_id", "patient_id") if name in columns])
        rejected = with_columns(
            ids.filter(bad),
            reason=pc.take(self._reasons, self._faults[bad]),
            row=as_json(self.table.filter(bad)),
        )
        return parsed.filter(~bad) if bad.any() else parsed, rejected


def rejects(rejected: pa.Table, malformed: Sequence[str], file: str) -> pa.Table:
    """Makes a block's rows for the quarantine: those that `split` rejected, and the lines that have no columns."""
    reason = MISSHAPEN if suffix_of(file) in (".ndjson", ".jsonl") else MALFORMED
    unsplit = with_columns(pa.table({"row": pa.array(malformed, pa.string())}), reason=reason)
    return pa.concat_tables(
        conform(with_columns(with_defaults(part, file=file, rows=1), outcome=Outcome.REJECTED), _REJECTS)
        for part in (rejected, unsplit)
    )


def with_defaults(table: pa.Table, **columns: object) -> pa.Table:
    return with_columns(table, **{name: columns[name] for name in columns if name not in table.column_names})


@contextmanager
def checking(file: str) -> Iterator[None]:
    """Names the file in what a `Checker` raises."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{shown(file)}: {error}") from None
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowTypeError):
        raise InputError(f"{shown(file)}: a column's type is not text, a number, a flag or a time.") from None


def as_json(table: pa.Table) -> pa.Array:
    rows = pa.table({name: as_text(table[name]) for name in table.column_names}).to_pylist()
    return pa.array([json.dumps(row, ensure_ascii=False) for row in rows], pa.string())
