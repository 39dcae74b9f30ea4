"""Reads a block's columns one by one, and keeps the first thing that is wrong with each row."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import mask, whole, with_columns
from noterep.sources.times import TimeReader
from noterep.sources.values import as_text, read_flags, tidy

Parser = Callable[[pa.Array], pa.Array]


class Checker:
    def __init__(self, table: pa.Table, times: TimeReader) -> None:
        self.table = table
        self._times = times
        self._reasons = [""]
        self._faults = np.zeros(len(table), np.int16)

    def read(self, name: str, parse: Parser = as_text, *, required: bool = False) -> pa.Array:
        """Parses each distinct value once."""
        if name not in self.table.column_names:
            return pa.nulls(len(self.table), parse(pa.array([], pa.string())).type)
        column = whole(self.table[name])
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
        return self.read(name, lambda written: self._times.read(written, name, late=late), required=required)

    def reject(self, rows: np.ndarray, reason: str) -> None:
        self._faults[rows & (self._faults == 0)] = len(self._reasons)
        self._reasons.append(reason)

    def split(self, **columns: pa.Array) -> tuple[pa.Table, pa.Table]:
        """The good rows, and the others with their `reason` and the `row` as it came."""
        parsed, bad = pa.table(columns), self._faults > 0
        ids = parsed.select([name for name in ("note_id", "patient_id") if name in columns])
        rejected = with_columns(
            ids.filter(bad),
            reason=pc.take(self._reasons, self._faults[bad]),
            row=as_json(self.table.filter(bad)),
        )
        return parsed.filter(~bad) if bad.any() else parsed, rejected


def as_json(table: pa.Table) -> pa.Array:
    rows = pa.table({name: as_text(table[name]) for name in table.column_names}).to_pylist()
    return pa.array([json.dumps(row, ensure_ascii=False) for row in rows], pa.string())
