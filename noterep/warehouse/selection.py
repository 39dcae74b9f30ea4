"""Which of a table's rows count now."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, greatest_by, joined
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN


@dataclass(frozen=True)
class Selection:
    """A rule as data, so that pandas, Arrow and the SQL views follow the same one, and read only what they need."""

    table: str
    allowed: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # the values that a column may have
    unless_in: str | None = None  # a table that lists the `version`s that no longer count
    last_run_by: Sequence[str] = ()  # of the rows that agree in these columns, only the last run's count
    required: str | None = None  # a column whose null, in a row that would count, says that there is none

    @property
    def condition(self) -> pc.Expression:
        """The part of the rule that a row meets by itself."""
        return reduce(
            and_, (pc.field(name).isin(values) for name, values in self.allowed.items()), pc.scalar(True)
        )

    def read(
        self, warehouse: Warehouse, columns: Sequence[str], where: pc.Expression | None = None
    ) -> pa.Table:
        """Reads the rows that count. With `last_run_by`, `where` must take all of a key's rows or none."""
        where = self.condition if where is None else where & self.condition
        rows = warehouse.read(self.table, self._with_needed(columns), where)
        return self.among(warehouse, rows).select(list(columns))

    def stream(self, warehouse: Warehouse, columns: Sequence[str]) -> Iterator[pa.Table]:
        """Reads the rows that count a row group at a time, from the files that the table has at this call.

        With `last_run_by` any row may outdate another, so they are all read at once.
        """
        if self.last_run_by:
            return iter([self.read(warehouse, columns)])
        outdated = self._outdated(warehouse)
        parts = warehouse.stream(self.table, self._with_needed(columns), self.condition)
        return (self._counting(rows, outdated).select(list(columns)) for rows in parts)

    def among(self, warehouse: Warehouse, rows: pa.Table) -> pa.Table:
        """Drops the rows that later ones have outdated."""
        return self._counting(rows, self._outdated(warehouse))

    def _with_needed(self, columns: Sequence[str]) -> list[str]:
        needed = [*self.last_run_by, *[RUN] * bool(self.last_run_by), *["version"] * bool(self.unless_in)]
        needed += [self.required] if self.required else []
        return list(dict.fromkeys([*columns, *needed]))

    def _outdated(self, warehouse: Warehouse) -> pa.Array | None:
        if self.unless_in and warehouse.has(self.unless_in):
            return as_array(warehouse.read(self.unless_in, ["version"])["version"])
        return None

    def _counting(self, rows: pa.Table, outdated: pa.Array | None) -> pa.Table:
        if outdated is not None:
            rows = _only(rows, pc.invert(pc.is_in(rows["version"], outdated)))
        if self.last_run_by:
            runs = rows[RUN].to_numpy()
            rows = _only(rows, pa.array(runs == greatest_by(joined(rows, self.last_run_by), runs)))
        return _only(rows, rows[self.required].is_valid()) if self.required else rows


def _only(rows: pa.Table, kept: pa.Array) -> pa.Table:
    return rows if pc.all(kept).as_py() else rows.filter(kept)  # a filter would copy every vector
