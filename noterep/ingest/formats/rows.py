"""A block of a format's table, on its way to the canonical columns."""

from copy import copy
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, greatest_by, mask, with_columns
from noterep.core.hashing import fingerprint, hash_strings
from noterep.ingest.checking import Checker, Parser
from noterep.ingest.formats.visit_codes import VisitCodes
from noterep.ingest.outcomes import Outcome
from noterep.ingest.times import TimeReader, end_of_day
from noterep.ingest.values import as_id, as_text, unless

_NUMBERED = ("_id", "_num", "_c")  # how the names of columns of ids end
_YEAR_NOT_FIRST = r"^\D*\d\d?[-/.]\d\d?[-/.]\d|^\d\d?[- /]?[A-Za-z]+[- /]?\d\d(\D|$)"
_KEY_HASH = "key_hash"
# Columns that no check reads.
_CARRIED = ("rows", "file", "delivered", "earliest", "awaits_arrival", "edited_time")


class Rows(Checker):
    """A mapping reads their columns and defines ours. A rejected row is still quarantined as it came."""

    def __init__(
        self,
        table: pa.Table,
        times: TimeReader,
        source: Any,
        lookups: dict[str, pa.Table],
        visits: VisitCodes | None = None,
    ) -> None:
        super().__init__(table, times)
        self.source, self.lookups, self.visits = source, lookups, visits or VisitCodes()
        self.defined: dict[str, pa.Array] = {}

    def __getitem__(self, name: str) -> pa.Array:
        return self.defined[name]

    def define(self, **columns: Any) -> Self:
        """Sets some of our columns, and gives these same rows. A single value fills its column."""
        filled = with_columns(pa.table({"": pa.nulls(len(self.table))}), **columns)
        self.defined = self.defined | {name: as_array(filled[name]) for name in columns}
        return self

    def over(self, table: pa.Table) -> "Rows":
        """Wraps another table, whose columns are ours already, as rows that share these rows' counts."""
        rows = Rows(table, self.times, self.source, self.lookups)
        rows.counts = self.counts
        return rows.define(**{name: table[name] for name in table.column_names})

    def read(self, name: str, parse: Parser = as_text, *, required: bool = False) -> pa.Array:
        if name not in self.defined:
            if self.source.format not in (None, "fhir") and name.endswith(_NUMBERED):
                parse = as_id
            return super().read(name, parse, required=required)
        if required:
            self.reject(mask(self[name].is_null()), f"missing {name}")
        return self[name]

    def time(self, name: str, *, required: bool = False, late: bool = True) -> pa.Array:
        if self.source.format != "fhir" or self.source.date_order or name in self.defined:
            return super().time(name, required=required, late=late)

        def parse(written: pa.Array) -> pa.Array:
            # FHIR puts the year first, so any other date is one resource's fault, and no question for the export.
            return self.times.read(unless(written, _YEAR_NOT_FIRST), name, late=late)

        return self.read(name, parse, required=required)

    def as_given(self, name: str) -> pa.Array:
        return self[name] if name in self.defined else super().as_given(name)

    def is_one_of(self, name: str, *words: str) -> np.ndarray:
        """Tells which rows have one of the words in this column, without regard to case."""
        wanted = pa.array([word.lower() for word in words], pa.string())
        return mask(pc.is_in(pc.utf8_lower(self.read(name)), wanted))

    def first_time(self, *names: str) -> pa.Array:
        times = pc.coalesce(*map(self.time, names))
        self.reject(mask(times.is_null()), f"missing {names[-1]}")
        return times

    def known_time(self, *names: str) -> pa.Array:
        """Gives the first time that is given and readable. Unlike `first_time`, it rejects no row."""
        return pc.coalesce(*map(self.copy().time, names))

    def end_of_day(self, times: pa.Array) -> pa.Array:
        return end_of_day(times, self.times.timezone)

    def look_up(self, lookup: str, keys: Column, column: str) -> pa.Array:
        """Gives a lookup's column for each key: null where the lookup has no such key, or is not in the export."""
        return self.looked_up(lookup, keys, column)[0]

    def looked_up(self, lookup: str, keys: Column, *columns: str) -> list[pa.Array]:
        """Does what `look_up` does for several columns, in a time that hardly depends on the lookup's size."""
        table, encoded = self.lookups[lookup], as_array(keys).cast(pa.string()).dictionary_encode()
        places = np.searchsorted(table[_KEY_HASH].to_numpy(), hash_strings(encoded.dictionary))
        nearest = pa.array(places, mask=places == len(table))
        found = pc.if_else(pc.equal(table["key"].take(nearest), encoded.dictionary), nearest, None)
        return [as_array(table[name].take(found).take(encoded.indices)) for name in columns]

    def where(self, kept: np.ndarray) -> Self:
        """Keeps some rows and, unlike `skip`, leaves the others uncounted.

        That suits the further rows that one row gives, and the rows of a lookup.
        """
        rows = copy(self)
        rows._faults = self._faults[kept]
        if not kept.all():
            rows.table = self.table.filter(kept)
            rows.defined = {name: column.filter(kept) for name, column in self.defined.items()}
        return rows

    def copy(self) -> Self:
        """Gives the same rows, to define and reject apart from these."""
        return self.where(np.ones(len(self.table), bool))

    def skip(
        self, skipped: np.ndarray, reason: str, *, retracts: Column | dict[str, Column] | None = None
    ) -> Self:
        """Counts rows that are sound, but not wanted, and gives the rest.

        `retracts` names the records that must then go if they are stored: by `note_id`, or by `event_id` and `kind`.
        """
        if not skipped.any():
            return self
        weights = self["rows"].to_numpy() if "rows" in self.defined else np.ones(len(skipped), np.int64)
        counted = pa.table({"rows": [weights[skipped].sum()]})
        if retracts is not None:
            columns = (retracts if isinstance(retracts, dict) else {"note_id": retracts}) | {"rows": weights}
            columns |= {name: self[name] for name in ("delivered",) if name in self.defined}
            counted = with_columns(pa.table(columns).filter(skipped), deleted=True)
        self.counts.append(with_columns(counted, outcome=Outcome.SKIPPED, reason=reason))
        return self.where(~skipped)

    def faulty(self) -> np.ndarray:
        return self._faults > 0

    def insist_on_one(self, name: str) -> None:
        """Records a column's distinct values, so that the delivery is refused if its rows have several."""
        for value in pc.unique(self.read(name)).drop_null().to_pylist():
            reason = f"{name} {fingerprint(value.lower())}"
            self.counts.append(pa.table({"outcome": [Outcome.VALUE], "reason": [reason], "rows": [0]}))

    def split(self, **columns: pa.Array) -> tuple[pa.Table, pa.Table]:
        carried = {name: self[name] for name in _CARRIED if name in self.defined}
        good, rejected = super().split(**columns | carried)
        bad = self.faulty()
        return good, with_columns(rejected, **{name: column.filter(bad) for name, column in carried.items()})


def indexed(lookup: pa.Table) -> pa.Table:
    """Sorts a lookup by the hashes of its keys, once. Arrow's `index_in` would hash them all again for each block.

    Where rows share a key the first counts, which is then the one with the latest times.
    """
    order = [(_KEY_HASH, "ascending"), *((name, "descending") for name in lookup.column_names)]
    hashes = hash_strings(lookup["key"].fill_null("\0"))
    return with_columns(lookup, **{_KEY_HASH: hashes}).sort_by(order).combine_chunks()


def newest(table: pa.Table, keys: Column) -> pa.Table:
    """Keeps, for each key, the rows of the last delivery that has it."""
    delivered = table["delivered"].to_numpy()
    return table.filter(delivered == greatest_by(keys, delivered))


def agreed(table: pa.Table, key: str, columns: list[str]) -> pa.Table:
    """Gives one row for each key, and none for a key whose newest rows contradict each other."""
    distinct = newest(table, table[key]).group_by([key, *columns], use_threads=False).aggregate([])
    values, counts = pc.value_counts(distinct[key]).flatten()
    return distinct.filter(pc.is_in(distinct[key], values.filter(pc.equal(counts, 1))))


def matching(keys: Column, table: pa.Table, key: str) -> pa.Table:
    """Finds the table's first row for each of the keys. The row is all null where the table has none."""
    return table.take(pc.index_in(as_array(keys), as_array(table[key]), skip_nulls=True))


def of_table(rows: Rows, name: str) -> pa.Table:
    return rows.table.filter(pc.field("of_table") == name)


def like(text: pa.Array, pattern: str) -> pa.Array:
    """Gives the text, with null in place of each value that does not match the pattern."""
    encoded = text.dictionary_encode()
    matches = pc.match_substring_regex(encoded.dictionary, pattern)
    return pc.if_else(matches, encoded.dictionary, None).take(encoded.indices)
