"""The tables that users read, in Python, in SQL or as files, and which of their rows are current."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.decisions import current_case_notes, current_cases, read_decisions
from noterep.adr.overlay import CURRENT_CASES, DECISIONS
from noterep.adr.tables import ANSWERS, CASE_NOTES, CURRENT_ANSWERS, WORKLIST
from noterep.core.arrays import as_array, conform, with_columns
from noterep.core.errors import InputError
from noterep.core.settings import DEFAULT_COHORT
from noterep.core.tokens import split_tokens
from noterep.ingest.records import (
    BOOKKEEPING,
    CURRENT_EVENTS,
    CURRENT_NOTES,
    EVENTS,
    GIVEN,
    NOTE_TOKENS,
    NOTES,
    QUARANTINE,
    of_current_versions,
)
from noterep.models.scores import SCORE_FIELDS, every_night, scores_table
from noterep.text.stored import MENTIONS
from noterep.timeline.rows import COHORT
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.state import State
from noterep.warehouse.tables import BUCKET, Table

_BOOKKEEPING = (*BOOKKEEPING, "annotator", "ingested", "note_version")


@dataclass(frozen=True)
class PublicTable:
    table: Table
    current: Selection
    added: Sequence[str] = ()  # a cohort's own columns
    # Mentions that came annotated are stored only as their notes' tokens, which say all that they said.
    given_tokens: Selection | None = None
    made_by: Callable[[Warehouse], pa.Table] | None = (
        None  # for rows that are put together when they are read
    )

    @property
    def columns(self) -> list[str]:
        return [*(name for name in self.table.schema.names if name not in _BOOKKEEPING), *self.added]

    @property
    def history_columns(self) -> list[str]:
        """The stored columns that tell a record's versions and annotators apart. They are given when asked for."""
        return [name for name in ("annotator", "version") if name in self.table.schema.names]

    def require_columns(self, asked: Iterable[str]) -> None:
        stored = self.columns + self.history_columns
        if unknown := sorted(set(asked) - set(stored)):
            raise InputError(f"{self.table} has no column {unknown[0]} to use. It has: {', '.join(stored)}.")

    def stream(self, warehouse: Warehouse, columns: Sequence[str] | None = None) -> pa.RecordBatchReader:
        """Reads the current rows a row group at a time. Which files hold them is settled by this call."""
        self.require_columns(names := list(dict.fromkeys(columns or self.columns)))
        if self.made_by:
            return self.made_by(warehouse).select(names).to_reader()
        schema = pa.schema(map(warehouse.schema(self.table).field, names))
        parts: Iterator[pa.Table] = self.current.stream(warehouse, names)
        if self.given_tokens:
            notes = self.given_tokens.stream(warehouse, NOTE_TOKENS.schema.names)
            parts = chain(parts, map(mentions_of_tokens, notes))
        batches = (batch for part in parts if len(part) for batch in conform(part, schema).to_batches())
        return pa.RecordBatchReader.from_batches(schema, batches)


def public_tables(state: State) -> dict[str, PublicTable]:
    annotators = [state.annotator or GIVEN, GIVEN]
    given = of_current_versions(NOTE_TOKENS, annotator=[GIVEN]) if "mentions" in state.sources else None
    tables = [
        PublicTable(NOTES, CURRENT_NOTES),
        PublicTable(MENTIONS, of_current_versions(MENTIONS, annotator=annotators), given_tokens=given),
        PublicTable(NOTE_TOKENS, of_current_versions(NOTE_TOKENS, annotator=annotators)),
        PublicTable(EVENTS, CURRENT_EVENTS),
        PublicTable(COHORT, Selection(COHORT)),
        PublicTable(QUARANTINE, Selection(QUARANTINE)),
        PublicTable(ANSWERS, CURRENT_ANSWERS),
        PublicTable(WORKLIST, of_current_versions(WORKLIST)),
    ]
    case_notes = Table("adr_case_notes", CASE_NOTES.schema)
    made = {CURRENT_CASES: current_cases, case_notes: current_case_notes, DECISIONS: read_decisions}
    tables += [PublicTable(table, Selection(table), made_by=make) for table, make in made.items()]
    named = {str(each.table): each for each in tables}
    for name, cohort in state.cohorts.items():
        table = Table(cohort.table, COHORT.schema)
        key = str(COHORT) if name == DEFAULT_COHORT else f"cohort_{name}"
        named[key] = PublicTable(table, Selection(table), [*cohort.labels, *cohort.others])
    for name in state.models:
        named[f"scores_{name}"] = PublicTable(
            Table(scores_table(name), SCORE_FIELDS), every_night(state, name)
        )
    return named


def public_table(state: State, name: str) -> PublicTable:
    if name not in (tables := public_tables(state)):
        raise InputError(f"There is no table {name}. The tables are: {', '.join(tables)}.")
    return tables[name]


def mentions_of_tokens(notes: pa.Table) -> pa.Table:
    """Turns rows of `note_tokens` into rows of `mentions`, one for each token and without offsets."""
    tokens = as_array(notes["tokens"])
    parts = split_tokens(tokens.flatten())
    rows = notes.drop_columns("tokens").take(pc.list_parent_indices(tokens))
    rows = with_columns(rows, **dict(zip(parts.column_names, parts.columns, strict=True)))
    return conform(rows, MENTIONS.schema.append(pa.field(BUCKET, pa.int32())))
