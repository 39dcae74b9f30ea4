"""`Store.table`."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import conform, whole, with_columns
from noterep.errors import InputError
from noterep.store.pandas import as_expression, filtered_columns, to_pandas
from noterep.tokens import split_tokens
from noterep.warehouse.answers import current_answers
from noterep.warehouse.patients import by_annotator, read_ends
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, GIVEN, PUBLIC_COLUMNS, SCHEMAS


def read_public_table(
    warehouse: Warehouse, name: str, columns: Sequence[str] | None, filters: Any, history: bool
) -> pd.DataFrame:
    state = warehouse.state
    shown = [*PUBLIC_COLUMNS[name], *(state.cohort.labels if name == "cohort" and state.cohort else ())]
    of_history = [column for column in ("annotator", "version") if column in SCHEMAS[name].names]
    stored = shown + of_history
    if of_history:
        of_history.append("replaced_at")
    if unknown := sorted(
        (set(columns or ()) - {*shown, *of_history}) | (filtered_columns(filters) - set(stored))
    ):
        raise InputError(f"{name} has no column {unknown[0]} to use. It has: {', '.join(stored)}.")
    wanted = list(columns or shown + of_history * history)
    where = as_expression(filters, state.timezone, stored)
    if name == "answers" and not history:
        return to_pandas(current_answers(warehouse).filter(where).select(wanted), state.timezone)
    if not of_history:
        return to_pandas(warehouse.read(name, wanted, where), state.timezone)

    if not history and name != "adr_worklist":
        where &= ~pc.field("deleted") if name == "notes" else by_annotator(state.annotator or GIVEN)
    read = [column for column in stored if column in wanted or column == "version"]
    rows = warehouse.read(name, read, where)
    if name == "mentions" and warehouse.has("note_tokens"):
        rows = pa.concat_tables(
            [rows, *(part.filter(where).select(read) for part in _given_mentions(warehouse, filters))]
        )
    rows = read_ends(warehouse).add_to(rows)
    return to_pandas(
        (rows if history else rows.filter(pc.field("replaced_at").is_null())).select(wanted), state.timezone
    )


def _given_mentions(warehouse: Warehouse, filters: Any) -> Iterator[pa.Table]:
    """Mentions that came annotated are stored only as their notes' tokens, which say all that they said."""
    if "mentions" not in warehouse.state.sources:
        return
    names = [*SCHEMAS["note_tokens"].names, BUCKET]
    of_notes = as_expression(
        None if isinstance(filters, pc.Expression) else filters, warehouse.state.timezone, names
    )
    for notes in warehouse.stream("note_tokens", names, of_notes & (pc.field("annotator") == GIVEN)):
        tokens = whole(notes["tokens"])
        parts = split_tokens(tokens.flatten())
        rows = notes.drop_columns("tokens").take(pc.list_parent_indices(tokens))
        rows = with_columns(rows, **dict(zip(parts.column_names, parts.columns, strict=True)))
        yield conform(rows, SCHEMAS["mentions"].append(pa.field(BUCKET, pa.int32())))
