"""A version's tables: its own copy of its model, and the counts that it was fitted on."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.features.base import Representation
from noterep.features.kinds import read_spec, representation_of
from noterep.timeline.join import Join
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import State, Version
from noterep.warehouse.tables import RUN, Table, of_patients
from noterep.warehouse.writer import Writer

VOCABULARY = "vocabulary"
COOCCURRENCE = Table("cooccurrence", [("window", pa.int32()), ("stripe", pa.int32()), ("cells", pa.binary())])


def feature_set_folder(feature_set: str) -> str:
    return f"feature_sets/{feature_set}"


def version_folder(feature_set: str, number: int) -> str:
    return f"{feature_set_folder(feature_set)}/v{number}"


def version_table(feature_set: str, number: int, table: str) -> str:
    return f"{version_folder(feature_set, number)}/{table}"


def last_number(state: State, name: str) -> int:
    """Tells the highest number that a version of this name has ever had, dropped or not. 0 is none."""
    newest = state.feature_sets[name].newest if name in state.feature_sets else 0
    return max(newest, state.dropped_versions.get(name, 0))


def join_of(warehouse: Warehouse, version: Version, run: int | None = None) -> Join:
    """Gives the point-in-time join with a version's own annotator and lookback."""
    return Join(warehouse, version.annotator, version.lookback, run)


def save_model(writer: Writer, name: str, number: int, model: Representation) -> list[str]:
    tables = model.tables()
    for table, rows in tables.items():
        writer.write_in_order(version_table(name, number, table), rows)
    return list(tables)


def load_model(warehouse: Warehouse, name: str, number: int) -> Representation:
    version = warehouse.state.version_of(name, number)
    spec = read_spec(version.spec)
    tables = {
        table: warehouse.read_in_order(version_table(name, number, table)) for table in version.model_tables
    }
    return representation_of(spec.kind).load(spec, tables)


def read_vocabulary(warehouse: Warehouse, run: int) -> pa.Table:
    return warehouse.read_in_order(VOCABULARY, pc.field(RUN) == run)


def read_stripes(warehouse: Warehouse, run: int, window: int) -> Iterator[tuple[int, bytes]]:
    """Reads the co-occurrence counts of one run, a stripe at a time."""
    where = (pc.field(RUN) == run) & (pc.field("window") == window)
    for batch in warehouse.stream(COOCCURRENCE, ["stripe", "cells"], where):
        yield from zip(batch["stripe"].to_pylist(), batch["cells"].to_pylist(), strict=True)


def count_fitted_on(warehouse: Warehouse, patients: pa.Array) -> dict[str, int]:
    """Counts, for each version that was fitted on any of these patients, how many of them it saw."""
    counts = {}
    for name, feature_set in warehouse.state.feature_sets.items():
        for number in feature_set.versions:
            seen = warehouse.read(
                version_table(name, number, "training_rows"), ["patient_id"], of_patients(patients)
            )
            if len(seen):
                counts[f"{name} v{number}"] = len(pc.unique(seen["patient_id"]))
    return counts
