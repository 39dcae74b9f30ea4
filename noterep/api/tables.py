"""`Store.table`: a public table's rows in pandas."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.api.pandas import as_expression, filtered_columns, to_pandas
from noterep.core.arrays import with_columns
from noterep.ingest.records import (
    NOTE_TOKENS,
    Replacements,
)
from noterep.public_tables import mentions_of_tokens, public_table
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.tables import BUCKET, buckets_of


def read_public_table(
    warehouse: Warehouse, name: str, columns: Sequence[str] | None, filters: Any, history: bool
) -> pd.DataFrame:
    public, timezone = public_table(warehouse.state, name), warehouse.state.timezone
    stored = public.columns + public.history_columns
    of_history = public.history_columns + ["replaced_at"] * bool(public.history_columns)
    public.require_columns((set(columns or ()) - set(of_history)) | filtered_columns(filters))
    wanted = list(columns or public.columns + of_history * history)
    read = [column for column in stored if column in wanted or column == "version"]
    where, selection = (
        as_expression(filters, timezone, stored),
        Selection(public.table) if history else public.current,
    )

    if public.made_by:
        rows = public.made_by(warehouse)
        rows = with_columns(rows, **{BUCKET: buckets_of(rows["patient_id"])}).filter(where)
    elif selection.last_run_by:
        # A filter might hide a later run's row, and so bring back the one that it outdates.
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
    return map(mentions_of_tokens, warehouse.stream(NOTE_TOKENS, names, of_notes & given.condition))
