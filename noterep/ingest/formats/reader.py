"""Runs a format's mapping, a block at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import conform, with_columns
from noterep.core.errors import InputError
from noterep.ingest.blocks import Block, Piece, read_piece
from noterep.ingest.canonical import Input
from noterep.ingest.checking import Checker, checking
from noterep.ingest.formats.mapping import Mapping, Table, keyed_schema
from noterep.ingest.formats.rows import Rows, indexed, newest
from noterep.ingest.formats.visit_codes import VisitCodes
from noterep.ingest.outcomes import Outcome
from noterep.ingest.settings import RecordSource
from noterep.ingest.times import TimeReader


@dataclass(frozen=True)
class Part:
    """What one task reads."""

    table: int  # its place in `Mapping.every_table`
    name: str
    piece: Piece
    is_table: bool = False  # then `piece.path` is its location
    unpacked_bytes: int = 0  # roughly
    delivered: int = 0
    most_blocks: int | None = None  # in a sample


@dataclass(frozen=True)
class Reader:
    kind: Input
    source: RecordSource
    mapping: Mapping
    timezone: str
    usual_date_order: str | None = None
    lookups: dict[str, pa.Table] = field(default_factory=dict)
    has_stretches: bool = False  # some of its parts are what one delivery added to a file

    def schema(self, table: int) -> pa.Schema:
        if table >= len(self.mapping.tables):
            return keyed_schema(self.mapping.every_table[table].gives)
        return keyed_schema(self.mapping.join.fields) if self.mapping.join else self.kind.schema

    def blocks(self, part: Part) -> Iterator[Block]:
        table = self.mapping.every_table[part.table]
        return (table.blocks or read_piece)(part.piece, table.columns, self.source)

    def read(self, part: Part, blocks: Iterable[Block]) -> Iterator[pa.Table]:
        """Turns a part's blocks into canonical rows, or else into those of a lookup or a join."""
        table, schema = self.mapping.every_table[part.table], self.schema(part.table)
        stamps = {"of_table": table.name, "delivered": part.delivered}
        stamps = stamps if self.source.format or self.has_stretches else {}
        blocks = iter(blocks)
        try:
            for rows in self._judged(table, schema, islice(blocks, part.most_blocks), part.name):
                yield conform(with_columns(rows, **stamps), schema)
            if next(blocks, None) is not None:
                yield _message(Outcome.CUT_SHORT, str(part.table), schema)
        except InputError as error:
            # Spark would retry a task that raises, and bury the message in stack traces.
            yield _message(Outcome.ERROR, str(error), schema)

    def join(self, keyed: pa.Table) -> Iterator[pa.Table]:
        """Joins the rows that share a key into canonical rows. `keyed` must have all the rows of its keys."""
        assert self.mapping.join
        is_open = pc.field("outcome").is_null()
        yield conform(keyed.filter(~is_open), self.kind.schema)
        if len(table := keyed.filter(is_open).drop_columns(["outcome", "reason", "row"]).combine_chunks()):
            joined = Rows(table, self._times(), self.source, self.lookups).over(table)
            for rows in self.mapping.join.read(joined):
                yield from self.kind.judged(rows, [], self.kind.name)

    def learn(self, table: int, rows: pa.Table) -> pa.Table:
        """Takes in a lookup's rows. Gives a count of those that it could not read, or the error that stopped it."""
        lookup = self.mapping.every_table[table]
        name, good = lookup.name, rows.filter(pc.field("outcome").is_null())
        good = newest(good, good["key"]) if good["key"].null_count < len(good) else good
        good = good.select(["key", "patient_id", *(name for name, _ in lookup.gives)])
        self.lookups[name] = indexed(lookup.summarise(good) if lookup.summarise else good)
        unread = rows.filter(pc.field("outcome") == Outcome.REJECTED).select(["rows"])
        unread = with_columns(
            unread, outcome=Outcome.REMARK, reason=f"rows of {name} could not be read for looking up"
        )
        parts = [unread, rows.filter(pc.field("outcome").isin([Outcome.ERROR, Outcome.CUT_SHORT]))]
        return pa.concat_tables(conform(part, self.kind.schema) for part in parts)

    def _judged(
        self, table: Table, schema: pa.Schema, blocks: Iterable[Block], file: str
    ) -> Iterator[pa.Table]:
        times, visits = self._times(), VisitCodes()
        kind = self.kind if schema == self.kind.schema else Input(file, table.columns, _as_defined, schema)
        for block, malformed in blocks:
            with checking(file):
                for rows in table.read(Rows(block, times, self.source, self.lookups, visits)):
                    yield from kind.judged(rows, malformed, file)
                    malformed = []
        if len(remarks := visits.remarks()):
            yield remarks
        if times.shown_order:
            yield _message(Outcome.DATE_ORDER, times.shown_order, schema)

    def _times(self) -> TimeReader:
        zones = {name.lower(): zone for name, zone in self.source.timezones.items()}
        return TimeReader(self.timezone, self.source.date_order, zones, self.usual_date_order)


def _message(outcome: Outcome, reason: str, schema: pa.Schema) -> pa.Table:
    """Makes a row that tells the driver something. Its key takes it through a join."""
    return conform(
        pa.table({"key": [outcome], "outcome": [outcome], "reason": [reason], "rows": [0]}), schema
    )


def _as_defined(rows: Checker) -> tuple[pa.Table, pa.Table]:
    assert isinstance(rows, Rows)
    return rows.split(**rows.defined)
