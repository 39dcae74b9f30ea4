"""The tables that users read, by `Store.table` or in SQL, and which of their rows are current."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.tables import ANSWERS, CURRENT_ANSWERS, WORKLIST
from noterep.api.pandas import as_expression, filtered_columns, to_pandas
from noterep.core.arrays import as_array, conform, with_columns
from noterep.core.errors import InputError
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
    Replacements,
    of_current_versions,
)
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
    labels: Sequence[str] = ()
    # Mentions that came annotated are stored only as their notes' tokens, which say all that they said.
    given_tokens: Selection | None = None

    @property
    def columns(self) -> list[str]:
        return [*(name for name in self.table.schema.names if name not in _BOOKKEEPING), *self.labels]


def public_tables(state: State) -> dict[str, PublicTable]:
    annotators = [state.annotator or GIVEN, GIVEN]
    given = of_current_versions(NOTE_TOKENS, annotator=[GIVEN]) if "mentions" in state.sources else None
    tables = [
        PublicTable(NOTES, CURRENT_NOTES),
        PublicTable(MENTIONS, of_current_versions(MENTIONS, annotator=annotators), given_tokens=given),
        PublicTable(NOTE_TOKENS, of_current_versions(NOTE_TOKENS, annotator=annotators)),
        PublicTable(EVENTS, CURRENT_EVENTS),
        PublicTable(COHORT, Selection(COHORT), state.labels),
        PublicTable(QUARANTINE, Selection(QUARANTINE)),
        PublicTable(ANSWERS, CURRENT_ANSWERS),
        PublicTable(WORKLIST, of_current_versions(WORKLIST)),
    ]
    return {str(each.table): each for each in tables}


def read_public_table(
    warehouse: Warehouse, name: str, columns: Sequence[str] | None, filters: Any, history: bool
) -> pd.DataFrame:
    tables, timezone = public_tables(warehouse.state), warehouse.state.timezone
    if name not in tables:
        raise InputError(f"There is no table {name}. The tables are: {', '.join(tables)}.")
    public = tables[name]
    of_history = [column for column in ("annotator", "version") if column in public.table.schema.names]
    stored = public.columns + of_history
    of_history += ["replaced_at"] * bool(of_history)
    if unknown := sorted(
        (set(columns or ()) - {*stored, *of_history}) | (filtered_columns(filters) - set(stored))
    ):
        raise InputError(f"{name} has no column {unknown[0]} to use. It has: {', '.join(stored)}.")
    wanted = list(columns or public.columns + of_history * history)
    read = [column for column in stored if column in wanted or column == "version"]
    where, selection = (
        as_expression(filters, timezone, stored),
        Selection(public.table) if history else public.current,
    )

    if (
        selection.last_run_by
    ):  # a filter might hide a later run's row, and so bring back the one that it outdates
        rows = selection.read(warehouse, [*stored, BUCKET]).filter(where).select(read)
    else:
        rows = selection.read(warehouse, read, where)
    if given := public.given_tokens:
        parts = (part.filter(where).select(read) for part in _given_mentions(warehouse, given, filters))
        rows = pa.concat_tables([rows, selection.among(warehouse, pa.concat_tables([rows[:0], *parts]))])
    if "replaced_at" in wanted:
        rows = Replacements.read(warehouse, public.table).add_to(rows)
    return to_pandas(rows.select(wanted), timezone)


def _given_mentions(warehouse: Warehouse, given: Selection, filters: Any) -> Iterator[pa.Table]:
    names = [*NOTE_TOKENS.schema.names, BUCKET]
    of_notes = as_expression(
        None if isinstance(filters, pc.Expression) else filters, warehouse.state.timezone, names
    )
    for notes in warehouse.stream(NOTE_TOKENS, names, of_notes & given.condition):
        tokens = as_array(notes["tokens"])
        parts = split_tokens(tokens.flatten())
        rows = notes.drop_columns("tokens").take(pc.list_parent_indices(tokens))
        rows = with_columns(rows, **dict(zip(parts.column_names, parts.columns, strict=True)))
        yield conform(rows, MENTIONS.schema.append(pa.field(BUCKET, pa.int32())))
