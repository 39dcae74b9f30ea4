"""Runs a format's mapping, a block at a time. Spark's tasks and `check` both use it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import conform, with_columns
from noterep.config.sources import RecordSource
from noterep.errors import InputError
from noterep.sources.canonical import Input
from noterep.sources.checking import Checker, checking
from noterep.sources.formats.mapping import Mapping, Table, keyed_schema
from noterep.sources.formats.rows import Rows, newest
from noterep.sources.tables import Block, Piece, read_piece
from noterep.sources.times import TimeReader

ERROR = "error"  # the outcome, and the key, of a row that stands for an `InputError`


@dataclass(frozen=True)
class Part:
    """What one task reads."""

    table: int  # its place in `Mapping.every_table`
    name: str
    piece: Piece
    is_table: bool = False  # then `piece.path` is its location
    unpacked_bytes: int = 0  # roughly
    delivered: int = 0


@dataclass(frozen=True)
class Reader:
    kind: Input
    source: RecordSource
    mapping: Mapping
    timezone: str
    lookups: dict[str, pa.Table] = field(default_factory=dict)

    def schema(self, table: int) -> pa.Schema:
        if table >= len(self.mapping.tables):
            return keyed_schema(self.mapping.every_table[table].gives)
        return keyed_schema(self.mapping.join.fields) if self.mapping.join else self.kind.schema

    def blocks(self, part: Part) -> Iterator[Block]:
        table = self.mapping.every_table[part.table]
        return (table.blocks or read_piece)(part.piece, table.columns, self.source)

    def read(self, part: Part, blocks: Iterable[Block]) -> Iterator[pa.Table]:
        """Canonical rows, or else those of a lookup or a join."""
        table, schema = self.mapping.every_table[part.table], self.schema(part.table)
        stamps = {"of_table": table.name, "delivered": part.delivered} if self.source.format else {}
        try:
            for rows in self._judged(table, schema, blocks, part.name):
                yield conform(with_columns(rows, **stamps), schema)
        except InputError as error:
            # Spark would retry a task that raises, and bury the message in stack traces.
            failure = {"key": [ERROR], "outcome": [ERROR], "reason": [str(error)], "rows": [0]}
            yield conform(pa.table(failure), schema)

    def join(self, keyed: pa.Table) -> Iterator[pa.Table]:
        """`keyed` has all the rows of some keys."""
        assert self.mapping.join
        is_open = pc.field("outcome").is_null()
        yield conform(keyed.filter(~is_open), self.kind.schema)
        if len(table := keyed.filter(is_open).drop_columns(["outcome", "reason", "row"]).combine_chunks()):
            joined = Rows(table, self._times(), self.source, self.lookups).over(table)
            for rows in self.mapping.join.read(joined):
                yield from self.kind.judged(rows, [], self.kind.name)

    def learn(self, table: int, rows: pa.Table) -> pa.Table:
        """Takes in a lookup's rows. Gives a count of those that it could not read, or the error that stopped it."""
        name = self.mapping.every_table[table].name
        good = rows.filter(pc.field("outcome").is_null())
        good = newest(good, good["key"]) if good["key"].null_count < len(good) else good
        names = ["key", "patient_id", *(name for name, _ in self.mapping.every_table[table].gives)]
        # Where rows disagree the first counts, which is then the one with the latest times.
        self.lookups[name] = (
            good.select(names).sort_by([(name, "descending") for name in names]).combine_chunks()
        )
        unread = rows.filter(pc.field("outcome") == "rejected").select(["rows"])
        unread = with_columns(
            unread, outcome="remark", reason=f"rows of {name} could not be read for looking up"
        )
        parts = [unread, rows.filter(pc.field("outcome") == ERROR)]
        return pa.concat_tables(conform(part, self.kind.schema) for part in parts)

    def _judged(
        self, table: Table, schema: pa.Schema, blocks: Iterable[Block], file: str
    ) -> Iterator[pa.Table]:
        times = self._times()
        kind = self.kind if schema == self.kind.schema else Input(file, table.columns, _as_defined, schema)
        for block, malformed in blocks:
            with checking(file):
                for rows in table.read(Rows(block, times, self.source, self.lookups)):
                    yield from kind.judged(rows, malformed, file)
                    malformed = []

    def _times(self) -> TimeReader:
        zones = {name.lower(): zone for name, zone in self.source.timezones.items()}
        return TimeReader(self.timezone, self.source.date_order, zones)


def _as_defined(rows: Checker) -> tuple[pa.Table, pa.Table]:
    assert isinstance(rows, Rows)
    return rows.split(**rows.defined)
