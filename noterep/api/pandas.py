"""Between pandas, where times are naive and in the warehouse's zone, and Arrow, where they are instants."""

from collections.abc import Collection, Iterable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import filters_to_expression

from noterep.core.arrays import TIME, as_array, mask, with_columns
from noterep.core.errors import InputError
from noterep.features.vectors import stack_vectors
from noterep.ingest.merges import Merges
from noterep.ingest.values import tidy
from noterep.timeline.rows import KEYS, read_keys
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import of_patients

Patients = Iterable[Any] | str | int | None  # None is everyone

_TIME_COLUMNS = (
    *("note_time", "available_time", "event_time", "index_time", "as_of"),
    *("first_time", "last_time", "decided_at"),
)


def to_pandas(table: pa.Table, timezone: str) -> pd.DataFrame:
    has_vectors = "vector" in table.column_names
    frame = (table.drop_columns("vector") if has_vectors else table).to_pandas()
    for field in table.schema:
        if pa.types.is_timestamp(field.type):
            frame[field.name] = frame[field.name].dt.tz_convert(timezone).dt.tz_localize(None)
    if has_vectors:
        frame["vector"] = vector_cells(table["vector"])
    return frame


def vector_cells(vectors: pa.ChunkedArray) -> np.ndarray:
    """Turns vectors into a frame's cells: a NumPy array if dense, a SciPy array if sparse, and None if null."""
    cells = np.full(len(vectors), None)
    matrix = stack_vectors(vectors.drop_null())
    for position, row in zip(np.flatnonzero(mask(vectors.is_valid())), matrix, strict=True):
        cells[position] = row
    return cells


def from_pandas(column: pd.Series) -> pa.Array:
    try:
        return as_array(pa.array(column))
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # mixed types, and Arrow's message would quote a value
        return as_array(pa.array(column.astype("string")))


def as_expression(filters: Any, timezone: str, columns: Collection[str]) -> pc.Expression:
    """Turns Parquet-style `filters` into an Arrow expression.

    It leaves out the conditions on other columns than these.
    """
    if isinstance(filters, pc.Expression):
        return filters
    if not filters:
        return pc.scalar(True)
    expression = pc.scalar(False)
    for conditions in _alternatives(filters):
        part = pc.scalar(True)
        for name, test, value in conditions:
            value = _comparable(name, value, timezone)
            if isinstance(value, list) and not value:  # Arrow cannot tell the type of an empty list
                part &= pc.scalar(test == "not in")
            elif name in columns:
                part &= filters_to_expression([(name, test, value)])
            if name == "patient_id" and test in ("=", "==", "in"):
                part &= of_patients(pa.array(value if test == "in" else [value], pa.string()))
        expression |= part
    return expression


def filtered_columns(filters: Any) -> set[str]:
    if isinstance(filters, pc.Expression) or not filters:
        return set()
    return {name for conditions in _alternatives(filters) for name, _, _ in conditions}


def _alternatives(filters: Any) -> Any:
    return [filters] if isinstance(filters[0][0], str) else filters


def _comparable(column: str, value: Any, timezone: str) -> Any:
    if isinstance(
        value, list | tuple | set | np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    ):
        return [_comparable(column, item, timezone) for item in value]
    if column.endswith("_id") or column in ("code", "value_text"):
        return str(value)
    return as_instant(value, timezone, column) if column in _TIME_COLUMNS else value


def as_instant(value: Any, timezone: str, column: str) -> pa.Scalar:
    """Reads a time that a column is compared with. One without a zone is in the warehouse's."""
    is_time = isinstance(value, str | date | np.datetime64)
    if not is_time or pd.isna(moment := pd.to_datetime(value, errors="coerce")):
        raise InputError(f"Compare {column} with a time.")
    return pa.scalar(
        moment if moment.tz else moment.tz_localize(timezone, ambiguous=True, nonexistent="shift_forward"),
        TIME,
    )


def only_patients(patient_ids: Patients) -> pc.Expression | None:
    if patient_ids is None:
        return None
    if isinstance(patient_ids, pd.DataFrame):
        raise InputError('Give the ids themselves, such as cohort["patient_id"].')
    ids = (
        [*patient_ids]
        if isinstance(patient_ids, Iterable) and not isinstance(patient_ids, str)
        else [patient_ids]
    )
    return of_patients(tidy(from_pandas(pd.Series(ids))).drop_null())


def keys_of(rows: pd.DataFrame, warehouse: Warehouse) -> pa.Table:
    """Reads a frame's `patient_id` and `index_time`, with merged patients under the id that survives."""
    require_keys(rows)
    keys = read_keys([from_pandas(rows[name]) for name in KEYS], warehouse.state.timezone)
    return with_columns(keys, patient_id=Merges.stored(warehouse).follow(keys["patient_id"]))


def require_keys(rows: Any) -> None:
    if missing := [name for name in KEYS if name not in rows.columns]:
        raise InputError(f"The cohort has no column {', '.join(missing)}.")
