"""A version's own copy of its model and annotator."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter

from noterep.arrays import with_columns
from noterep.config.feature_sets import FeatureSetSpec
from noterep.representations import representation_of
from noterep.representations.base import Representation
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import RUN, annotator_table, version_table
from noterep.warehouse.writer import Writer

_POSITION = "position"  # Delta keeps no order
_PART_BYTES = 4 << 20


def write_in_order(writer: Writer, table: str, rows: pa.Table) -> None:
    writer.write(table, with_columns(rows, **{_POSITION: np.arange(len(rows))}), about_no_patient=True)


def read_in_order(warehouse: Warehouse, table: str) -> pa.Table:
    return warehouse.read(table).sort_by(_POSITION).drop_columns(_POSITION)


def save_model(writer: Writer, name: str, number: int, model: Representation) -> list[str]:
    tables = model.tables()
    for table, rows in tables.items():
        write_in_order(writer, version_table(name, number, table), rows)
    return list(tables)


def load_model(warehouse: Warehouse, name: str, number: int) -> Representation:
    version = warehouse.state.feature_sets[name].versions[number]
    spec: FeatureSetSpec = TypeAdapter(FeatureSetSpec).validate_python(version.spec)
    tables = {
        table: read_in_order(warehouse, version_table(name, number, table)) for table in version.model_tables
    }
    return representation_of(spec.kind).load(spec, tables)


def read_vocabulary(warehouse: Warehouse, run: int) -> pa.Table:
    return warehouse.read("vocabulary", where=pc.field(RUN) == run).sort_by(_POSITION).drop_columns(_POSITION)


def read_stripes(warehouse: Warehouse, run: int, window: int) -> Iterator[tuple[int, bytes]]:
    """The co-occurrence counts of one run, a stripe at a time."""
    where = (pc.field(RUN) == run) & (pc.field("window") == window)
    for batch in warehouse.stream("cooccurrence", ["stripe", "cells"], where):
        yield from zip(batch["stripe"].to_pylist(), batch["cells"].to_pylist(), strict=True)


def save_annotator(writer: Writer, fingerprint: str, data: bytes) -> None:
    parts = [data[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
    write_in_order(writer, annotator_table(fingerprint), pa.table({"part": parts}))


def stored_annotator(warehouse: Warehouse, fingerprint: str) -> bytes:
    return b"".join(read_in_order(warehouse, annotator_table(fingerprint))["part"].to_pylist())
