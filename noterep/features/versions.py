"""A version's tables: its own copy of its model, and the counts that it was fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import TIME, Column, mask
from noterep.core.errors import InputError
from noterep.core.settings import DEFAULT_COHORT
from noterep.features.base import Representation
from noterep.features.encodings.stored import has_encoded
from noterep.features.kinds import read_spec, representation_of
from noterep.ingest.merges import Merges
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, GIVEN, NOTES
from noterep.text.stored import has_annotated
from noterep.timeline.encoded import note_vectors_table
from noterep.timeline.join import Join
from noterep.timeline.stored import CohortRows
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.state import State, Version
from noterep.warehouse.tables import RUN, Table, of_patients
from noterep.warehouse.writer import Writer

VOCABULARY = "vocabulary"
COOCCURRENCE = Table(
    "cooccurrence",
    [("window", pa.int32()), ("stripe", pa.int32()), ("cells", pa.binary()), ("tokens", pa.string())],
)


def feature_set_folder(feature_set: str) -> str:
    return f"feature_sets/{feature_set}"


def version_folder(feature_set: str, number: int) -> str:
    return f"{feature_set_folder(feature_set)}/v{number}"


def version_table(feature_set: str, number: int, table: str) -> str:
    return f"{version_folder(feature_set, number)}/{table}"


def features_table(feature_set: str, number: int, cohort: str) -> str:
    return version_table(
        feature_set, number, "features" if cohort == DEFAULT_COHORT else f"features_{cohort}"
    )


def served_numbers(state: State, name: str) -> list[int]:
    """Lists the versions that have current vectors. Every refresh keeps them so, until they are dropped."""
    versions = state.feature_sets[name].versions
    return [number for number in versions if version_table(name, number, "latest") in state.built_from]


def last_number(state: State, name: str) -> int:
    """Tells the highest number that a version of this name has ever had, dropped or not. 0 is none."""
    newest = state.feature_sets[name].newest if name in state.feature_sets else 0
    return max(newest, state.dropped_versions.get(name, 0))


def sources_of(version: Version) -> tuple[str, ...]:
    """Names the tables whose changes put a version's vectors out of date."""
    of_codes = (EVENTS, EVENT_REPLACEMENTS) if "codes" in version.tokens else ()
    return (NOTES, *of_codes, *map(note_vectors_table, version.encodings))


def join_of(
    warehouse: Warehouse, version: Version, run: int | None = None, events_run: int | None = None
) -> Join:
    """Gives the point-in-time join with a version's own annotator, lookback and kinds of token."""
    return Join(
        warehouse, version.annotator, version.lookback, run, version.encodings, version.tokens, events_run
    )


def readable_join(
    warehouse: Warehouse, name: str, number: int, run: int | None = None, events_run: int | None = None
) -> Join:
    """Joins rows to the notes that are annotated, for a reader that cannot annotate the others.

    Those are not here yet, and neither is what they replace. `run` uses only the notes that were stored by that run,
    and `events_run` only such codes.
    """
    state, version = warehouse.state, warehouse.state.version_of(name, number)
    for table, asked in {NOTES: run, EVENTS: events_run}.items():
        is_read = table in sources_of(version) and warehouse.has(table)
        if is_read and asked is not None and asked < (repaired := state.tables[table].since):
            raise InputError(
                f"The {table} were stored anew in run {repaired}, so those of run {asked} are not there."
            )
    encoded = min((has_encoded(state, encoding) for encoding in version.encodings), default=state.run)
    if version.encodings and encoded < min(state.last_written(NOTES), run or state.run):
        if run is not None:
            raise InputError(
                f"Some notes are newer than the vectors of {name} v{number}. Run `noterep annotate`."
            )
        run = encoded
    done = has_annotated(state, version.annotator)
    if version.annotator == GIVEN or done >= min(state.last_prose, run or state.last_prose):
        return join_of(warehouse, version, run, events_run)
    if run is None and done >= has_annotated(state, state.annotator or GIVEN):
        return join_of(warehouse, version, done, events_run)
    raise InputError(
        f"Some notes are newer than the annotations of {name} v{number}. Run `noterep annotate`."
    )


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


def read_stripes(
    warehouse: Warehouse, run: int, window: int, tokens: Sequence[str] = ("concepts",)
) -> Iterator[tuple[int, bytes]]:
    """Reads one run's co-occurrence counts of some kinds of token, a stripe at a time."""
    kinds = pc.coalesce(pc.field("tokens"), pc.scalar("concepts"))  # which is all that format 1 counted
    where = (pc.field(RUN) == run) & (pc.field("window") == window) & (kinds == "+".join(tokens))
    for batch in warehouse.stream(COOCCURRENCE, ["stripe", "cells"], where):
        yield from zip(batch["stripe"].to_pylist(), batch["cells"].to_pylist(), strict=True)


def has_seen(warehouse: Warehouse, name: str, number: int, patients: Column) -> np.ndarray:
    """Tells which patients a version was fitted on, under this id or one that was since merged into it."""
    seen = warehouse.read(version_table(name, number, "training_rows"), ["patient_id"])["patient_id"]
    return mask(pc.is_in(patients, Merges.stored(warehouse).follow(seen)))


def fitted_on(warehouse: Warehouse, name: str, number: int, cohort: CohortRows) -> np.ndarray:
    """Tells which of a cohort's rows a version has seen. In a split by time, that is no row after its fit's end."""
    seen, until = (
        has_seen(warehouse, name, number, cohort.rows["patient_id"]),
        warehouse.state.version_of(name, number).until,
    )
    if cohort.test_after and until:
        return seen & mask(pc.less(cohort.rows["index_time"], pa.scalar(until, TIME)))
    return seen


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
